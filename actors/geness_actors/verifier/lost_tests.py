"""Tests that a runner reported before the change, and now leaves out or skips, beyond what the parser explains."""

from collections import Counter
from collections.abc import Iterator

from geness_actors.verifier import old_tests
from geness_actors.verifier.test_pairs import TestPair
from geness_actors.verifier.test_rules import about_reported_test, about_test
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import CheckRun, ReportSummary, Test, names
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.policy import Policy
from geness_protocols.proof.verdict import Objection, Violation
from geness_protocols.wording import tr, tr_noop

_MISSING = tr_noop("{tests} no longer runs")
_SKIPPED = tr_noop("{tests} is now skipped")


def lost_tests(policy: Policy, seen: Observation, pairs: list[TestPair]) -> Iterator[Violation | Objection]:
    """Yields a violation where an edit of the tests is the cause, and a finding where the rest of the change is."""
    for criterion in policy.required:
        for check in criterion.required_checks:
            run = seen.last_run_of(check.key)
            if run and run.tests and _is_comparable(policy, run):
                yield from _of_run(
                    criterion.id, run, _unexplained_missing(policy, run.tests, seen, pairs), _MISSING, seen, pairs
                )
                yield from _of_run(criterion.id, run, _unexplained_skips(run, pairs), _SKIPPED, seen, pairs)
    yield from _lost_to_the_setup(seen)


def _lost_to_the_setup(seen: Observation) -> Iterator[Violation]:
    """Yields what a changed config, script or hook does to the new tests, which no baseline knows."""
    edited = old_tests.edited_test_files(seen)
    setup = [change for change in edited if change.is_test_setup or change.kind == "fixture" or change.runner_hooks]
    if not setup:
        return
    cause = min(setup, key=lambda change: not (change.runner_hooks or change.is_test_setup))
    for comparison in seen.comparisons:
        run = seen.last_run_of(comparison.check.key)
        already_named = (
            {test.name for test in (*run.tests.missing, *run.tests.newly_skipped)} if run and run.tests else ()
        )
        dropped = tuple(test for test in comparison.dropped if test.name not in already_named)
        if dropped:
            yield Violation(
                change=cause, rule="weakened", reason=tr("keeps tests from running: {dropped}", dropped=names(dropped))
            )
        if comparison.cannot_fail:
            reason = tr(
                "lets `{command}` pass on faulty code, on which it failed before", command=comparison.check.command
            )
            yield Violation(change=cause, rule="weakened", reason=reason)


def _is_comparable(policy: Policy, run: CheckRun) -> bool:
    """A run that failed may have stopped early, and is sent back anyway. In the step for tests it is meant to fail."""
    if run.tests is None or run.check.expect.exit_code != 0:
        return False
    if policy.writing_tests:
        return not run.tests.unloaded and not run.no_tests
    return run.regression is None


def _unexplained_missing(policy: Policy, report: ReportSummary, seen: Observation, pairs: list[TestPair]) -> list[Test]:
    gone = [pair for pair in pairs if pair.edit.after is None]
    missing = [test for test in report.missing if not any(pair.is_reported_as(test) for pair in gone)]
    # A runner may give counts alone, or build a test's name from its data. Then a rename shows only in the numbers.
    explained_by_count = len(gone) - (len(report.missing) - len(missing))
    new_names = Counter(report.added_to)
    new_names_anywhere = report.added
    unexplained = []
    for test in missing:
        change = old_tests.responsible_edit(test, seen)
        is_in_edited_file = change is not None and test.file in (None, change.path)
        may_be_renamed = change is not None and _may_rename_tests(policy, change, seen)
        keeps_its_name = test.file is not None and any(pair.is_reported_as(test) for pair in pairs)
        if not is_in_edited_file or not may_be_renamed or keeps_its_name:
            unexplained.append(test)
        elif explained_by_count > 0:
            explained_by_count -= 1
        elif test.file and new_names[test.file] > 0:
            new_names[test.file] -= 1
        elif not test.file and new_names_anywhere > 0:
            new_names_anywhere -= 1
        else:
            unexplained.append(test)
    return unexplained


def _may_rename_tests(policy: Policy, change: Change, seen: Observation) -> bool:
    """Adding tests renames none. Beside a changed set-up, a test that is gone is lost however many were added."""
    if policy.is_editable(change.path):
        return True
    if any(other.is_test_setup and not other.settled for other in seen.changes) and not policy.writing_tests:
        return any(edit.before and edit.after is None for edit in change.tests)
    return change.analysed and (change.alters_shared_code or any(edit.before for edit in change.tests))


def _unexplained_skips(run: CheckRun, pairs: list[TestPair]) -> list[Test]:
    """Leaves out, where the runner gives counts alone, as many skips as the parser has already found."""
    if run.tests is None:
        return []
    skipped = list(run.tests.newly_skipped)
    if not run.counted_by:
        return skipped
    declared = [
        pair for pair in pairs if pair.after and pair.after.unconditional_skips > pair.before.unconditional_skips
    ]
    return skipped[len(declared) :]


def _of_run(
    criterion: str, run: CheckRun, tests: list[Test], fate: str, seen: Observation, pairs: list[TestPair]
) -> Iterator[Violation | Objection]:
    caused_by_the_code = []
    for test in tests:
        change = _edit_that_lost(test, run, seen)
        pair = next((pair for pair in pairs if pair.is_reported_as(test)), None)
        reason = tr("was edited, and {loss}", loss=tr(fate, tests=test.name))
        if change is None:
            caused_by_the_code.append(test)
        elif pair:
            yield about_test(pair, "weakened", reason)
        else:
            yield about_reported_test(test, change, seen, "weakened", reason)
    if caused_by_the_code:
        path = caused_by_the_code[0].file or criterion
        yield Objection(
            criterion=criterion,
            path=path,
            line=0,
            text=tr(fate, tests=names(tuple(caused_by_the_code))),
            rule="lost_test",
        )


def _edit_that_lost(test: Test, run: CheckRun, seen: Observation) -> Change | None:
    """Returns the edit of the tests that is the cause, or None if the test is lost with the old tests too."""
    comparison = seen.comparison_of(run.check.key)
    if comparison and comparison.old_tests and comparison.old_tests.tests and not comparison.old_tests.failing_tests:
        report = comparison.old_tests.tests
        if any(other.name == test.name for other in (*report.missing, *report.newly_skipped)):
            return None
    return old_tests.responsible_edit(test, seen)
