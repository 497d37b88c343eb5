"""Tells the other scripts in a check's Python when each test of pytest or unittest starts and stops."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from geness.proof.tracing.scripts import probes
else:
    import geness_probes as probes

__file__ = "<geness>/geness_suite.py"  # This hides the script from coverage.py.


class Follower:
    """A subclass overrides the events that it needs."""

    def start(self, runner: str, file: str, name: str) -> None:
        """A test starts. It may do so inside another, which runs a runner of its own."""

    def stop(self) -> None:
        """The test that started last has ended."""

    def start_shared(self) -> None:
        """The running test sets up a fixture that serves other tests too."""

    def stop_shared(self) -> None:
        """That fixture is ready."""

    def finish(self) -> None:
        """pytest has run all of its tests."""


followers: list[Follower] = []


def _tell(event: str, *details: str) -> None:
    for follower in followers:
        getattr(follower, event)(*details)


def _follow_pytest(config: Any) -> None:
    class Plugin:
        @config.hookimpl(hookwrapper=True)  # type: ignore[untyped-decorator]
        def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
            _tell("start", "pytest", str(getattr(item, "path", None) or item.fspath), item.nodeid)
            yield
            _tell("stop")

        @config.hookimpl(hookwrapper=True)  # type: ignore[untyped-decorator]
        def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
            if fixturedef.scope == "function":
                yield
                return
            _tell("start_shared")
            yield
            _tell("stop_shared")

        def pytest_sessionfinish(self) -> None:
            _tell("finish")

    original = config.PytestPluginManager.__init__

    def register_plugin(manager: Any) -> None:
        original(manager)
        manager.register(Plugin(), "geness-suite")

    config.PytestPluginManager.__init__ = register_plugin


def _follow_unittest(result: Any) -> None:
    original_start = result.TestResult.startTest
    original_stop = result.TestResult.stopTest
    running = set()

    def start_test(self: Any, test: Any) -> Any:
        module = type(test).__module__
        file = getattr(sys.modules.get(module), "__file__", None)
        if file and hasattr(test, "id") and module != "doctest":
            running.add(id(test))
            name = test.id().replace(module + ".", "", 1).replace(".", "::", 1)
            _tell("start", "unittest", os.path.abspath(file), name)
        return original_start(self, test)

    def stop_test(self: Any, test: Any) -> Any:
        if id(test) in running:
            running.remove(id(test))
            _tell("stop")
        return original_stop(self, test)

    result.TestResult.startTest = start_test
    result.TestResult.stopTest = stop_test


if __name__.startswith("geness_"):
    probes.AfterImport({"_pytest.config": _follow_pytest, "unittest.result": _follow_unittest})
