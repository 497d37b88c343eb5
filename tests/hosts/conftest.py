import pytest

from tests.support.hosts import with_hosts
from tests.support.model import Model


@pytest.fixture
def model():
    with Model() as server:
        yield server
        server.shutdown()


@pytest.fixture
def hosted(world, model):
    """A project with both real hosts at hand, and no role given to either yet."""
    return with_hosts(world, model, "custom").setup()
