"""Finds the task that a command means, using only the standard library."""

from pathlib import Path

from geness.problem import Problem, bad_input
from geness.reports.answer import TaskLineData, is_finished
from geness.store import lease, views
from geness.store.home import Workspace
from geness.store.views import View
from geness_protocols.wording import tr

# The project's folder as the user gave it. With None, it is found from the working directory.
Root = str | Path | None

FIRST_STEP = 'gee do "what you want"'
_MAX_CHOICES = 20


def task_line(view: View) -> TaskLineData:
    task = view["task"]
    return {"id": task["id"], "title": task["title"], "state": task["state"], "dir": task["dir"]}


def _choice_required(reason: str, candidates: list[View], total: int) -> Problem:
    choices = [task_line(view) for view in candidates[:_MAX_CHOICES]]
    problem = Problem("TASK_CHOICE_REQUIRED", reason, next="gee tasks", tasks=choices)
    left_out = total - len(choices)
    if left_out > 0:
        problem.sections["warnings"] = [
            tr("The list leaves out {left_out} more. `gee tasks` shows them all.", left_out=left_out)
        ]
    return problem


def _named_task(workspace: Workspace, name: str) -> View:
    candidates = views.named(workspace, name)
    if not candidates:
        reason = tr("No task here is named {name}. One that came through Git needs `gee contract TASK`.", name=name)
        raise bad_input(reason, next="gee tasks")

    # When a slug has been used more than once, it means the task that is not finished.
    unfinished = [view for view in candidates if view["slug"] == name and not is_finished(view["task"])]
    candidates = unfinished or candidates
    if len(candidates) > 1:
        raise _choice_required(tr("Several tasks fit {name}. Name one.", name=name), candidates, len(candidates))
    return candidates[0]


def _default_task(workspace: Workspace) -> View:
    candidates = views.unfinished(workspace) or views.last_finished(workspace)
    if not candidates:
        raise Problem("WRONG_STAGE", tr("There is no task yet."), next=FIRST_STEP)
    if len(candidates) > 1:
        total = views.count_unfinished(workspace)
        raise _choice_required(tr("Several tasks are unfinished. Name one."), candidates, total)
    return candidates[0]


def find_task(workspace: Workspace, name: str | None) -> View:
    """Returns the task with this id, slug or prefix. With no name, it is the unfinished task or else the latest."""
    if name:
        return _named_task(workspace, name)
    return _default_task(workspace)


def find_task_id(workspace: Workspace, name: str | None) -> str:
    return find_task(workspace, name)["task"]["id"]


def is_running(workspace: Workspace, task_id: str) -> bool:
    """Whether a living process holds the task's lease from this workspace."""
    holder = lease.holder(workspace.task_lease(task_id))
    return bool(holder["alive"]) and holder["root"] == str(workspace.root)
