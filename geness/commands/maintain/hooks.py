"""The replies to a host's hooks. No fault here reaches the host.

A hook runs at every turn of a chat, so whatever only some projects need is imported late.
"""

import json
import os
import sys
from pathlib import Path

from geness.gate.payloads import HookCall
from geness.gate.switch import is_on_anywhere
from geness.gate.turn import Reply
from geness.project.identity import locate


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
        workspace = locate(root, call.folder)
        from geness.commands.maintain.hook_advice import ADVISERS

        advice = ADVISERS[event](workspace, payload)
    except Exception:
        advice = {}  # The project may well not be set up, which the gate doesn't need.
    reply = Reply()
    if event in ("prompt", "stop") and is_on_anywhere():
        from geness.commands.everyday import gate_hooks

        reply = gate_hooks.reply_to(event, call, has_open_task=bool(advice))
    return call.printed(reply, advice)
