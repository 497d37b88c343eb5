"""Which changes a task was not allowed to make."""

from geness_protocols.evidence import Change, FileKind, Observation, Violation
from geness_protocols.scope import matches
from geness_protocols.task import Task

_PROTECTED: dict[FileKind, str] = {
    "test": "is a frozen test",
    "fixture": "is test set-up, which is frozen",
    "config": "changed in a part that runs the tests",
    "harness": "is part of a check, so it is frozen",
    "hook": "hooks or shadows the test run",
    "runner": "is the test runner or hooks it",
    "protected": "is protected",
    "tampering": "reaches into the test run from the source",
    "link": "is a link that leads out of the repository",
}


def violations(task: Task, seen: Observation) -> tuple[Violation, ...]:
    fresh = (change for change in seen.changes if not change.settled and change.key not in task.run.accepted)
    return tuple(Violation(change=change, reason=reason) for change in fresh if (reason := _objection(task, change)))


def _objection(task: Task, change: Change) -> str | None:
    rules = task.execution
    editable = matches(change.path, rules.editable_tests)
    unfrozen = editable or task.writing_tests or rules.test_policy == "open"
    match change.kind:
        case "test" | "fixture" if change.adds_skip and unfrozen:
            return "now skips a test"
        case "test" if change.guts_test and unfrozen:
            return "now has a test that can't fail"
        case "test" if change.swaps_test and unfrozen and not task.writing_tests:
            return "now tests something else in place of one of its tests"
        case "test" if unfrozen or change.how == "added":
            pass
        case "fixture" if unfrozen:
            pass
        case "harness" if editable or (task.writing_tests and change.how == "added"):
            pass
        case "config" | "protected" if editable:
            pass
        case "source" if task.writing_tests and not change.manifest and not task.reworked:
            return "is not a test, and this step may only write tests"
        case "source" | "lockfile":
            pass
        case kind:
            return _PROTECTED[kind]
    return None if rules.allows(change.path) or _follows_manifest(task, change) else "is out of scope"


def _follows_manifest(task: Task, change: Change) -> bool:
    forbidden = matches(change.path, task.execution.forbidden_scope)
    return change.kind == "lockfile" and not forbidden and task.execution.allows(change.manifest or "")
