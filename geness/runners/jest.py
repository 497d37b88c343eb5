"""jest."""

import json
from typing import Any

from geness.runners.base import Runner
from geness.runners.cases import MALFORMED, Case, Status, error_in, load_failure, shortened
from geness.runners.formats import counts
from geness.runners.node import SCRIPT_ENDINGS, PreloadedReport
from geness.runners.project import ProjectFiles

_STATUSES: dict[str, Status] = {
    "passed": "passed",
    "failed": "failed",
    "skipped": "skipped",
    "pending": "skipped",
    "todo": "skipped",
    "disabled": "skipped",
}


class JestReport(PreloadedReport):
    variable = "GENESS_JEST_REPORT"
    script = "jest_preload.cjs"

    def count(self, output: str) -> list[Case] | None:
        return counts.parse(
            output,
            summary=r"^Tests: +(.*\d+ total)|^No tests found",
            failure=r"^  ● (?!Console|Test suite failed)(.+)",
            unloaded=r"● Test suite failed to run",
        )


def parse_json(project: ProjectFiles, data: bytes) -> list[Case] | None:
    """Reads what `jest --json` writes. Returns None if it is damaged."""
    cases = []
    try:
        for suite in json.loads(data)["testResults"]:
            cases.extend(_cases_of_file(project.relative(suite["name"]), suite))
    except MALFORMED:
        return None
    return cases


def _cases_of_file(file: str, suite: dict[str, Any]) -> list[Case]:
    if suite["status"] == "failed" and not suite["assertionResults"]:
        return [load_failure(suite["message"], file)]
    cases = []
    for test in suite["assertionResults"]:
        message = shortened("".join(test.get("failureMessages") or []))
        cases.append(Case(f"{file}::{test['fullName']}", _STATUSES[test["status"]], file, error_in(message), message))
    return cases


RUNNER = Runner(
    name="jest",
    invoked_by=r"\bjest\b",
    report=JestReport,
    always_asked=True,
    replaces_junit=True,
    flag="--json --outputFile=$GENESS_JUNIT",
    fixtures=(f"jest.setup.{SCRIPT_ENDINGS}",),
    config=("jest.config.*",),
    sections={"package.json": ("jest",)},
    packages=("jest", "jest-{cli,circus,runner,runtime}", "expect", "@jest/{core,expect,expect-utils}"),
)
