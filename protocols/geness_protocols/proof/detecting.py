"""The tests that detect a change, by name. A reviewer picks among them, and the report lists them."""

import re
from collections.abc import Iterable, Mapping

from geness_protocols.proof.check import Check, CheckRun
from geness_protocols.proof.evidence import Observation

_PARAMETERS = re.compile(r"(?<=\w)\[.*\]$", re.S)


def without_parameters(name: str) -> str:
    return _PARAMETERS.sub("", name)


def run_without_the_change(check: Check, seen: Observation, baselines: Mapping[str, CheckRun]) -> CheckRun | None:
    """Returns the new tests' run on the old code or, where there is none to rely on, the check's baseline."""
    comparison = seen.comparison_of(check.key)
    if comparison and comparison.old_code and not comparison.doubt:
        return comparison.old_code
    baseline = baselines.get(check.key)
    return baseline.without_failures(seen.flaky) if baseline else None


def detecting_tests(checks: Iterable[Check], seen: Observation, baselines: Mapping[str, CheckRun]) -> tuple[str, ...]:
    """Names the tests of these checks that fail without the change and pass with it. A table of cases is one test."""
    found: list[str] = []
    for check in checks:
        now = seen.last_run_of(check.key)
        without = run_without_the_change(check, seen, baselines)
        if now is None or now.tests is None or without is None or without.tests is None or now.counted_by:
            continue
        not_passing = {test.name for test in (*now.tests.failing, *now.tests.missing, *now.tests.newly_skipped)}
        failing = [test for test in without.tests.failing if test.name not in not_passing]
        found.extend(test.name for test in failing if not test.unloaded)
        # A file that the old code can't load, or a report too long to keep, names none of the tests that are in it.
        unloaded_files = {test.file for test in failing if test.unloaded}
        is_cut_short = without.tests.newly_failing > len(without.tests.failing)
        of_unloaded = [test for test in now.tests.newly_passing if test.file in unloaded_files]
        if is_cut_short or (unloaded_files and not of_unloaded):
            of_unloaded = list(now.tests.newly_passing)
        found.extend(test.name for test in of_unloaded)
    return tuple(dict.fromkeys(map(without_parameters, found)))
