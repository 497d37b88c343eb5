"""Appends a record for each of unittest's tests to GENESS_UNITTEST_REPORT.

A check's Python loads a copy of this file when it starts. That Python belongs to the project and may be old, so
this file uses only the standard library, and changes nothing until the program itself imports unittest.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_VARIABLE = "GENESS_UNITTEST_REPORT"


def _tests_in(suite: Any) -> list[Any]:
    if not hasattr(suite, "__iter__"):
        return [suite]
    tests = []
    for member in suite:
        tests.extend(_tests_in(member))
    return tests


def _describe(test: Any) -> dict[str, Any]:
    """Returns the start of a test's record. It is made before the run, since a suite lets go of finished tests."""
    kind = type(test)
    if kind.__module__ == "unittest.loader":  # This stands for a module that failed or skipped itself on import.
        return {"file": _file_of_module(test._testMethodName, str(getattr(test, "_exception", ""))), "name": ""}
    if kind.__module__ == "doctest":
        return {"file": os.path.abspath(test._dt_test.filename or "doctest"), "name": test.id()}
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    name = test.id().replace(kind.__module__ + ".", "", 1).replace(".", "::", 1)
    if file is None:
        return {"name": name}
    return {"file": os.path.abspath(file), "name": name}


def _file_of_module(name: str, traceback: str) -> str | None:
    ending = name.replace(".", os.sep) + ".py"
    mentioned = [word for word in traceback.split('"') if word.endswith(os.sep + ending)]
    on_the_path = [os.path.join(folder, ending) for folder in sys.path]
    for path in mentioned + on_the_path:
        if os.path.isfile(path):
            return os.path.abspath(path)
    return None


def _owner(test: Any) -> str:
    """Returns the test, class or module to which a result belongs. A subtest's result belongs to its test."""
    identifier: str = getattr(test, "test_case", test).id()
    if type(test).__name__ == "_ErrorHolder":  # Its id reads "setUpClass (module.Class)".
        return identifier.partition("(")[2].rstrip(")")
    return identifier


def _outcomes(result: Any) -> dict[str, dict[str, str]]:
    """Returns the outcome of each test, class and module that did not simply pass."""
    outcomes = {}
    for test, reason in result.skipped:
        if not hasattr(test, "test_case"):
            outcomes[_owner(test)] = {"status": "skipped", "message": str(reason)}
    for test, _ in result.expectedFailures:
        outcomes[_owner(test)] = {"status": "skipped"}
    for test in result.unexpectedSuccesses:
        outcomes[_owner(test)] = {"status": "failed", "message": "It passed, but it is marked as an expected failure."}
    for entry in result.failures + result.errors:
        outcomes[_owner(entry[0])] = {"status": "failed", "message": _exception_line(str(entry[1]))}
    return outcomes


def _exception_line(traceback: str) -> str:
    last_traceback = traceback.rpartition("Traceback (most recent call last):")[2]
    for line in last_traceback.splitlines():
        if line and not line.startswith(" "):
            return line
    return ""


def _records(planned: list[tuple[str, dict[str, Any]]], result: Any) -> list[dict[str, Any]]:
    outcomes = _outcomes(result)
    started = vars(result).get("_geness_started", ())
    records = []
    for identifier, description in planned:
        class_name = identifier.rpartition(".")[0]
        module_name = class_name.rpartition(".")[0]
        outcome = outcomes.get(identifier) or outcomes.get(class_name) or outcomes.get(module_name)
        if outcome is None and identifier not in started:
            continue
        record = {**description, "status": "passed", **(outcome or {})}
        record["stopped_run"] = result.shouldStop and record["status"] == "failed"
        records.append(record)
    return records


def _patch(unittest: Any) -> None:
    import json

    original_start = unittest.TestResult.startTest
    original_run = unittest.TextTestRunner.run

    def start_test(result: Any, test: Any) -> Any:
        if hasattr(test, "id"):
            vars(result).setdefault("_geness_started", set()).add(test.id())
        return original_start(result, test)

    def run(runner: Any, test: Any) -> Any:
        if _VARIABLE not in os.environ or "PYTEST_CURRENT_TEST" in os.environ:
            return original_run(runner, test)
        planned = [(each.id(), _describe(each)) for each in _tests_in(test) if hasattr(each, "id")]
        # While the variable is gone, a runner that a test starts writes no records.
        report_file = os.environ.pop(_VARIABLE)
        try:
            result = original_run(runner, test)
        finally:
            os.environ[_VARIABLE] = report_file
        with open(report_file, "a", encoding="utf-8") as report:
            report.write("".join(json.dumps(record) + "\n" for record in _records(planned, result)))
        return result

    unittest.TestResult.startTest = start_test
    unittest.TextTestRunner.run = run


class _UnittestFinder:
    """Patches unittest as soon as it has been imported."""

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "unittest":
            return None
        spec: Any = PathFinder.find_spec(name, path)
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            if hasattr(module, "TextTestRunner"):
                _patch(module)

        spec.loader.exec_module = execute_and_patch
        patched: ModuleSpec = spec
        return patched


if __name__.startswith("geness_"):
    sys.meta_path.insert(0, _UnittestFinder())
