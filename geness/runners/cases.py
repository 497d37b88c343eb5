"""One entry of a per-test report, and the small steps that every reader of a report shares."""

import re
from typing import Literal, NamedTuple

# A test is `listed` if the runner found it, and a selection left it out.
Status = Literal["passed", "failed", "skipped", "listed"]

UNNAMED = "a test"

# What reading a damaged or foreign report can raise. An XML parser's error is a SyntaxError.
MALFORMED = (ValueError, OSError, TypeError, AttributeError, LookupError, RecursionError, SyntaxError)

_ERROR_NAME = re.compile(r"\b\w*(?:Error|Exception)\b")
_LONGEST_MESSAGE = 300


class Case(NamedTuple):
    """One test in a report. Cases are stored as rows, so a new field goes at the end and has a default.

    A case named UNNAMED is known only from a count. An `unloaded` case stands for a file that could not be loaded or,
    if it has no file, for a whole build. `stopped_run` marks a failure after which other tests may not have been run.
    """

    name: str
    status: Status
    file: str | None = None
    error: str | None = None
    message: str = ""
    unloaded: bool = False
    stopped_run: bool = False


def error_in(text: str) -> str | None:
    """Returns the name of the last exception that the end of a text mentions."""
    names: list[str] = _ERROR_NAME.findall(text[-4000:])
    if not names:
        return None
    return names[-1]


def shortened(message: str) -> str:
    """Cuts a long message between two words, because half of a secret would not be redacted."""
    if len(message) <= _LONGEST_MESSAGE:
        return message
    return re.sub(r"\S*\Z", "", message[:_LONGEST_MESSAGE])


def load_failure(output: str, file: str | None = None, stopped_run: bool = False) -> Case:
    """Returns the case for tests that could not be loaded or compiled."""
    name = file or "loading the tests"
    return Case(name, "failed", file, error_in(output), unloaded=True, stopped_run=stopped_run)


def stopped_early(cases: list[Case]) -> list[Case]:
    """Marks the failures of a run that did not reach all of its tests."""
    return [case._replace(stopped_run=case.status == "failed") for case in cases]


def stopped_by_a_test(cases: list[Case]) -> list[Case]:
    """Marks only failing tests, where a file that failed to load did not keep the other files from loading."""
    marked = []
    for case in cases:
        if case.status == "failed" and not case.unloaded:
            case = case._replace(stopped_run=True)
        marked.append(case)
    return marked


def failed_together(cases: list[Case], message: str) -> list[Case]:
    """Fails every test that ran, because the set-up or tear-down that they share failed."""
    marked = []
    for case in cases:
        if case.status == "passed":
            case = case._replace(status="failed", error=error_in(message), message=shortened(message))
        marked.append(case)
    return marked
