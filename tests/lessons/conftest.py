import pytest

from geness.lessons.memory import Memory
from geness.project.identity import locate
from tests.lessons.samples import change


@pytest.fixture
def memory(calc, monkeypatch):
    monkeypatch.setenv("GENESS_HOME", str(calc.home))
    return Memory(locate(calc.root))


@pytest.fixture
def shelved(memory):
    """Puts a lesson in the project's memory, and gives its id."""

    def put(rule, **more):
        memory.append([made := change(rule, **more)])
        return made["lesson"]["id"]

    return put
