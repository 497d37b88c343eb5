"""Calls whoever plays a role for a task, and holds the reply to its schema."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from loguru import logger
from pydantic import BaseModel, ValidationError

from geness.agents import hosts
from geness.agents.adapter import AgentCall, HostAdapter, strict_schema
from geness.agents.claude import Claude
from geness.agents.codex import Codex
from geness.agents.command import Command
from geness.problem import EffectBlocked
from geness.process import process_tree
from geness.process.capture import Capture, ends_of
from geness.process.run import Limits, run
from geness.process.secrets import Redactor
from geness.store.evidence import MOST_OUTPUT, Evidence
from geness_protocols.config import CommandRole, UserConfig
from geness_protocols.evidence import Usage
from geness_protocols.lifecycle import Blocker
from geness_protocols.profile import Role
from geness_protocols.task import Task

M = TypeVar("M", bound=BaseModel)
PROTOCOL_VERSION = 1


@dataclass(frozen=True)
class AgentActivity:
    """What a host's own events show that its agent did. Paths are relative to the project's root."""

    edited_paths: frozenset[str]
    commands: tuple[str, ...]


@dataclass(frozen=True)
class AgentResult:
    """`activity` is None for an agent that reports no events, such as a command of the user's."""

    reply: Any
    usage: Usage
    failure: Blocker | None
    activity: AgentActivity | None = None


@dataclass(frozen=True)
class AgentRunner:
    task: Task
    root: Path
    config: UserConfig
    redactor: Redactor
    evidence: Evidence
    family: str

    def call(self, role: Role, job: str, prompt: str, reply: type[BaseModel], **envelope: Any) -> AgentCall:
        task = self.task
        usual: dict[str, Any] = {"protocol_version": PROTOCOL_VERSION, "role": role, "job": job, "root": str(self.root)}
        usual |= {"task_id": task.id, "run_id": task.run.id or None, "attempt": max(1, len(task.run.attempts))}
        envelope = self.redactor.data(usual | {"step": None, "feedback": [], "lessons": []} | envelope)
        return AgentCall(role, self.redactor.data(prompt), strict_schema(reply), self.root, envelope)

    def _player(self, call: AgentCall) -> HostAdapter:
        player, chosen = self.task.profile.provider(call.role), self.config.roles.get(call.role)
        if player in ("claude", "codex"):
            if path := hosts.program(player, self.config):
                return (Claude if player == "claude" else Codex)(call, path, self.config.hosts.of(player).model)
            action = f"Install it or set hosts.{player}.path, then run `gee resume`. Or: `gee reopen --profile P`."
            raise EffectBlocked(f"{player} plays the {call.role} role, and is not installed.", action)
        if not isinstance(chosen, CommandRole):
            raise EffectBlocked(
                f"The config names no command for the {call.role} role.", "Add it, then run `gee resume`."
            )
        return Command(call, chosen.command)

    async def invoke(self, call: AgentCall) -> AgentResult:
        player, stderr = self._player(call), Capture()
        limits = Limits(call.seconds, self.config.timeouts.idle_seconds, lambda: player.finished)
        with tempfile.TemporaryDirectory(prefix="geness-") as scratch:
            launch = player.launch(Path(scratch))
            env = process_tree.environment(call.role, self.family) | launch.env
            ended = await run(launch.argv, self.root, env, limits, player.read, stderr, launch.stdin)
        player.lines.flush()
        failure = player.failure(ended, self.redactor.output(stderr.text))
        if ended.stopped == "idle":
            failure = player.broke_off(f"it was silent for {self.config.timeouts.idle_seconds} seconds")
        elif ended.stopped == "timeout":
            failure = Blocker(category="budget", reason=f"{player.name} ran out of time.", action="Run `gee resume`.")
        output = ends_of(self.redactor.output(player.output.text + stderr.text), MOST_OUTPUT)
        log = self.evidence.put({"role": call.role, "player": player.name, "exit_code": ended.code, "output": output})
        logger.info("{} ended with {} after {} ms; its output is {}", player.name, ended.code, ended.milliseconds, log)
        return AgentResult(
            player.reply,
            player.usage.replace(milliseconds=ended.milliseconds),
            failure and failure.replace(evidence=log),
        )

    async def ask(self, role: Role, job: str, prompt: str, reply: type[M], **envelope: Any) -> tuple[M, Usage]:
        """A bad reply gets one retry, with the error."""
        call, usage, error = self.call(role, job, prompt, reply, **envelope), Usage(), ""
        for _ in range(2):
            heard = await self.invoke(call)
            usage += heard.usage
            if heard.failure:
                raise EffectBlocked(heard.failure.reason, heard.failure.action)
            try:
                return reply.model_validate(heard.reply), usage
            except ValidationError as invalid:
                faults = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in invalid.errors()[:3]]
                error = "it held no JSON object" if heard.reply is None else "; ".join(faults)
                call = replace(call, prompt=f"{call.prompt}\nYour last reply was refused ({error}). Reply again.\n")
        raise EffectBlocked(
            f"The {role} role gave no valid reply, twice ({error}).", "Run `gee resume` to ask again.", "reply"
        )
