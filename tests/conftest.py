import os
import signal
import sys
from types import SimpleNamespace

import pytest

from geness.reports.answer_schema import answer_model
from tests.support.world import World

# tests/test_prove.py still imports the answer's model from its earlier place. Delete this with that import.
sys.modules["geness_protocols.answer"] = SimpleNamespace(Answer=answer_model())

# A run that a shell put in the background ignores Ctrl-C, and would pass that on to every `gee` that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def world(tmp_path):
    """An empty repository, and a user with no host who lets scripts approve."""
    made = World(tmp_path)
    yield made
    made.close()


@pytest.fixture
def calc(world):
    """A project that is set up, and whose `add` subtracts."""
    return world.setup()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs all that the tests need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("GENESS_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped: {report.longrepr}"
    return report
