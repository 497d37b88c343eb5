"""Reads what each agent sends to a hook, and writes the reply that it expects."""

import json
from pathlib import Path
from typing import Any, Literal, NamedTuple

from geness.gate.turn import Reply

# The JSON object that a host sends to a hook, or that it expects back.
Payload = dict[str, Any]


class HookCall(NamedTuple):
    """Codex and Gemini CLI speak the dialect of Claude Code."""

    dialect: Literal["claude", "copilot", "cursor"]
    session: str
    folder: Path
    prompt: str
    transcript: str
    was_interrupted: bool

    @classmethod
    def of(cls, payload: Payload) -> "HookCall":
        def first(*names: str) -> str:
            return next((str(payload[name]) for name in names if payload.get(name)), "")

        folders = payload.get("workspace_roots") or ["."]
        return cls(
            dialect="cursor" if "conversation_id" in payload else "copilot" if "sessionId" in payload else "claude",
            session=first("conversation_id", "session_id", "sessionId"),
            folder=Path(first("cwd") or folders[0]),
            prompt=first("prompt"),
            transcript=first("transcript_path", "transcriptPath"),
            was_interrupted=first("status") in ("aborted", "error"),
        )

    def printed(self, reply: Reply, more: Payload) -> str:
        """Returns the text for the hook to print, with the fields `more`. It is empty if there is nothing to say."""
        fields = dict(more)
        if reply.block and self.dialect == "cursor":
            fields["followup_message"] = reply.block
        elif reply.block:
            fields |= {"decision": "block", "reason": reply.block}
        elif reply.message and self.dialect == "copilot":
            # Copilot CLI shows a hook's words only in this form, on a line before the reply proper.
            return json.dumps({"type": "progress", "message": reply.message}) + "\n" + json.dumps(fields)
        elif reply.message:
            fields["systemMessage"] = reply.message
        return json.dumps(fields) if fields else ""
