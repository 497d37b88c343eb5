"""The times and costs that `run.md` shows, rounded so that its rows add up to its total."""

from dataclasses import dataclass

from geness_protocols.proof.evidence import Usage
from geness_protocols.task.state import Task

_MILLISECONDS_SHOWN = 100
_MICRODOLLARS_SHOWN = 10_000


@dataclass(frozen=True)
class UsageTable:
    """`attempts` has one entry for each attempt, and `other` is all that the task used outside them."""

    attempts: tuple[Usage, ...]
    other: Usage
    total: Usage


def usage_table(task: Task) -> UsageTable:
    attempts = tuple(_rounded(attempt.usage) for attempt in task.run.attempts)
    in_attempts = sum(attempts, Usage())
    other = _remainder(_rounded(task.usage), in_attempts)
    return UsageTable(attempts, other, in_attempts + other)


def _rounded(usage: Usage) -> Usage:
    milliseconds = round(usage.milliseconds / _MILLISECONDS_SHOWN) * _MILLISECONDS_SHOWN
    microdollars = round((usage.microdollars or 0) / _MICRODOLLARS_SHOWN) * _MICRODOLLARS_SHOWN
    return usage.replace(milliseconds=milliseconds, microdollars=microdollars)


def _remainder(whole: Usage, part: Usage) -> Usage:
    """It is never negative, although the first release left the time of the checks out of a task's total."""
    fields = {name: max(0, (value or 0) - (getattr(part, name) or 0)) for name, value in whole}
    return Usage(**fields)
