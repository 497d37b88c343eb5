"""Stores a sample of every format, as this Geness writes it: `python -m tests.samples.make v2`.

Run it once for each new version of a format. A sample that was released is never made again.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from tests.support.world import World

CONTRACT = """\
goal: GOAL
acceptance_criteria:
  - outcome: add returns the sum
    mechanical: {command: grep -q 'a + b' calc.txt}
execution:
  allowed_scope: [calc.txt]
"""
WORKER = """if grep -q 'a - b' calc.txt; then echo 'a * b' > calc.txt
elif test -e ../stuck; then echo '{"status": "blocked", "summary": "not today"}'
else echo 'a + b' > calc.txt; fi"""
ROOT = "/project"


def places(world, project, workspace):
    """Where each part of a sample lies on a machine."""
    runtime = world.home / "runtime" / f"repo--{project}"
    return {
        "project": world.root,
        "markers": world.root / ".git",
        "home": world.home,
        "workspace": runtime / workspace,
        "candidates": runtime / "candidates",
        "memory": world.home / "memory" / f"repo--{project}",
    }


def live(world):
    """One task completed after a repair, one blocked after the same failure, and one in its interview."""
    world.configure(sandbox="off", roles={"impl": {"command": ["sh", "-c", WORKER]}})
    world.write({"calc.txt": "a - b\n", ".geness/config.yaml": "retry: {max_successors: 4}\n"})
    setup = world.clear("setup", "--yes")["setup"]
    assert world.build(CONTRACT.replace("GOAL", "Fix add")).state == "COMPLETED"
    world.write({"calc.txt": "a - b\n", "../stuck": ""})
    assert world.build(CONTRACT.replace("GOAL", "Fix add again")).state == "BLOCKED"
    asked = world.gee("brief", "결제 오류 수정")
    world.gee("answer", asked["task"]["id"], asked["interview"]["question"]["id"], "Refuse expired coupons")
    return setup["project_id"], setup["workspace_id"]


def readable(blob):
    text = bytes.fromhex(blob[1]).decode().replace("'", "''")
    return f"CAST('{text}' AS BLOB)"


def store(world, sample):
    parts = places(world, *live(world))
    wanted = {
        "project": ["calc.txt", ".geness/**/*"],
        "markers": ["geness.json"],
        "home": ["config.yaml"],
        "workspace": ["setup.json", "evidence/**/*"],
        "candidates": ["events.jsonl"],
        "memory": ["events.jsonl"],
    }
    files = {
        f"{part}/{path.relative_to(parts[part])}": path.read_text().replace(str(world.root), ROOT)
        for part, patterns in wanted.items()
        for pattern in patterns
        for path in sorted(parts[part].glob(pattern))
        if path.is_file()
    }
    with world.connection() as db:
        version = db.execute("PRAGMA user_version").fetchone()[0]
        dump = "\n".join([*db.iterdump(), f"PRAGMA user_version = {version};\n"])
    sample.mkdir()
    (sample / "runtime.sql").write_text(re.sub(r"X'([0-9A-F]+)'", readable, dump))
    (sample / "files.json").write_text(json.dumps(files, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        store(World(Path(folder)), Path(__file__).with_name(sys.argv[1]))
