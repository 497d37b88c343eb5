"""Properties of the pure rules. Nothing here touches a file, a clock or a process."""

from hypothesis import HealthCheck, settings


def seeded(examples, **more):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        **more,
    )
