"""Turns what the judge said of a change into the answer of `gee prove` or `gee check`."""

from collections.abc import Sequence

from geness.problem import Problem, clear
from geness.process.capture import ends_of
from geness.proof.proving import Proved
from geness.reports.answer import Answer, BehaviorData, CheckLineData, ExampleData, FileData, LineData, Sections
from geness.reports.four_runs import four_runs
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.verdict import ProofRow
from geness_protocols.task.lifecycle import Code
from geness_protocols.wording import tr

_MAX_REASONS = 5
_LONGEST_OUTPUT = 1500


def line_of(row: ProofRow, heading: str) -> CheckLineData:
    line = CheckLineData(task=heading, subject=row.subject, verdict=row.verdict, reason=row.reason)
    if row.path:
        line["path"] = row.path
    if row.line:
        line["line"] = row.line
    if row.waiver:
        line["trailer"] = f"Geness-Accept: {row.waiver}"
    elif row.waiver is not None:
        line["trailer"] = "Geness-Refactor: WHY"
        line["reason"] += tr(", or pass --refactor")
    return line


def failures_among(lines: Sequence[CheckLineData]) -> list[CheckLineData]:
    return [line for line in lines if line["verdict"] in ("FAIL", "INDETERMINATE")]


def shown_output(proved: Proved) -> str | None:
    return proved.failure_output and ends_of(proved.failure_output, _LONGEST_OUTPUT)


def behavior_of(seen: Observation) -> list[BehaviorData]:
    behavior = []
    for function in seen.behavior:
        if not function.compared:
            continue  # A row says why.
        examples = [ExampleData(call=each.call, old=each.old, new=each.new) for each in function.examples]
        behavior.append(
            BehaviorData(
                path=function.path,
                function=function.function,
                compared=function.compared,
                changed=function.changed,
                examples=examples,
            )
        )
    return behavior


def sections_of(proved: Proved) -> Sections:
    """Returns the parts of an answer that describe the change as a whole."""
    seen = proved.seen
    return {
        "runs": four_runs(seen, proved.history.baselines),
        "files": [FileData(path=path, status=status) for path, status in proved.result.files.items()],
        "not_run": [LineData(path=line.path, line=line.line) for line in seen.not_run],
        "behavior": behavior_of(seen),
    }


def answer_of(lines: list[CheckLineData], sections: Sections, step_if_failed: str | None = None) -> Answer:
    """The answer holds exactly if none of its rows fails."""
    failed = failures_among(lines)
    if not failed:
        return {**clear(), "checks": lines, **sections}
    reasons = [f"{line['subject']}: {line['reason']}" for line in failed[:_MAX_REASONS]]
    return {**Problem(Code.CHECK_FAILED, *reasons, next=step_if_failed).answer(), "checks": lines, **sections}
