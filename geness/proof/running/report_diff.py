"""Compares a per-test report with the one from before the change."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from geness import runners
from geness.runners.cases import UNNAMED, Case
from geness_protocols.agreement.scope import matches
from geness_protocols.proof.check import ReportSummary, Test
from geness_protocols.proof.detecting import without_parameters
from geness_protocols.value import short_digest

_MAX_LISTED = 200
_LONGEST_NAME = 200
_SKIP_WORDS = re.compile(r"skip|todo|xfail|expectedFailure|runIf|\bx(it|test|describe)\(", re.I)
_GO_SUBTEST = re.compile(r"[^:\s]+::Test\w*/")
# Addresses, the folders of absolute paths, dates, times, long random numbers and ids, and what pytest cuts short.
_CHANGES_EVERY_RUN = re.compile(
    r"0x[0-9a-f]+|(?<![\w.])/[^\s'\"]*/|\d{4}-\d\d-\d\d[T ][\d:.]+|[\d.]+ ?m?s\b|\d+\.\d{5,}|\d{9,}|(?<=:)\d{5}\b|"
    r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{8,}\b|\S*\.\.\.\S+"
)
_SKIP_LOCATION = re.compile(r"\(?'?(\S+?\.py)'?[:,] ?\d+")
# In these languages, the code under test has no hold on the test runner with which to skip a test.
_COMPILED_ENDINGS = (".go", ".rs", ".java", ".kt", ".groovy", ".scala")


def summarize(now: list[Case], before: list[Case] | None, read: Callable[[str], str]) -> ReportSummary:
    """Counts a report's tests and, given the report from `before`, says what changed. `read` returns a file's text."""
    failing = _with_status(now, "failed")
    summary = ReportSummary(
        passed=len(_with_status(_tests(now), "passed")),
        skipped=len(_with_status(now, "skipped")),
        failing=_with_messages(failing),
        unloaded=any(case.unloaded for case in failing),
        listed=len(_with_status(now, "listed")),
        stopped_early=any(case.stopped_run for case in failing),
    )
    if before is None:
        return summary

    before = _with_todays_names(before, now)
    history = _History(before, now)
    failing_with_history = []
    for case, test in zip(failing, summary.failing, strict=False):
        failing_with_history.append(
            test.replace(failed_before=history.failed(case), fails_differently=history.failed_differently(case))
        )
    failed_names = {case.name for case in _with_status(before, "failed")} - {UNNAMED}
    turned_green = [case for case in _with_status(now, "passed") if case.name in failed_names]
    added = _surplus(now, before)
    passed_names = {case.name for case in _with_status(before, "passed")} | {UNNAMED}
    newly_passing = [case for case in _with_status(_tests(now), "passed") if case.name not in passed_names]
    # One case stands for a whole table, so that a long table leaves room for the other tests.
    one_of_each = {without_parameters(case.name): case for case in newly_passing}
    return summary.replace(
        newly_passing=_listed(list(one_of_each.values())),
        failing=tuple(failing_with_history),
        missing=_listed(_missing(now, before, history)),
        newly_skipped=_listed(_newly_skipped(now, before, read)),
        newly_failing=len(_surplus(failing, _with_status(before, "failed"))),
        turned_green=_listed(turned_green),
        added=len(added),
        added_to=dict(Counter(case.file for case in added if case.file)),
    )


def way_of_failing(case: Case) -> str:
    """Returns a digest that is the same whenever a test fails for the same reason."""
    first_line = case.message.strip().partition("\n")[0]
    return short_digest(case.error, _CHANGES_EVERY_RUN.sub("", first_line))


def dropped_from(now: list[Case], other: list[Case]) -> tuple[Test, ...]:
    """Returns the tests that ran in another run of the same tests, and that this run leaves out or skips."""
    ran = [case for case in other if case.status in ("passed", "failed")]
    skipped_now = {case.name for case in _with_status(now, "skipped")}
    # A test that fails there may lack the very fixture that skips it here.
    now_skipped = [case for case in _with_status(ran, "passed") if case.name in skipped_now]
    return _listed([*_surplus(ran, now), *now_skipped])


def as_stored(cases: list[Case]) -> list[Case]:
    """Returns the cases as a baseline keeps them, in which a failure's message gives way to its digest.

    The message of a test that the runner only counted holds that test's name, so it stays.
    """
    stored = []
    for case in cases:
        if case.name != UNNAMED:
            case = case._replace(message=way_of_failing(case) if case.status == "failed" else "")
        stored.append(case)
    return stored


def carried_over(now: list[Case], before: list[Case] | None) -> list[Case]:
    """Adds the earlier tests that this run could not load or did not reach, since a later run must report them."""
    if not before or not any(case.unloaded or case.stopped_run for case in now):
        return now
    return now + _surplus(_with_todays_names(before, now), now)


class _History:
    """Answers whether a test that fails now also failed before the change."""

    def __init__(self, before: list[Case], now: list[Case]) -> None:
        failures = _with_status(before, "failed")
        load_failures = [case for case in failures if case.unloaded]
        self._failed_names = {_display_name(case) for case in failures}
        self._reported_names = {case.name for case in before} - {UNNAMED}
        self._unloaded_files = {case.file for case in load_failures if case.file}
        self._build_failed = any(case.stopped_run or case.file is None for case in load_failures)
        self._ways = {case.name: case.message for case in failures if case.name != UNNAMED}
        # A test whose name holds a time or a random value is known by its table and by the way in which it fails.
        names_now = {case.name for case in now}
        self._renamed_failures = {
            (_table_name(case.name), case.message) for case in failures if case.name not in names_now
        }

    def failed_differently(self, case: Case) -> bool:
        """A report from an earlier release doesn't say how its tests failed."""
        way_before = self._ways.get(case.name)
        return bool(way_before) and way_before != way_of_failing(case)

    def failed(self, case: Case) -> bool:
        if _display_name(case) in self._failed_names:
            return True
        if (
            case.name not in self._reported_names
            and (_table_name(case.name), way_of_failing(case)) in self._renamed_failures
        ):
            return True
        if case.name in self._reported_names:
            return False
        return case.file in self._unloaded_files or self._build_failed


def _with_status(cases: Iterable[Case], status: str) -> list[Case]:
    return [case for case in cases if case.status == status]


def _tests(cases: Iterable[Case]) -> list[Case]:
    """Leaves out the entries that stand for a whole file."""
    return [case for case in cases if not case.unloaded]


def _base_name(name: str) -> str:
    """Returns a test's name without its parameters, which may hold a time or a path that differs between runs."""
    if not name.endswith("]"):
        return name
    # A file's path may have brackets too, as in `app/[id]/page.test.ts`.
    owner, separator, test = name.partition("::")
    if not separator:
        return name.partition("[")[0]
    return f"{owner}::{test.partition('[')[0]}"


def _table_name(name: str) -> str:
    """Returns a name that all the cases of one test share. In Go, those are its subtests."""
    subtest = _GO_SUBTEST.match(name)
    if subtest:
        return subtest[0]
    return _CHANGES_EVERY_RUN.sub("", _base_name(name))


def _surplus(cases: Iterable[Case], others: Iterable[Case]) -> list[Case]:
    """Returns the tests that have no counterpart among `others`. The cases of a parametrized test are only counted."""
    same_name = Counter(case.name for case in _tests(others))
    unmatched = []
    for case in _tests(cases):
        if same_name[case.name] > 0:
            same_name[case.name] -= 1
        else:
            unmatched.append(case)

    same_table = Counter(_table_name(name) for name in same_name.elements())
    surplus = []
    for case in unmatched:
        if same_table[_table_name(case.name)] > 0:
            same_table[_table_name(case.name)] -= 1
        else:
            surplus.append(case)
    return surplus


def _display_name(case: Case) -> str:
    name = case.name
    if name == UNNAMED and case.message:
        name = case.message
    if len(name) <= _LONGEST_NAME:
        return name
    # The end is kept as well as the start, since it has the name that the test's source declares.
    return f"{name[: _LONGEST_NAME // 4]}…{name[-_LONGEST_NAME * 3 // 4 + 1 :]}"


def _with_messages(failing: list[Case]) -> tuple[Test, ...]:
    pairs = zip(_listed(failing), failing, strict=False)
    return tuple(test.replace(message=case.message.strip().partition("\n")[0]) for test, case in pairs)


def _listed(cases: list[Case]) -> tuple[Test, ...]:
    tests = []
    for case in cases[:_MAX_LISTED]:
        tests.append(Test(name=_display_name(case), file=case.file, error=case.error, unloaded=case.unloaded))
    return tuple(tests)


def _with_todays_names(before: list[Case], now: list[Case]) -> list[Case]:
    """Renames earlier tests that are now reported with more detail, as in a task that an older Geness began."""
    lost = Counter(_surplus(before, now))
    if not lost:
        return before
    added = _surplus(now, before)
    candidates: defaultdict[tuple[str, str], list[Case]] = defaultdict(list)
    for case in added:
        for name in _vaguer_names(case):
            candidates[name, case.status].append(case)

    unclaimed = Counter(added)
    renamed = list(before)
    # A test with the same status is preferred, so that a counted skip is not taken for another test.
    for wanted_status in (None, "passed", "failed", "skipped"):
        for position, case in enumerate(renamed):
            successors = candidates[case.name, wanted_status or case.status]
            while successors and unclaimed[successors[-1]] == 0:
                successors.pop()
            if successors and lost[case] > 0:
                successor = successors.pop()
                unclaimed[successor] -= 1
                lost[case] -= 1
                renamed[position] = case._replace(name=successor.name, file=successor.file)
    return renamed


def _vaguer_names(case: Case) -> set[str]:
    """Returns what a test is called without its package, without its suites, and when it is only counted."""
    owner, _, name = case.name.partition("::")
    return {name, f"{owner}::{name.rpartition(' > ')[2]}", UNNAMED} - {case.name}


def _missing(now: list[Case], before: list[Case], history: _History) -> list[Case]:
    # A new failure that ends the run explains why other tests are absent. The run is a failure either way.
    if any(case.stopped_run and not history.failed(case) for case in _tests(now)):
        return []
    missing = []
    for case in _surplus(before, now):
        # Node reports a skipped suite as one entry, and its tests in its place once it runs.
        is_suite_that_runs = case.status == "skipped" and any(test.name.startswith(f"{case.name} > ") for test in now)
        if not is_suite_that_runs:
            missing.append(case)

    files_that_ran = {case.file for case in _with_status(now, "failed") + _with_status(_tests(now), "passed")}
    for case in _with_status(before, "failed"):
        if case.unloaded and case.file and case.file not in files_that_ran:
            missing.append(case)
    return missing


def _newly_skipped(now: list[Case], before: list[Case], read: Callable[[str], str]) -> list[Case]:
    known_names = {_base_name(case.name) for case in _tests(before)}
    counts_were_incomplete = any(case.unloaded for case in _with_status(before, "failed"))
    newly_skipped = []
    for case in _surplus(_with_status(now, "skipped"), _with_status(before, "skipped")):
        if case.name == UNNAMED and counts_were_incomplete:
            continue
        if _base_name(case.name) in known_names or not _is_skipped_by_test_code(case, read):
            newly_skipped.append(case)
    return newly_skipped


def _is_skipped_by_test_code(case: Case, read: Callable[[str], str]) -> bool:
    """Whether a test that was never seen before is skipped by the tests themselves, and not by the code under test."""
    location = _SKIP_LOCATION.match(case.message)
    if location and "site-packages" not in location[1]:
        raised_in = location[1].lstrip("/")
        if not matches(raised_in, (*runners.TESTS, *runners.FIXTURES)):
            return False
        if raised_in.endswith("conftest.py"):
            return True
    if case.file is None or case.file.endswith(_COMPILED_ENDINGS):
        return True
    if "skip" in read("conftest.py") or "skip" in read("tests/conftest.py"):
        return True
    return _SKIP_WORDS.search(read(case.file)) is not None
