"""The user's decisions, and the channels that may carry them."""

from geness.problem import Problem, bad_input
from geness.service import summaries
from geness.service.answers import Answer
from geness.service.session import Caller, act
from geness.supervisor.supervisor import Supervisor
from geness_protocols import messages
from geness_protocols.lifecycle import Channel, Code, Pending
from geness_protocols.progress import pending
from geness_protocols.task import Task


def channel_of(caller: Caller, supervisor: Supervisor) -> Channel | None:
    """A model that calls a tool is never the user, whatever the config says."""
    unattended = supervisor.runtime.config.approvals.unattended and not caller.relaying
    return caller.channel or ("unattended" if unattended else None)


def _waiting(task: Task) -> Pending:
    if (waiting := pending(task)) is None:
        raise Problem(Code.NOTHING_PENDING, f"No decision is waiting. The task is {task.state}.")
    return waiting


async def user_needed(caller: Caller, supervisor: Supervisor, task: Task) -> Problem:
    waiting = _waiting(task)
    shown = summaries.decision(await supervisor.context(task.id)) if caller.watcher else {}
    if channel_of(caller, supervisor):
        step = f"gee approve --digest {waiting.digest}"
        return Problem(
            Code.USER_APPROVAL_REQUIRED, "With no terminal, name the digest that you approve.", next=step, **shown
        )
    reason = f"Only the user can decide on the {waiting.kind}, in their own terminal."
    return Problem(Code.USER_APPROVAL_REQUIRED, reason, **shown)


def question(caller: Caller, name: str | None) -> Answer:
    """The decision that waits, with its screen, for a door that is about to ask."""
    shown: Answer = {}

    async def look(supervisor: Supervisor, task: Task) -> None:
        _waiting(task)
        shown.update(summaries.decision(await supervisor.context(task.id)))

    return act(caller, name, "act", look) | shown


def approve(caller: Caller, name: str | None, digest: str | None, run: bool = True) -> Answer:
    if digest is not None and not digest.strip(" \t\n[]\"'"):
        raise bad_input("An empty digest approves nothing.", next="gee status")

    async def rule(supervisor: Supervisor, task: Task) -> None:
        waiting, channel = _waiting(task), channel_of(caller, supervisor)
        if channel is None and digest not in (None, waiting.digest) and caller.watcher:
            raise Problem(Code.STALE_DIGEST, f"The {waiting.kind} that waits has the digest {waiting.digest}.")
        if channel is None or digest is None:
            raise await user_needed(caller, supervisor, task)
        await supervisor.send(task.id, messages.Approve(kind=waiting.kind, digest=digest, channel=channel, run=run))

    return act(caller, name, "stage", rule)


def reject(caller: Caller, name: str | None, note: str | None = None) -> Answer:
    async def rule(supervisor: Supervisor, task: Task) -> None:
        waiting = _waiting(task)
        await supervisor.send(task.id, messages.Reject(kind=waiting.kind, digest=waiting.digest, note=note))

    return act(caller, name, "act", rule)


def observe(caller: Caller, name: str | None, criterion: str, passed: bool, note: str) -> Answer:
    async def record(supervisor: Supervisor, task: Task) -> None:
        if (channel := channel_of(caller, supervisor)) is None:
            step = f"gee observe {task.id} {criterion} --{'pass' if passed else 'fail'} --note TEXT"
            raise Problem(
                Code.USER_APPROVAL_REQUIRED, "Only the observer can record this, in their own terminal.", next=step
            )
        tree = (await supervisor.context(task.id)).session.scan().id if task.spec else ""
        await supervisor.send(
            task.id, messages.Observe(criterion=criterion, passed=passed, note=note, tree=tree, channel=channel)
        )

    return act(caller, name, "stage" if passed else "act", record)
