from tests.durability.bench import world  # noqa: F401
