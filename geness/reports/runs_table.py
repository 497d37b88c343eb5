"""Arranges a proof for any format: the runs of each command as a table, and the waivers that would clear it."""

from collections.abc import Sequence
from typing import NamedTuple

from geness.reports.answer import CheckLineData, RunData, RunsData
from geness_protocols.wording import tr, tr_noop

IF_IT_IS_MEANT = tr_noop("If that is meant, say so where reviewers see it, at the end of a commit message:")


class RunsRow(NamedTuple):
    tests: str
    old_code: RunData | None
    new_code: RunData | None


def rows_of(runs: RunsData) -> list[RunsRow]:
    """Where no test changed, the old and the new tests are the same, and one row says it all."""
    before = runs["old_tests_old_code"]
    after = runs["new_tests_new_code"]
    if runs["old_tests_new_code"] is None and runs["new_tests_old_code"] is None:
        return [RunsRow(tr_noop("tests"), before, after)]
    return [
        RunsRow("old tests", before, runs["old_tests_new_code"]),
        RunsRow(tr_noop("new tests"), runs["new_tests_old_code"], after),
    ]


def cell_text(run: RunData | None) -> str:
    if run is None:
        return tr("not run")
    return run["summary"]


def trailers_of(lines: Sequence[CheckLineData]) -> list[str]:
    return list(dict.fromkeys(line["trailer"] for line in lines if "trailer" in line))
