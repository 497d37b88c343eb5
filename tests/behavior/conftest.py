from tests.runners.conftest import own_state

__all__ = ["own_state"]
