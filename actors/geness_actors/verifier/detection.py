"""Whether the tests detect the change, which they do if one fails without it and passes with it."""

from collections.abc import Iterator

from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import Check, CheckRun, Test, names
from geness_protocols.proof.detecting import run_without_the_change
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.policy import CriterionPolicy, History, Policy
from geness_protocols.proof.verdict import Note
from geness_protocols.wording import tr, tr_noop

_ONLY_UNLOADED = tr_noop("Without the change the tests fail only because they can't be imported or compiled.")
_MISSING_NAME_ERRORS = ("AttributeError", "NameError", "ImportError", "ModuleNotFoundError", "ReferenceError")


def undetected_criteria(policy: Policy, seen: Observation, history: History) -> tuple[str, ...]:
    """Returns the criteria that should fail without the change, and that rest on tests which don't."""
    undetected = []
    for criterion in policy.required:
        if _needs_a_new_test(criterion, seen, history):
            detections = [detection(check, seen, history) for check in criterion.required_checks]
            if not any(detections):
                undetected.append(criterion.id)
    return tuple(undetected)


def product_changes(seen: Observation) -> list[Change]:
    """Returns the changes that a test should detect. A script or an example is among them if the checks use it."""
    used = seen.used or ()
    return [change for change in seen.changes if change.edits_code and (not change.supporting or change.path in used)]


def is_source_change_undetected(policy: Policy, seen: Observation, history: History) -> bool:
    """Whether the policy asks that any change of source be detected by some check, and none detects this one."""
    if not policy.needs_detection or not product_changes(seen):
        return False
    return not any(detection(check, seen, history) for check in policy.checks)


def _needs_a_new_test(criterion: CriterionPolicy, seen: Observation, history: History) -> bool:
    if criterion.is_guard or criterion.observer:
        return False
    runs_tests = False
    for check in criterion.required_checks:
        baseline = history.baselines.get(check.key)
        if baseline is None or (baseline.without_failures(seen.flaky).failure_reason and not baseline.no_tests):
            return False
        runs_tests = runs_tests or any(run.runs_tests for run in seen.runs_of(check.key))
    return runs_tests


def detection(check: Check, seen: Observation, history: History) -> str | None:
    """Says how a check was seen to fail without the change and to pass with it, or returns None if it wasn't."""
    now = seen.last_run_of(check.key)
    if now is None or now.regression:
        return None
    without = run_without_the_change(check, seen, history.baselines)
    if without is None:
        return None
    return _failure_without_the_change(without, now, seen)


def _failure_without_the_change(without: CheckRun, now: CheckRun, seen: Observation) -> str | None:
    if without.tests is None or without.fails_outside_its_report:
        if without.failure_reason is None or now.failure_reason:
            return None
        return tr("`{command}` fails without the change and passes with it.", command=without.check.command)
    not_passing = {test.name for test in now.failing_tests}
    if now.tests:
        not_passing.update(test.name for test in (*now.tests.missing, *now.tests.newly_skipped))
    detecting: list[Test] = [test for test in without.tests.failing if test.name not in not_passing]
    named = tuple(test for test in detecting if not test.unloaded)
    if named:
        return tr("Failing without the change and passing with it: {named}.", named=names(named))
    if detecting and not _adds_only_empty_tests(seen):
        return tr(_ONLY_UNLOADED)
    return None


def is_only_a_missing_name(policy: Policy, seen: Observation, history: History) -> bool:
    """Whether the tests fail on the old code only for lack of a new name, which says nothing of what it does."""
    failing = [test for each in seen.comparisons if each.old_code for test in each.old_code.failing_tests]
    failing = [test for test in failing if not test.failed_before or test.unloaded]
    is_detected = any(detection(check, seen, history) for check in policy.checks)
    return is_detected and bool(failing) and all(map(lacks_a_name, failing))


def lacks_a_name(test: Test) -> bool:
    return test.unloaded or test.error in _MISSING_NAME_ERRORS


def _adds_only_empty_tests(seen: Observation) -> bool:
    edited = [change for change in seen.changes if change.edits_tests]
    if not edited or not all(change.analysed for change in edited):
        return False
    written = [edit.after for change in edited for edit in change.tests if edit.after]
    return bool(written) and all(test.is_empty for test in written)


def _is_shown_without_a_test(seen: Observation, history: History) -> bool:
    """Whether tests were run and none detects the change, although some other check does."""
    detecting = [run for run in seen.last_runs if detection(run.check, seen, history)]
    runs_tests = any(run.runs_tests for run in seen.last_runs)
    return runs_tests and bool(detecting) and not any(run.runs_tests for run in detecting)


def detection_notes(policy: Policy, seen: Observation, history: History) -> Iterator[Note]:
    """Reports how the tests detect the change, which tests already failed, and what could not be compared."""
    for run in seen.last_runs:
        if run.check.layer != "mechanical":
            continue
        found = detection(run.check, seen, history)
        if found and (run.runs_tests or policy.needs_detection):
            yield Note(kind="detection", text=found)
        if run.has_only_known_failures:
            for test in run.failing_tests:
                yield Note(kind="known_failure", text=tr("{test} fails, as it did before the change.", test=test.name))
        if run.has_only_known_low_coverage:
            yield Note(
                kind="known_failure", text=tr("The coverage is under its threshold, as it was before the change.")
            )
    if _is_shown_without_a_test(seen, history):
        yield Note(kind="not_checked", text=tr("No test fails without the change, so only the other checks show it."))
    for comparison in seen.comparisons:
        if comparison.doubt:
            text = tr(
                "`{command}` could not be run on the old tests or code, because {doubt}.",
                command=comparison.check.command,
                doubt=tr(comparison.doubt),
            )
            yield Note(kind="not_checked", text=text)
    for change in seen.changes:
        edits_old_tests = change.edits_tests and change.how == "modified"
        is_code_in_use = change.edits_code and (seen.used is None or change.path in seen.used)
        if not change.analysed and change.how != "deleted" and (edits_old_tests or is_code_in_use):
            text = tr("No parser reads this file, so its edits were not analysed.")
            yield Note(kind="not_checked", path=change.path, text=text)
