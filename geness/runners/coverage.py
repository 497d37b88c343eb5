"""coverage.py and its like, which run no test themselves, and can fail a run in which every test passes."""

import re

from geness.runners.base import MATCHES_NOTHING, REPORTERS, Report, Runner, load_in_node, load_in_python
from geness.runners.node import is_script_refused

# What pytest-cov, coverage.py, c8 or nyc or vitest, jest, Node and tap print when coverage is below their threshold.
_BELOW_THRESHOLD = re.compile(
    r"FAIL Required test coverage of |Coverage failure: total of |"
    r"(ERROR|Jest): Coverage for \w+ \(.{1,20}\) does not meet |coverage threshold for \w+ \(.{1,20}\) not met|"
    r"% \w+ coverage does not meet threshold|ERROR: incomplete \w* ?coverage"
)


def is_below_threshold(output: str) -> bool:
    return _BELOW_THRESHOLD.search(output) is not None


class CoverageReport(Report):
    """Lifts the thresholds from a selected run, which can't meet them."""

    def ask(self, environment: dict[str, str]) -> None:
        if self.selection is not None:
            load_in_python(REPORTERS / "coverage_threshold.py", self.scratch, environment)
            load_in_node(REPORTERS / "coverage_threshold.cjs", self.scratch, environment)

    def ask_differently(self, output: str) -> bool:
        if self.selection is None or not is_script_refused(output):
            return False
        self.selection = None
        return True


RUNNER = Runner(
    name="coverage",
    invoked_by=MATCHES_NOTHING,
    report=CoverageReport,
    always_asked=True,
    sections={
        ".coveragerc": ("*",),
        "pyproject.toml": ("tool.coverage",),
        "setup.cfg": ("coverage:*",),
    },
    # Tools that take their commands from a file of their own might measure it too.
    sections_used_by=r"\bcoverage\b|--cov\b|\b(tox|nox|hatch|pdm|poe)\b",
)
