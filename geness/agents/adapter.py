"""One call of a role, and what is heard back. Each kind of player implements `HostAdapter`."""

import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel

from geness.process.capture import Capture, Lines
from geness.process.run import Ended
from geness_protocols.evidence import Usage
from geness_protocols.lifecycle import Blocker
from geness_protocols.profile import Role

_REMEDIES = {
    r"log ?in|logged|401|403|auth|api.key|environment variable": "Log in to {host}, then run `gee resume`.",
    r"429|limit|quota|credit": "Wait until the limit of {host} resets, then run `gee resume`.",
    r"sandbox|bwrap|socat": "Install bubblewrap and socat, check with `gee setup`, then run `gee resume`.",
    r"denied": "Check the permission settings of {host}, then run `gee resume`.",
    r"No such file": "Install {host} or correct its path in the config, then run `gee resume`.",
}


@dataclass(frozen=True)
class AgentCall:
    role: Role
    prompt: str
    schema: dict[str, Any]
    root: Path
    envelope: dict[str, Any] = field(default_factory=dict)
    writable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    network: bool = False
    seconds: float = 1800

    @property
    def writes(self) -> bool:
        return self.role == "impl"


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    stdin: bytes
    env: dict[str, str] = field(default_factory=dict)


class HostAdapter(ABC):
    """Starts a program for a call, and reads its output a line at a time."""

    def __init__(self, name: str, call: AgentCall) -> None:
        self.name, self.call = name, call
        self.reply: Any = None
        self.usage = Usage()
        self.finished = False
        self.output, self.lines = Capture(), Lines(self.take)

    def read(self, chunk: bytes) -> None:
        self.output(chunk)
        self.lines(chunk)

    @abstractmethod
    def launch(self, scratch: Path) -> Launch: ...

    @abstractmethod
    def hear(self, event: dict[str, Any]) -> None: ...

    @abstractmethod
    def failure(self, ended: Ended, stderr: str) -> Blocker | None: ...

    def take(self, line: bytes) -> None:
        """A line that is cut, or is not what the host documents, is passed over."""
        if line.lstrip()[:1] == b"{":
            with suppress(ValueError, TypeError, KeyError, AttributeError, OverflowError):
                self.hear(orjson.loads(line))

    def unavailable(self, said: str) -> Blocker:
        """The host failed, and so no attempt was made."""
        said = " ".join(said.split())[-400:] or "no reason given"
        remedy = next((text for sign, text in _REMEDIES.items() if re.search(sign, said, re.I)), None)
        action = (remedy or "Once {host} works again, run `gee resume`.").format(host=self.name)
        return Blocker(category="environment", owner="environment", reason=f"{self.name} failed: {said}", action=action)

    def broke_off(self, said: str) -> Blocker:
        """It may have done its work first, which the checks can tell."""
        return self.unavailable(said).replace(category="worker")


def json_in(text: str) -> Any:
    """The object in a reply that may have words or a code fence around it."""
    with suppress(ValueError):
        return orjson.loads(text[text.find("{") : text.rfind("}") + 1])
    return None


def strict_schema(model: type[BaseModel]) -> dict[str, Any]:
    """The subset that both hosts accept: no references or defaults, and every key required."""
    whole = model.model_json_schema()

    def strict(node: dict[str, Any]) -> dict[str, Any]:
        node = whole["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        if "anyOf" in node:
            kind = strict(next(option for option in node["anyOf"] if option.get("type") != "null"))
            return kind | {"type": [kind["type"], "null"]}
        kept = {key: node[key] for key in ("type", "enum") if key in node}
        if "items" in node:
            kept["items"] = strict(node["items"])
        if "properties" in node:
            properties = {name: strict(inner) for name, inner in node["properties"].items()}
            kept |= {"properties": properties, "required": list(properties), "additionalProperties": False}
        return kept

    return strict(whole)
