"""Per-test reports, in each form that a runner gives one. A report that can't be read is no report."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree

import orjson

from geness import runners

Status = Literal["passed", "failed", "skipped"]
UNNAMED = "a test"

_MALFORMED = (ValueError, OSError, TypeError, AttributeError, LookupError, RecursionError, ElementTree.ParseError)
_MOST_COUNTED = 200_000
_ERROR = re.compile(r"\b\w*(?:Error|Exception)\b")
_STATUS: dict[str, Status] = {
    **dict.fromkeys(("passed", "xpassed", "ok", "PASS"), "passed"),
    **dict.fromkeys(("failed", "failures", "error", "errors", "FAIL", "FAILED"), "failed"),
    **dict.fromkeys(("skipped", "xfailed", "todo", "pending", "disabled", "ignored", "SKIP"), "skipped"),
}


class Case(NamedTuple):
    """One test or, where `unloaded`, a file that could not be loaded. An UNNAMED one is known only from a count."""

    name: str
    status: Status
    file: str | None = None
    error: str | None = None
    message: str = ""
    unloaded: bool = False


def error_in(text: str) -> str | None:
    return next(reversed(_ERROR.findall(text[-4000:])), None)


def _cut(message: str) -> str:
    """Between words, since half a secret would not be redacted."""
    return message if len(message) <= 300 else re.sub(r"\S*\Z", "", message[:300])


def _relative(root: Path, path: str) -> str:
    path = path.removeprefix("file://")
    return os.path.relpath(path, root) if os.path.isabs(path) else path


def _file_of(root: Path, classname: str) -> str | None:
    """`tests.test_cart.TestTotal` lies in `tests/test_cart.py`."""
    pieces = classname.split(".")[:20]
    guesses = [classname, *("/".join(pieces[:depth]) + ".py" for depth in range(len(pieces), 0, -1))]
    return next((guess for guess in guesses if os.path.isfile(root / guess)), None)


def _junit_case(root: Path, element: ElementTree.Element, files: dict[str, str | None]) -> Case:
    name, classname = element.get("name", ""), element.get("classname", "")
    if (classname or name) not in files:
        files[classname or name] = _file_of(root, classname or name)
    file = _relative(root, element.get("file", "")) or files[classname or name]
    fault = next((child for child in element if child.tag in ("failure", "error")), None)
    skip = element.find("skipped")
    whole_file = name == classname or (not classname and "collection" in ElementTree.tostring(element, "unicode")[:500])
    title = (file or name) if whole_file else f"{classname}::{name}".lstrip(":")
    if fault is not None:
        message = fault.get("message") or fault.text or ""
        error = error_in(f"{fault.get('type', '')} {message[:80]}") or error_in(fault.text or "")
        return Case(title, "failed", file, error, _cut(message), whole_file)
    if skip is not None:
        return Case(title, "skipped", file, None, _cut(skip.text or ""), whole_file)
    return Case(title, "passed", file)


def junit(root: Path, data: bytes) -> list[Case] | None:
    """One report, or several one after another."""
    if b"<!ENTITY" in data:
        return None
    with suppress(*_MALFORMED):
        documents = [ElementTree.fromstring(part) for part in re.split(rb"(?=<\?xml )", data) if b"<" in part]
        files: dict[str, str | None] = {}
        cases = [_junit_case(root, case, files) for document in documents for case in document.iter("testcase")]
        return cases if documents else None
    return None


def jest(root: Path, data: bytes) -> list[Case] | None:
    with suppress(*_MALFORMED):
        cases = []
        for suite in orjson.loads(data)["testResults"]:
            file = _relative(root, suite["name"])
            if suite["status"] == "failed" and not suite["assertionResults"]:
                cases.append(Case(file, "failed", file, error_in(suite["message"]), unloaded=True))
            for test in suite["assertionResults"]:
                message = _cut("".join(test.get("failureMessages") or []))
                cases.append(
                    Case(f"{file}::{test['fullName']}", _STATUS[test["status"]], file, error_in(message), message)
                )
        return cases
    return None


def node(root: Path, data: bytes) -> list[Case] | None:
    with suppress(*_MALFORMED):
        return [_node_case(root, orjson.loads(line)) for line in data.splitlines()]
    return None


def _node_case(root: Path, test: dict[str, str]) -> Case:
    """Node reports a file as one test if none of its own ran. That is a pass only for a plain script."""
    file, status = _relative(root, test.get("file") or test["name"]), _STATUS[test["status"]]
    error, message = str(test.get("error") or "") or None, _cut(str(test.get("message", "")))
    if _relative(root, test["name"]) != file:
        return Case(f"{file}::{test['name']}", status, file, error, message)
    declares_tests = os.path.isfile(root / file) and b"node:test" in (root / file).read_bytes()
    return Case(file, status, file, error, message, unloaded=declares_tests)


def printed(output: str, invoked: tuple[runners.Runner, ...]) -> list[Case] | None:
    """What the output of a runner tells: its line for each test, or else its closing counts."""
    cases: list[Case] = []
    spoke = False
    for runner in invoked:
        lines = list(re.finditer(runner.case_line, output, re.M)) if runner.case_line else []
        summaries = list(re.finditer(runner.summary, output, re.M)) if runner.summary and not lines else []
        cases += [Case(line["name"], _STATUS[line["status"]]) for line in lines]
        names = iter(dict.fromkeys(re.findall(runner.failure_line or "(?!)", output, re.M)))
        for status in (
            status for summary in summaries for status in _counted(" ".join(filter(None, summary.groups())))
        ):
            if len(cases) >= _MOST_COUNTED:
                break
            cases.append(Case(UNNAMED, status, message=next(names, "") if status == "failed" else ""))
        if runner.unloaded and re.search(runner.unloaded, output, re.M):
            cases.append(Case("loading the tests", "failed", None, error_in(output), unloaded=True))
        spoke = spoke or bool(summaries)
    return cases if cases or spoke else None


def _counted(summary: str) -> list[Status]:
    pairs = [
        *re.findall(r"(\d{1,6}) (\w+)", summary),
        *(p[::-1] for p in re.findall(r"[(,] ?(\w+)=(\d{1,6})", summary)),
    ]
    statuses = [_STATUS[word] for count, word in pairs[:10] if word in _STATUS for _ in range(int(count))]
    if ran := re.match(r"Ran (\d{1,6})", summary):
        statuses += ["passed"] * (int(ran[1]) - len(statuses))
    return statuses
