"""The two extra runs that judge an edit to the tests: the old tests on the new code, and the new tests on the old
code.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from geness import runners
from geness.languages import registry
from geness.proof.changes.command_expansion import ExpandedCommand
from geness.proof.changes.file_kinds import FileKinds
from geness.proof.changes.harness import harness_files
from geness.proof.running.checker import CheckOutcome
from geness.proof.running.recorder import RunRecorder
from geness.proof.running.tree_copy import StoredFile, TreeCopy, TreeVersion, VersionUnavailable, as_in
from geness.runners.cases import UNNAMED, Case
from geness.tree.scanning import Tree
from geness.tree.snapshots import SnapshotStore
from geness_protocols.agreement.scope import matches
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import Check, CheckRun, Comparison, Test
from geness_protocols.proof.policy import Policy

# No language can load this, so a check that passes with it in a file doesn't read that file.
_UNREADABLE = b"\n)]} this file was broken on purpose, in a temporary copy {[(\n"
_SPARE_SECONDS = 15
_SLOWDOWN = 3
_FAILS_IN_ANY_COPY = "it also fails in an unchanged copy of the tree"
_IGNORES_THE_COPY = "it doesn't read the edited tests from the copy of the tree that it is run in"


def test_edits(policy: Policy, changes: Sequence[Change]) -> list[Change]:
    """Returns the changes that count as tests. Where hooks and check scripts aren't protected, they count too."""
    edits = []
    for change in changes:
        is_unprotected_setup = change.kind in ("hook", "harness") and not policy.protects_test_setup
        if change.edits_tests or is_unprotected_setup:
            edits.append(change)
    return edits


def runs_to_compare(kinds: FileKinds, changes: Sequence[Change], runs: Sequence[CheckRun]) -> list[CheckRun]:
    """Returns the last run of each check that an edit to the tests could have influenced."""
    edits = test_edits(kinds.policy, changes)
    if not edits:
        return []
    required = {check.key for criterion in kinds.policy.required for check in criterion.required_checks}
    last_runs = {run.check.key: run for run in runs if run.check.key in required and not run.check.artifact}
    finished = [run for run in last_runs.values() if run.ran]
    using_tests = [run for run in finished if _uses_tests(kinds, run, edits)]
    if using_tests or not kinds.policy.needs_detection:
        return using_tests
    # Only running it can show whether a command that Geness doesn't know detects the change.
    return [run for run in finished if not run.checks_types]


def _uses_tests(kinds: FileKinds, run: CheckRun, edits: list[Change]) -> bool:
    if run.runs_tests:
        return True
    executed = ExpandedCommand.of(run.check.command, kinds.current_text).executed_paths
    if any(change.path in executed and change.how == "added" for change in edits):
        return False  # The script is new, so it has no old version to run.
    if any(matches(path, runners.TESTS) for path in executed):
        return True
    # Any command may read test data, but only a script is likely to load the code of tests.
    edits_data = any(change.how != "added" and not change.path.endswith(runners.SOURCE_ENDINGS) for change in edits)
    if edits_data and executed:
        return True
    return any(harness_files(rules, [run.check], kinds.current_text, kinds.now.files) for rules in kinds.policy.rules)


@dataclass
class Comparer:
    """`snapshot` has the old code, and `frozen` the old tests."""

    policy: Policy
    snapshots: SnapshotStore
    recorder: RunRecorder
    copy: TreeCopy
    snapshot: Tree
    frozen: Tree
    now: Tree
    changes: Sequence[Change]
    # The check's own run was made in this copy too, so it already shows how the copy behaves.
    is_copy_tried: bool = False

    async def compare(self, result: CheckRun) -> Comparison:
        """`result` is the check's run with the new tests on the new code."""
        try:
            return await self._compare(result)
        except VersionUnavailable as cause:
            return Comparison(check=result.check, doubt=str(cause))

    async def _compare(self, result: CheckRun) -> Comparison:
        check = result.check
        comparison = Comparison(check=check)
        unsettled = [change for change in test_edits(self.policy, self.changes) if not change.settled]
        if unsettled:
            outcome = await self.copy.run(check, self._old_tests(unsettled))
            comparison = comparison.replace(old_tests=self._record(outcome), files_run=_files_run(unsettled, outcome))
            if outcome.cases is None and not result.runs_tests and self.policy.needs_detection:
                comparison = await self._without_unread_files(comparison, result)
        if result.regression is None and not self.policy.frozen_tests:
            comparison = comparison.replace(old_code=await self._run_on_old_code(result, comparison.old_tests))
        return await self._confirmed(comparison, result, unsettled)

    async def _without_unread_files(self, comparison: Comparison, result: CheckRun) -> Comparison:
        """A command that isn't known to run tests says nothing about them, unless it fails when they are broken."""
        if await self._notices_breaking(result, list(comparison.files_run)):
            return comparison
        return comparison.replace(files_run=())

    async def _run_on_old_code(self, result: CheckRun, old_tests: CheckRun | None) -> CheckRun:
        version = self._old_code()
        if not version:
            return result  # Only tests changed, so this is the run that was already made.
        check = result.check
        if old_tests:
            check = check.replace(timeout_seconds=_time_for_old_code(result, old_tests))
        return self._record(await self.copy.run(check, version))

    def _record(self, outcome: CheckOutcome) -> CheckRun:
        return self.recorder.record(outcome, "", self.copy.checker.read)

    def _old_tests(self, edits: list[Change]) -> TreeVersion:
        version = as_in(self.frozen, [change.path for change in edits])
        for change in edits:
            if change.kind == "source":
                version[change.path] = self._spliced(change, code_from=self.now, tests_from=self.frozen)
        return version

    def _old_code(self) -> TreeVersion:
        tests = {change.path: change for change in test_edits(self.policy, self.changes)}
        code = [change.path for change in self.changes if change.path not in tests and not change.is_test_file]
        version = as_in(self.snapshot, code)
        for change in tests.values():
            if change.kind == "source" and change.edits_code:
                version[change.path] = self._spliced(change, code_from=self.snapshot, tests_from=self.now)
        new_files = [change.path for change in tests.values() if change.kind == "source" and change.how == "added"]
        if new_files:
            version |= self._declaring(new_files, version)
        return version

    def _declaring(self, new_files: list[str], version: TreeVersion) -> dict[str, bytes]:
        """Returns the files of a version that must name a new source file, or the tests in it would not be compiled."""
        declaring = {}
        for path in filter(registry.keeps_tests_in_source, version):
            content = version[path]
            if isinstance(content, StoredFile):
                content = self.snapshots.read_at(self.snapshot, path)
            current = self.snapshots.read_at(self.now, path)
            declarations = registry.module_declarations(path, current or b"", content or b"", new_files)
            if declarations:
                declaring[path] = (content or b"") + declarations
        return declaring

    def _spliced(self, change: Change, code_from: Tree, tests_from: Tree) -> StoredFile | bytes | None:
        """Returns a file that holds its own tests, with its code from one tree and its tests from another."""
        path = change.path
        code = self.snapshots.read_at(code_from, path) if path in code_from.files else b""
        tests = self.snapshots.read_at(tests_from, path) if path in tests_from.files else b""
        spliced = None
        if code is not None and tests is not None:
            spliced = registry.splice_tests(path, code, tests)
        if spliced is None:
            raise VersionUnavailable(f"the tests in {path} could not be told from its code")
        return spliced

    async def _confirmed(self, comparison: Comparison, result: CheckRun, edits: list[Change]) -> Comparison:
        """Makes sure that a failure is not the copy's fault, and that a pass doesn't come from the real tree."""
        old_tests_fail = has_new_failure(comparison.old_tests, result)
        old_code_fails = has_new_failure(comparison.old_code, result)
        if old_tests_fail or (old_code_fails and not self.copy.is_exact):
            return await self._without_faults_of_the_copy(comparison, result)
        if old_code_fails:
            return comparison
        code = [change.path for change in self.changes if change.edits_code and change.how != "deleted"]
        if code and comparison.old_code and (self._must_detect(result.check) or not self.copy.is_at_real_path):
            if await self._notices_breaking(result, code):
                return comparison
            comparison = comparison.replace(ignores_changed_code=True)
        tests = [change.path for change in edits if change.how != "deleted"]
        if tests and not self.copy.is_at_real_path and not await self._notices_breaking(result, tests):
            return comparison.replace(doubt=_IGNORES_THE_COPY)
        return comparison

    def _must_detect(self, check: Check) -> bool:
        owners = [criterion for criterion in self.policy.required if check in criterion.checks]
        return self.policy.needs_detection or any(not criterion.is_guard for criterion in owners)

    async def _notices_breaking(self, result: CheckRun, paths: list[str]) -> bool:
        outcome = await self.copy.run(result.check, dict.fromkeys(paths, _UNREADABLE))
        return has_new_failure(self.recorder.compared(outcome, self.copy.checker.read), result)

    async def _without_faults_of_the_copy(self, comparison: Comparison, result: CheckRun) -> Comparison:
        """Runs the unchanged copy, and discounts each test that fails even there."""
        if self.is_copy_tried:
            return comparison
        control = self.recorder.compared(await self.copy.run(result.check, {}), self.copy.checker.read)
        if not has_new_failure(control, result):
            return comparison
        if not control.can_guard or not control.failing_tests:
            return comparison.replace(doubt=_FAILS_IN_ANY_COPY)
        faults = [test for test in control.failing_tests if test.name not in _failing_names(result)]
        unproved = {test.file for test in faults}
        return comparison.replace(
            old_tests=_discounting(comparison.old_tests, faults),
            old_code=_discounting(comparison.old_code, faults),
            files_run=tuple(path for path in comparison.files_run if unproved.isdisjoint((path, None))),
        )


def _time_for_old_code(result: CheckRun, old_tests: CheckRun) -> int:
    """A test for an endless loop never ends on the old code, and may fill the memory, so that run gets less time.

    The run of the old tests was made in the same copy, so its time includes whatever the copy had to compile.
    """
    usual_seconds = (result.milliseconds + old_tests.milliseconds) / 1000
    return min(result.check.timeout_seconds, round(_SPARE_SECONDS + _SLOWDOWN * usual_seconds))


def _failing_names(run: CheckRun) -> set[str]:
    return {test.name for test in run.failing_tests}


def has_new_failure(run: CheckRun | None, result: CheckRun) -> bool:
    """Whether a run of another version fails in some way in which the working tree's own run doesn't."""
    if run is None or run.failure_reason is None:
        return False
    if run.failing_tests and result.tests:
        return not _failing_names(run) <= _failing_names(result)
    return result.failure_reason is None or (result.tests is not None and run.tests is None)


def _discounting(run: CheckRun | None, faults: list[Test]) -> CheckRun | None:
    if run is None or run.tests is None:
        return run
    names = {test.name for test in faults}
    failing = tuple(test for test in run.tests.failing if test.name not in names)
    exit_code = run.exit_code
    if run.tests.failing and not failing:
        exit_code = run.check.expect.exit_code  # The discounted tests explain the exit code too.
    return run.replace(tests=run.tests.replace(failing=failing), exit_code=exit_code)


def _files_run(edits: list[Change], outcome: CheckOutcome) -> tuple[str, ...]:
    """Returns the edited files whose old tests the run covered.

    Data and set-up count as covered by any run of tests.
    """
    cases = outcome.cases
    if cases is None and outcome.run.below_coverage:
        return ()  # The old tests can't cover the new code, and the exit code doesn't tell whether they pass.
    if cases is None or any(case.name == UNNAMED or (case.unloaded and not case.file) for case in cases):
        return tuple(change.path for change in edits)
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
