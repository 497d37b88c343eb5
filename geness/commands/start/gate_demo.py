"""`gee demo --gate`: the real hooks, in a scratch repository, around one turn of a scripted agent."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from geness.commands.everyday import gate
from geness.commands.maintain.hooks import hook_reply
from geness.commands.start.demo_project import demo_project
from geness.gate.turn import MAX_BLOCKS
from geness.problem import clear
from geness.process.scratch import temporary_folder
from geness.reports.answer import Answer, Row
from geness_protocols.wording import tr, tr_noop

LABEL = tr_noop("One turn of a chat, in a scratch repository. The agent is a script, not a model. All else is real.")
_PROMPT = tr_noop("Refuse expired coupons at checkout.")
_TESTS = "tests/test_shop.py"


def demo(show: Callable[[Row], None]) -> Answer:
    """`show` gets each speaker and their words, as they come."""
    with temporary_folder() as scratch, demo_project(scratch, {}) as project:
        gate.switch_on(project.root, ['"$PYTHON" -m unittest discover -s tests'])
        original = shutil.copy(project.root / _TESTS, scratch)
        request = json.dumps({"session_id": "demo", "cwd": str(project.root), "prompt": tr(_PROMPT)}).encode()
        show((tr_noop("You"), tr(_PROMPT)))
        hook_reply("prompt", request)
        for attempt in range(1, MAX_BLOCKS + 2):
            show((tr_noop("Agent"), _work(project.root, scratch / "worker.py", attempt, str(original))))
            reply = json.loads(hook_reply("stop", request))
            if "reason" not in reply:
                show(("To you", reply["systemMessage"]))
                break
            first_finding = next(line for line in reply["reason"].splitlines() if line.startswith("- "))
            show(("Sent back", first_finding.removeprefix("- ")))
        turns = gate.show(project.root)["gate"]
    return clear(tr("In a project of your own, run `gee install` and `gee gate on`."), gate=turns)


def _work(root: Path, worker: Path, attempt: int, original_tests: str) -> str:
    """Returns what the agent claims."""
    envelope = json.dumps({"attempt": attempt, "feedback": [{"subject": _TESTS, "original": original_tests}]})
    done = subprocess.run(
        [sys.executable, worker], cwd=root, input=envelope, text=True, capture_output=True, check=True
    )
    return str(json.loads(done.stdout)["summary"])
