from tests.conftest import world
from tests.support.world import GATED
from tests.support.world import World as Bench

__all__ = ["GATED", "Bench", "world"]
