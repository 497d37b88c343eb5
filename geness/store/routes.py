"""The log of routed sentences.

It is apart from the journal, because a sentence may have no task, and asking after a task must not interrupt its run.
"""

import json
from contextlib import suppress
from pathlib import Path

from geness.reports.answer import RoutedSentenceData
from geness.store.files import append_private
from geness.store.home import Workspace


def _path(workspace: Workspace) -> Path:
    return workspace.state_folder / "routes.jsonl"


def record(workspace: Workspace, task_id: str | None, routed: RoutedSentenceData) -> None:
    # The line break comes first, so that a line which a crash cut short doesn't spoil the next.
    append_private(_path(workspace), "\n" + json.dumps({"task": task_id, "routed": routed}))


def of_task(workspace: Workspace, task_id: str) -> list[RoutedSentenceData]:
    """Returns a task's sentences. One that had no task counts towards the task of the next sentence that had one."""
    path = _path(workspace)
    if not path.exists():
        return []
    found: list[RoutedSentenceData] = []
    waiting: list[RoutedSentenceData] = []
    for line in path.read_bytes().splitlines():
        with suppress(ValueError):
            entry = json.loads(line)
            waiting.append(entry["routed"])
            if entry["task"] == task_id:
                found.extend(waiting)
            if entry["task"] is not None:
                waiting = []
    return found
