"""From stored views and faults to answers. Like all that `gee status` needs, it uses the standard library alone."""

import errno
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from geness.problem import Problem, bad_input, clear
from geness.store import lease, views
from geness.store.home import Workspace, home
from geness.store.views import View

Answer: TypeAlias = Any
# What a command sets out to do: only to show or to act, to clear its stage, or to complete the task.
Goal = Literal["act", "stage", "complete"]

FINAL = ("COMPLETED", "CANCELLED")
_EXIT_CODES = {"BAD_INPUT": 2, "SYSTEM_FAULT": 3}
_REMEDIES = {
    ("ENOSPC", "EDQUOT", "EFBIG", "SQLITE_FULL", "SQLITE_IOERR"): (
        "The disk may be full. Free some space for {home} and the project, then run `gee resume`."
    ),
    ("EACCES", "EPERM", "EROFS", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM"): (
        "Geness must write there. Mend the permissions, or set GENESS_HOME (now {home}) elsewhere."
    ),
    ("ETIMEDOUT", "SQLITE_BUSY"): (
        "Another Geness process is stopped in the middle of a write. Continue or end it, then try again."
    ),
    ("ENOLCK", "SQLITE_PROTOCOL"): "Locks don't work under {home}. Put GENESS_HOME on a local disk.",
}


def exit_code(answer: Answer) -> int:
    return 0 if answer["decision"] == "CLEAR" else _EXIT_CODES.get(answer["code"], 1)


def _remedy(fault: Exception) -> str:
    cause = getattr(fault, "sqlite_errorname", None) or errno.errorcode.get(getattr(fault, "errno", 0), "")
    if remedy := next((remedy for causes, remedy in _REMEDIES.items() if cause.startswith(causes)), None):
        return remedy.format(home=home())
    if isinstance(fault, OSError):
        return "Remove the cause, then run the command again."
    return f"This is a fault of Geness. The log under {home() / 'runtime'} has the details."


def guarded(use_case: Callable[[], Answer]) -> Answer:
    """An answer, whatever happens."""
    try:
        return use_case()
    except Problem as problem:
        return problem.answer()
    except Exception as fault:
        said = f"{type(fault).__name__}: {str(fault).partition(chr(10))[0]}."
        return Problem("SYSTEM_FAULT", said, _remedy(fault), "Nothing that was committed is lost.").answer()


def line(view: View) -> Any:
    return {key: view["task"][key] for key in ("id", "title", "state", "dir")}


def choose(workspace: Workspace, name: str | None) -> View:
    """The task that a command means."""
    found = views.named(workspace, name) if name else views.unfinished(workspace) or views.latest(workspace)
    if name and len(found) > 1:
        found = [view for view in found if view["task"]["state"] not in FINAL and view["slug"] == name] or found
    if len(found) > 1:
        reason = f"Several tasks fit {name}." if name else "Several tasks are unfinished."
        raise Problem("TASK_CHOICE_REQUIRED", f"{reason} Name one.", next="gee tasks", tasks=list(map(line, found)))
    if found:
        return found[0]
    if name:
        raise bad_input(
            f"No task here is named {name}. One that came through Git needs `gee contract TASK`.", next="gee tasks"
        )
    raise Problem("WRONG_STAGE", "There is no task yet.", next='gee brief "what you want"')


def running(workspace: Workspace, task_id: str) -> bool:
    holder = lease.holder(workspace.task_lease(task_id))
    return bool(holder["alive"]) and holder["root"] == str(workspace.root)


def addressed(workspace: Workspace, task_id: str, step: str | None) -> str | None:
    """A next step that names the task, if it would otherwise be in doubt."""
    words = (step or "").split(" ")
    if words[0] != "gee" or words[1] in ("tasks", "setup", "lessons") or task_id in words:
        return step
    if [view["task"]["id"] for view in views.unfinished(workspace)] in ([], [task_id]):
        return step
    return " ".join([*words[:2], *["--task"] * (words[1] == "brief"), task_id, *words[2:]])


def about(workspace: Workspace, task_id: str, goal: Goal = "act") -> Answer:
    alive = running(workspace, task_id)  # Asked first, so that a run that ends in between doesn't look interrupted.
    view = choose(workspace, task_id)
    task, hold, step = view["task"], view["hold"], view["next"]
    reasons = list(hold[1]) if hold else [view["note"]] if view["note"] else []
    if step == "gee verify" and not reasons:
        reasons = ["No worker is set, so the work is yours to do."]
    if task["doing"] and (alive or running(workspace, task_id)):
        task["running"], hold = True, None
    elif task["doing"]:
        step, reasons = "gee resume", [f"Its process ended before it could {task['doing']}."]
    answer: Any = clear(*reasons, next=addressed(workspace, task_id, step), task=task, pending=view["pending"])
    answer |= {key: view[key] for key in ("interview", "proposals") if view[key]}
    if goal == "act" or task["running"] or task["state"] == "COMPLETED":
        return answer
    if hold or goal == "complete" or task["doing"]:
        reasons = reasons or [f"The task is {task['state']}."]
        return answer | {"decision": "HOLD", "code": hold[0] if hold else "NOT_COMPLETED", "reasons": reasons}
    return answer
