"""Under `test-first`: whether the new tests are fit to be frozen."""

from collections.abc import Iterator

from geness_protocols.check import CheckRun, checks_of, names
from geness_protocols.contract import Criterion
from geness_protocols.evidence import Feedback, Observation
from geness_protocols.task import Task
from geness_protocols.value import listed


def tests_step_feedback(task: Task, seen: Observation) -> tuple[Feedback, ...]:
    if seen.prepare_failure:
        return (Feedback(subject="prepare", reason=seen.prepare_failure),)
    if seen.edited_by_checks:
        return (Feedback(subject="tests", reason=f"running them edits {listed(seen.edited_by_checks)}"),)
    wrote_tests = any(change.kind in ("test", "fixture", "harness") and not change.settled for change in seen.changes)
    if not wrote_tests and not task.reworked:
        return (Feedback(subject="tests", reason="no test was written"),)
    return tuple(_of_criteria(task, seen)) or _all_green(task, seen)


def _all_green(task: Task, seen: Observation) -> tuple[Feedback, ...]:
    """A test that was failing already is no proof of the new ones."""
    tallies = [run.tests for run in seen.runs if run.tests]
    owed = any(criterion.baseline == "fails" for criterion in task.contract.required) and not task.reworked
    edited = any(change.kind == "test" and change.how == "modified" for change in seen.changes)
    green = any(t.added for t in tallies) and not any(t.newly_failing or t.unloaded for t in tallies)
    if owed and green and not edited and any(t.failing for t in tallies):
        return (Feedback(subject="tests", reason="the new tests pass without the change, so they prove nothing"),)
    return ()


def _of_criteria(task: Task, seen: Observation) -> Iterator[Feedback]:
    for criterion in task.contract.required:
        runs = [run for check in checks_of(criterion) for run in seen.runs_of(check.key)[:1]]
        for run in (run for run in runs if run.check.layer == "mechanical"):
            others_fail = any(other.failure_reason for other in runs if other is not run)
            if reason := _objection(task, criterion, run, others_fail):
                yield Feedback(subject=criterion.name, reason=reason, evidence=run.evidence)


def _objection(task: Task, criterion: Criterion, run: CheckRun, others_fail: bool) -> str | None:
    tests = run.tests
    if run.no_tests or (run.runs_tests and not run.ran):
        return run.failure_reason
    if task.reworked:
        return None
    if tests and tests.turned_green:
        return f"{names(tests.turned_green)} failed before and passes now, with no change to the code"
    if tests and tests.newly_skipped:
        return f"{names(tests.newly_skipped)} is now skipped"
    if tests and len(tests.missing) > (tests.added if task.execution.editable_tests else 0) and not tests.unloaded:
        return f"{names(tests.missing)} no longer runs"
    if criterion.baseline == "passes" or (others_fail and not run.runs_tests):
        return None
    return None if run.failure_reason else "the tests pass without the change, so they prove nothing"
