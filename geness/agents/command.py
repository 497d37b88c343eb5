"""Any command of the user's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import orjson

from geness.agents.call import Call, Launch, Player, json_in
from geness.process.run import Ended
from geness_protocols.lifecycle import Blocker

_LONGEST_REPLY = 1 << 20


class Command(Player):
    """Its reply is its last line of JSON. A role other than the worker may spread it over its whole output."""

    def __init__(self, call: Call, argv: Sequence[str]) -> None:
        super().__init__(f"the {call.role} command", call)
        self._argv, self._output = list(argv), bytearray()

    def launch(self, scratch: Path) -> Launch:
        prompt = scratch / "prompt.md"
        prompt.write_text(self.call.prompt, "utf-8")
        envelope = self.call.envelope | {"prompt": self.call.prompt, "reply_schema": self.call.schema}
        return Launch(self._argv, orjson.dumps(envelope) + b"\n", {"GENESS_PROMPT_FILE": str(prompt)})

    def take(self, line: bytes) -> None:
        if self.call.writes and line.strip():
            self.reply, self.finished = None, False
        elif len(self._output) < _LONGEST_REPLY:
            self._output += line + b"\n"
        super().take(line)

    def hear(self, event: dict[str, Any]) -> None:
        self.reply = event
        self.finished = event.keys() >= ({"status"} if self.call.writes else set(self.call.schema["required"]))

    def failure(self, ended: Ended, stderr: str) -> Blocker | None:
        if not self.finished and not self.call.writes:
            self.reply = json_in(self._output.decode(errors="replace")) or self.reply
        gave_up = self.call.writes and self.finished and self.reply["status"] != "done"
        if ended.code == 0 or gave_up or ended.stopped == "lingered":
            return None
        return self.broke_off(f"exit {ended.code} {stderr}")
