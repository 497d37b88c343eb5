"""Makes unittest go on after a failure, follow a selection, and append its tests to GENESS_UNITTEST_REPORT."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from geness.runners.reporters import python_shared as shared
else:
    import geness_shared as shared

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


def _is_the_checks_own_run() -> bool:
    return _VARIABLE in os.environ and "PYTEST_CURRENT_TEST" not in os.environ


def _select(suite: Any, selection: shared.Selection) -> list[dict[str, Any]]:
    """Takes the tests that aren't selected out of a suite, and returns the records of those that are listed."""
    listed = []
    kept = []
    for member in suite:
        if hasattr(member, "__iter__"):
            listed.extend(_select(member, selection))
            kept.append(member)
            continue
        record = _describe(member) if hasattr(member, "id") else {}
        file = selection.relative(record["file"]) if record.get("file") else None
        is_whole = file is None or file in selection.files or not record["name"]
        if is_whole or f"{file}::{record['name']}" in selection.tests.get(file or "", ()):
            kept.append(member)
        else:
            selection.mark_as_partial()
            if file in selection.listed:
                listed.append({**record, "status": "listed"})
    suite._tests = kept
    return listed


def _patch_discovery(unittest: Any, selection: shared.Selection) -> None:
    """Keeps discovery from importing the files that aren't needed."""
    from fnmatch import fnmatch
    from functools import lru_cache

    find = unittest.TestLoader._find_test_path

    @lru_cache(None)
    def finds_all_needed_files(pattern: str) -> bool:
        """A doctest, or a class in a helper module, is loaded by some other file, and there is no telling which."""
        files = [file for file in selection.needed if file.endswith((".py", ".txt", ".rst", ".md"))]
        return all(fnmatch(os.path.basename(file), pattern) for file in files)

    def find_if_needed(loader: Any, path: str, pattern: str, *arguments: Any, **options: Any) -> Any:
        is_test_file = os.path.isfile(path) and fnmatch(os.path.basename(path), pattern)
        if is_test_file and _is_the_checks_own_run() and not selection.needs(path) and finds_all_needed_files(pattern):
            selection.mark_as_partial()
            return None, False
        return find(loader, path, pattern, *arguments, **options)

    unittest.TestLoader._find_test_path = find_if_needed


def _patch(unittest: Any) -> None:
    if not hasattr(unittest, "TextTestRunner"):
        return
    original_start = unittest.TestResult.startTest
    original_run = unittest.TextTestRunner.run
    selection = shared.Selection.load("unittest")

    def start_test(result: Any, test: Any) -> Any:
        if hasattr(test, "id"):
            vars(result).setdefault("_geness_started", set()).add(test.id())
        return original_start(result, test)

    def run(runner: Any, test: Any) -> Any:
        if not _is_the_checks_own_run():
            return original_run(runner, test)
        runner.failfast = False
        if hasattr(test, "failfast"):  # Django's parallel suite has a setting of its own.
            test.failfast = False
        listed = []
        if selection and hasattr(test, "__iter__"):
            listed = _select(test, selection)
            if selection.is_partial():
                vars(sys.modules["unittest.main"])["_NO_TESTS_EXITCODE"] = 0
        planned = [(each.id(), _describe(each)) for each in _tests_in(test) if hasattr(each, "id")]
        # While the variable is gone, a runner that a test starts writes no records.
        report_file = os.environ.pop(_VARIABLE)
        try:
            result = original_run(runner, test)
        finally:
            os.environ[_VARIABLE] = report_file
        shared.append_records(report_file, _records(planned, result) + listed)
        return result

    unittest.TestResult.startTest = start_test
    unittest.TextTestRunner.run = run
    if selection:
        _patch_discovery(unittest, selection)


if __name__.startswith("geness_"):
    shared.after_import("unittest", _patch)
