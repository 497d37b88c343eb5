"""Builds the answer about a task from its stored view, using only the standard library."""

from enum import Enum, auto
from functools import partial

from geness.commands.task_lookup import find_task, is_running
from geness.problem import Problem, clear
from geness.reports.answer import Answer, add_warnings
from geness.reports.next_step import TaskCommand, command_of, parse_step
from geness.store import views
from geness.store.home import Workspace
from geness.store.undone_edits import UndoneEdits
from geness.store.views import View
from geness.tree.hashing import hash_in
from geness_protocols.wording import tr

_MAX_NAMED = 5


class Goal(Enum):
    """What a command must achieve for its answer to be CLEAR."""

    NONE = auto()
    CLEAR_STAGE = auto()
    COMPLETE_TASK = auto()


def unambiguous_step(workspace: Workspace, task_id: str, command_line: str | None) -> str | None:
    """Names the task in a next step, if the step could otherwise be taken to mean another task."""
    step = parse_step(command_line)
    if step is None:
        return command_line
    if all(view["task"]["id"] == task_id for view in views.unfinished(workspace)):
        return command_line
    return str(step.for_task(task_id))


def _stored_reasons(view: View) -> list[str]:
    instructions = view.get("instructions")
    if view["hold"]:
        _, reasons = view["hold"]
        return [*reasons, *filter(None, [instructions])]
    if view["note"]:
        return [view["note"]]
    if command_of(view["next"]) is TaskCommand.VERIFY:
        return [tr("No worker is set, so the work is yours to do."), *filter(None, [instructions])]
    return []


def _still_undone(workspace: Workspace, view: View) -> list[str]:
    """Returns the paths whose content a worker undid, and which the user has not brought back since."""
    was_interrupted = view["task"]["state"] in ("PAUSED", "CANCELLED")
    if not (view.get("undone") or was_interrupted):
        return []
    missing = UndoneEdits(workspace.evidence(view["task"]["id"])).missing_from_tree(partial(hash_in, workspace.root))
    if was_interrupted:
        return missing  # The worker's end was never journalled, so the view doesn't know what it did.
    return [path for path in missing if path in view["undone"]]


def _undone_warning(paths: list[str]) -> str:
    names = ", ".join(paths[:_MAX_NAMED])
    if len(paths) > _MAX_NAMED:
        names = tr("{names} and {count} more", names=names, count=len(paths) - _MAX_NAMED)
    return tr(
        "The worker undid or removed content of {names}. Geness kept it, and `gee restore` brings it back.", names=names
    )


def _falls_short(view: View, goal: Goal) -> bool:
    task = view["task"]
    if goal is Goal.NONE or task["running"] or task["state"] == "COMPLETED":
        return False
    return goal is Goal.COMPLETE_TASK or bool(view["hold"]) or bool(task["doing"])


def describe_task(workspace: Workspace, task_id: str, goal: Goal = Goal.NONE) -> Answer:
    """Says where a task stands. The answer is a HOLD if the task has stopped short of the goal."""
    # The lease is read before the view too, so that a run which ends in between doesn't look interrupted.
    was_running = is_running(workspace, task_id)
    view = find_task(workspace, task_id)
    task = view["task"]
    step = view["next"]
    reasons = _stored_reasons(view)
    if task["doing"]:
        task["running"] = was_running or is_running(workspace, task_id)
        if not task["running"]:
            step = "gee resume"
            reasons = [tr("Its process ended before it could {doing}.", doing=tr(task["doing"] or ""))]

    answer = clear(*reasons, next=unambiguous_step(workspace, task_id, step), task=task, pending=view["pending"])
    if view["interview"]:
        answer["interview"] = view["interview"]
    if view["proposals"]:
        answer["proposals"] = view["proposals"]
    if not task["running"] and (undone := _still_undone(workspace, view)):
        add_warnings(answer, [_undone_warning(undone)])

    if _falls_short(view, goal):
        answer["decision"] = "HOLD"
        answer["code"] = view["hold"][0] if view["hold"] else "NOT_COMPLETED"
        answer["reasons"] = reasons or [tr("The task is {state}.", state=task["state"])]
    return answer


def with_task_details(workspace: Workspace, task_id: str, problem: Problem) -> Problem:
    """Adds to a refusal the task that it is about, and the task's next step if the refusal names none."""
    try:
        current = describe_task(workspace, task_id)
        step = unambiguous_step(workspace, task_id, problem.next) or current["next"]
    except Problem:
        return problem  # The refusal came before the task was created, or the task can't be read.

    detailed = Problem(problem.code, *problem.reasons, next=step, task=current["task"], pending=current["pending"])
    if "interview" in current:
        detailed.sections["interview"] = current["interview"]
    detailed.sections.update(problem.sections)
    return detailed
