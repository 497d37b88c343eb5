"""Python's unittest, which Django's `manage.py test` also runs."""

import re
from collections import Counter

from geness.runners.base import REPORTERS, Runner, load_in_python
from geness.runners.cases import Case, Status, load_failure
from geness.runners.formats.counts import unnamed_cases
from geness.runners.formats.records import RecordedReport

_SUMMARY = re.compile(r"^Ran (\d{1,6}) tests? in [\d.]+s\s+(?:OK|FAILED|NO TESTS RAN)(.*)", re.M)
_FAILURE = re.compile(r"^(?:FAIL|ERROR): (\w+) \(([^)\n]*)\)", re.M)
_SHARED_HOOKS = ("setUpClass", "tearDownClass", "setUpModule", "tearDownModule")


class UnittestReport(RecordedReport):
    """unittest has no option for a report, so Python loads Geness's reporter when it starts."""

    variable = "GENESS_UNITTEST_REPORT"

    def ask(self, environment: dict[str, str]) -> None:
        super().ask(environment)
        load_in_python(REPORTERS / "unittest_reporter.py", self.scratch, environment)

    def count(self, output: str) -> list[Case] | None:
        summaries = _SUMMARY.findall(output)
        if not summaries:
            return None
        total = 0
        skipped = 0
        for ran, details in summaries:
            total += int(ran)
            skipped += sum(map(int, re.findall(r"skipped=(\d{1,6})", details)))

        # The closing line counts each failing subtest and hook, so failing tests are counted by their headings.
        failures = dict.fromkeys(_FAILURE.findall(output))
        failing_tests = [name for name, _ in failures if name not in _SHARED_HOOKS]
        failed = min(len(failing_tests), total)
        skipped = min(skipped, total - failed)
        counts: Counter[Status] = Counter({"failed": failed, "skipped": skipped, "passed": total - failed - skipped})
        cases = unnamed_cases(counts, failing_tests)
        if len(failing_tests) < len(failures) or "_FailedTest" in output:
            cases.append(load_failure(output))
        return cases


RUNNER = Runner(
    name="unittest",
    invoked_by=r"\bunittest\b|manage\.py test",
    report=UnittestReport,
)
