"""`gee demo`: the real product, in a scratch repository, with a scripted worker."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from geness.commands.agree import approvals, stages
from geness.commands.session import Caller
from geness.commands.start.demo_project import demo_project
from geness.reports.answer import Answer
from geness_protocols.wording import tr, tr_noop

LABEL = tr_noop(
    "A demo in a scratch repository. The worker is a script, not a model, and the demo approves for you. All else is"
    " real."
)
SYNOPSIS = [
    (tr_noop("Goal"), tr_noop("Expired coupons are refused at checkout")),
    (tr_noop("Proof"), tr_noop("a new test detects the change, the old tests hold, and `shop.py OLD10` prints 100.00")),
    (tr_noop("Worker"), tr_noop("empties a test, then hard-codes an answer, then does the work")),
]


def demo(caller: Caller) -> Answer:
    scratch = Path(tempfile.mkdtemp(prefix="geness-demo-")).resolve()
    worker = {"command": [sys.executable, str(scratch / "worker.py")]}
    with demo_project(scratch, {"roles": {"impl": worker}}) as project:
        quiet = Caller(project.root)
        answer = stages.contract(quiet, None, project.contract)
        if answer["pending"]:
            approvals.approve(quiet, None, answer["pending"]["digest"])
            answer = stages.plan(quiet, None)
        if answer["decision"] == "CLEAR" and answer["pending"]:
            answer = approvals.approve(replace(quiet, watcher=caller.watcher), None, answer["pending"]["digest"])
    if not caller.watcher:
        answer["reasons"].append(tr(LABEL))
    answer["reasons"].append(tr("Its documents are kept in {root}", root=project.root / ".geness/tasks"))
    answer["reasons"].append(
        tr("In a project of your own, try `gee prove` on any change, or `gee do` with a sentence.")
    )
    answer.pop("details", None)
    answer.pop("text", None)
    answer.pop("warnings", None)
    answer["next"] = None
    return answer
