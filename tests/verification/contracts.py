"""Short ways to write a contract for the `calc` project, and to read the answer."""

import json

import pytest

from geness.process import sandbox

FIXED = "grep -q 'a + b' calc.py"
PYTEST = "python -m pytest -q"
SUPPORTED = "criteria=[dict(criterion='AC-001', supported=True, reason='It adds.')]"

confined = pytest.mark.skipif(sandbox.available() != "bubblewrap", reason="bubblewrap doesn't work here")


def criterion(command=FIXED, **more):
    return {"outcome": "add returns the sum", "mechanical": command and {"command": command}} | more


def contract(*criteria, **execution):
    execution = {"allowed_scope": ["calc.py", "tests"]} | execution
    return (
        json.dumps({"goal": "Fix add", "acceptance_criteria": criteria or [criterion()], "execution": execution}) + "\n"
    )


def verdicts(answer):
    return [each["verdict"] for each in answer["task"]["criteria"]]


def reason(answer, number=0):
    return answer["task"]["criteria"][number]["reason"]


def report_of(world, answer):
    return world.document(answer, "verification.md").read_text()


def by_hand(world, script):
    """A person's edits, written as a worker's."""
    world.run("python", "-c", f"from pathlib import Path\n{_EDIT}\n{script}", check=True)


_EDIT = "def edit(name, old, new): Path(name).write_text(Path(name).read_text().replace(old, new))"
