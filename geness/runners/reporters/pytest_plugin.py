"""A plugin that makes pytest go on after a failure and follow a selection.

It appends to GENESS_PYTEST_REPORT what JUnit XML doesn't say: the file of each module, and the tests that are listed.
It is not named with `-p`, which would stop a pytest whose command sets a PYTHONPATH of its own.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any, TypeVar

    from geness.runners.reporters import python_shared as shared

    Hook = TypeVar("Hook")
else:
    import geness_shared as shared

_VARIABLE = "GENESS_PYTEST_REPORT"
_NO_TESTS_COLLECTED = 5
# Starting xdist's workers takes longer than running this many tests in one of them.
_FEW_TESTS = 8


def _hook(**options: bool) -> Callable[[Hook], Hook]:
    """Marks a hook as `pytest.hookimpl` does, which can't be imported yet."""

    def mark(function: Hook) -> Hook:
        vars(function)["pytest_impl"] = options
        return function

    return mark


def _path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


def _address(node: Any) -> list[str]:
    """Returns the parts of a node's name in JUnit XML."""
    from _pytest.junitxml import mangle_test_address

    prefix = getattr(node.config.option, "junitprefix", None)
    return ([prefix] if prefix else []) + mangle_test_address(node.nodeid)


def _name_of(item: Any) -> str:
    from _pytest.junitxml import bin_xml_escape

    *owners, name = _address(item)
    return f"{'.'.join(owners)}::{bin_xml_escape(name)}".lstrip(":")


def _function_of(name: str) -> str:
    """Takes a test's parameters and its xdist group from its name."""
    owner, _, test = name.partition("::")
    return owner + "::" + test.partition("[")[0].partition("@")[0]


def _is_file(collector: Any) -> bool:
    pytest = sys.modules["pytest"]
    return isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)


class _Reporting:
    def __init__(self) -> None:
        self._file = os.environ[_VARIABLE]

    @_hook(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        config.option.maxfail = 0

    def pytest_collectstart(self, collector: Any) -> None:
        if _is_file(collector):
            record = {"module": ".".join(_address(collector)), "file": _path_of(collector)}
            shared.append_records(self._file, [record])


class _Selecting:
    def __init__(self, selection: shared.Selection) -> None:
        self._file = os.environ[_VARIABLE]
        self._selection = selection

    @_hook(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, None, None]:
        is_small = not self._selection.files and sum(map(len, self._selection.tests.values())) <= _FEW_TESTS
        if is_small and getattr(config.option, "numprocesses", None):
            config.option.numprocesses = 1
        yield

    @_hook(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Answers for a file that isn't needed, so that it is never imported."""
        from _pytest.reports import CollectReport

        if not _is_file(collector) or self._selection.needs(_path_of(collector)):
            return None
        # pytest stops if it can't find a test that the command names.
        name = os.path.basename(_path_of(collector))
        if any(f"{name}::" in str(argument) for argument in collector.config.args):
            return None
        self._selection.mark_as_partial()
        return CollectReport(collector.nodeid, "passed", None, [])

    @_hook(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, None, None]:
        yield  # The command's own -k, -m and plugins choose first.
        names = [(self._selection.relative(_path_of(item)), _name_of(item)) for item in items]
        wanted = {(file, name) for file, tests in self._selection.tests.items() for name in tests}
        # A parameter may differ from run to run, so a case that isn't found stands for all the cases of its test.
        functions = {(file, _function_of(name)) for file, name in wanted.difference(names)}
        kept = []
        listed = []
        for position, (file, name) in enumerate(names):
            is_whole = file is None or file in self._selection.files
            if is_whole or (file, name) in wanted or (file, _function_of(name)) in functions:
                kept.append(items[position])
            elif file in self._selection.listed:
                listed.append({"listed": name, "file": file})
        if len(kept) < len(items):
            self._selection.mark_as_partial()
            shared.append_records(self._file, listed)
            items[:] = kept

    @_hook(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        if session.exitstatus == _NO_TESTS_COLLECTED and self._selection.is_partial():
            session.exitstatus = 0


def _patch(config_module: Any) -> None:
    manager_class = config_module.PytestPluginManager
    initialize = manager_class.__init__

    def initialize_with_plugins(manager: Any) -> None:
        initialize(manager)
        # A pytest that a test starts is no part of the check.
        if _VARIABLE not in os.environ or "PYTEST_CURRENT_TEST" in os.environ:
            return
        manager.register(_Reporting(), "geness-reporting")
        selection = shared.Selection.load("pytest")
        if selection:
            manager.register(_Selecting(selection), "geness-selecting")

    manager_class.__init__ = initialize_with_plugins


if __name__.startswith("geness_"):
    shared.after_import("_pytest.config", _patch)
