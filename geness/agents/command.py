"""A command of the user's that plays a role."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import orjson

from geness.agents.adapter import AgentCall, HostAdapter, Launch
from geness.agents.failures import AgentFailure, guess_cause
from geness.agents.reply_schema import find_json_object
from geness.process.run import Ended
from geness_protocols.wording import tr

_WORKER_STATUSES = ("done", "blocked", "contract_wrong")


class Command(HostAdapter):
    """The reply is the last line of JSON. A role other than the worker may also spread it over its whole output."""

    def __init__(self, call: AgentCall, argv: Sequence[str]) -> None:
        super().__init__(f"the {call.role} command", call)
        self._argv = list(argv)

    def launch(self, scratch: Path) -> Launch:
        prompt_file = scratch / "prompt.md"
        prompt_file.write_text(self.call.prompt, "utf-8")
        envelope = self.call.envelope | {"prompt": self.call.prompt, "reply_schema": self.call.schema}
        return Launch(self._argv, orjson.dumps(envelope) + b"\n", {"GENESS_PROMPT_FILE": str(prompt_file)})

    def read_line(self, line: bytes) -> None:
        # Only a worker's very last line is its reply, so any later output discards an earlier one.
        if self.call.writes and line.strip():
            self.reply = None
            self.finished = False
        super().read_line(line)

    def handle_event(self, event: dict[str, Any]) -> None:
        self.reply = event
        if self.call.writes:
            self.finished = event.get("status") in _WORKER_STATUSES
        else:
            self.finished = event.keys() >= set(self.call.schema["required"])

    def diagnose(self, ended: Ended, stderr: str) -> AgentFailure | None:
        if not self.finished and not self.call.writes:
            self.reply = find_json_object(self.output.text) or self.reply

        gave_up = self.call.writes and self.finished and self.reply["status"] != "done"
        if ended.code == 0 or gave_up or ended.stopped == "lingered":
            return None
        return AgentFailure(
            guess_cause(stderr), tr("exit {code} {stderr}", code=ended.code, stderr=stderr), may_have_worked=True
        )
