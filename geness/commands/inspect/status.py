"""`gee status` and `gee tasks`. They load the rules only when a task's documents need attention."""

from pathlib import Path

from geness.commands.drift import drift_warnings, edited_documents
from geness.commands.task_answers import describe_task
from geness.commands.task_lookup import FIRST_STEP, Root, find_task, find_task_id, is_running, task_line
from geness.commands.waiting import wait_for_progress
from geness.problem import Problem, clear
from geness.project.identity import locate
from geness.reports.answer import Answer, add_warnings, is_finished
from geness.store import views
from geness.store.home import Workspace
from geness.store.views import View
from geness_protocols.wording import tr

_MAX_FROM_GIT = 10


def _documents_need_sync(workspace: Workspace, view: View) -> bool:
    edited = edited_documents(workspace, view)
    if is_running(workspace, view["task"]["id"]):
        # The run writes the documents itself, but an edit to the contract must stop it.
        return "spec.md" in edited and view["documented"] == view["seq"]
    if view["documented"] < view["seq"]:
        return True
    return bool(edited) and not is_finished(view["task"])


def current_status(workspace: Workspace, name: str | None) -> Answer:
    """Says where a task stands, after taking in any edits to its documents."""
    view = find_task(workspace, name)
    task_id = view["task"]["id"]
    warnings = []
    if _documents_need_sync(workspace, view):
        from geness.commands.session import sync_documents

        warnings = sync_documents(workspace, task_id)
    elif is_finished(view["task"]):
        warnings = drift_warnings(workspace, view)

    answer = describe_task(workspace, task_id)
    add_warnings(answer, warnings)
    return answer


def status(root: Root, name: str | None = None, wait_seconds: float = 0) -> Answer:
    """With `wait_seconds`, it first waits up to that long for a running task to make progress."""
    workspace = locate(root)
    try:
        if wait_seconds:
            name = find_task_id(workspace, name)
            wait_for_progress(workspace, name, wait_seconds)
        return current_status(workspace, name)
    except Problem as problem:
        if problem.code != "WRONG_STAGE":
            raise
        # Having no task yet stops other commands, but it is a status like any other.
        return clear(*problem.reasons, next=problem.next, task=None, pending=None)


def _notes_on_tasks_from_git(workspace: Workspace, known_folders: set[str]) -> list[str]:
    """Tells of the task folders that came through Git, which this workspace has no record of."""
    folders = {spec.parent.name for spec in (workspace.root / ".geness/tasks").glob("*/spec.md")}
    unknown = sorted(folders - known_folders)
    notes = []
    for folder in unknown[-_MAX_FROM_GIT:]:
        task_id = folder.rpartition("--")[2]
        notes.append(
            tr("{folder} came through Git. To take it up: gee contract {task_id}", folder=folder, task_id=task_id)
        )
    if len(unknown) > _MAX_FROM_GIT:
        notes.append(
            tr("{count} more came through Git. They are all in .geness/tasks.", count=len(unknown) - _MAX_FROM_GIT)
        )
    return notes


def tasks(root: Root) -> Answer:
    workspace = locate(root)
    lines = [task_line(view) for view in views.every(workspace)]
    notes = _notes_on_tasks_from_git(workspace, {Path(line["dir"]).name for line in lines})
    if not lines:
        return clear(*notes, tr("There is no task here yet."), next=FIRST_STEP, tasks=[])
    return clear(*notes, next="gee status TASK", tasks=lines)
