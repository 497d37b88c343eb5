"""Calls the agent that plays a role for a task, and checks its reply against the role's schema."""

import asyncio
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from loguru import logger
from pydantic import BaseModel, ValidationError

from geness.agents import acp_presets, hosts
from geness.agents.acp import Acp
from geness.agents.activity import AgentActivity
from geness.agents.adapter import AgentCall, HostAdapter
from geness.agents.command import Command
from geness.agents.failures import AgentFailure, Cause
from geness.agents.reply_schema import reply_schema, with_original_names
from geness.problem import EffectBlocked
from geness.process import process_tree, sandbox
from geness.process.capture import Capture, ends_of
from geness.process.logins import logins
from geness.process.run import Ended, Limits, run
from geness.process.scratch import temporary_folder
from geness.process.secrets import Redactor
from geness.store.evidence import MAX_OUTPUT, Evidence
from geness_protocols.agreement.profile import AcpProvider, Host, Role
from geness_protocols.config import AcpRole, CommandRole, UserConfig
from geness_protocols.proof.evidence import Usage
from geness_protocols.task.lifecycle import Blocker
from geness_protocols.task.state import Task
from geness_protocols.wording import tr

Reply = TypeVar("Reply", bound=BaseModel)
PROTOCOL_VERSION = 1
_REPLY_TRIES = 2
_MAX_REPORTED_ERRORS = 3


@dataclass(frozen=True)
class AgentResult:
    """`activity` is None for an agent that reports no events, such as a command of the user's."""

    reply: Any
    usage: Usage
    failure: Blocker | None
    activity: AgentActivity | None = None


@dataclass(frozen=True)
class _ProcessOutcome:
    result: AgentResult
    worth_retrying: bool


@dataclass(frozen=True)
class AgentRunner:
    """`process_tag` marks every process that an agent starts, so that strays can be found and ended."""

    task: Task
    root: Path
    config: UserConfig
    redactor: Redactor
    evidence: Evidence
    process_tag: str

    def call(self, role: Role, job: str, prompt: str, reply: type[BaseModel], **envelope: Any) -> AgentCall:
        """Builds a call with a redacted prompt and envelope."""
        defaults: dict[str, Any] = {
            "protocol_version": PROTOCOL_VERSION,
            "role": role,
            "job": job,
            "root": str(self.root),
            "task_id": self.task.id,
            "run_id": self.task.run.id or None,
            "attempt": max(1, len(self.task.run.attempts)),
            "step": None,
            "feedback": [],
            "lessons": [],
        }
        call = AgentCall(
            role=role,
            prompt=self.redactor.data(prompt),
            schema=reply_schema(reply),
            root=self.root,
            envelope=self.redactor.data(defaults | envelope),
        )
        if call.writes:
            return replace(call, execution=self.task.execution)
        return call

    async def ask(self, role: Role, job: str, prompt: str, reply: type[Reply], **envelope: Any) -> tuple[Reply, Usage]:
        """Returns a role's validated reply. An invalid reply gets one retry, whose prompt names the error."""
        call = self.call(role, job, prompt, reply, **envelope)
        usage = Usage()
        error = ""
        for _ in range(_REPLY_TRIES):
            result = await self.invoke(call)
            usage += result.usage
            if result.failure:
                raise EffectBlocked(result.failure.reason, result.failure.action)
            try:
                return reply.model_validate(result.reply), usage
            except ValidationError as invalid:
                error = describe_invalid_reply(result.reply, invalid)
                call = replace(call, prompt=f"{call.prompt}\nYour last reply was refused ({error}). Reply again.\n")
        reason = tr("The {role} role gave no valid reply, twice ({error}).", role=role, error=error)
        raise EffectBlocked(reason, tr("Run `gee resume` to ask again."), "reply")

    async def invoke(self, call: AgentCall) -> AgentResult:
        """Runs the call's agent to its end. The reply is not validated."""
        provider = self.task.profile.provider(call.role)
        match provider:
            case "command" | "none":
                return await self._invoke_command(call)
            case "gemini" | "opencode" | "copilot" | "qwen" | "acp":
                return await self._invoke_acp_agent(provider, call)
        return await self._invoke_host(provider, call)

    async def _invoke_command(self, call: AgentCall) -> AgentResult:
        configured = self.config.roles.get(call.role)
        if not isinstance(configured, CommandRole):
            reason = tr("The config names no command for the {role} role.", role=call.role)
            raise EffectBlocked(reason, tr("Add it, then run `gee resume`."))
        outcome = await self._run_process(Command(call, configured.command))
        return replace(outcome.result, activity=None)

    async def _invoke_host(self, host: Host, call: AgentCall) -> AgentResult:
        program = hosts.program(host, self.config)
        if program is None:
            reason = tr("{host} plays the {role} role, and is not installed.", host=host, role=call.role)
            action = tr(
                "Install it or set hosts.{host}.path, then run `gee resume`. Or: `gee reopen --profile P`.", host=host
            )
            raise EffectBlocked(reason, action)

        module = hosts.REGISTRY[host]
        call = await asyncio.to_thread(self._with_confinement, call, partial(module.sandbox_error, program))
        model = self.config.hosts.of(host).model
        return await self._run_with_retries(call, partial(module.create_adapter, program=program, model=model))

    async def _invoke_acp_agent(self, provider: AcpProvider, call: AgentCall) -> AgentResult:
        configured = self.config.roles.get(call.role)
        if not isinstance(configured, AcpRole) or configured.provider != provider:
            reason = tr(
                "This task was approved with {provider} as its worker, and roles.impl no longer names that agent.",
                provider=provider,
            )
            raise EffectBlocked(reason, tr("Name it again and run `gee resume`. Or: `gee reopen --profile custom`."))
        agent = acp_presets.agent_for(configured)
        program = agent.program()
        if program is None:
            reason = tr(
                "{command} plays the {role} role, and is not installed.", command=agent.command[0], role=call.role
            )
            raise EffectBlocked(reason, tr("Install it or correct roles.impl.acp, then run `gee resume`."))

        call = await asyncio.to_thread(self._with_confinement, call, sandbox.probe_error)
        name = Path(agent.command[0]).name
        return await self._run_with_retries(call, partial(Acp, name=name, agent=agent, program=program))

    async def _run_with_retries(self, call: AgentCall, adapter_for: Callable[[AgentCall], HostAdapter]) -> AgentResult:
        """Runs an agent, and runs it again after growing pauses while its service has a passing fault."""
        deadline = time.monotonic() + call.seconds
        adapter = adapter_for(call)
        outcome = await self._run_process(adapter)
        usage = outcome.result.usage

        for pause in backoff_pauses(self.config.timeouts.retry_seconds):
            seconds_left = deadline - time.monotonic() - pause
            if not outcome.worth_retrying or seconds_left <= 0:
                break
            logger.info("The service of {} failed. Trying again in {} seconds.", adapter.name, pause)
            await asyncio.sleep(pause)
            adapter = adapter_for(replace(call, seconds=seconds_left))
            if outcome.result.activity:
                adapter.activity.include(outcome.result.activity)
            outcome = await self._run_process(adapter)
            usage += outcome.result.usage
        return replace(outcome.result, usage=usage)

    def _with_confinement(self, call: AgentCall, sandbox_error: Callable[[], str | None]) -> AgentCall:
        """Hides the user's logins, and drops a sandbox that can't start if the user has set `sandbox: off`."""
        users_logins = logins(self.root, self.config.readable_logins)
        call = replace(
            call,
            hidden=tuple(dict.fromkeys(call.hidden + hosts.login_files() + users_logins)),
            hidden_variables=(*call.hidden_variables, *hosts.model_key_variables(), "SSH_AUTH_SOCK"),
        )
        if self.config.sandbox == "off" and sandbox_error():
            return replace(call, sandboxed=False)
        return call

    async def _run_process(self, adapter: HostAdapter) -> _ProcessOutcome:
        call = adapter.call
        stderr = Capture()
        limits = Limits(call.seconds, self.config.timeouts.idle_seconds, lambda: adapter.finished)
        with temporary_folder() as scratch:
            launch = adapter.launch(scratch)
            env = process_tree.environment(call.role, self.process_tag) | launch.env
            for name in launch.withheld_variables:
                env.pop(name, None)
            ended = await run(launch.argv, self.root, env, limits, adapter.read, stderr, launch.stdin)
        adapter.lines.flush()

        failure = adapter.diagnose(ended, stderr.text)
        blocker = self._blocker(adapter.name, ended, failure)
        evidence_id = self._store_output(adapter, ended, stderr.text)
        if blocker:
            blocker = blocker.replace(evidence=evidence_id)
        result = AgentResult(
            reply=with_original_names(adapter.reply, call.schema),
            usage=adapter.usage.replace(milliseconds=ended.milliseconds),
            failure=blocker,
            activity=adapter.activity.result(),
        )
        return _ProcessOutcome(result, worth_retrying=failure is not None and failure.cause is Cause.SERVER_ERROR)

    def _blocker(self, agent: str, ended: Ended, failure: AgentFailure | None) -> Blocker | None:
        if ended.stopped == "timeout":
            return Blocker(
                category="budget", reason=tr("{agent} ran out of time.", agent=agent), action=tr("Run `gee resume`.")
            )
        if ended.stopped == "idle":
            message = tr("it was silent for {idle_seconds} seconds", idle_seconds=self.config.timeouts.idle_seconds)
            failure = AgentFailure(Cause.UNKNOWN, message, may_have_worked=True)
        if failure is None:
            return None
        return replace(failure, message=self.redactor.output(failure.message)).blocker(agent)

    def _store_output(self, adapter: HostAdapter, ended: Ended, stderr: str) -> str:
        """Stores the process's redacted output as evidence, and returns the evidence's id."""
        output = ends_of(self.redactor.output(adapter.output.text + stderr), MAX_OUTPUT)
        record = {"role": adapter.call.role, "player": adapter.name, "exit_code": ended.code, "output": output}
        evidence_id = self.evidence.put(record)
        logger.info(
            "{} ended with {} after {} ms; its output is {}", adapter.name, ended.code, ended.milliseconds, evidence_id
        )
        return evidence_id


def backoff_pauses(total_seconds: int) -> Iterator[int]:
    """Yields pauses that double in length and add up to `total_seconds`."""
    pause = 2
    seconds_left = total_seconds
    while seconds_left > 0:
        yield min(pause, seconds_left)
        seconds_left -= pause
        pause *= 2


def describe_invalid_reply(reply: Any, invalid: ValidationError) -> str:
    if reply is None:
        return tr("it held no JSON object")
    descriptions = []
    for error in invalid.errors()[:_MAX_REPORTED_ERRORS]:
        location = ".".join(str(part) for part in error["loc"])
        descriptions.append(f"{location}: {error['msg']}")
    return "; ".join(descriptions)
