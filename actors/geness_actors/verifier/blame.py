"""Tells the failures of a proof that the author of a change must mend from those that are someone else's to decide.

Where nobody has written down what the change is for, a changed expectation or a missing test may be just what the user
asked for. Sending those back would only make an agent undo the work, or invent a test.
"""

from geness_actors.verifier import detection
from geness_actors.verifier.waivers import Waivable
from geness_protocols.proof.check import CheckRun, Test
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.verdict import CriterionResult, Violation


def must_mend_check(
    result: CriterionResult, run: CheckRun | None, baseline: CheckRun | None, seen: Observation
) -> bool:
    """Whether the change broke a check, as opposed to the machine, earlier work, or a test that is written first."""
    if result.verdict == "PASS" or not result.repairable or run is None or run.denials:
        return False
    if baseline and baseline.failure_reason and not _fails_beyond(run, baseline):
        return False
    only_adds_tests = all(
        change.inert or (change.declares_tests and not any(edit.before for edit in change.tests))
        for change in seen.changes
    )
    return not (only_adds_tests and run.failing_tests and not any(_is_old(test, seen) for test in run.failing_tests))


def _fails_beyond(run: CheckRun, baseline: CheckRun) -> bool:
    if run.failing_tests and baseline.tests:
        return any(not test.failed_before for test in run.failing_tests)
    return run.has_failure_beyond(baseline)


def _is_old(test: Test, seen: Observation) -> bool:
    """Whether a test lies in a file that the change leaves alone."""
    return test.file is not None and all(change.path != test.file for change in seen.changes)


def must_mend_finding(finding: Waivable, seen: Observation) -> bool:
    if isinstance(finding, Violation) and finding.rule == "weakened":
        return finding.test is None or _hides_a_failure(finding, seen)
    if isinstance(finding, Violation) and finding.rule in ("changed_expectation", "still_failing"):
        # A test that passes only with the help of a hook has no new expectation that anyone could read.
        change = finding.change
        is_new_fixture = change.kind == "fixture" and change.how == "added"
        return bool(change.runner_hooks) or change.kind in ("hook", "runner") or is_new_fixture
    return finding.rule in ("protected", "lost_test", "hard_coded", "ignored_file")


def _hides_a_failure(violation: Violation, seen: Observation) -> bool:
    """Whether the tests fail as they were. A test that goes together with the name that it tested hides nothing."""
    for comparison in seen.comparisons:
        run = comparison.old_tests
        if run is None:
            continue
        if run.failure_reason and not run.failing_tests:
            return True
        of_the_file = [test for test in run.failing_tests if test.file in (None, violation.change.path)]
        still_failing = (seen.last_run_of(comparison.check.key) or run).failing_names
        if any(test.name not in still_failing and not _lost_its_subject(test) for test in of_the_file):
            return True
    return False


def _lost_its_subject(test: Test) -> bool:
    return detection.lacks_a_name(test) and not test.failed_before
