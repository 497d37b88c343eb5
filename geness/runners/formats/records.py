"""The lines of JSON that Geness's own reporters write, one for each test.

A record has a `file`, a `name` and a `status`, and it may have an `error`, a `message` and `stopped_run`.
A record with an empty name stands for its whole file.
"""

import json
from pathlib import Path
from typing import Any

from geness.runners.base import Invocation, Report
from geness.runners.cases import MALFORMED, Case, Status, error_in, shortened
from geness.runners.formats.files import read_report
from geness.runners.project import ProjectFiles

_STATUSES: dict[str, Status] = {"passed": "passed", "failed": "failed", "skipped": "skipped", "listed": "listed"}


class RecordedReport(Report):
    """A report that one of Geness's reporters appends to the file that the variable `variable` names."""

    variable: str

    def __init__(self, invocation: Invocation) -> None:
        super().__init__(invocation)
        self._file: Path = self.scratch / f"{self.variable.lower()}.jsonl"

    def ask(self, environment: dict[str, str]) -> None:
        self._file.unlink(missing_ok=True)
        environment[self.variable] = str(self._file)

    def read(self, output: str) -> list[Case] | None:
        data = read_report(self._file)
        if data is None:
            return None
        return parse(self.project, data)


def parse(project: ProjectFiles, data: bytes) -> list[Case] | None:
    """Returns None if a record is damaged."""
    try:
        return [_case(project, json.loads(line)) for line in data.splitlines()]
    except MALFORMED:
        return None


def _case(project: ProjectFiles, record: dict[str, Any]) -> Case:
    file = project.relative(record.get("file") or "")
    test_name = str(record["name"])
    message = str(record.get("message") or "")
    error = str(record.get("error") or "")
    return Case(
        name="::".join(part for part in (file, test_name) if part) or "loading the tests",
        status=_STATUSES[record["status"]],
        file=file or None,
        error=error or error_in(message[:200]),
        message=shortened(message),
        unloaded=not test_name,
        stopped_run=bool(record.get("stopped_run")),
    )
