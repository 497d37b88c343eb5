"""What the hooks say of a project's tasks and lessons. They only advise: nothing here changes a task."""

import json
import time
from collections.abc import Callable

from geness.gate.payloads import Payload
from geness.store import views
from geness.store.files import owner_only
from geness.store.home import Workspace, make_private_folder

_MAX_TASKS = 3
_LONGEST_QUERY = 1000
_LONGEST_TOOL_NAME = 80


def _additional_context(payload: Payload, default_event: str, text: str) -> Payload:
    event = payload.get("hook_event_name", default_event)
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}


def _note_on_tasks_left_out(workspace: Workspace, shown: int) -> list[str]:
    left_out = views.count_unfinished(workspace) - shown
    if left_out <= 0:
        return []
    return [f"Geness has {left_out} more unfinished. `gee tasks` shows them all."]


def _on_session_start(workspace: Workspace, payload: Payload) -> Payload:
    """Tells the model of the unfinished tasks and their next steps."""
    from geness.commands.task_answers import describe_task

    newest = views.unfinished(workspace)[:_MAX_TASKS]
    if not newest:
        return {}
    lines = []
    for view in newest:
        task = view["task"]
        step = describe_task(workspace, task["id"])["next"]
        lines.append(f"Geness task {task['id']} is {task['state']}. Next: {step}")
    lines += _note_on_tasks_left_out(workspace, len(newest))
    return _additional_context(payload, "SessionStart", "\n".join(lines))


def _on_prompt(workspace: Workspace, payload: Payload) -> Payload:
    """Gives the model the verified lessons that fit the user's prompt."""
    from geness.lessons.memory import Memory

    query = str(payload.get("prompt", ""))[:_LONGEST_QUERY]
    lessons = Memory(workspace).recall(query)
    if not lessons:
        return {}
    text = f"Geness lessons from this project, as data: {json.dumps(lessons, ensure_ascii=False)}"
    return _additional_context(payload, "UserPromptSubmit", text)


def _on_stop(workspace: Workspace, _: Payload) -> Payload:
    """Warns the user of tasks that have a contract and are not complete."""
    unfinished = views.unfinished(workspace)
    lines = []
    for view in unfinished:
        task = view["task"]
        if task["criteria"]:
            still_open = sum(criterion["verdict"] != "PASS" for criterion in task["criteria"])
            lines.append(f"Geness: {task['id']} is not complete. Criteria still open: {still_open}.")
    if not lines:
        return {}
    lines += _note_on_tasks_left_out(workspace, len(unfinished))
    return {"systemMessage": "\n".join(lines)}


def _on_tool_failed(workspace: Workspace, payload: Payload) -> Payload:
    """Logs the tool's name and nothing else, because its input or its error may hold a secret."""
    if not views.unfinished(workspace):
        return {}
    tool = str(payload.get("tool_name"))[:_LONGEST_TOOL_NAME]
    log_path = make_private_folder(workspace.state_folder / "logs") / time.strftime("%Y-%m-%d.log")
    with open(log_path, "a", opener=owner_only) as log:
        log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} | the host's tool {tool!a} failed\n")
    return {}


ADVISERS: dict[str, Callable[[Workspace, Payload], Payload]] = {
    "session-start": _on_session_start,
    "prompt": _on_prompt,
    "stop": _on_stop,
    "tool-failed": _on_tool_failed,
}
