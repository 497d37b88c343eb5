"""What every command that changes a task goes through."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import orjson
from ulid import ULID

from geness.documents.configs import user_config
from geness.problem import Problem
from geness.service import answers, setup, status, summaries
from geness.service.answers import Answer, Goal
from geness.store.home import Workspace
from geness.supervisor.supervisor import Supervisor, Watcher
from geness.workspace.identity import locate
from geness_protocols.lifecycle import FINAL, Channel, Code
from geness_protocols.messages import Message
from geness_protocols.task import Task


@dataclass(frozen=True)
class Caller:
    """How a door calls.

    `channel` is set only once the user has been shown a decision, and has said yes. With `patience`, slow work
    goes to a process of its own, and the call waits that many seconds for it. `relaying` marks a model's call.
    """

    root: str | Path | None = None
    channel: Channel | None = None
    patience: float | None = None
    watcher: Watcher | None = None
    relaying: bool = False


Action = Callable[[Supervisor, Task], Awaitable[object]]


def sending(message: Message) -> Action:
    return lambda supervisor, task: supervisor.send(task.id, message)


def writable(caller: Caller, stage: bool = True) -> Workspace:
    """The workspace, for a caller that may change it. No stage starts before it is ready."""
    setup.refuse_workers()
    workspace = locate(caller.root)
    if stage:
        setup.ensure_ready(workspace)
    return workspace


def new_task_id() -> str:
    return f"task-{ULID()}"


def act(
    caller: Caller, name: str | None, goal: Goal, action: Action, stage: bool = True, takeover: bool = False
) -> Answer:
    """Take the lease, read the documents, do the action, and carry out whatever follows from it."""
    workspace = writable(caller, stage)
    task_id = answers.choose(workspace, name)["task"]["id"]
    status.let_close(workspace, task_id)

    async def steps(supervisor: Supervisor) -> None:
        supervisor.runtime.leases.takeover = takeover
        await supervisor.runtime.leases.claim(await supervisor.journal.task(task_id))
        task = await supervisor.read_documents(task_id)
        await supervisor.write_documents(task_id)
        if task.state not in FINAL or goal != "complete":
            await action(supervisor, task)

    return conduct(caller, workspace, task_id, goal, steps)


def conduct(
    caller: Caller, workspace: Workspace, task_id: str, goal: Goal, steps: Callable[[Supervisor], Awaitable[None]]
) -> Answer:
    async def whole() -> tuple[list[str], Answer]:
        async with Supervisor.start(workspace, user_config(), caller.watcher) as supervisor:
            began = await supervisor.journal.seq(task_id)
            await steps(supervisor)
            task = await supervisor.journal.task(task_id)
            if task.awaiting and caller.patience is not None and supervisor.runtime.leases.on_task(task_id):
                await supervisor.write_documents(task_id)
                _detach(supervisor, task_id)
                return supervisor.runtime.warnings, {}
            await supervisor.drive(task_id)
            shown = await summaries.ending(supervisor, task_id, began) if caller.watcher else {}
            return supervisor.runtime.warnings, shown

    try:
        warnings, shown = asyncio.run(whole())
    except Problem as problem:
        raise _placed(workspace, task_id, problem) from None
    except KeyboardInterrupt:
        # With nothing pending in the answer, a terminal asks nothing more.
        stopped = Problem(Code.NOT_COMPLETED, "Stopped. Nothing is lost.", pending=None, interview=None)
        raise _placed(workspace, task_id, stopped) from None
    status.wait(workspace, task_id, caller.patience or 0)
    answer = answers.about(workspace, task_id, goal) | shown
    if answer["task"]["state"] in FINAL:
        warnings += status.drift(workspace, answers.choose(workspace, task_id))
    return answer | ({"warnings": list(dict.fromkeys(warnings))} if warnings else {})


def _placed(workspace: Workspace, task_id: str, problem: Problem) -> Problem:
    """A refusal, with the task that it is about and the step that would get on."""
    with suppress(Problem):
        known = answers.about(workspace, task_id)
        step = answers.addressed(workspace, task_id, problem.next) or known["next"]
        more: Answer = {key: known[key] for key in ("task", "pending", "interview") if key in known} | problem.sections
        return Problem(problem.code, *problem.reasons, next=step, **more)
    return problem


def _detach(supervisor: Supervisor, task_id: str) -> None:
    """The new process inherits the leases' open files, so that the task is never without a holder."""
    workspace, held = supervisor.runtime.workspace, supervisor.runtime.leases.held.values()
    leases = [(os.fspath(lease.folder), lease.epoch, lease.descriptor) for lease in held]
    argv = [
        sys.executable,
        "-P",
        "-m",
        "geness.service.background_run",
        str(workspace.root),
        task_id,
        orjson.dumps(leases).decode(),
    ]
    null = subprocess.DEVNULL
    descriptors = [lease.descriptor for lease in held]
    subprocess.run(argv, stdin=null, stdout=null, stderr=null, pass_fds=descriptors, start_new_session=True, check=True)
    supervisor.runtime.leases.handed_over = True


def catch_up(workspace: Workspace, task_id: str) -> list[str]:
    """For a command that only reads: take in the documents' edits, and bring them up to date. Gives warnings."""

    async def steps() -> list[str]:
        setup.refuse_workers()
        async with Supervisor.start(workspace, user_config()) as supervisor:
            with suppress(Problem):
                await supervisor.runtime.leases.claim(await supervisor.journal.task(task_id))
            await supervisor.read_documents(task_id)
            await supervisor.write_documents(task_id)
            return supervisor.runtime.warnings

    try:
        return asyncio.run(steps())
    except Problem as problem:
        if problem.code == Code.WORKER_REFUSED:
            return []
        raise _placed(workspace, task_id, problem) from None
