"""The closing line in which a runner counts its tests, such as `1 failed, 2 passed`."""

import re
from collections import Counter
from collections.abc import Iterable

from geness.runners.cases import UNNAMED, Case, Status, load_failure

_MAX_COUNTED = 200_000
_STATUS_BY_WORD: dict[str, Status] = {
    "passed": "passed",
    "xpassed": "passed",
    "failed": "failed",
    "error": "failed",
    "errors": "failed",
    "skipped": "skipped",
    "xfailed": "skipped",
    "todo": "skipped",
    "pending": "skipped",
    "ignored": "skipped",
}


def unnamed_cases(counts: Counter[Status], failure_names: Iterable[str] = ()) -> list[Case]:
    """Returns one case for each counted test. A failing one has its name as its message, where that is known."""
    names = iter(dict.fromkeys(failure_names))
    cases = []
    for status, count in counts.items():
        for _ in range(min(count, _MAX_COUNTED)):
            if status == "failed":
                cases.append(Case(UNNAMED, status, message=next(names, "")))
            else:
                cases.append(Case(UNNAMED, status))
    return cases


def parse(output: str, summary: str, failure: str | None = None, unloaded: str | None = None) -> list[Case] | None:
    """Reads output with regular expressions for the counts, for a failing test's name and for a failure to load."""
    summaries = re.findall(summary, output, re.M)
    counts: Counter[Status] = Counter()
    for number, word in re.findall(r"(\d{1,6}) (\w+)", "\n".join(summaries)):
        if word in _STATUS_BY_WORD:
            counts[_STATUS_BY_WORD[word]] += int(number)

    failure_names = []
    if failure:
        failure_names = re.findall(failure, output, re.M)
    cases = unnamed_cases(counts, failure_names)
    if unloaded and re.search(unloaded, output, re.M):
        cases.append(load_failure(output))
    if not cases and not summaries:
        return None
    return cases
