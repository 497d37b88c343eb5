"""What every event is, and the changes that several share."""

from typing import ClassVar

from geness_protocols.lifecycle import PendingKind, Receipt
from geness_protocols.messages import ActorName
from geness_protocols.task import Attempt, Task
from geness_protocols.value import Value


class Event(Value):
    owners: ClassVar[tuple[ActorName, ...]]

    def apply(self, task: Task) -> Task:
        raise NotImplementedError

    def describe(self) -> str | None:
        """The event as a line of the task's story, if it is worth one."""
        return None


def merged(*groups: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({name for group in groups for name in group}))


def with_receipt(task: Task, receipt: Receipt) -> Task:
    return task.replace(receipts=(*task.receipts, receipt), request=None)


def voided(task: Task, *kinds: PendingKind) -> Task:
    """The task without these approvals, and without the evidence that rested on them."""
    standing = tuple(receipt for receipt in task.approvals if receipt.kind not in kinds)
    task = task.replace(approvals=standing)
    return task.with_run(verdict=None, observation=None, review=None, manual=(), ready=False, snapshot_for=None)


def with_last_attempt(task: Task, attempt: Attempt) -> Task:
    return task.with_run(attempts=(*task.run.attempts[: attempt.number - 1], attempt))
