"""make, which runs no test itself. Its recipes are searched for the runners that do."""

from geness.runners.base import MATCHES_NOTHING, Runner

RUNNER = Runner(
    name="make",
    invoked_by=MATCHES_NOTHING,
    absent=r"^make(\[\d+\])?: \*\*\* .* Error 127$",
    sections=dict.fromkeys(("Makefile", "makefile", "GNUmakefile", "*.mk"), ("targets",)),
)
