"""`gee demo`: the real product, in a scratch repository, with a scripted worker."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import geness_templates
from geness.service import approvals, setup, stages
from geness.service.answers import Answer
from geness.service.session import Caller

LABEL = (
    "A demo in a scratch repository. The worker is a script, not a model, and the demo approves for you."
    " All else is real."
)
SYNOPSIS = [
    ("Goal", "Expired coupons are refused at checkout"),
    ("Proof", "the unit tests pass, and `shop.py OLD10` prints 100.00"),
    ("Worker", "makes a wrong fix, then guts the test, then does the work"),
]


@contextmanager
def _variables(**values: str) -> Iterator[None]:
    before = dict(os.environ)
    for name in [name for name in before if name.startswith("GIT_")]:
        del os.environ[name]
    os.environ.update(values)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _lay_out(scratch: Path) -> Path:
    source, root = Path(geness_templates.__file__).parent / "demo", scratch / "shop"
    for file in source.rglob("*.txt"):
        copy = (scratch if file.stem in ("worker.py", "contract.md") else root) / file.relative_to(source).with_suffix(
            ""
        )
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.read_bytes())
    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True, capture_output=True)
    config = {"profile": "custom", "roles": {"impl": {"command": [sys.executable, str(scratch / "worker.py")]}}}
    (scratch / "home").mkdir(mode=0o700)
    (scratch / "home" / "config.yaml").write_text(
        json.dumps(config | {"approvals": {"unattended": True}}, ensure_ascii=False)
    )
    return root


def demo(caller: Caller) -> Answer:
    scratch = Path(tempfile.mkdtemp(prefix="geness-demo-")).resolve()
    with _variables(GENESS_HOME=str(scratch / "home"), PYTHON=sys.executable):
        quiet = Caller(_lay_out(scratch))
        setup.setup(quiet.root, yes=True)
        answer = stages.contract(quiet, None, scratch / "contract.md")
        approvals.approve(quiet, None, answer["pending"]["digest"])
        answer = stages.plan(quiet, None)
        if answer["decision"] == "CLEAR":
            answer = approvals.approve(replace(quiet, watcher=caller.watcher), None, answer["pending"]["digest"])
    kept = [
        f"Its documents are kept in {scratch / 'runtime/.geness/tasks'}",
        "To begin in a project of your own: gee setup",
    ]
    told = [*answer["reasons"], *([] if caller.watcher else [LABEL]), *kept]
    return answer | {"details": None, "reasons": told, "next": None}
