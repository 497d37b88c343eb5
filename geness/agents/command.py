"""Any command of the user's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import orjson

from geness.agents.adapter import AgentCall, HostAdapter, Launch, json_in
from geness.process.run import Ended
from geness_protocols.lifecycle import Blocker

_STATUSES = ("done", "blocked", "contract_wrong")


class Command(HostAdapter):
    """Its reply is its last line of JSON. A role other than the worker may spread it over its whole output."""

    def __init__(self, call: AgentCall, argv: Sequence[str]) -> None:
        super().__init__(f"the {call.role} command", call)
        self._argv = list(argv)

    def launch(self, scratch: Path) -> Launch:
        prompt = scratch / "prompt.md"
        prompt.write_text(self.call.prompt, "utf-8")
        envelope = self.call.envelope | {"prompt": self.call.prompt, "reply_schema": self.call.schema}
        return Launch(self._argv, orjson.dumps(envelope) + b"\n", {"GENESS_PROMPT_FILE": str(prompt)})

    def take(self, line: bytes) -> None:
        if self.call.writes and line.strip():
            self.reply, self.finished = None, False
        super().take(line)

    def hear(self, event: dict[str, Any]) -> None:
        self.reply = event
        whole = event.keys() >= set(self.call.schema["required"])
        self.finished = event.get("status") in _STATUSES if self.call.writes else whole

    def failure(self, ended: Ended, stderr: str) -> Blocker | None:
        if not self.finished and not self.call.writes:
            self.reply = json_in(self.output.text) or self.reply
        gave_up = self.call.writes and self.finished and self.reply["status"] != "done"
        if ended.code == 0 or gave_up or ended.stopped == "lingered":
            return None
        return self.broke_off(f"exit {ended.code} {stderr}")
