"""One report set against the one from before the change."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from geness import runners
from geness.checks.reports import UNNAMED, Case, Status
from geness_protocols.check import ReportSummary, Test
from geness_protocols.scope import matches

_MAY_SKIP = re.compile(r"skip|todo|xfail|expectedFailure|runIf|\bx(it|test|describe)\(", re.I)
_MOST_NAMED = 200


def _family(case: Case) -> str:
    """A parameter in a test's name may be a time or a path, so such tests are counted and not named."""
    return re.sub(r"\[.*\]$", "", case.name, flags=re.S)


def _counts(cases: Iterable[Case], status: Status | None = None) -> Counter[str]:
    return Counter(_family(case) for case in cases if not case.unloaded and status in (None, case.status))


def _name(case: Case) -> str:
    if case.name == UNNAMED and case.message:
        return case.message[:200]
    return case.name[:200]


def _tests(cases: Iterable[Case]) -> tuple[Test, ...]:
    tests = (Test(name=_name(case), file=case.file, error=case.error, unloaded=case.unloaded) for case in cases)
    return tuple(tests)[:_MOST_NAMED]


def _with_history(failing: tuple[Test, ...], before: list[Case]) -> tuple[Test, ...]:
    """Marks the failing tests that also failed before the change."""
    failed = [case for case in before if case.status == "failed"]
    failed_names = {_name(case) for case in failed}
    unloaded_files = {case.file for case in failed if case.unloaded}
    marked = []
    for test in failing:
        failed_before = test.name in failed_names or test.file in unloaded_files
        marked.append(test.replace(failed_before=failed_before))
    return tuple(marked)


def _picked(cases: list[Case], wanted: Counter[str]) -> list[Case]:
    example = {_family(case): case for case in cases}
    return [example[family] for family in wanted.elements()]


def _declared(case: Case, read: Callable[[str], str]) -> bool:
    """Whether a test that was never seen before is skipped by its own file, and not by the code under test."""
    found = re.match(r"\(?'?(\S+?\.py)'?[:,] ?\d+", case.message)
    raised_in = found[1].lstrip("/") if found and "site-packages" not in found[1] else None
    if raised_in and not matches(raised_in, (*runners.TESTS, *runners.FIXTURES)):
        return False
    by_conftest = (raised_in or "").endswith("conftest.py") or "skip" in read("conftest.py") + read("tests/conftest.py")
    return case.file is None or by_conftest or bool(_MAY_SKIP.search(read(case.file)))


def summarize(now: list[Case], before: list[Case] | None, read: Callable[[str], str]) -> ReportSummary:
    failing = [case for case in now if case.status == "failed"]
    alone = ReportSummary(
        passed=_counts(now, "passed").total(),
        skipped=sum(case.status == "skipped" for case in now),
        failing=_tests(failing),
        unloaded=any(case.unloaded for case in failing),
    )
    if before is None:
        return alone
    known, unloaded = _counts(before), [case for case in before if case.unloaded and case.status == "failed"]
    ran = {case.file for case in now if case.status == "failed" or (case.status == "passed" and not case.unloaded)}
    missing = _picked(before, known - _counts(now)) + [case for case in unloaded if case.file and case.file not in ran]
    skipped = _picked([c for c in now if c.status == "skipped"], _counts(now, "skipped") - _counts(before, "skipped"))
    uncounted = UNNAMED if unloaded else None
    skipped = [c for c in skipped if c.name != uncounted and (_family(c) in known or not _declared(c, read))]
    failed = {case.name for case in before if case.status == "failed" and case.name != UNNAMED}
    added = _picked(now, _counts(now) - known)
    return alone.replace(
        failing=_with_history(alone.failing, before),
        missing=_tests(missing),
        newly_skipped=_tests(skipped),
        newly_failing=(_counts(now, "failed") - _counts(before, "failed")).total(),
        turned_green=_tests(case for case in now if case.status == "passed" and case.name in failed),
        added=len(added),
        added_to=dict(Counter(case.file for case in added if case.file)),
    )


def carried_over(now: list[Case], before: list[Case] | None) -> list[Case]:
    """A new test that can't be loaded yet hides its neighbours, which are still owed."""
    if not before or not any(case.unloaded for case in now):
        return now
    return now + _picked(before, _counts(before) - _counts(now))
