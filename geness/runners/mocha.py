"""Mocha."""

from geness.runners.base import Runner
from geness.runners.cases import Case
from geness.runners.node import PreloadedReport


class MochaReport(PreloadedReport):
    variable = "GENESS_MOCHA_REPORT"
    script = "mocha_preload.cjs"

    def read(self, output: str) -> list[Case] | None:
        cases = super().read(output)
        if cases and "Error: No test files found" in output:
            # Mocha then ends before its run, just as it does when a file can't be loaded.
            return [case for case in cases if not case.unloaded]
        return cases


RUNNER = Runner(
    name="mocha",
    invoked_by=r"\b_?mocha\b",
    report=MochaReport,
    always_asked=True,
    replaces_junit=True,
    config=(".mocharc*",),
    sections={"package.json": ("mocha",)},
    packages=("mocha",),
)
