"""A project with a green suite, and the drafts that a scripted drafter gives for it."""

from tests.support.world import CALC, TEST_ADD, TEST_CLASS, TEST_DOUBLE, UNITTEST

GREEN = CALC | {".gitignore": "__pycache__/\n", "tests/test_calc.py": TEST_CLASS + TEST_DOUBLE}
ADD_TEST = f"append('tests/test_calc.py', {TEST_ADD!r})"
SENTENCE = "Make add() return the sum"


def criterion(outcome, expression, printed, **more):
    return {
        "outcome": outcome,
        "required": True,
        "kind": "behavior",
        "baseline": "fails",
        "command": UNITTEST,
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
# The same outcome with a check that takes no time, for tests that are about something else.
QUICK_ADDS = ADDS | {
    "kind": "static",
    "command": "grep -q 'a + b' calc.py",
    "acting_command": None,
    "acting_output_contains": None,
}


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
