"""Running a task, and stopping it."""

from contextlib import suppress
from typing import Literal

from geness.problem import Problem
from geness.process.process_tree import end_process_tree
from geness.service import answers, approvals, setup, status
from geness.service.answers import Answer
from geness.service.session import Caller, act, conduct, sending, writable
from geness.supervisor.supervisor import Supervisor
from geness.workspace import git
from geness_protocols import messages
from geness_protocols.task import Task

_STOP_SECONDS = 10


def resume(
    caller: Caller, name: str | None, takeover: bool = False, attempts: int | None = None, snapshot: bool = False
) -> Answer:
    async def go_on(supervisor: Supervisor, task: Task) -> None:
        request: messages.Message | None = messages.RequestAttempts(count=attempts) if attempts else None
        if snapshot and task.spec:
            request = messages.RequestSnapshot(tree=supervisor.runtime.scanner.scan().id)
        if request:
            task = await supervisor.send(task.id, request)
            channel, asked = approvals.channel_of(caller, supervisor), task.request
            if channel is None or asked is None:
                raise await approvals.user_needed(caller, supervisor, task)
            task = await supervisor.send(
                task.id, messages.Approve(kind=asked.kind, digest=asked.digest, channel=channel)
            )
        if request is None or not task.run.looping:
            await supervisor.send(task.id, messages.StartRun(branch=git.branch(supervisor.runtime.workspace.root)))

    return act(caller, name, "complete", go_on, takeover=takeover)


def verify(caller: Caller, name: str | None) -> Answer:
    return act(caller, name, "complete", sending(messages.Verify()))


def done(caller: Caller, name: str | None) -> Answer:
    return act(caller, name, "complete", sending(messages.Complete()))


def reopen(
    caller: Caller, name: str | None, stage: Literal["brief", "contract", "plan"], profile: str | None = None
) -> Answer:
    recast = setup.profile_for(writable(caller, stage=False), profile)[0] if profile else None
    return act(caller, name, "act", sending(messages.Reopen(stage=stage, profile=recast)), stage=False)


def _stop(caller: Caller, name: str | None, message: messages.Message) -> Answer:
    """It needs no lease. The run's own process sees the change and ends its worker, and this waits for that."""
    workspace = writable(caller, stage=False)
    task_id = answers.choose(workspace, name)["task"]["id"]

    async def steps(supervisor: Supervisor) -> None:
        leases, task = supervisor.runtime.leases, await supervisor.send(task_id, message)
        status.wait(workspace, task_id, _STOP_SECONDS)
        if answers.running(workspace, task_id) and await supervisor.journal.seq(task_id) == task.seq:
            end_process_tree(leases.family(task_id))  # Its process is stopped, and can't end the worker itself.
        with suppress(Problem):
            await leases.claim(task)

    return conduct(caller, workspace, task_id, "act", steps)


def pause(caller: Caller, name: str | None) -> Answer:
    return _stop(caller, name, messages.Pause())


def cancel(caller: Caller, name: str | None) -> Answer:
    return _stop(caller, name, messages.Cancel())
