import os
import signal

import pytest

from tests.support.prepared import History, Prepared
from tests.support.world import UNITTEST_CALC, World

# A run that a shell put in the background ignores Ctrl-C, and would pass that on to every `gee` that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Besides those that are marked, these tests are slow: they need a real host, another agent, a compiler or an install.
SLOW_FIXTURES = {"hosted", "agents"}
SLOW_SKIP_REASONS = {f"{program} is not installed" for program in ("npm", "go", "cargo")}


@pytest.fixture(scope="session")
def _prepared(tmp_path_factory):
    return Prepared(tmp_path_factory.mktemp("prepared"))


@pytest.fixture
def world(tmp_path, _prepared):
    """An empty repository, and a user with no host who lets scripts approve."""
    made = World(tmp_path)
    made.history = History(made, _prepared)
    yield made
    made.close()


@pytest.fixture
def calc(world):
    """A project that is set up, and whose `add` subtracts."""
    return world.setup()


@pytest.fixture
def unittest_calc(world):
    """The same project, with tests that unittest can run."""
    return world.setup(UNITTEST_CALC)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        skip_reasons = {mark.kwargs.get("reason") for mark in item.iter_markers("skipif")}
        needs_a_toolchain = SLOW_SKIP_REASONS & skip_reasons
        if needs_a_toolchain or SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs all that the tests need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("GENESS_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped: {report.longrepr}"
    return report
