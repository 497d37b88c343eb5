"""The leases that this process holds: one on a task, across workspaces, and one on the working tree."""

import threading
from contextlib import suppress
from pathlib import Path

from geness.problem import Problem
from geness.process.process_tree import end_process_tree
from geness.store import lease
from geness.store.home import Workspace
from geness.store.lease import Lease
from geness.supervisor.actor_pool import ActorPool
from geness_protocols.lifecycle import Code, Refusal
from geness_protocols.messages import ClaimLease, Holder
from geness_protocols.task import Task
from geness_protocols.value import short_digest


def refused(refusal: Refusal) -> Problem:
    return Problem(refusal.code, *refusal.reasons, next=refusal.next)


class Leases:
    def __init__(self, workspace: Workspace, actor_pool: ActorPool, grace_seconds: int) -> None:
        self._workspace, self._actor_pool, self._grace = workspace, actor_pool, grace_seconds
        self.held: dict[Path, Lease] = {}
        self.takeover = self.handed_over = False
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)
        self._heart.start()

    def _beat(self) -> None:
        while not self._released.wait(lease.HEARTBEAT_SECONDS):
            for held in list(self.held.values()):
                with suppress(OSError):  # A full disk must not end the heartbeat for good.
                    held.beat()

    def family(self, task_id: str) -> str:
        """The mark on every process that is started for a task."""
        return short_digest(self._workspace.task_lease(task_id).as_uri())

    def on_task(self, task_id: str) -> Lease | None:
        return self.held.get(self._workspace.task_lease(task_id))

    async def claim(self, task: Task, tree: bool = False) -> None:
        """The arbiter says whether the holder may be replaced. Whoever then makes the next epoch's file has won."""
        folder = self._workspace.tree_lease if tree else self._workspace.task_lease(task.id)
        while folder not in self.held:
            holder = Holder(**lease.holder(folder))
            claim = ClaimLease(id="claim", holder=holder, takeover=self.takeover, grace_seconds=self._grace)
            if isinstance(outcome := await self._actor_pool.ask(claim.recipient, task, claim), Refusal):
                raise refused(outcome)
            if won := Lease.claim(folder, holder.epoch + 1, task.id, self._workspace.root):
                self.held[folder] = won
                if holder.task:
                    end_process_tree(self.family(holder.task))

    @property
    def current(self) -> bool:
        return all(held.current for held in self.held.values())

    def fence(self) -> None:
        """Called before every write."""
        if not self.current:
            raise Problem(Code.WRITER_ACTIVE, "Another process took this task over, so this one has stopped.")

    def release(self) -> None:
        self._released.set()
        self._heart.join()
        while self.held:
            self.held.popitem()[1].release(tidy=not self.handed_over)
