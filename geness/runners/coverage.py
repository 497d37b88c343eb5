"""coverage.py, which runs no test itself, and whose settings can fail a run that measures coverage."""

from geness.runners.base import MATCHES_NOTHING, Runner

RUNNER = Runner(
    name="coverage",
    invoked_by=MATCHES_NOTHING,
    sections={
        ".coveragerc": ("*",),
        "pyproject.toml": ("tool.coverage",),
        "setup.cfg": ("coverage:*",),
    },
    # Tools that take their commands from a file of their own might measure it too.
    sections_used_by=r"\bcoverage\b|--cov\b|\b(tox|nox|hatch|pdm|poe)\b",
)
