"""The steps that every command which changes a task goes through."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from geness.commands import background_run, summaries
from geness.commands.drift import drift_warnings
from geness.commands.start import setup
from geness.commands.task_answers import Goal, describe_task, with_task_details
from geness.commands.task_lookup import Root, find_task, find_task_id, is_running
from geness.commands.waiting import wait_for_end, wait_for_lease_release
from geness.documents.configs import user_config
from geness.problem import STOPPED, Problem
from geness.project.identity import locate
from geness.reports.answer import Answer, Sections, add_warnings, is_finished
from geness.store.home import Workspace
from geness.supervisor.context import TaskContext
from geness.supervisor.leases import Leases
from geness.supervisor.supervisor import Supervisor, Watcher
from geness_protocols.config import UserConfig
from geness_protocols.task.lifecycle import FINAL, Channel, Code, State
from geness_protocols.task.messages import Message
from geness_protocols.task.state import Task
from geness_protocols.wording import tr


@dataclass(frozen=True)
class Caller:
    """How the CLI or the MCP server is calling the service."""

    root: Root = None
    # Set only after the user has been shown a decision and has said yes to it.
    channel: Channel | None = None
    # If set, slow work goes to a background process, and the call waits this many seconds for it.
    background_wait: float | None = None
    # Set when a person is watching. It shows them progress, and the answer gains the details for their screen.
    watcher: Watcher | None = None
    # Set when the call comes from a model, which only passes on the user's words.
    is_model: bool = False


@dataclass(frozen=True)
class Session:
    """A running supervisor, and the one task that a command is working on."""

    workspace: Workspace
    config: UserConfig
    supervisor: Supervisor
    leases: Leases
    warnings: list[str]
    task_id: str

    async def task(self) -> Task:
        return await self.supervisor.journal.task(self.task_id)

    async def seq(self) -> int:
        """Returns the sequence number of the task's last message."""
        return await self.supervisor.journal.seq(self.task_id)

    async def context(self) -> TaskContext:
        return await self.supervisor.context(self.task_id)

    async def send(self, message: Message) -> Task:
        return await self.supervisor.send(self.task_id, message)

    async def sync_documents(self) -> Task:
        """Takes in the user's edits to the documents, and then brings the documents up to date."""
        task = await self.supervisor.read_documents(self.task_id)
        await self.supervisor.write_documents(self.task_id)
        return task


Steps = Callable[[Session], Awaitable[None]]
TaskAction = Callable[[Session, Task], Awaitable[None]]


@asynccontextmanager
async def open_session(workspace: Workspace, task_id: str, watcher: Watcher | None = None) -> AsyncIterator[Session]:
    config = user_config()
    async with Supervisor.start(workspace, config, watcher) as supervisor:
        runtime = supervisor.runtime
        yield Session(workspace, config, supervisor, runtime.leases, runtime.warnings, task_id)


def writable(caller: Caller, stage: bool = True) -> Workspace:
    """Returns the workspace if the caller may change it. For a `stage`, its setup must also be ready."""
    setup.refuse_workers()
    workspace = locate(caller.root)
    if stage:
        setup.ensure_ready(workspace)
    return workspace


def change_task(
    caller: Caller, name: str | None, goal: Goal, action: TaskAction, stage: bool = True, takeover: bool = False
) -> Answer:
    """Takes a task's lease, reads its documents, does the action, and carries out the work that follows from it."""
    workspace = writable(caller, stage)
    task_id = find_task_id(workspace, name)
    wait_for_lease_release(workspace, task_id)

    async def steps(session: Session) -> None:
        session.leases.takeover = takeover
        await session.leases.claim(await session.task())
        task = await session.sync_documents()
        if goal is Goal.COMPLETE_TASK and task.state in FINAL:
            return
        await action(session, task)

    return run_session(caller, workspace, task_id, goal, steps)


def send_to_task(caller: Caller, name: str | None, goal: Goal, message: Message, stage: bool = True) -> Answer:
    """Calls `change_task` with an action that only sends one message."""

    async def send(session: Session, _: Task) -> None:
        await session.send(message)

    return change_task(caller, name, goal, send, stage)


def run_session(caller: Caller, workspace: Workspace, task_id: str, goal: Goal, steps: Steps) -> Answer:
    """Runs the steps, carries out the work that follows from them, and says where the task then stands."""
    try:
        screen, warnings = asyncio.run(_run_steps(caller, workspace, task_id, steps))
    except Problem as problem:
        raise with_task_details(workspace, task_id, problem) from None
    except KeyboardInterrupt:
        # The answer has no decision and no question, so that a terminal asks nothing more.
        stopped = Problem(Code.NOT_COMPLETED, tr(STOPPED), pending=None, interview=None)
        raise with_task_details(workspace, task_id, stopped) from None

    was_handed_over = is_running(workspace, task_id)
    if caller.background_wait:
        wait_for_end(workspace, task_id, caller.background_wait)
    answer: Answer = {**describe_task(workspace, task_id, goal), **screen}
    if caller.background_wait and was_handed_over:
        add_report(workspace, answer)
    add_warnings(answer, warnings)
    view = find_task(workspace, task_id)
    if is_finished(view["task"]):
        add_warnings(answer, drift_warnings(workspace, view))
    return answer


def add_report(workspace: Workspace, answer: Answer) -> None:
    """Adds the report on a stage that another process ran, if that stage has ended."""
    task = answer.get("task")
    if not task or task["doing"] or answer.get("pending"):
        return

    async def read() -> Sections:
        async with open_session(workspace, task["id"]) as session:
            return await summaries.stage_sections(session.supervisor, task["id"])

    sections = asyncio.run(read())
    if "report" in sections:
        answer["report"] = sections["report"]


async def _run_steps(caller: Caller, workspace: Workspace, task_id: str, steps: Steps) -> tuple[Sections, list[str]]:
    """Returns what the user's screen should show, and the warnings."""
    screen: Sections = {}
    async with open_session(workspace, task_id, caller.watcher) as session:
        seq_before = await session.seq()
        await steps(session)
        task = await session.task()
        if task.awaiting and caller.background_wait is not None and session.leases.on_task(task_id):
            await _continue_in_background(session)
            if task.state == State.PLAN_APPROVED and task.seq != seq_before:
                screen = await summaries.stage_sections(session.supervisor, task_id, "plan")
        else:
            await session.supervisor.drive(task_id)
            screen = await summaries.closing_screen(session.supervisor, task_id, seq_before, bool(caller.watcher))
        return screen, session.warnings


async def _continue_in_background(session: Session) -> None:
    await session.supervisor.write_documents(session.task_id)
    held = list(session.leases.held.values())
    await asyncio.to_thread(background_run.start, session.workspace.root, session.task_id, held)
    session.leases.handed_over = True


def sync_documents(workspace: Workspace, task_id: str) -> list[str]:
    """Syncs a task's documents for a command that otherwise only reads, and returns the warnings."""

    async def sync() -> list[str]:
        async with open_session(workspace, task_id) as session:
            with suppress(Problem):  # Edits are taken in even while another process holds the lease.
                await session.leases.claim(await session.task())
            await session.sync_documents()
            return session.warnings

    try:
        setup.refuse_workers()
        return asyncio.run(sync())
    except Problem as problem:
        if problem.code == Code.WORKER_REFUSED:
            return []
        raise with_task_details(workspace, task_id, problem) from None
