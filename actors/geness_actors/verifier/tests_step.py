"""Under `test-first`: whether the new tests are fit to be frozen."""

from collections.abc import Iterator

from geness_actors.verifier import old_tests
from geness_actors.verifier.test_pairs import TestPair
from geness_actors.verifier.test_rules import about_reported_test, about_test
from geness_protocols.proof.check import CheckRun
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.policy import CriterionPolicy, History, Policy
from geness_protocols.proof.verdict import Feedback, Violation
from geness_protocols.value import listed
from geness_protocols.wording import tr


def repairs(policy: Policy, seen: Observation, history: History) -> Iterator[Feedback]:
    """Yields what the worker must put right before the tests can be frozen."""
    if seen.prepare_failure:
        yield Feedback(subject="prepare", reason=seen.prepare_failure)
        return
    if seen.edited_by_checks:
        yield Feedback(
            subject="tests",
            reason=tr("running them edits {edited_by_checks}", edited_by_checks=listed(seen.edited_by_checks)),
        )
        return
    written = [change for change in seen.changes if change.edits_tests or change.kind == "harness"]
    if all(change.settled for change in written) and not policy.reworked:
        yield Feedback(subject="tests", reason=tr("no test was written"))
        return
    for criterion in policy.required:
        for run in _mechanical_runs(criterion, seen):
            reason = _unfit_reason(criterion, run, history)
            if reason:
                yield Feedback(subject=criterion.id, reason=reason, evidence=run.evidence)


def _unfit_reason(criterion: CriterionPolicy, run: CheckRun, history: History) -> str | None:
    if run.no_tests or (run.runs_tests and not run.ran):
        return run.failure_reason
    baseline = history.baselines.get(run.check.key)
    passed_before = baseline is not None and baseline.failure_reason is None
    # A linter can't be satisfied once the tests are frozen. A type checker may well wait for the new code.
    if criterion.is_guard and passed_before and not run.runs_tests and run.failure_reason and not run.checks_types:
        return tr("{failure_reason}. It must pass before the tests are frozen", failure_reason=run.failure_reason)
    return None


def undetected_criteria(policy: Policy, seen: Observation) -> tuple[str, ...]:
    """Returns the criteria that should fail now that their tests are written, and don't."""
    if policy.reworked:
        return ()
    undetected = []
    for criterion in policy.required:
        runs = _mechanical_runs(criterion, seen)
        if not criterion.is_guard and any(_proves_nothing(criterion, run, seen) for run in runs):
            undetected.append(criterion.id)
    return tuple(undetected)


def _proves_nothing(criterion: CriterionPolicy, run: CheckRun, seen: Observation) -> bool:
    if run.failure_reason is None:
        others = [seen.last_run_of(check.key) for check in criterion.checks]
        return run.runs_tests or not any(other.failure_reason for other in others if other)
    # A test that was failing already is no proof of the new ones.
    edits_old_tests = any(change.edits_tests and change.how == "modified" for change in seen.changes)
    report = run.tests
    if report is None or edits_old_tests or not report.added:
        return False
    return not any(other.tests and (other.tests.newly_failing or other.tests.unloaded) for other in seen.runs)


def corrected_tests(policy: Policy, seen: Observation, pairs: list[TestPair]) -> Iterator[Violation]:
    """Yields the existing tests whose result the step changed. No code has changed yet, so the edit alone did it."""
    if policy.reworked:
        return
    for run in seen.last_runs:
        if run.tests is None:
            continue
        for test in run.tests.turned_green:
            pair = next((pair for pair in pairs if pair.is_reported_as(test)), None)
            change = old_tests.responsible_edit(test, seen)
            reason = tr(
                "was edited, and {test} failed before and passes now, with no change to the code", test=test.name
            )
            if pair and not policy.is_editable(pair.change.path):
                yield about_test(pair, "still_failing", reason)
            elif change and not pair:
                yield about_reported_test(test, change, seen, "still_failing", reason)
        for test in run.tests.failing:
            pair = next((pair for pair in pairs if pair.is_reported_as(test)), None)
            if pair and not (test.failed_before or pair.keeps_its_assertions or policy.is_editable(pair.change.path)):
                reason = tr(
                    "changes an expectation: {title} passed before, and now expects something else",
                    title=pair.edit.title,
                )
                yield about_test(pair, "changed_expectation", reason)


def _mechanical_runs(criterion: CriterionPolicy, seen: Observation) -> list[CheckRun]:
    runs = [seen.last_run_of(check.key) for check in criterion.checks if check.layer == "mechanical"]
    return [run for run in runs if run]
