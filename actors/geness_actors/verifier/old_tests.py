"""What the run of the old tests on the new code shows, and which edit each of its failures belongs to."""

from dataclasses import dataclass

from geness_actors.verifier.test_pairs import TestPair
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import CheckRun, Comparison, Test
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.policy import History


@dataclass(frozen=True)
class HiddenFailure:
    """A test that fails as it was, and not as the change leaves it. `pair` is set if the test itself was edited."""

    test: Test
    change: Change
    pair: TestPair | None


def edited_test_files(seen: Observation) -> list[Change]:
    return [change for change in seen.changes if change.is_laid_back]


def was_run_as_it_was(change: Change, seen: Observation) -> bool:
    """Whether some check ran the old version of this file on the new code, in a run that can be relied on."""
    for comparison in seen.comparisons:
        if comparison.old_tests and not comparison.doubt and change.path in comparison.files_run:
            return True
    return False


def hidden_failures(seen: Observation, history: History, pairs: list[TestPair]) -> list[HiddenFailure]:
    failures: dict[str, HiddenFailure] = {}
    for comparison in seen.comparisons:
        new_tests = seen.last_run_of(comparison.check.key)
        if comparison.old_tests is None or comparison.doubt or new_tests is None:
            continue
        baseline = history.baselines.get(comparison.check.key)
        for test in _failing_only_as_they_were(comparison.old_tests, new_tests, baseline):
            pair = next((pair for pair in pairs if pair.is_reported_as(test)), None)
            change = pair.change if pair else responsible_edit(test, seen)
            if change:
                failures[test.name] = HiddenFailure(test, change, pair)
        unreported = _edit_outside_the_report(comparison, seen)
        if unreported and comparison.old_tests.fails_outside_its_report and not new_tests.failure_reason:
            test = _whole_check(comparison.old_tests, baseline)
            failures[test.name] = HiddenFailure(test, unreported, None)
    return list(failures.values())


def _edit_outside_the_report(comparison: Comparison, seen: Observation) -> Change | None:
    """Returns an edit that a later step of the command, such as a second suite with no report, may depend on."""
    for change in edited_test_files(seen):
        is_reported = change.declares_tests and change.path in comparison.files_run
        if change.how != "added" and not is_reported:
            return change
    return None


def _whole_check(old_tests: CheckRun, baseline: CheckRun | None) -> Test:
    """With no report to name a test, the check as a whole stands for its tests."""
    failed_before = baseline is not None and baseline.failure_reason is not None
    return Test(name=f"the check `{old_tests.check.command}`", failed_before=failed_before)


def _failing_only_as_they_were(old_tests: CheckRun, new_tests: CheckRun, baseline: CheckRun | None) -> list[Test]:
    if old_tests.tests is None:
        had_no_tests = baseline is not None and baseline.no_tests
        if old_tests.failure_reason is None or new_tests.failure_reason or had_no_tests or old_tests.below_coverage:
            return []
        return [_whole_check(old_tests, baseline)]
    if new_tests.tests is None:
        return []
    if new_tests.tests.unloaded and not new_tests.has_only_known_failures:
        return []  # The new tests could not all be loaded, so nothing shows that an edit makes any of them pass.
    missing = old_tests.tests.missing
    if old_tests.below_coverage:
        missing = ()  # The old tests can't cover the new code, so the command ended before its later steps.
    lost = old_tests.tests.failing or (*missing, *old_tests.tests.newly_skipped)
    lost_now = (*new_tests.tests.failing, *new_tests.tests.missing, *new_tests.tests.newly_skipped)
    if old_tests.tests.failing:
        lost_now = new_tests.tests.failing
    names_lost_now = {test.name for test in lost_now}
    return [test for test in lost if test.name not in names_lost_now]


def responsible_edit(test: Test, seen: Observation) -> Change | None:
    """Returns the edited test file that most likely changed a test's result: its own, or else data or set-up."""
    edited = edited_test_files(seen)
    # Shared fixtures and data that were there before can sway an old test, as set-up can.
    setup = [each for each in edited if each.is_test_setup or not (each.declares_tests or each.how == "added")]
    for change in edited:
        only_gained_tests = (
            change.analysed and not change.alters_shared_code and not any(e.before for e in change.tests)
        )
        if change.path == test.file and not (setup and only_gained_tests):
            return change
    return min(edited, key=lambda change: (change.declares_tests, change.how == "added"), default=None)
