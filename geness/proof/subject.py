"""The change under judgment: its files, the versions that they make, and the checks that those could affect."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from geness import runners
from geness.proof.changes import doctests, inert
from geness.proof.changes.classifier import ChangeClassifier
from geness.proof.changes.command_expansion import ExpandedCommand
from geness.proof.changes.file_kinds import FileKinds
from geness.proof.changes.harness import harness_files
from geness.proof.changes.test_changes import first_difference
from geness.proof.lab import Lab, Trial
from geness.proof.versions import Versions
from geness_protocols.agreement.scope import matches
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import CheckRun


@dataclass(frozen=True)
class Subject:
    changes: tuple[Change, ...]
    kinds: FileKinds
    versions: Versions
    takes_baselines: bool

    @classmethod
    async def of(cls, lab: Lab, results: Sequence[Trial]) -> "Subject":
        """The `results` show which files hold doctests that a check runs."""
        return await asyncio.to_thread(cls._of, lab, await lab.changes(), results)

    @classmethod
    def _of(cls, lab: Lab, changes: Sequence[Change], results: Sequence[Trial]) -> "Subject":
        session = lab.session
        classifier = session.classifier(lab.now, lab.byproducts)
        reported = {case.file for result in results for case in result.cases}
        for baseline in session.history.baselines.values():
            reported.update(case.file for case in session.recorder.cases_of(baseline) or ())
        changes = _with_doctests(changes, classifier, reported)
        snapshot = (session.snapshot or lab.now).without([*session.byproducts, *lab.byproducts])
        versions = Versions(session.snapshots, snapshot, classifier.kinds.frozen, lab.now, changes)
        return cls(changes, classifier.kinds, versions, session.takes_baselines)

    def worth_comparing(self, results: Sequence[Trial]) -> list[Trial]:
        """Returns the results of the checks that may fare otherwise on a mix of the old and the new."""
        policy = self.kinds.policy
        required = {check.key for criterion in policy.required for check in criterion.required_checks}
        finished = [each for each in results if each.check.key in required and each.run.ran and not each.check.artifact]
        edits = [change for change in self.changes if change.edits_tests or change.is_test_setup]
        if not edits:
            return [result for result in finished if self._needs_old_code(result.run)]
        using_tests = [result for result in finished if self._uses(result.run, edits)]
        if using_tests or not policy.needs_detection:
            return using_tests
        # Only running it can show whether a command that Geness doesn't know detects the change.
        return [result for result in finished if not result.run.checks_types]

    def _needs_old_code(self, run: CheckRun) -> bool:
        """With no test edited, that run completes a selected baseline, or repeats a test that failed in it."""
        if run.tests is None or run.regression or not self.versions.old_code():
            return False
        if run.tests.turned_green:
            return True
        must_be_detected = any(change.edits_code for change in self.changes) and not self.kinds.policy.refactoring
        return self.takes_baselines and must_be_detected

    def _uses(self, run: CheckRun, edits: Sequence[Change]) -> bool:
        if run.runs_tests:
            return True
        kinds = self.kinds
        command = ExpandedCommand.of(run.check.command, kinds.current_text)
        executed = command.executed_paths
        if any(change.path in executed and change.how == "added" for change in edits):
            return False  # The script is new, so it has no old version to run.
        if any(change.path in command.called for change in edits) or any(matches(p, runners.TESTS) for p in executed):
            return True
        # Any command may read test data, but only a script is likely to load the code of tests.
        edits_data = any(change.how != "added" and not change.path.endswith(runners.SOURCE_ENDINGS) for change in edits)
        if edits_data and executed:
            return True
        for read, tree in ((kinds.current_text, kinds.now), (kinds.frozen_text, kinds.frozen)):
            if any(harness_files(rules, [run.check], read, tree.files) for rules in kinds.policy.rules):
                return True
        return False


def _with_doctests(
    changes: Sequence[Change], classifier: ChangeClassifier, reported: set[str | None]
) -> tuple[Change, ...]:
    """An example in a docstring or a document is a test if some check runs it, and is otherwise prose."""
    resolved = []
    for change in changes:
        if change.kind == "source" and not change.inert and change.path.endswith(doctests.ENDINGS):
            change = _with_own_doctests(change, classifier, is_run=change.path in reported)
        resolved.append(change)
    return tuple(resolved)


def _with_own_doctests(change: Change, classifier: ChangeClassifier, is_run: bool) -> Change:
    file = classifier.versions(change.path, classifier.kinds.frozen)
    if not doctests.differ(file.path, file.old or b"", file.new or b""):
        return change
    if not is_run:
        return change.replace(inert=inert.has_same_effect(file))
    kind = "source" if change.path.endswith(".py") else "test"
    old, new = (classifier.redactor.data(doctests.only_examples(content)) for content in (file.old, file.new))
    return change.replace(kind=kind, edits_tests=True, declares_tests=True, difference=first_difference(old, new))
