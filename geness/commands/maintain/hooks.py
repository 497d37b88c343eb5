"""The replies to a host's hooks. Nothing here changes a task, and no fault here reaches the host.

A hook runs at every turn of a chat, so whatever only some projects need is imported late.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from geness.gate.payloads import HookCall, Payload
from geness.gate.switch import is_on_anywhere
from geness.gate.turn import Reply
from geness.project.identity import locate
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


_HANDLERS: dict[str, Callable[[Workspace, Payload], Payload]] = {
    "session-start": _on_session_start,
    "prompt": _on_prompt,
    "stop": _on_stop,
    "tool-failed": _on_tool_failed,
}


def run_hook(event: str, root: str | Path | None) -> None:
    """Answers the request on stdin, on stdout."""
    request = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
    sys.stdout.write(hook_reply(event, request, root))


def hook_reply(event: str, request: bytes, root: str | Path | None = None) -> str:
    """Returns the text for the hook to print. It is empty if there is nothing to say, or if the request is not one."""
    if os.environ.get("GENESS_ROLE"):
        return ""  # Geness itself started this host, to play one of a task's roles.
    try:
        payload = json.loads(request or b"{}")
        call = HookCall.of(payload | ({"cwd": root} if root else {}))
    except Exception:
        return ""
    try:
        advice = _HANDLERS[event](locate(root, call.folder), payload)
    except Exception:
        advice = {}  # The project may well not be set up, which the gate doesn't need.
    reply = Reply()
    if event in ("prompt", "stop") and is_on_anywhere():
        reply = _reply_of_the_gate(event, call, has_open_task=bool(advice))
    return call.printed(reply, advice)


def _reply_of_the_gate(event: str, call: HookCall, has_open_task: bool) -> Reply:
    """A fault lets the agent stop, and the user hears of it."""
    from geness.commands.everyday import gate_hooks

    try:
        reply = gate_hooks.on_prompt(call) if event == "prompt" else gate_hooks.on_stop(call, has_open_task)
    except Exception as fault:
        cause = " ".join(f"{type(fault).__name__}: {fault}".split())
        reply = Reply(message=f"Not proved: the gate failed with {cause}. To prove the work, run `gee prove`.")
    if not reply.message:
        return reply
    from geness.text import visible
    from geness.translation import translate

    return Reply(message=f"Geness: {visible(translate(reply.message))}")
