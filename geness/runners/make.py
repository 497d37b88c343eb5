"""make, which runs no test itself. Its recipes are searched for the runners that do."""

from geness.runners.base import Runner

_MATCHES_NOTHING = r"(?!)"

RUNNER = Runner(
    name="make",
    invoked_by=_MATCHES_NOTHING,
    absent=r"^make(\[\d+\])?: \*\*\* .* Error 127$",
    sections=dict.fromkeys(("Makefile", "makefile", "GNUmakefile", "*.mk"), ("targets",)),
)
