"""The rows of `gee check` and `gee prove`, as Markdown or as a JUnit report."""

from collections.abc import Sequence
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, tostring

from geness.answer import CheckLineData, RunsData
from geness.documents.escaping import prose
from geness.documents.four_runs import markdown_table
from geness.text import visible

CheckFormat = Literal["table", "markdown", "junit"]

_JUNIT_TAGS = {"FAIL": "failure", "INDETERMINATE": "error", "NOT_RUN": "skipped"}
_JUNIT_COUNTERS = {"FAIL": "failures", "INDETERMINATE": "errors", "NOT_RUN": "skipped"}


def formatted(form: CheckFormat, command: str, lines: Sequence[CheckLineData], runs: Sequence[RunsData]) -> str | None:
    """Returns None for a table, which the terminal draws from the rows themselves."""
    match form:
        case "table":
            return None
        case "markdown":
            return "\n\n".join([_markdown(lines), *map(markdown_table, runs)])
        case "junit":
            return _junit(command, lines)


def _markdown(lines: Sequence[CheckLineData]) -> str:
    rows = ["| task | check | verdict | detail |", "| --- | --- | --- | --- |"]
    for line in lines:
        cells = [prose(line["task"]), prose(line["subject"]), line["verdict"], prose(line["reason"])]
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def _junit(command: str, lines: Sequence[CheckLineData]) -> str:
    suite = Element("testsuite", name=command, tests=str(len(lines)))
    for verdict, counter in _JUNIT_COUNTERS.items():
        suite.set(counter, str(sum(line["verdict"] == verdict for line in lines)))
    for line in lines:
        case = SubElement(suite, "testcase", classname=visible(line["task"]), name=line["subject"])
        if line["verdict"] in _JUNIT_TAGS:
            SubElement(case, _JUNIT_TAGS[line["verdict"]], message=visible(line["reason"]))
    return tostring(suite, "unicode")
