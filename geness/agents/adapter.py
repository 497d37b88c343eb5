"""One call of a role, and the base class that turns it into a process and reads that process's output."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from geness.agents.activity import ActivityRecorder
from geness.agents.failures import AgentFailure
from geness.agents.reply_schema import Schema
from geness.process.capture import Capture, Lines
from geness.process.run import Ended
from geness_protocols.agreement.contract import Execution
from geness_protocols.agreement.profile import Role
from geness_protocols.proof.evidence import Usage
from geness_protocols.task.lifecycle import Blocker


@dataclass(frozen=True)
class AgentCall:
    """A request to the agent that plays a role. The limits apply to a host, and never to a command of the user's.

    `hidden` names files and folders that neither the host's file tools nor its commands can read, and
    `hidden_variables` are left out of its commands' environment. `execution` is the approved contract's section of
    that name. With `sandboxed` off, the agent's commands run without the host's sandbox.
    """

    role: Role
    prompt: str
    schema: Schema
    root: Path
    envelope: dict[str, Any] = field(default_factory=dict)
    writable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    network: bool = False
    seconds: float = 1800
    hidden_variables: tuple[str, ...] = ()
    execution: Execution | None = None
    sandboxed: bool = True
    subagents: bool = False  # The worker may start subagents, which have the same limits.

    @property
    def writes(self) -> bool:
        return self.role == "impl"


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    stdin: bytes
    env: dict[str, str] = field(default_factory=dict)
    withheld_variables: tuple[str, ...] = ()


class HostAdapter(ABC):
    """Describes the process for one call, and reads that process's output a line at a time."""

    def __init__(self, name: str, call: AgentCall) -> None:
        self.name = name
        self.call = call
        self.reply: Any = None
        self.usage = Usage()
        self.finished = False
        self.activity = ActivityRecorder(call.root)
        self.output = Capture()
        self.lines = Lines(self.read_line)

    @abstractmethod
    def launch(self, scratch: Path) -> Launch:
        """Returns the process to start. Files that it needs go in the temporary folder `scratch`."""

    @abstractmethod
    def handle_event(self, event: dict[str, Any]) -> None:
        """Updates `reply`, `usage`, `finished` and `activity` from one JSON line of the output."""

    @abstractmethod
    def diagnose(self, ended: Ended, stderr: str) -> AgentFailure | None:
        """Returns why the process failed, or None if it did its job."""

    def read(self, chunk: bytes) -> None:
        self.output(chunk)
        self.lines(chunk)

    def read_line(self, line: bytes) -> None:
        """Handles one line. A line that is cut short, or doesn't have the documented shape, is ignored."""
        if not line.lstrip().startswith(b"{"):
            return
        with suppress(ValueError, TypeError, KeyError, AttributeError, OverflowError):
            self.handle_event(orjson.loads(line))

    def failure(self, ended: Ended, stderr: str) -> Blocker | None:
        """Returns the result of `diagnose` as a task's blocker."""
        failure = self.diagnose(ended, stderr)
        if failure is None:
            return None
        return failure.blocker(self.name)
