"""Any agent that speaks the Agent Client Protocol, as the worker. The protocol confines nothing, so Geness does."""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import orjson

from geness.agents.acp_presets import AcpAgent
from geness.agents.adapter import AgentCall, HostAdapter, Launch
from geness.agents.failures import AgentFailure, Cause, guess_cause
from geness.process import sandbox
from geness.process.private_home import PrivateHome
from geness.process.run import Ended
from geness.process.sandbox_policy import SandboxPolicy
from geness.process.tool_caches import make_folder
from geness.store.home import home
from geness.tree import git
from geness_protocols.proof.evidence import Usage
from geness_protocols.wording import tr

_AUTHENTICATION_REQUIRED = -32000
_EDITING_KINDS = ("edit", "delete", "move")
_MAX_MESSAGE_CHARACTERS = 100_000
_MAX_OPEN_TOOL_CALLS = 1000

# The protocol has an error code for a missing login, and none for any other failure of the model.
_ERROR_PATTERNS = {
    Cause.PROMPT_TOO_LONG: r"context.(window|length)|prompt is too long|token count.{0,30}exceeds",
    Cause.UNKNOWN_MODEL: r"model_not_found|\bmodels?\b.{0,100}(does not exist|not found|not supported)",
    Cause.SERVER_ERROR: r"\b5(00|02|03|04|29)\b|overloaded|fetch failed|connection error|(cannot|unable to) connect",
}


@dataclass
class _ToolCall:
    """What the agent has said about a tool call so far. Each update holds only the fields that changed."""

    kind: str = "other"
    paths: set[str] = field(default_factory=set)
    command: str = ""


class Acp(HostAdapter):
    def __init__(self, call: AgentCall, name: str, agent: AcpAgent, program: str) -> None:
        super().__init__(name, call)
        self._agent = agent
        self._program = program
        self._open_tool_calls: dict[str, _ToolCall] = {}
        self._used_tools = False
        self._last_message = ""
        self._stop_reason: str | None = None
        self._error: dict[str, Any] | None = None

    def launch(self, scratch: Path) -> Launch:
        command = [self._program, *self._agent.command[1:]]
        if self.call.sandboxed:
            kind = sandbox.native_kind()
            command = sandbox.confined(kind, self._sandbox_policy(kind, scratch), command)
        request = {"command": command, "prompt": self.call.prompt, "denied_tool_kinds": []}
        if not self.call.network:
            request["denied_tool_kinds"] = ["fetch"]

        # The client starts in the project and outside the sandbox. -E and -P keep the project's modules off its path.
        argv = [sys.executable, "-E", "-P", "-m", "geness.agents.acp_client"]
        launch = Launch(argv, orjson.dumps(request), self._agent.variables)
        if self._agent.shares_model_keys:
            return launch
        return replace(launch, withheld_variables=self.call.hidden_variables)

    def _sandbox_policy(self, kind: str, scratch: Path) -> SandboxPolicy:
        call = self.call
        for folder in (*self._agent.state_folders, *call.writable):
            make_folder(folder)
        hidden = [path for path in call.hidden if path not in self._agent.login_files]
        policy = SandboxPolicy(
            writable=(call.root, *call.writable, *self._agent.state_folders),
            read_only=(call.root / ".geness", *git.own_folders(call.root), *self._agent.settings),
            hidden=(home(), *hidden),
            network=True,
        )
        if kind != "bubblewrap" or not os.path.isdir(Path.home()):
            return policy
        private_home = PrivateHome(scratch / "home", prepared=scratch / "prepared")
        return replace(policy, stand_ins=tuple(private_home.mounts))

    def handle_event(self, event: dict[str, Any]) -> None:
        match event:
            case {"method": "session/update", "params": {"update": dict(update)}}:
                self._handle_update(update)
            case {"method": "session/request_permission", "params": {"toolCall": dict(tool_call)}}:
                self._handle_tool_call(tool_call)
            case {"error": dict(error)}:
                self.finished = True
                self._error = error
            case {"result": {"stopReason": str(stop_reason)} as result}:
                self.finished = True
                self._stop_reason = stop_reason
                self.reply = _last_reply(self._last_message)
                self._read_token_counts(result)

    def _handle_update(self, update: dict[str, Any]) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self._last_message = (self._last_message + text)[-_MAX_MESSAGE_CHARACTERS:]
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self._handle_tool_call(update)
            case {"sessionUpdate": "usage_update", "cost": {"currency": "USD", "amount": amount}} if amount:
                self.usage = self.usage.replace(microdollars=round(amount * 1e6))

    def _handle_tool_call(self, update: dict[str, Any]) -> None:
        self._used_tools = True
        call_id = update["toolCallId"]
        if call_id not in self._open_tool_calls:
            self._last_message = ""  # What the agent said before it used a tool is not its reply.
            if len(self._open_tool_calls) >= _MAX_OPEN_TOOL_CALLS:
                self.activity.mark_incomplete()
                return
        tool_call = self._open_tool_calls.setdefault(call_id, _ToolCall())
        tool_call.kind = update.get("kind") or tool_call.kind
        tool_call.paths.update(_paths_in(update))

        command = _command_in(update)
        if tool_call.kind == "execute" and command and command != tool_call.command:
            tool_call.command = command
            self.activity.command_started(command)
        if tool_call.kind in _EDITING_KINDS:
            self.activity.edit_started(call_id, sorted(tool_call.paths))

        status = update.get("status")
        if status in ("completed", "failed"):
            del self._open_tool_calls[call_id]
            self.activity.edit_finished(call_id, succeeded=status == "completed")
            if tool_call.kind in _EDITING_KINDS and not tool_call.paths:
                self.activity.mark_incomplete()

    def _read_token_counts(self, result: dict[str, Any]) -> None:
        match result:
            case {"usage": {"inputTokens": int(sent), "outputTokens": int(received)} as counts}:
                sent += (counts.get("cachedReadTokens") or 0) + (counts.get("cachedWriteTokens") or 0)
                self.usage += Usage(input_tokens=sent, output_tokens=received)
            case {"_meta": {"quota": {"token_count": {"input_tokens": int(sent), "output_tokens": int(received)}}}}:
                self.usage += Usage(input_tokens=sent, output_tokens=received)

    def diagnose(self, ended: Ended, stderr: str) -> AgentFailure | None:
        failure = self._failure(ended, stderr)
        if failure is None:
            return None
        return replace(failure, has_host_settings=False)

    def _failure(self, ended: Ended, stderr: str) -> AgentFailure | None:
        if self._error is not None:
            return _failure_from_error(self._error)
        match self._stop_reason:
            case None:
                message = stderr or tr("exit {code}, with no result", code=ended.code)
                return AgentFailure(guess_cause(message), message, may_have_worked=self._used_tools)
            case "refusal":
                return AgentFailure(Cause.REFUSAL, self._last_message or tr("the model refused"))
            case "max_tokens":
                return AgentFailure(Cause.PROMPT_TOO_LONG, tr("it ran out of tokens"), may_have_worked=self._used_tools)
            case "max_turn_requests" | "cancelled":
                return AgentFailure(
                    Cause.UNKNOWN,
                    tr("it stopped: {stop_reason}", stop_reason=self._stop_reason),
                    may_have_worked=self._used_tools,
                )

        # Some agents end their turn as usual when their model fails, and give the error as their message.
        # Notices of their own retries may come before it.
        notices, label, error = self._last_message.lstrip().partition("Error:")
        if self.reply is None and label and (not notices or notices.startswith("Info:")):
            return AgentFailure(guess_cause(error, _ERROR_PATTERNS), label + error)
        if not self._used_tools and not self._last_message.strip():
            return AgentFailure(Cause.UNKNOWN, tr("it ended its turn with no word and no tool call"))
        return None


def _failure_from_error(error: dict[str, Any]) -> AgentFailure:
    message = str(error.get("message", ""))
    if error.get("data"):
        message += " " + orjson.dumps(error["data"]).decode()
    code = error.get("code")
    if code == _AUTHENTICATION_REQUIRED:
        return AgentFailure(Cause.LOGGED_OUT, message)
    # An agent may use the status of its model's HTTP response as the code.
    return AgentFailure(guess_cause(f"{code} {message}", _ERROR_PATTERNS), message)


def _paths_in(update: dict[str, Any]) -> Iterable[str]:
    for item in (*(update.get("locations") or ()), *(update.get("content") or ())):
        match item:
            case {"path": str(path)}:
                yield path


def _command_in(update: dict[str, Any]) -> str:
    """Returns a shell tool's command. The protocol has no field for it, and an agent may give it only as the title."""
    match update:
        case {"rawInput": {"command": str(command)}}:
            return command
        case {"rawInput": _}:
            return ""
        case {"kind": "execute", "title": str(title)}:
            return title
    return ""


def _last_reply(message: str) -> Any:
    """Returns the last object with a `status` in a message, which may have words, code or a fence around it."""
    decoder = json.JSONDecoder()
    start = len(message)
    while (start := message.rfind("{", 0, start)) >= 0:
        with suppress(ValueError, RecursionError):
            found, _ = decoder.raw_decode(message, start)
            if "status" in found:
                return found
    return None
