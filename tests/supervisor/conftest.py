import pytest

from tests.supervisor.drafts import ADD_TEST, GREEN, QUICK_ADDS, draft, drafts
from tests.support.world import FIX


@pytest.fixture
def green(world):
    """A project whose suite passes, with a drafter, and a worker that fixes `add` and tests it."""
    drafts(world, draft())
    return world.player("impl", f"{FIX}\n{ADD_TEST}").setup(GREEN)


@pytest.fixture
def quick(world):
    """The same, with a draft whose only check takes no time, and a worker that adds no test."""
    drafts(world, draft(QUICK_ADDS))
    return world.worker().setup(GREEN)
