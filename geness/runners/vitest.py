"""vitest."""

from geness.runners.base import Runner
from geness.runners.cases import Case
from geness.runners.formats import counts
from geness.runners.node import SCRIPT_ENDINGS, PreloadedReport


class VitestReport(PreloadedReport):
    variable = "GENESS_VITEST_REPORT"
    script = "vitest_preload.cjs"

    def count(self, output: str) -> list[Case] | None:
        return counts.parse(
            output,
            summary=r"^ +Tests +((?:\d+ \w+(?: \w+)?(?: \| )?)+|no tests)|^No test files found",
            failure=r"^ FAIL +(.+ > .+)",
            unloaded=r" Failed Suites \d",
        )


RUNNER = Runner(
    name="vitest",
    invoked_by=r"\bvitest\b",
    report=VitestReport,
    always_asked=True,
    replaces_junit=True,
    flag="--reporter=default --reporter=junit --outputFile.junit=$GENESS_JUNIT",
    fixtures=(f"vitest.setup.{SCRIPT_ENDINGS}", f"{{test-setup,setupTests,setup-tests}}.{SCRIPT_ENDINGS}", "__mocks__"),
    config=("vitest.config.*", "vitest.workspace.*"),
    sections={"vite.config.*": ("test",), "package.json": ("vitest",)},
    packages=("vitest", "@vitest/*", "chai"),
)
