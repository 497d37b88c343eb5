"""One message's way: ask its actor, commit the decision, perform the effect, and send the result on."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from loguru import logger
from ulid import ULID

from geness.documents.view import view
from geness.problem import Problem
from geness.process.secrets import Redactor
from geness.store.home import Workspace
from geness.store.journal import Journal
from geness.supervisor import dispatch
from geness.supervisor.actor_pool import ActorPool
from geness.supervisor.context import Runtime, TaskContext
from geness.supervisor.handlers import documents
from geness.supervisor.handlers.lesson_memory import now
from geness.supervisor.leases import Leases, refused
from geness.supervisor.log import logging_to
from geness.supervisor.replay import entry
from geness_protocols.config import UserConfig
from geness_protocols.decision import settle
from geness_protocols.effects import Learn, Proceed, TreeEffect
from geness_protocols.events import Event
from geness_protocols.lifecycle import FINAL, Code, Refusal
from geness_protocols.messages import ClaimLease, Holder, Message, Pause
from geness_protocols.task import Task

Watcher = Callable[[dict[str, Any], Sequence[Event]], None]

_POLL_SECONDS = 0.2


class Supervisor:
    def __init__(self, runtime: Runtime, journal: Journal, watcher: Watcher | None) -> None:
        self.runtime, self.journal, self._watcher = runtime, journal, watcher

    @classmethod
    @asynccontextmanager
    async def start(
        cls, workspace: Workspace, config: UserConfig, watcher: Watcher | None = None
    ) -> AsyncIterator["Supervisor"]:
        actor_pool, redactor = ActorPool(), Redactor.of(workspace.root)
        leases = Leases(workspace, actor_pool, config.timeouts.takeover_seconds)
        try:
            with logging_to(workspace, redactor), logger.catch(reraise=True, exclude=Problem):
                async with Journal.open(workspace.database, leases.fence) as journal:
                    yield cls(Runtime(workspace, config, redactor, actor_pool, leases), journal, watcher)
        finally:
            leases.release()
            actor_pool.stop()

    async def context(self, task_id: str) -> TaskContext:
        return TaskContext(self.runtime, await self.journal.task(task_id), await self.journal.documents(task_id))

    async def send(self, task_id: str, message: Message) -> Task:
        """The task after the message. A refusal is raised. On a conflict with another process it decides again."""
        runtime = self.runtime
        stamped = message.model_dump(mode="json") | {"id": message.id or str(ULID()), "at": now()}
        message = type(message).model_validate(runtime.redactor.data(stamped))
        while True:
            task = await self.journal.task(task_id)
            decision = await runtime.actor_pool.ask(message.recipient, task, message)
            if isinstance(decision, Refusal):
                raise refused(decision)
            if not decision:
                return task
            if isinstance(decision.effect, TreeEffect | Proceed | Learn):
                await runtime.leases.claim(task, tree=True)
            task = settle(task, message, decision)
            shown = view(task)
            if await self.journal.commit(task, entry(task.seq, message, decision), shown):
                logger.info("{} #{}: {} to {}", task_id, task.seq, type(message).__name__, message.recipient)
                if self._watcher:
                    self._watcher(shown, decision.events)
                return task

    async def read_documents(self, task_id: str) -> Task:
        """Takes in the user's edits to `spec.md` and `plan.md`."""
        for name in documents.EDITABLE:
            context = await self.context(task_id)
            if context.task.state not in FINAL and (hashed := context.folder.edited(name)):
                message = documents.edit_in(context, name)
                if message is not None:
                    await self.send(task_id, message)
                await self.journal.note_documents(task_id, {name: hashed})
        return await self.journal.task(task_id)

    async def write_documents(self, task_id: str) -> None:
        """Only the lease's holder writes. A crash before the hashes are noted is mended by writing again."""
        context = await self.context(task_id)
        if self.runtime.leases.on_task(task_id) and documents.due(context, await self.journal.documented(task_id)):
            documents.write(context)
            await self.journal.note_documents(task_id, context.folder.written, context.task.seq)

    async def drive(self, task_id: str) -> None:
        """Performs the task's effects until it awaits none. Cancelling this pauses the task."""
        task, lease = await self.journal.task(task_id), self.runtime.leases.on_task(task_id)
        if lease is None:
            return
        if task.awaiting:
            task = await self.send(task_id, ClaimLease(holder=Holder(epoch=lease.epoch - 1)))
        try:
            while task.awaiting:
                task = await self._step(task)
        except asyncio.CancelledError:
            with suppress(Problem):
                await self.send(task_id, Pause())
                await self.write_documents(task_id)
            raise
        self.runtime.leases.fence()
        await self.write_documents(task_id)

    async def _step(self, task: Task) -> Task:
        try:
            if (read := await self.read_documents(task.id)).seq != task.seq:
                return read
        except Problem as problem:
            if problem.code != Code.BAD_INPUT:
                raise
            unreadable = dispatch.failed("violation", problem.reasons[0], "Mend the file, then run `gee resume`.")
            return await self.send(task.id, unreadable.replace(op=task.seq))
        if not isinstance(task.awaiting, documents.QUICK):
            await self.write_documents(task.id)
        work = asyncio.ensure_future(
            dispatch.perform(TaskContext(self.runtime, task, await self.journal.documents(task.id)))
        )
        try:
            # Another process may pause, cancel or reopen the task, or take it over.
            while not (await asyncio.wait([work], timeout=_POLL_SECONDS))[0]:
                self.runtime.leases.fence()
                if await self.journal.seq(task.id) != task.seq:
                    return await self.journal.task(task.id)
        finally:
            work.cancel()
            await asyncio.wait([work])
        return await self.send(task.id, work.result().replace(op=task.seq))
