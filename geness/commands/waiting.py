"""Waits for a task that another process is running. These functions sleep, so keep them off the event loop."""

import time
from collections.abc import Iterator

from geness.commands.task_lookup import find_task, is_running
from geness.store.home import Workspace

_POLL_SECONDS = 0.1
_RELEASE_SECONDS = 5


def _poll_while_running(workspace: Workspace, task_id: str, seconds: float) -> Iterator[None]:
    """Yields at short intervals, until the run ends or the time is up."""
    deadline = time.monotonic() + seconds
    while is_running(workspace, task_id) and time.monotonic() < deadline:
        yield
        time.sleep(_POLL_SECONDS)


def _progress(workspace: Workspace, task_id: str) -> tuple[object, ...]:
    task = find_task(workspace, task_id)["task"]
    return task["state"], task["attempts"], task["criteria"]


def wait_for_end(workspace: Workspace, task_id: str, seconds: float) -> None:
    for _ in _poll_while_running(workspace, task_id, seconds):
        pass


def wait_for_progress(workspace: Workspace, task_id: str, seconds: float) -> None:
    """Waits until the run ends, or until the task's state, attempts or criteria change."""
    before = _progress(workspace, task_id)
    for _ in _poll_while_running(workspace, task_id, seconds):
        if _progress(workspace, task_id) != before:
            return


def wait_for_lease_release(workspace: Workspace, task_id: str) -> None:
    """Waits for a process that has finished its work, and holds the lease only to write the documents."""
    for _ in _poll_while_running(workspace, task_id, _RELEASE_SECONDS):
        if find_task(workspace, task_id)["task"]["doing"]:
            return
