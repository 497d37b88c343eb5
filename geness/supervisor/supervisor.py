"""Takes a message to its actor, commits the decision, performs the effect, and sends the result on."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from loguru import logger
from ulid import ULID

from geness.clock import now
from geness.documents.redaction import redacted
from geness.problem import Problem
from geness.process.secrets import Redactor
from geness.reports.view import view_of
from geness.store.home import Workspace
from geness.store.journal import Journal
from geness.store.views import StoredView
from geness.supervisor import dispatch
from geness.supervisor.actor_pool import ActorPool
from geness.supervisor.context import Runtime, TaskContext
from geness.supervisor.handlers import documents
from geness.supervisor.leases import Leases, refusal_problem
from geness.supervisor.log import logging_to
from geness.supervisor.replay import journal_entry
from geness_protocols.config import UserConfig
from geness_protocols.events import Event
from geness_protocols.task.decision import settle
from geness_protocols.task.effects import Learn, Proceed, ReadProjectConfig, TreeEffect
from geness_protocols.task.lifecycle import FINAL, Code, Refusal
from geness_protocols.task.messages import ClaimLease, Holder, Message, Pause, Result
from geness_protocols.task.state import Task
from geness_protocols.wording import current_language, speaking, tr

# It is called after each commit, with the task as it now stands and the events that led there.
Watcher = Callable[[StoredView, Sequence[Event]], None]

_POLL_SECONDS = 0.2


class Supervisor:
    def __init__(self, runtime: Runtime, journal: Journal, watcher: Watcher | None) -> None:
        self.runtime = runtime
        self.journal = journal
        self.leases = runtime.leases
        self._watcher = watcher

    @classmethod
    @asynccontextmanager
    async def start(
        cls, workspace: Workspace, config: UserConfig, watcher: Watcher | None = None
    ) -> AsyncIterator["Supervisor"]:
        actor_pool = ActorPool()
        redactor = Redactor.of(workspace.root)
        leases = Leases(workspace, actor_pool, config.timeouts.takeover_seconds)
        try:
            with logging_to(workspace, redactor), logger.catch(reraise=True, exclude=Problem):
                async with Journal.open(workspace.database, leases.ensure_held) as journal:
                    yield cls(Runtime(workspace, config, redactor, actor_pool, leases), journal, watcher)
        finally:
            leases.release()
            actor_pool.stop()

    async def context(self, task_id: str) -> TaskContext:
        return await self._context_for(await self.journal.task(task_id))

    async def _context_for(self, task: Task) -> TaskContext:
        return TaskContext(self.runtime, task, await self.journal.documents(task.id))

    async def send(self, task_id: str, message: Message) -> Task:
        """Returns the task after the message, or raises its refusal.

        On a conflict with another process it decides again.
        """
        stamped = message.replace(id=message.id or str(ULID()), at=now())
        # Another request may change the process's language, and an entry has to be in the one that it names.
        with speaking(current_language()):
            return await self._decide_and_commit(task_id, stamped)

    async def _decide_and_commit(self, task_id: str, stamped: Message) -> Task:
        while True:
            task = await self.journal.task(task_id)
            message = redacted(stamped, self.runtime.redactor_for(task))
            decision = await self.runtime.actor_pool.decide(task, message)
            if isinstance(decision, Refusal):
                raise refusal_problem(decision)
            if not decision:
                return task
            if isinstance(decision.effect, TreeEffect | ReadProjectConfig | Proceed | Learn):
                await self.leases.claim(task, tree=True)
            task = settle(task, message, decision)
            view = view_of(task)
            if await self.journal.commit(task, journal_entry(task.seq, message, decision), view):
                logger.info("{} #{}: {} to {}", task_id, task.seq, type(message).__name__, message.recipient)
                if self._watcher:
                    self._watcher(view, decision.events)
                return task

    async def read_documents(self, task_id: str) -> Task:
        """Takes in the user's edits to `spec.md` and `plan.md`."""
        context = await self.context(task_id)
        for name in documents.EDITABLE:
            if context.task.state in FINAL:
                break
            edited_hash = await asyncio.to_thread(context.folder.edited, name)
            if edited_hash is None:
                continue
            message = await asyncio.to_thread(documents.edit_in, context, name)
            if message is not None:
                await self.send(task_id, message)
            await self.journal.note_documents(task_id, {name: edited_hash})
            context = await self.context(task_id)
        return context.task

    async def write_documents(self, task_id: str) -> None:
        """Only the lease's holder writes. A crash before the hashes are noted is mended by writing again."""
        if not self.leases.on_task(task_id):
            return
        context = await self.context(task_id)
        documented_seq = await self.journal.documented(task_id)
        if await _uninterrupted(asyncio.to_thread(documents.write_if_due, context, documented_seq)):
            await self.journal.note_documents(task_id, context.folder.written, context.task.seq)

    async def drive(self, task_id: str) -> None:
        """Performs the task's effects until it awaits none. Cancelling this pauses the task."""
        lease = self.leases.on_task(task_id)
        if lease is None:
            return
        task = await self.journal.task(task_id)
        if task.awaiting:
            task = await self.send(task_id, ClaimLease(holder=Holder(epoch=lease.epoch - 1)))
        try:
            while task.awaiting:
                task = await self._perform_next_effect(task)
        except asyncio.CancelledError:
            with suppress(Problem):
                await self.send(task_id, Pause())
                await self.write_documents(task_id)
            raise
        self.leases.ensure_held()
        await self.write_documents(task_id)

    async def _perform_next_effect(self, task: Task) -> Task:
        try:
            after_edits = await self.read_documents(task.id)
        except Problem as problem:
            if problem.code != Code.BAD_INPUT:
                raise
            unreadable = dispatch.failed("violation", problem.reasons[0], tr("Fix the file, then run `gee resume`."))
            return await self.send(task.id, unreadable.replace(op=task.seq))
        if after_edits.seq != task.seq:
            return after_edits
        if not isinstance(task.awaiting, documents.QUICK_EFFECTS):
            await self.write_documents(task.id)
        work = asyncio.ensure_future(dispatch.perform(await self._context_for(task)))
        try:
            if not await self._wait_unless_overtaken(work, task):
                return await self.journal.task(task.id)
        finally:
            work.cancel()
            await asyncio.wait([work])
        return await self.send(task.id, work.result().replace(op=task.seq))

    async def _wait_unless_overtaken(self, work: asyncio.Future[Result], task: Task) -> bool:
        """Returns False as soon as another process has paused, cancelled or reopened the task."""
        while True:
            finished, _ = await asyncio.wait([work], timeout=_POLL_SECONDS)
            if finished:
                return True
            self.leases.ensure_held()
            if await self.journal.seq(task.id) != task.seq:
                return False


async def _uninterrupted(work: Awaitable[bool]) -> bool:
    """A thread can't be cancelled, so a cancellation waits for it. Otherwise two threads could write the same file."""
    future = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(future)
    finally:
        await asyncio.wait([future])
