"""`gee demo`: the real product, in a scratch repository, with a scripted worker."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from geness.service import approvals, stages
from geness.service.answers import Answer
from geness.service.demo_project import demo_project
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


def demo(caller: Caller) -> Answer:
    scratch = Path(tempfile.mkdtemp(prefix="geness-demo-")).resolve()
    worker = {"command": [sys.executable, str(scratch / "worker.py")]}
    with demo_project(scratch, {"roles": {"impl": worker}}) as project:
        quiet = Caller(project.root)
        answer = stages.contract(quiet, None, project.contract)
        approvals.approve(quiet, None, answer["pending"]["digest"])
        answer = stages.plan(quiet, None)
        if answer["decision"] == "CLEAR":
            answer = approvals.approve(replace(quiet, watcher=caller.watcher), None, answer["pending"]["digest"])
    kept = [
        f"Its documents are kept in {project.root / '.geness/tasks'}",
        "To begin in a project of your own: gee setup",
    ]
    told = [*answer["reasons"], *([] if caller.watcher else [LABEL]), *kept]
    return answer | {"details": None, "reasons": told, "next": None}
