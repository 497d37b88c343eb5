"""The rows of `gee check` and `gee prove`, as Markdown or as a JUnit report."""

from collections.abc import Sequence
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, tostring

from geness.documents.escaping import block, prose
from geness.reports.answer import CheckLineData, RunsData
from geness.reports.four_runs import markdown_table
from geness.reports.runs_table import IF_IT_IS_MEANT, trailers_of
from geness.text import visible
from geness_protocols.wording import tr

CheckFormat = Literal["table", "markdown", "junit"]

_JUNIT_TAGS = {"FAIL": "failure", "INDETERMINATE": "error", "NOT_RUN": "skipped"}
_JUNIT_COUNTERS = {"FAIL": "failures", "INDETERMINATE": "errors", "NOT_RUN": "skipped"}


def formatted(
    form: CheckFormat,
    command: str,
    lines: Sequence[CheckLineData],
    runs: Sequence[RunsData],
    output: str | None = None,
    summary: str | None = None,
) -> str | None:
    """`output` is what a failing check printed. A table gets only that, since the terminal draws the rows itself."""
    match form:
        case "table":
            return output
        case "markdown":
            parts = [_markdown(lines), *map(markdown_table, runs)]
            if output:
                parts.append(block(output))
            trailers = trailers_of(lines)
            if trailers:
                parts += [tr(IF_IT_IS_MEANT), block("\n".join(trailers))]
            if summary:
                parts.append(f"**{prose(summary)}**")
            return "\n\n".join(parts)
        case "junit":
            return _junit(command, lines, output)


def _markdown(lines: Sequence[CheckLineData]) -> str:
    rows = ["| task | check | verdict | detail |", "| --- | --- | --- | --- |"]
    for line in lines:
        cells = [prose(line["task"]), prose(line["subject"]), line["verdict"], prose(line["reason"])]
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def _junit(command: str, lines: Sequence[CheckLineData], output: str | None) -> str:
    suite = Element("testsuite", name=command, tests=str(len(lines)))
    for verdict, counter in _JUNIT_COUNTERS.items():
        suite.set(counter, str(sum(line["verdict"] == verdict for line in lines)))
    for line in lines:
        case = SubElement(suite, "testcase", classname=visible(line["task"]), name=line["subject"])
        if line["verdict"] in _JUNIT_TAGS:
            SubElement(case, _JUNIT_TAGS[line["verdict"]], message=visible(line["reason"]))
    if output:
        SubElement(suite, "system-out").text = visible(output, keep="\n\t")
    return tostring(suite, "unicode")
