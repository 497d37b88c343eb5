import os
import signal
import sys

import pytest

from tests.support.world import World

# A run that a shell put in the background ignores Ctrl-C, and would pass that on to every `gee` that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Python raises one of these audit events just before it starts a process.
PROCESS_EVENTS = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork", "os.forkpty"}
NOT_QUICK = "This test starts a process. `make test` runs it."


@pytest.fixture
def world(tmp_path):
    """An empty repository, and a user with no host who lets scripts approve."""
    return World(tmp_path)


@pytest.fixture
def calc(world):
    """A project that is set up, and whose `add` subtracts."""
    return world.setup()


class QuickRun:
    """Runs only the tests that start no process, without anybody having to mark them.

    A test that uses the `world` fixture is left out. Any other is skipped at the moment that it tries to start one.
    That may leave a fixture that it shares with other tests half built, so those tests are skipped too.
    """

    def __init__(self):
        self.running_test = None
        self.shared_fixtures = set()
        self.interrupted_fixtures = set()
        sys.addaudithook(self.skip_before_a_process_starts)

    def skip_before_a_process_starts(self, event, _arguments):
        if self.running_test and event in PROCESS_EVENTS:
            self.interrupted_fixtures |= self.shared_fixtures.intersection(self.running_test.fixturenames)
            pytest.skip(NOT_QUICK)

    def pytest_collection_modifyitems(self, config, items):
        config.hook.pytest_deselected(items=[item for item in items if "world" in item.fixturenames])
        items[:] = [item for item in items if "world" not in item.fixturenames]

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef):
        if fixturedef.scope != "function" and fixturedef.func.__module__.startswith("tests."):
            self.shared_fixtures.add(fixturedef.argname)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item):
        self.running_test = item
        if self.interrupted_fixtures.intersection(item.fixturenames):
            pytest.skip(NOT_QUICK)

    def pytest_runtest_logfinish(self):
        self.running_test = None


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Run only the tests that start no process.")


def pytest_configure(config):
    if config.getoption("quick"):
        config.pluginmanager.register(QuickRun())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI installs all that the tests need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("GENESS_NO_SKIPS") and not item.config.getoption("quick"):
        report.outcome = "failed"
        report.longrepr = f"skipped: {report.longrepr}"
    return report
