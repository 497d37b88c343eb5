"""What was done for a task so far, as the worker and the plan role are told it. The reviewer never is."""

from typing import Any

from geness.text import clipped
from geness_protocols.task.state import Task

_MAX_ATTEMPTS = 10
_MAX_FILES = 50
_LONGEST_FAILURE = 1000


def attempts_so_far(task: Task) -> list[dict[str, Any]]:
    """Returns each attempt with the summary and the files of each of its steps, and with why it was sent back."""
    attempts = []
    for attempt in task.run.attempts[-_MAX_ATTEMPTS:]:
        steps = [report.replace(files=report.files[:_MAX_FILES]).model_dump() for report in attempt.reports]
        outcome = attempt.outcome or "under way"
        failure = clipped(attempt.summary, _LONGEST_FAILURE)
        attempts.append({"attempt": attempt.number, "steps": steps, "outcome": outcome, "failure": failure})
    return attempts
