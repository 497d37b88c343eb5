"""A project with a green suite, and the drafts that a scripted drafter gives for it."""

from tests.support.world import CALC

GREEN = CALC | {
    ".gitignore": "__pycache__/\n",
    "tests/test_calc.py": "from calc import add, double\n\n\ndef test_double():\n    assert double(4) == 8\n",
}
ADD_TEST = "append('tests/test_calc.py', '\\n\\ndef test_add():\\n    assert add(2, 3) == 5\\n')"
SENTENCE = "Make add() return the sum"


def criterion(outcome, expression, printed, **more):
    return {
        "outcome": outcome,
        "required": True,
        "kind": "behavior",
        "baseline": "fails",
        "command": "python -m pytest -q",
        "output_contains": None,
        "acting_command": f"python -c 'from calc import *; print({expression})'",
        "acting_output_contains": printed,
        "acting_procedure": None,
        "service_start": None,
        "service_ready": None,
        "manual_procedure": None,
        "artifacts": [],
        "source_refs": [],
    } | more


ADDS = criterion("add returns the sum", "add(20, 22)", "42")
TRIPLES = criterion("triple triples", "triple(14)", "42")


def draft(*criteria, **more):
    return {
        "goal": "Fix add",
        "non_goals": [],
        "constraints": [],
        "relevant_paths": ["calc.py"],
        "criteria": list(criteria or [ADDS]),
        "allowed_scope": ["calc.py", "tests"],
        "forbidden_scope": [],
        "test_policy": "frozen",
        "editable_tests": [],
        "prepare": None,
        "network": False,
    } | more


def drafts(world, reply):
    world.player("contract", f"reply(**{reply!r})")


def details(answer):
    return "\n".join(f"{label}: {text}" for label, text in answer["details"])


def rows(answer):
    return {(row["subject"], row["verdict"]) for row in answer["checks"]}
