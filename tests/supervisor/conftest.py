import pytest

from tests.supervisor.drafts import ADD_TEST, GREEN, draft, drafts
from tests.support.world import FIX


@pytest.fixture
def green(world):
    """A project whose suite passes, with a drafter, and a worker that fixes `add` and tests it."""
    drafts(world, draft())
    return world.player("impl", f"{FIX}\n{ADD_TEST}").setup(GREEN)
