from tests.durability.bench import world

__all__ = ["world"]
