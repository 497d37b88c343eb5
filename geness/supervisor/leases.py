"""The leases that this process holds: one on a task, across all workspaces, and one on the working tree."""

import asyncio
import threading
from contextlib import suppress
from pathlib import Path

from geness.problem import Problem
from geness.process.process_tree import end_process_tree
from geness.store import lease
from geness.store.home import Workspace
from geness.store.lease import Lease
from geness.supervisor.actor_pool import ActorPool
from geness_protocols.task.lifecycle import Code, Refusal
from geness_protocols.task.messages import ClaimLease, Holder
from geness_protocols.task.state import Task
from geness_protocols.value import short_digest
from geness_protocols.wording import tr


def refusal_problem(refusal: Refusal) -> Problem:
    """Turns an actor's refusal into the exception that reaches the user."""
    return Problem(refusal.code, *refusal.reasons, next=refusal.next)


class Leases:
    """Claims leases, and writes their heartbeats from a thread until `release` is called."""

    def __init__(self, workspace: Workspace, actor_pool: ActorPool, grace_seconds: int) -> None:
        self.held: dict[Path, Lease] = {}
        self.takeover = False  # Whether the user asked to replace a holder that has stopped responding.
        self.handed_over = False  # Whether a background process has inherited the leases.
        self._workspace = workspace
        self._actor_pool = actor_pool
        self._grace_seconds = grace_seconds
        self._released = threading.Event()
        self._heartbeat_thread = threading.Thread(target=self._write_heartbeats, daemon=True)
        self._heartbeat_thread.start()

    def process_tag(self, task_id: str) -> str:
        """Returns the tag that is put in the environment of every process started for a task."""
        return short_digest(self._workspace.task_lease(task_id).as_uri())

    def on_task(self, task_id: str) -> Lease | None:
        """Returns the lease on a task, if this process holds it."""
        return self.held.get(self._workspace.task_lease(task_id))

    async def claim(self, task: Task, tree: bool = False) -> None:
        """Takes the lease on a task, or with `tree` the lease on the working tree.

        The lease arbiter decides whether the last holder may be replaced, and its refusal is raised. If several
        processes get its consent, the first to create the next epoch's file wins, and the others ask again.
        """
        if tree:
            await self._claim_folder(self._workspace.tree_lease, task)
        else:
            await self._claim_folder(self._workspace.task_lease(task.id), task)

    async def _claim_folder(self, folder: Path, task: Task) -> None:
        while folder not in self.held:
            holder = Holder(**lease.holder(folder))
            await self._ask_to_replace(holder, task)
            claimed = Lease.claim(folder, holder.epoch + 1, task.id, self._workspace.root)
            if claimed is None:
                continue
            self.held[folder] = claimed
            if holder.task:
                # The last holder did not release the lease, so its processes may still be running.
                await asyncio.to_thread(end_process_tree, self.process_tag(holder.task))

    @property
    def current(self) -> bool:
        """Whether this process still has every lease that it claimed."""
        return all(held.current for held in self.held.values())

    def ensure_held(self) -> None:
        """Raises a `Problem` if another process has taken a lease over. It is called before every write."""
        if not self.current:
            raise Problem(Code.WRITER_ACTIVE, tr("Another process took this task over, so this one has stopped."))

    def release(self) -> None:
        self._released.set()
        self._heartbeat_thread.join()
        while self.held:
            _, held = self.held.popitem()
            held.release(tidy=not self.handed_over)

    async def _ask_to_replace(self, holder: Holder, task: Task) -> None:
        message = ClaimLease(id="claim", holder=holder, takeover=self.takeover, grace_seconds=self._grace_seconds)
        outcome = await self._actor_pool.decide(task, message)
        if isinstance(outcome, Refusal):
            raise refusal_problem(outcome)

    def _write_heartbeats(self) -> None:
        while not self._released.wait(lease.HEARTBEAT_SECONDS):
            for held in list(self.held.values()):
                with suppress(OSError):  # The heartbeat must come back when a full disk has room again.
                    held.beat()
