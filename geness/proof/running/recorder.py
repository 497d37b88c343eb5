"""Turns the outcome of a check into a run with stored evidence."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from geness.clock import now
from geness.process.secrets import Redactor
from geness.proof.changes.command_expansion import ExpandedCommand
from geness.proof.running.checker import CheckOutcome
from geness.proof.running.report_diff import as_stored, carried_over, summarize
from geness.runners.base import Selection
from geness.runners.cases import Case
from geness.store.evidence import Evidence
from geness.tree.snapshots import SnapshotLost
from geness_protocols.proof.check import Check, CheckRun, KeptFile

Reader = Callable[[str], str]

# These fail on a test that calls code which is not written yet.
_TYPE_CHECKERS = frozenset(
    "basedpyright build clippy compile mypy pylint pyrefly pyright staticcheck tsc ty vet vue-tsc golangci-lint".split()
)


@dataclass
class RunRecorder:
    """`binding` holds the digests and the task that each piece of evidence is tied to."""

    evidence: Evidence
    redactor: Redactor
    baselines: Mapping[str, CheckRun]
    binding: Mapping[str, str | None]
    # The baselines were run after the change, with whatever packages it has had installed.
    baseline_has_new_packages: bool = False
    _reports: dict[str, list[Case]] = field(default_factory=dict)

    def record(
        self,
        outcome: CheckOutcome,
        tree_id: str,
        read: Reader,
        selection: Selection | None = None,
        as_next_baseline: bool = False,
    ) -> CheckRun:
        """Stores a run that is compared with its baseline. Under `test-first` it may then take its place."""
        run = outcome.run.replace(tree=tree_id, selected=outcome.is_selected)
        baseline = self.baselines.get(run.check.key)
        if baseline and run.exit_code:
            run = run.replace(
                was_below_coverage=baseline.below_coverage and not self.baseline_has_new_packages,
                baseline_has_new_packages=self.baseline_has_new_packages,
            )
        if outcome.cases is None:
            return self._store(run, outcome, read)
        before = self.cases_of(baseline)
        if before and selection is not None and outcome.is_selected:
            before = _selected_among(before, selection, outcome.cases)
        run = run.replace(tests=summarize(outcome.cases, before, read))
        if as_next_baseline:
            run = run.replace(report=self.store_report(carried_over(as_stored(outcome.cases), before)))
        return self._store(run, outcome, read)

    def record_baseline(self, outcome: CheckOutcome, tree_id: str, read: Reader) -> CheckRun:
        """Stores a run from before the change, with its whole report, for later runs to be compared with."""
        run = outcome.run.replace(tree=tree_id, selected=outcome.is_selected)
        if outcome.cases is not None:
            report = self.store_report(as_stored(outcome.cases))
            run = run.replace(tests=summarize(outcome.cases, None, read), report=report)
        return self._store(run, outcome, read)

    def cases_of(self, baseline: CheckRun | None) -> list[Case] | None:
        """Returns a baseline's report, as it was stored."""
        if baseline is None or baseline.report is None:
            return None
        if baseline.report not in self._reports:
            record = self.evidence.get(baseline.report)
            if record is None:
                raise SnapshotLost
            self._reports[baseline.report] = [Case(*row) for row in record["cases"]]
        return self._reports[baseline.report]

    def store_report(self, cases: list[Case]) -> str:
        return self.evidence.put({"cases": [tuple(case) for case in cases]})

    def _store(self, run: CheckRun, outcome: CheckOutcome, read: Reader) -> CheckRun:
        files = []
        for name, content in outcome.files.items():
            files.append(KeptFile(name=name, stored=None if content is None else self.evidence.put_file(content)))
        run = run.replace(files=tuple(files))
        if run.check.layer == "mechanical" and not run.runs_tests:
            run = run.replace(checks_types=_checks_types(run.check, read))
        stored = self.redactor.data(run.model_dump(mode="json", exclude={"evidence", "check"}))
        stored["check"] = run.check.model_dump(mode="json")
        record = {**self.binding, "at": now(), "run": stored, "output": outcome.output}
        return run.replace(evidence=self.evidence.put(record))


def _selected_among(before: list[Case], selection: Selection, now: list[Case]) -> list[Case]:
    """Returns the earlier tests that a selected run should have reported, or did. The others are not lost by it."""
    reported = {case.name for case in now}
    selected = []
    for case in before:
        if case.name in reported or case.file in selection.files or (case.file, case.name) in selection.tests:
            selected.append(case)
    return selected


def _checks_types(check: Check, read: Reader) -> bool:
    for command in ExpandedCommand.of(check.command, read).commands:
        words = {word.rpartition("/")[2] for word in command.words}
        if not words.isdisjoint(_TYPE_CHECKERS) or command.words[:2] == ("cargo", "check"):
            return True
    return False
