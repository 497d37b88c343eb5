"""What every event is, and the changes to a task that several events share."""

from typing import ClassVar

from geness_protocols.task.lifecycle import PendingKind, Receipt
from geness_protocols.task.messages import ActorName
from geness_protocols.task.state import Attempt, Task
from geness_protocols.value import Value
from geness_protocols.wording import tr


class Event(Value):
    """Something that happened to a task. Only the actors in `owners` may emit it."""

    owners: ClassVar[tuple[ActorName, ...]]

    def apply(self, task: Task) -> Task:
        raise NotImplementedError

    def describe(self) -> str | None:
        """Returns the event's line in the task's trace, if it is worth one."""
        return None


def merged(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the names in either group, sorted and each once."""
    return tuple(sorted({*first, *second}))


def with_receipt(task: Task, receipt: Receipt) -> Task:
    """Records the user's decision, which also ends the request for it."""
    return task.replace(receipts=(*task.receipts, receipt), request=None)


def voided(task: Task, *kinds: PendingKind) -> Task:
    """Returns the task without these approvals, and without the evidence that rested on them."""
    standing = tuple(receipt for receipt in task.approvals if receipt.kind not in kinds)
    task = task.replace(approvals=standing)
    return task.with_run(
        verdict=None, observation=None, review=None, manual=(), strength=None, ready=False, snapshot_for=None
    )


def with_last_attempt(task: Task, attempt: Attempt) -> Task:
    earlier = task.run.attempts[: attempt.number - 1]
    return task.with_run(attempts=(*earlier, attempt))


def counting_attempts_anew(task: Task) -> Task:
    """After a decision of the user's, earlier attempts no longer count towards the time budget or a lack of
    progress.
    """
    return task.with_run(fresh_from=len(task.run.attempts))


def sending_work_back(task: Task) -> Task:
    """The user has refused to accept the work as it is, so the worker gets a fresh chance at it."""
    if task.blocker:
        action = tr("You did not accept it. Run `gee resume` to send the work back, or fix it yourself first.")
        task = task.replace(blocker=task.blocker.replace(action=action))
    return counting_attempts_anew(task.replace(request=None))
