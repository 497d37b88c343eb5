"""The user's decisions, and the channels through which they may arrive."""

import asyncio

from geness.commands import summaries
from geness.commands.session import Caller, Session, change_task
from geness.commands.task_answers import Goal
from geness.problem import Problem, bad_input
from geness.reports.answer import Answer, Sections
from geness_protocols.config import UserConfig
from geness_protocols.task import messages
from geness_protocols.task.lifecycle import Channel, Code, Pending
from geness_protocols.task.progress import pending
from geness_protocols.task.state import Task
from geness_protocols.wording import tr

# What a script passes as the digest when its variable was empty.
_BLANK_CHARACTERS = " \t\n[]\"'"


def channel_of(caller: Caller, config: UserConfig) -> Channel | None:
    """Returns the channel through which this caller may decide for the user, if there is one.

    A model that calls a tool never counts as the user, whatever the config says.
    """
    if caller.channel:
        return caller.channel
    if config.approvals.unattended and not caller.is_model:
        return "unattended"
    return None


def _require_pending(task: Task) -> Pending:
    waiting = pending(task)
    if waiting is None:
        raise Problem(Code.NOTHING_PENDING, tr("No decision is waiting. The task is {state}.", state=task.state))
    return waiting


async def approval_required(caller: Caller, session: Session, task: Task) -> Problem:
    """Returns the refusal for a decision that the user has still to make."""
    waiting = _require_pending(task)
    if channel_of(caller, session.config):
        reason = tr("With no terminal, name the digest that you approve.")
        problem = Problem(Code.USER_APPROVAL_REQUIRED, reason, next=f"gee approve --digest {waiting.digest}")
    else:
        reason = tr("Only the user can decide on the {kind}, in their own terminal.", kind=tr(waiting.kind))
        problem = Problem(Code.USER_APPROVAL_REQUIRED, reason)
    if caller.watcher:
        screen = await summaries.decision_screen(await session.context())
        problem.sections.update({**screen})
    return problem


def show_pending(caller: Caller, name: str | None) -> Answer:
    """Returns the decision that waits with its screen, for a caller that is about to ask the user."""
    screen: Sections = {}

    async def read_screen(session: Session, task: Task) -> None:
        _require_pending(task)
        screen.update(await summaries.decision_screen(await session.context()))

    answer = change_task(caller, name, Goal.NONE, read_screen)
    return {**answer, **screen}


def approve(caller: Caller, name: str | None, digest: str | None, run: bool = True) -> Answer:
    """Approves the decision with this digest. With `run`, an approved plan starts at once."""
    if digest is not None and not digest.strip(_BLANK_CHARACTERS):
        raise bad_input(tr("An empty digest approves nothing."), next="gee status")

    async def send_approval(session: Session, task: Task) -> None:
        waiting = _require_pending(task)
        channel = channel_of(caller, session.config)
        if channel is not None and digest is not None:
            await session.send(messages.Approve(kind=waiting.kind, digest=digest, channel=channel, run=run))
            return
        # A terminal is about to ask the user, and must not ask about anything but the digest that they named.
        if caller.watcher and digest is not None and digest != waiting.digest:
            raise Problem(
                Code.STALE_DIGEST,
                tr("The {kind} that waits has the digest {digest}.", kind=tr(waiting.kind), digest=waiting.digest),
            )
        raise await approval_required(caller, session, task)

    return change_task(caller, name, Goal.CLEAR_STAGE, send_approval)


def reject(caller: Caller, name: str | None, note: str | None = None) -> Answer:
    async def send_rejection(session: Session, task: Task) -> None:
        waiting = _require_pending(task)
        await session.send(messages.Reject(kind=waiting.kind, digest=waiting.digest, note=note))

    return change_task(caller, name, Goal.NONE, send_rejection)


def observe(caller: Caller, name: str | None, criterion: str, passed: bool, note: str) -> Answer:
    """Records what a person saw when they checked a manual criterion."""

    async def send_observation(session: Session, task: Task) -> None:
        channel = channel_of(caller, session.config)
        if channel is None:
            flag = "--pass" if passed else "--fail"
            raise Problem(
                Code.USER_APPROVAL_REQUIRED,
                tr("Only the observer can record this, in their own terminal."),
                next=f"gee observe {task.id} {criterion} {flag} --note TEXT",
            )
        tree_id = ""
        if task.spec:
            context = await session.context()
            tree = await asyncio.to_thread(context.session.scan)
            tree_id = tree.id
        observation = messages.Observe(criterion=criterion, passed=passed, note=note, tree=tree_id, channel=channel)
        await session.send(observation)

    goal = Goal.CLEAR_STAGE if passed else Goal.NONE
    return change_task(caller, name, goal, send_observation)
