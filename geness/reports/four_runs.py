"""Collects the runs of each test command on the old and new tests and the old and new code."""

from collections.abc import Mapping

from geness.documents.escaping import code, prose
from geness.reports.answer import RunData, RunsData
from geness.reports.runs_table import cell_text, rows_of
from geness_protocols.proof.check import CheckRun
from geness_protocols.proof.evidence import Observation
from geness_protocols.wording import tr


def four_runs(seen: Observation, baselines: Mapping[str, CheckRun]) -> list[RunsData]:
    tables = []
    for run in seen.last_runs:
        comparison = seen.comparison_of(run.check.key)
        baseline = baselines.get(run.check.key)
        if comparison is None and not (baseline and run.runs_tests and run.check.layer == "mechanical"):
            continue
        table = RunsData(
            command=run.check.command,
            old_tests_old_code=_cell(baseline),
            old_tests_new_code=None,
            new_tests_old_code=None,
            new_tests_new_code=_cell(run),
        )
        edits_tests = any(change.edits_tests or change.is_test_setup for change in seen.changes)
        if comparison and not edits_tests:
            # The old tests are the new ones, so either run on the old code can stand for both.
            if comparison.old_code and baseline and baseline.selected:
                table["old_tests_old_code"] = _cell(comparison.old_code)
        elif comparison and not comparison.doubt:
            table["old_tests_new_code"] = _cell(comparison.old_tests)
            table["new_tests_old_code"] = _cell(comparison.old_code)
        tables.append(table)
    return tables


def _cell(run: CheckRun | None) -> RunData | None:
    if run is None:
        return None
    if run.selected and run.tests and not (run.tests.passed or run.failure_reason):
        return None  # The selection needed none of these tests.
    passed = run.failure_reason is None
    summary = str(run)
    if run.tests and run.tests.unloaded and not run.tests.passed:
        summary = tr("fail to load")
    elif run.tests is None and passed:
        summary = tr("pass")
    elif run.tests is None and run.below_coverage:
        summary = tr("too little coverage")
    elif run.tests and run.below_coverage and not run.failing_tests:
        summary = tr("{summary}, but too little coverage", summary=summary)
    elif run.tests and run.ran and not passed and not run.failing_tests and not run.no_tests:
        summary = tr("{summary}, but {failure_reason}", summary=summary, failure_reason=run.failure_reason)
    if run.selected:
        summary = tr("{summary} (selected)", summary=summary)
    return RunData(passed=passed, summary=summary)


def markdown_table(runs: RunsData) -> str:
    lines = [code(runs["command"]), "", tr("| | old code | new code |"), "| --- | --- | --- |"]
    for row in rows_of(runs):
        on_old_code = prose(cell_text(row.old_code))
        on_new_code = prose(cell_text(row.new_code))
        lines.append(f"| **{tr(row.tests)}** | {on_old_code} | {on_new_code} |")
    return "\n".join(lines)
