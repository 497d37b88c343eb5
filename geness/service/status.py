"""`gee status` and `gee tasks`. The rules are loaded only if a document has something new to say."""

import time
from pathlib import Path

from geness.problem import Problem, clear
from geness.service import answers
from geness.service.answers import Answer
from geness.store import views
from geness.store.files import sha256_of
from geness.store.home import Workspace
from geness.store.views import View
from geness.workspace.hashing import hash_at
from geness.workspace.identity import locate

_POLL_SECONDS = 0.1
_CLOSING_SECONDS = 5


def _edited(workspace: Workspace, view: View) -> list[str]:
    folder = workspace.root / view["task"]["dir"]
    known = views.documents(workspace, view["task"]["id"])
    return [name for name, hashed in known.items() if sha256_of(folder / name) not in (hashed, None)]


def drift(workspace: Workspace, view: View) -> list[str]:
    """What has changed since a task finished. It is reported, and changes nothing."""
    files = [path for path, hashed in view["verified"].items() if hash_at(workspace.root / path) != hashed]
    changed = [*_edited(workspace, view), *files]
    return (
        [f"Changed since the task finished: {', '.join(changed[:5])}. `gee check` repeats its proof."]
        if changed
        else []
    )


def current(workspace: Workspace, name: str | None) -> Answer:
    view = answers.choose(workspace, name)
    task_id, warnings = view["task"]["id"], []
    final, edited = view["task"]["state"] in answers.FINAL, _edited(workspace, view)
    if answers.running(workspace, task_id):
        behind = "spec.md" in edited and view["documented"] == view["seq"]
    else:
        behind = view["documented"] < view["seq"] or bool(edited and not final)
    if behind:
        from geness.service.session import catch_up

        warnings = catch_up(workspace, task_id)
    warnings += drift(workspace, view) if final and not behind else []
    return answers.about(workspace, task_id) | ({"warnings": warnings} if warnings else {})


def wait(workspace: Workspace, task_id: str, seconds: float, for_news: bool = False) -> None:
    """Until the task's run ends or, `for_news`, until its stage, attempts or criteria move."""

    def headline() -> list[object]:
        return [answers.choose(workspace, task_id)["task"][key] for key in ("state", "attempts", "criteria")]

    deadline, first = time.monotonic() + seconds, headline()
    while (
        answers.running(workspace, task_id) and time.monotonic() < deadline and not (for_news and headline() != first)
    ):
        time.sleep(_POLL_SECONDS)


def let_close(workspace: Workspace, task_id: str) -> None:
    """A run's process holds the lease for a moment after its last result, while it writes the documents."""
    deadline = time.monotonic() + _CLOSING_SECONDS
    while answers.running(workspace, task_id) and time.monotonic() < deadline:
        if answers.choose(workspace, task_id)["task"]["doing"]:
            return
        time.sleep(_POLL_SECONDS)


def status(root: str | Path | None, name: str | None = None, wait_seconds: float = 0) -> Answer:
    workspace = locate(root)
    try:
        if wait_seconds:
            name = answers.choose(workspace, name)["task"]["id"]
            wait(workspace, name or "", wait_seconds, for_news=True)
        return current(workspace, name)
    except Problem as problem:
        if problem.code == "WRONG_STAGE":
            return clear(*problem.reasons, next=problem.next, task=None, pending=None)
        raise


def tasks(root: str | Path | None) -> Answer:
    workspace = locate(root)
    lines = list(map(answers.line, views.every(workspace)))
    known = {Path(line["dir"]).name for line in lines}
    arrived = sorted(
        p.parent.name for p in (workspace.root / ".geness/tasks").glob("*/spec.md") if p.parent.name not in known
    )
    notes = [
        f"{name} came through Git. To take it up: gee contract {name.rpartition('--')[2]}" for name in arrived[-10:]
    ]
    step = "gee status TASK" if lines else 'gee brief "what you want"'
    return clear(*notes, *([] if lines else ["There is no task here yet."]), next=step, tasks=lines)
