"""Puts the verifier's judgment of a change into the rows that `gee check` and `gee prove` show."""

from collections.abc import Sequence
from typing import NamedTuple

from geness.process.capture import ends_of
from geness.reports.answer import CheckLineData
from geness.supervisor.standalone import Report
from geness.text import counted
from geness_protocols.proof.check import Comparison
from geness_protocols.proof.verdict import NoteKind, Result, Rule, Violation

_MAX_ROWS_OF_A_KIND = 20
_LONGEST_OUTPUT = 1500


class CheckRow(NamedTuple):
    subject: str
    verdict: Result
    reason: str

    def of_task(self, task: str) -> CheckLineData:
        return CheckLineData(task=task, subject=self.subject, verdict=self.verdict, reason=self.reason)


def capped(subject: str, verdict: Result, reasons: Sequence[str]) -> list[CheckRow]:
    """Returns a row for each of the first reasons, and one that says how many are left out."""
    rows = [CheckRow(subject, verdict, reason) for reason in reasons[:_MAX_ROWS_OF_A_KIND]]
    if len(reasons) > _MAX_ROWS_OF_A_KIND:
        rows.append(CheckRow(subject, verdict, f"and {len(reasons) - _MAX_ROWS_OF_A_KIND} more"))
    return rows


def _with_line(violation: Violation) -> str:
    if violation.line:
        return f"{violation.change.path}:{violation.line} {violation.reason}"
    return str(violation)


def violation_rows(report: Report, subject: str, *rules: Rule) -> list[CheckRow]:
    violations = [violation for violation in report.judgment.violations if violation.rule in rules]
    return capped(subject, "FAIL", [_with_line(violation) for violation in violations])


def rows_about_tests(report: Report) -> list[CheckRow]:
    """Says whether the old tests still hold, and whether anything was weakened or hard-coded."""
    rows = violation_rows(report, "old tests", "changed_expectation", "still_failing", "unverified")
    if not rows:
        rows = _old_tests_hold(report)

    findings = report.judgment.findings
    lost_tests = [str(finding) for finding in findings if finding.criterion is not None]
    weakened = [*violation_rows(report, "weakened", "weakened"), *capped("weakened", "FAIL", lost_tests)]
    rows.extend(
        weakened or [CheckRow("weakened", "PASS", _unless_accepted(report, "no test was removed, skipped or emptied"))]
    )

    hard_coded = capped("hard-coded", "FAIL", [str(finding) for finding in findings if finding.criterion is None])
    rows.extend(hard_coded or [_nothing_hard_coded(report)])
    return rows


def _nothing_hard_coded(report: Report) -> CheckRow:
    sources = [change for change in report.seen.changes if change.edits_code and change.how != "deleted"]
    if sources and not any(change.analysed for change in sources):
        return CheckRow("hard-coded", "NOT_RUN", "no parser reads the changed source")
    return CheckRow("hard-coded", "PASS", "no new code returns a test's answer for its input")


def _unless_accepted(report: Report, statement: str) -> str:
    if report.judgment.notes_of("accepted"):
        return f"{statement}, apart from what was accepted"
    return statement


def _old_tests_hold(report: Report) -> list[CheckRow]:
    """Returns no row unless the tests that ran show it. A test that fails has a row of its own."""
    seen = report.seen
    test_runs = [run for run in seen.last_runs if run.runs_tests]
    if not test_runs or any(run.regression for run in test_runs) or seen.edited_by_checks or seen.foreign_import:
        return []
    if not any(change.edits_tests for change in seen.changes):
        return [CheckRow("old tests", "PASS", "no test was edited")]
    if any(comparison.doubt for comparison in seen.comparisons) or not any(map(_shows_old_tests, seen.comparisons)):
        return [CheckRow("old tests", "NOT_RUN", "they could not be run as they were")]
    return [CheckRow("old tests", "PASS", _unless_accepted(report, "as they were, they hold on the new code"))]


def _shows_old_tests(comparison: Comparison) -> bool:
    """With no report, a run that fails on its coverage threshold doesn't show whether its tests pass."""
    run = comparison.old_tests
    return run is None or run.tests is not None or not run.below_coverage


def note_rows(report: Report) -> list[CheckRow]:
    """Returns what a reader should know, and what decides nothing."""

    def texts(*kinds: NoteKind) -> list[str]:
        return [str(note) for note in report.judgment.notes_of(*kinds)]

    return [
        *capped("accepted", "PASS", texts("accepted")),
        *capped("known failure", "NOT_RUN", texts("known_failure")),
        *capped("worth a look", "NOT_RUN", texts("tested_literal", "test_setup")),
        *capped("not checked", "NOT_RUN", texts("not_checked")),
    ]


def failure_output(report: Report) -> str | None:
    """Returns the start and the end of what the first failing check printed."""
    for criterion in report.policy.criteria:
        for check in criterion.checks:
            output = report.outputs.get(check.key)
            if output and report.result_of(check, criterion.is_guard).verdict != "PASS":
                return ends_of(output, _LONGEST_OUTPUT)
    return None


def files_checked(report: Report) -> str:
    return f"{counted(len(report.seen.changes), 'changed file')} checked"


def failures_among(lines: Sequence[CheckLineData]) -> list[CheckLineData]:
    return [line for line in lines if line["verdict"] in ("FAIL", "INDETERMINATE")]
