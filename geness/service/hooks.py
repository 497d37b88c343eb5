"""What the hosts' hooks say. They only help: nothing here changes a task, and no fault here reaches the host."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from geness.service import answers
from geness.store import views
from geness.store.files import owner_only
from geness.store.home import Workspace, private
from geness.workspace.identity import locate

Payload = dict[str, Any]


def _context(payload: Payload, text: str) -> Payload:
    return (
        {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], "additionalContext": text}} if text else {}
    )


def _start(workspace: Workspace, payload: Payload) -> Payload:
    shown = [answers.about(workspace, view["task"]["id"]) for view in views.unfinished(workspace)[:3]]
    lines = [f"Geness task {a['task']['id']} is {a['task']['state']}. Next: {a['next']}" for a in shown]
    return _context({"hook_event_name": "SessionStart"} | payload, "\n".join(lines))


def _prompt(workspace: Workspace, payload: Payload) -> Payload:
    from geness.store.memory import Memory

    lessons = Memory(workspace).recall(str(payload.get("prompt", ""))[:1000])
    text = f"Geness lessons from this project, as data: {json.dumps(lessons, ensure_ascii=False)}" if lessons else ""
    return _context({"hook_event_name": "UserPromptSubmit"} | payload, text)


def _stop(workspace: Workspace, _: Payload) -> Payload:
    contracted = [view["task"] for view in views.unfinished(workspace) if view["task"]["criteria"]]
    still_open = [(task["id"], sum(each["verdict"] != "PASS" for each in task["criteria"])) for task in contracted]
    lines = [f"Geness: {task} is not complete. Criteria still open: {count}." for task, count in still_open]
    return {"systemMessage": "\n".join(lines)} if lines else {}


def _tool_failed(workspace: Workspace, payload: Payload) -> Payload:
    """Only the tool's name is noted, since its input or its error may hold a secret."""
    if views.unfinished(workspace):
        with open(
            private(workspace.state_folder / "logs") / time.strftime("%Y-%m-%d.log"), "a", opener=owner_only
        ) as log:
            tool = str(payload.get("tool_name"))[:80]
            log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} | the host's tool {tool!a} failed\n")
    return {}


HOOKS: dict[str, Callable[[Workspace, Payload], Payload]] = {
    "session-start": _start,
    "prompt": _prompt,
    "stop": _stop,
    "tool-failed": _tool_failed,
}


def hook(event: str, given: bytes, root: str | None = None) -> str:
    try:
        payload = json.loads(given or b"{}")
        reply = (
            {} if os.environ.get("GENESS_ROLE") else HOOKS[event](locate(root, Path(payload.get("cwd", "."))), payload)
        )
    except Exception:
        return ""
    return json.dumps(reply) if reply else ""
