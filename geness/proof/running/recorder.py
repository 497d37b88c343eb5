"""Turns the outcome of a check into a run with stored evidence."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from geness.clock import now
from geness.process.secrets import Redactor
from geness.proof.changes.command_expansion import ExpandedCommand
from geness.proof.running.checker import CheckOutcome
from geness.proof.running.report_diff import carried_over, summarize
from geness.runners.cases import UNNAMED, Case
from geness.store.evidence import Evidence
from geness.tree.snapshots import SnapshotLost
from geness_protocols.proof.check import Check, CheckRun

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

    def compared(self, outcome: CheckOutcome, read: Reader) -> CheckRun:
        """Returns the run with its report compared with the baseline's. Nothing is stored."""
        if outcome.cases is None:
            return outcome.run
        return outcome.run.replace(tests=summarize(outcome.cases, self._baseline_cases(outcome.run.check), read))

    def record(self, outcome: CheckOutcome, tree_id: str, read: Reader, as_next_baseline: bool = False) -> CheckRun:
        """Stores a run that is compared with its baseline.

        Under `test-first` it may then take that baseline's place.
        """
        run = self.compared(outcome, read)
        if as_next_baseline and outcome.cases is not None:
            cases = carried_over(outcome.cases, self._baseline_cases(run.check))
            run = run.replace(report=self._store_report(cases))
        return self._store(run.replace(tree=tree_id), outcome.output, read)

    def record_baseline(self, outcome: CheckOutcome, tree_id: str, read: Reader) -> CheckRun:
        """Stores a run from before the change, with its whole report, for later runs to be compared with."""
        run = outcome.run.replace(tree=tree_id)
        if outcome.cases is not None:
            run = run.replace(tests=summarize(outcome.cases, None, read), report=self._store_report(outcome.cases))
        return self._store(run, outcome.output, read)

    def _baseline_cases(self, check: Check) -> list[Case] | None:
        baseline = self.baselines.get(check.key)
        if baseline is None or baseline.report is None:
            return None
        record = self.evidence.get(baseline.report)
        if record is None:
            raise SnapshotLost
        return [Case(*row) for row in record["cases"]]

    def _store_report(self, cases: list[Case]) -> str:
        # A message is left out, except where it holds the name of a test that the runner only counted.
        rows = [tuple(case if case.name == UNNAMED else case._replace(message="")) for case in cases]
        return self.evidence.put({"cases": rows})

    def _store(self, run: CheckRun, output: str, read: Reader) -> CheckRun:
        if run.check.layer == "mechanical" and not run.runs_tests:
            run = run.replace(checks_types=_checks_types(run.check, read))
        stored = self.redactor.data(run.model_dump(mode="json", exclude={"evidence", "check"}))
        stored["check"] = run.check.model_dump(mode="json")
        return run.replace(evidence=self.evidence.put({**self.binding, "at": now(), "run": stored, "output": output}))


def _checks_types(check: Check, read: Reader) -> bool:
    for command in ExpandedCommand.of(check.command, read).commands:
        words = {word.rpartition("/")[2] for word in command.words}
        if not words.isdisjoint(_TYPE_CHECKERS) or command.words[:2] == ("cargo", "check"):
            return True
    return False
