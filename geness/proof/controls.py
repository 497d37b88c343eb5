"""Runs that check the mixed runs themselves: what they covered, and whether a changed set-up can still fail."""

import asyncio

from geness import runners
from geness.proof.lab import Lab, Trial
from geness.proof.running.report_diff import dropped_from
from geness.proof.running.tree_copy import TreeVersion, VersionUnavailable
from geness.proof.scenario import Scenario
from geness.proof.subject import Subject
from geness.proof.versions import broken
from geness.runners.base import Selection
from geness.runners.cases import UNNAMED, Case
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import Comparison, Test
from geness_protocols.wording import tr_noop

_IGNORES_THE_COPY = tr_noop("it doesn't read the edited tests from the copy of the tree that it is run in")


async def notices(lab: Lab, result: Trial, scenario: Scenario) -> bool:
    """Whether a check fails in a scenario in some way in which it doesn't on the working tree."""
    trial = await lab.run(result.check, scenario)
    return trial.run.has_failure_beyond(result.run)


def written_only_by_new_tests(result: Trial, old_tests: Trial) -> set[str]:
    """A test could alter the source, run it, and put it back. A generator writes its output under the old tests too."""
    paths = set(result.written) - set(old_tests.written) - set(old_tests.scenario.files)
    if old_tests.run.failure_reason and not old_tests.run.tests:
        return set()
    return {path for path in paths if path.endswith(runners.SOURCE_ENDINGS)}


async def files_run(lab: Lab, subject: Subject, result: Trial, old_tests: Trial) -> tuple[str, ...]:
    """Returns the edited files whose old tests a run covered. Data and set-up count as covered by any run of tests."""
    edits = [change for change in subject.changes if change.is_laid_back]
    paths = tuple(change.path for change in edits)
    cases = old_tests.outcome.cases
    if cases is None:
        if old_tests.run.below_coverage:
            return ()  # The old tests can't cover the new code, and the exit code doesn't tell whether they pass.
        # A command that isn't known to run tests says nothing about them, unless it fails when they are broken.
        is_unknown = not result.run.runs_tests and lab.session.policy.needs_detection
        if is_unknown and not await notices(lab, result, Scenario("broken", broken(paths))):
            return ()
        return paths
    if any(case.name == UNNAMED or (case.unloaded and not case.file) for case in cases):
        return paths
    # The tests of a file that a selection left out ran in the result, just as they were.
    if old_tests.run.selected:
        cases = cases + result.cases
    return tuple(change.path for change in edits if _was_run(change, cases))


def _was_run(change: Change, cases: list[Case]) -> bool:
    if change.how == "added":
        return True
    if not cases:
        return False
    if not change.declares_tests or any(case.file == change.path for case in cases):
        return True
    reported = [Test(name=case.name) for case in cases if case.file is None]
    old_names = [edit.name for edit in change.tests if edit.before]
    if not old_names:
        return bool(reported) or not change.analysed
    return any(test.is_declared_as(change.path, name) for name in old_names for test in reported)


async def with_controls(lab: Lab, subject: Subject, result: Trial, comparison: Comparison) -> Comparison:
    old_setup = await asyncio.to_thread(subject.versions.old_setup)
    if old_setup and result.run.regression is None:
        comparison = comparison.replace(
            dropped=await _dropped_new_tests(lab, subject, result, old_setup),
            cannot_fail=await _can_no_longer_fail(lab, subject, result, comparison, old_setup),
        )
    mixed_runs = [run for run in (comparison.old_tests, comparison.old_code) if run]
    tests = [change.path for change in subject.changes if change.is_laid_back and change.edits_tests]
    shows_no_difference = not any(run.has_failure_beyond(result.run) for run in mixed_runs)
    # A copy at another path could pass merely because the check goes back to the real tree.
    if tests and shows_no_difference and not (await lab.copy()).is_at_real_path:
        present = [path for path in tests if path in lab.now.files and path in comparison.files_run]
        if present and not await notices(lab, result, Scenario("broken", broken(present), _in(present, result))):
            raise VersionUnavailable(_IGNORES_THE_COPY)
    return comparison


def _in(paths: list[str], result: Trial) -> Selection | None:
    if set(paths) <= {case.file for case in result.cases}:
        return Selection(frozenset(paths))
    return None


async def _dropped_new_tests(lab: Lab, subject: Subject, result: Trial, old_setup: TreeVersion) -> tuple[Test, ...]:
    """The baseline doesn't know a new test, so only the old set-up can show that the new one leaves it out."""
    files = [change.path for change in subject.changes if change.declares_tests and change.how != "deleted"]
    if not files or result.outcome.cases is None:
        return ()
    trial = await lab.run(result.check, Scenario("old set-up", old_setup, Selection(frozenset(files))))
    return dropped_from(result.cases, [case for case in trial.cases if case.file in files])


async def _can_no_longer_fail(
    lab: Lab, subject: Subject, result: Trial, comparison: Comparison, old_setup: TreeVersion
) -> bool:
    """Whether the check passes on faulty code with its new set-up, and failed on the same code with the old one."""
    setup = [change for change in subject.changes if change.is_test_setup or change.runner_hooks]
    if not any(change.is_laid_back for change in setup) or result.run.failure_reason:
        return False
    if comparison.old_code and comparison.old_code.exit_code != result.run.exit_code:
        return False
    code = [change.path for change in subject.changes if change.edits_code and change.how != "deleted"]
    tests = {case.file for case in result.cases if case.file}
    for faulty in (await asyncio.to_thread(subject.versions.old_code), broken(code or tests)):
        if not faulty:
            continue
        with_new_setup = (await lab.run(result.check, Scenario("broken", faulty))).run
        if with_new_setup.exit_code != result.run.exit_code:
            return False
        with_old_setup = (await lab.run(result.check, Scenario("old set-up", {**faulty, **old_setup}))).run
        # The old set-up may be unable to run the new tests at all, and then its failure shows nothing.
        if with_old_setup.exit_code != result.run.exit_code:
            return not await notices(lab, result, Scenario("old set-up", old_setup))
    return False
