"""Arranges the runs of one command as a table, with a row for the tests and a column for the code."""

from typing import NamedTuple

from geness.reports.answer import RunData, RunsData


class RunsRow(NamedTuple):
    tests: str
    old_code: RunData | None
    new_code: RunData | None


def rows_of(runs: RunsData) -> list[RunsRow]:
    """Where no test changed, the old and the new tests are the same, and one row says it all."""
    before = runs["old_tests_old_code"]
    after = runs["new_tests_new_code"]
    if runs["old_tests_new_code"] is None and runs["new_tests_old_code"] is None:
        return [RunsRow("tests", before, after)]
    return [
        RunsRow("old tests", before, runs["old_tests_new_code"]),
        RunsRow("new tests", runs["new_tests_old_code"], after),
    ]


def cell_text(run: RunData | None) -> str:
    if run is None:
        return "not run"
    return run["summary"]
