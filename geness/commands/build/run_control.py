"""Running a task, and stopping it."""

import asyncio
from contextlib import suppress
from typing import Literal

from geness.commands.agree import approvals
from geness.commands.session import Caller, Session, change_task, run_session, send_to_task, writable
from geness.commands.start import profiles
from geness.commands.task_answers import Goal
from geness.commands.task_lookup import find_task_id, is_running
from geness.commands.waiting import wait_for_end
from geness.problem import Problem
from geness.process.process_tree import end_process_tree
from geness.reports.answer import Answer
from geness.tree import git
from geness_protocols.task import messages
from geness_protocols.task.state import Task

ReopenStage = Literal["brief", "contract", "plan"]

_STOP_SECONDS = 10


async def _request_and_approve(caller: Caller, session: Session, request: messages.Message) -> Task:
    """Asks for something that only the user can grant, and grants it if the caller may decide for them."""
    task = await session.send(request)
    channel = approvals.channel_of(caller, session.config)
    if channel is None or task.request is None:
        raise await approvals.approval_required(caller, session, task)
    return await session.send(messages.Approve(kind=task.request.kind, digest=task.request.digest, channel=channel))


def resume(
    caller: Caller, name: str | None, takeover: bool = False, attempts: int | None = None, snapshot: bool = False
) -> Answer:
    """Starts or continues a run, after first granting more attempts or a new snapshot if asked to."""

    async def start_run(session: Session, task: Task) -> None:
        request: messages.Message | None = None
        if snapshot and task.spec:
            scanner = session.supervisor.runtime.scanner
            tree = await asyncio.to_thread(scanner.scan)
            request = messages.RequestSnapshot(tree=tree.id)
        elif attempts:
            request = messages.RequestAttempts(count=attempts)

        if request is not None:
            task = await _request_and_approve(caller, session, request)
            if task.run.looping:
                return  # The approval has already set the run going.
        branch = await asyncio.to_thread(git.branch, session.workspace.root)
        await session.send(messages.StartRun(branch=branch))

    return change_task(caller, name, Goal.COMPLETE_TASK, start_run, takeover=takeover)


def verify(caller: Caller, name: str | None) -> Answer:
    return send_to_task(caller, name, Goal.COMPLETE_TASK, messages.Verify())


def done(caller: Caller, name: str | None) -> Answer:
    return send_to_task(caller, name, Goal.COMPLETE_TASK, messages.Complete())


def reopen(caller: Caller, name: str | None, stage: ReopenStage, profile: str | None = None) -> Answer:
    message = messages.Reopen(stage=stage)
    if profile:
        workspace = writable(caller, stage=False)
        new_profile, fallback = profiles.profile_for(workspace, profile)
        hosts = profiles.host_records(workspace, new_profile, fell_back=fallback is not None)
        message = message.replace(profile=new_profile, hosts=hosts)
    return send_to_task(caller, name, Goal.NONE, message, stage=False)


def _stop(caller: Caller, name: str | None, message: messages.Message) -> Answer:
    """Sends a message that stops the run, and waits until it has stopped.

    This needs no lease. The process that runs the task sees the new message and ends its own worker.
    """
    workspace = writable(caller, stage=False)
    task_id = find_task_id(workspace, name)

    async def steps(session: Session) -> None:
        task = await session.send(message)
        await asyncio.to_thread(wait_for_end, workspace, task_id, _STOP_SECONDS)
        if is_running(workspace, task_id) and await session.seq() == task.seq:
            # That process is suspended, so it can't end the worker itself.
            await asyncio.to_thread(end_process_tree, session.leases.process_tag(task_id))
        with suppress(Problem):  # The lease is only needed to write the documents, which can wait.
            await session.leases.claim(task)

    return run_session(caller, workspace, task_id, Goal.NONE, steps)


def pause(caller: Caller, name: str | None) -> Answer:
    return _stop(caller, name, messages.Pause())


def cancel(caller: Caller, name: str | None) -> Answer:
    return _stop(caller, name, messages.Cancel())
