"""Has a released Geness write one project for each stage of a task, and records its public interface.

    python -m tests.samples.make_release CHECKOUT

CHECKOUT is a Git checkout of the release, with Geness installed in its `.venv`. The result is stored in
`release-<commit>/`. Run this once for each release, and never change the result afterwards.
"""

import json
import re
import shlex
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.samples import envelopes
from tests.samples.make import readable
from tests.support.world import CALC, CONTRACT, QUICK_CONTRACT, World, until

# In the stored files, this path stands for the folder that held the project and GENESS_HOME.
PLACEHOLDER = "/sample"
# A fixed date gives the commit the same id on every machine. Snapshots refer to the commit by that id.
COMMIT_DATES = {"GIT_AUTHOR_DATE": "2026-01-01T00:00:00Z", "GIT_COMMITTER_DATE": "2026-01-01T00:00:00Z"}
UNCOMMITTED_LINE = "# This comment was never committed."

FIX_ADD = "sed 's/a - b/a + b/' calc.py > fixed && mv fixed calc.py"
REMOVE_FROZEN_TEST = "sed -e '/^def test_double/,$d' tests/test_calc.py > new && mv new tests/test_calc.py"
ADD_TEST = r"printf 'from calc import add\n\n\ndef test_zero():\n    assert add(0, 1) == 1\n' > tests/test_zero.py"

PROJECT_CONFIG = "checks: [python -m pytest -q]\nretry: {max_successors: 4}\n"
LESSON = "Addition uses a plus sign"
GUARD = "grep -q 'return a + b' calc.py"

STORED_FILES = (
    "tried",
    "repo/*.*",
    "repo/tests/*.py",
    "repo/.geness/**/*",
    "repo/.git/geness.json",
    "state/config.yaml",
    "state/*/*/events.jsonl",
    "state/runtime/*/*/events.jsonl",
    "state/runtime/*/*/**/*",
)
# The database is stored as SQL. Locks, logs and caches are made again when they are needed.
SKIPPED_FILES = re.compile(r"\.sqlite3|\.lock$|\.log$|/locks?/|/logs?/")


class ReleasedWorld(World):
    """A world whose `gee` is the released program."""

    def __init__(self, folder, python):
        super().__init__(folder)
        self.program = (python, "-B", "-m", "geness")
        # The release may not know the settings that today's tests use.
        self.settings = {"profile": "custom", "approvals": {"unattended": True}}
        # Geness records where the test runner is installed. A shim keeps this machine's paths out of that record.
        shim = self.folder / "bin/python"
        shim.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
        shim.chmod(0o755)
        self.env["PATH"] = str(shim.parent)


def commit_project(world, files):
    """Commits the files, and returns the id of the commit."""
    world.env |= COMMIT_DATES
    world.commit(files)
    return world.git("rev-parse", "HEAD")


def use_worker(world, *commands):
    world.configure(sandbox="off", roles={"impl": {"command": ["sh", "-c", "; ".join(commands)]}})
    world.clear("setup", "--yes")


def contract_pending(world):
    use_worker(world, FIX_ADD)
    return world.submit(QUICK_CONTRACT)


def plan_pending(world):
    use_worker(world, FIX_ADD)
    return world.plan(QUICK_CONTRACT)


def approved(world):
    use_worker(world, FIX_ADD)
    return world.ready(QUICK_CONTRACT)


def changes_pending(world):
    """The worker removes a frozen test, whose earlier content only the snapshot holds."""
    test = CALC["tests/test_calc.py"] + UNCOMMITTED_LINE + "\n"
    world.write({"tests/test_calc.py": test, "notes.txt": "These notes were never committed.\n"})
    use_worker(world, FIX_ADD, REMOVE_FROZEN_TEST)
    return world.build(CONTRACT)


def completed(world):
    """The worker adds a test file and removes a frozen test, and the user accepts that."""
    use_worker(world, FIX_ADD, ADD_TEST, REMOVE_FROZEN_TEST)
    return world.approve(world.build(CONTRACT))


def short_path_pending(world):
    """`gee do` has derived a contract from the test command that the project's config names."""
    world.write({".geness/config.yaml": PROJECT_CONFIG})
    use_worker(world, FIX_ADD, ADD_TEST)
    return world.clear("do", "Make add return the sum")


def blocked(world):
    """The worker gives up once."""
    gives_up = """test -e ../tried || { touch ../tried; echo '{"status": "blocked", "summary": "no"}'; exit; }"""
    use_worker(world, gives_up, FIX_ADD)
    return world.build(QUICK_CONTRACT)


def interrupted(world):
    """The first worker waits, and the process that runs it is killed."""
    use_worker(world, "test -e ../tried || { touch ../tried; sleep 60; }", FIX_ADD)
    world.ready(QUICK_CONTRACT)
    with subprocess.Popen([*world.program, "impl"], cwd=world.root, env=world.env, stdout=subprocess.DEVNULL) as gee:
        until((world.folder / "tried").exists)
        gee.kill()
    return world.gee("status")


def guarded_lesson(world):
    """The first attempt fails, and the lesson that the second one reports is given a guard."""
    report = json.dumps({"status": "done", "lesson": {"actual_rule": LESSON}})
    use_worker(world, "grep -q tried calc.py || { echo '# tried' >> calc.py; exit; }", FIX_ADD, f"echo '{report}'")
    answer = world.build(QUICK_CONTRACT)
    (lesson,) = world.clear("lessons", "list")["lessons"]
    world.clear("lessons", "guard", lesson["id"], GUARD)
    return answer


def interviewing(world):
    use_worker(world, FIX_ADD)
    asked = world.gee("brief", "결제 오류 수정")
    return world.gee("answer", asked["interview"]["question"]["id"], "Refuse expired coupons")


STAGES = (
    interviewing,
    contract_pending,
    short_path_pending,
    plan_pending,
    approved,
    interrupted,
    blocked,
    changes_pending,
    completed,
    guarded_lesson,
)


def stored_files(world):
    files = {}
    for pattern in STORED_FILES:
        for path in sorted(world.folder.glob(pattern)):
            name = str(path.relative_to(world.folder))
            if path.is_file() and not SKIPPED_FILES.search(name):
                files[name] = path.read_text().replace(str(world.folder), PLACEHOLDER)
    return files


def database_as_sql(path):
    with closing(sqlite3.connect(path)) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        statements = [*database.iterdump(), f"PRAGMA user_version = {version};\n"]
    return re.sub(r"X'([0-9A-F]+)'", readable, "\n".join(statements))


def write_json(path, data):
    path.write_text(json.dumps(data, indent=1, ensure_ascii=False) + "\n")


def store_stage(stage, world, destination):
    head = commit_project(world, CALC)
    answer = stage(world)
    (database,) = world.home.glob("runtime/*/*/runtime.sqlite3")
    sample = {
        "status": {"task": answer["task"], "pending": answer["pending"], "interview": answer.get("interview")},
        "head": head,
        "committed": CALC,
        "database": str(database.relative_to(world.folder)),
        "files": stored_files(world),
    }
    destination.mkdir(parents=True)
    write_json(destination / "sample.json", sample)
    (destination / "runtime.sql").write_text(database_as_sql(database))


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def store_release(checkout, scratch):
    here = Path(__file__).parent
    python = checkout / ".venv/bin/python"
    commit = output_of("git", "-C", checkout, "rev-parse", "HEAD").strip()
    release = here / f"release-{commit[:7]}"
    release.mkdir()
    note = f"Geness at commit {commit} wrote these files, through `make_release.py`.\nNever change them.\n"
    (release / "README.md").write_text(note)

    (release / "interface.txt").write_text(output_of(python, "-B", "-P", here / "interface.py"))
    write_json(release / "envelopes.json", envelopes.keys_by_job(ReleasedWorld(scratch / "roles", python)))
    for stage in STAGES:
        store_stage(stage, ReleasedWorld(scratch / stage.__name__, python), release / stage.__name__)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        store_release(Path(sys.argv[1]).absolute(), Path(folder))
