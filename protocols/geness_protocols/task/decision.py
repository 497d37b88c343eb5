"""The protocol that every actor obeys: which messages get through, and how a decision becomes state."""

from dataclasses import dataclass

from geness_protocols.events import Event
from geness_protocols.task.effects import Effect
from geness_protocols.task.lifecycle import FINAL, Code, Refusal, State
from geness_protocols.task.messages import Cancel, ClaimLease, Message, Reopen, Result, UserDecision
from geness_protocols.task.progress import next_step, pending
from geness_protocols.task.state import ProtocolError, Task
from geness_protocols.wording import tr

# Raise this whenever some message could be decided differently, so that a replay knows not to judge.
RULES_VERSION = 4
_REMEMBERED_MESSAGES = 200


@dataclass(frozen=True)
class Decision:
    """What happened, and the work that the task now awaits. An empty one changes nothing."""

    events: tuple[Event, ...] = ()
    effect: Effect | None = None

    def __bool__(self) -> bool:
        return bool(self.events or self.effect)

    def after(self, *events: Event) -> "Decision":
        """Returns this decision with some earlier events put before its own."""
        return Decision((*events, *self.events), self.effect)


Outcome = Decision | Refusal


def emit(*events: Event, then: Effect | None = None) -> Decision:
    return Decision(events, then)


def refuse(code: Code, *reasons: str, next: str | None = None) -> Refusal:
    return Refusal(code=code, reasons=reasons, next=next)


def out_of_turn(task: Task, action: str) -> Refusal:
    """Returns the refusal for a command that doesn't fit the task's state."""
    waiting = pending(task)
    if waiting and waiting.kind in ("contract", "plan", "restatement", "proposal"):
        return refuse(
            Code.USER_APPROVAL_REQUIRED,
            tr("Can't {action} until the {kind} is approved.", action=action, kind=tr(waiting.kind)),
        )
    return refuse(
        Code.WRONG_STAGE,
        tr("Can't {action} while the task is {state}.", action=action, state=task.state),
        next=next_step(task),
    )


def evolve(task: Task, *events: Event) -> Task:
    """Returns the task as it is after the events."""
    for event in events:
        task = event.apply(task)
    return task


def outcome_without_actor(task: Task, message: Message) -> Outcome | None:
    """Answers a message that is a repeat, is late, or is about something else. Any other is for its actor to decide."""
    if message.id in task.handled:
        return Decision()
    if isinstance(message, Result) and (task.awaiting is None or message.op != task.seq):
        return Decision()
    if task.state == State.INITIALIZING and not getattr(message, "opening", None):
        return refuse(Code.WRONG_STAGE, tr("The task has not begun."), next="gee brief")
    if task.state in FINAL and not isinstance(message, ClaimLease):
        return refuse(Code.WRONG_STAGE, tr("The task is {state}, which is final.", state=task.state))
    if isinstance(message, UserDecision):
        return _refuse_unless_pending(task, message)
    if task.state == State.FAILED and not isinstance(message, Reopen | Cancel | ClaimLease):
        return out_of_turn(task, tr("go on"))
    return None


def _refuse_unless_pending(task: Task, message: UserDecision) -> Refusal | None:
    waiting = pending(task)
    if waiting is None:
        return refuse(Code.NOTHING_PENDING, tr("No decision is waiting."))
    if waiting.kind != message.kind or waiting.digest != message.digest:
        return refuse(
            Code.STALE_DIGEST,
            tr("The {kind} that waits has the digest {digest}.", kind=tr(waiting.kind), digest=waiting.digest),
        )
    return None


def settle(task: Task, message: Message, decision: Decision) -> Task:
    """Returns the task after a decision. Refuses any event that the message's recipient doesn't own."""
    if not decision:
        return task
    for event in decision.events:
        if message.recipient not in event.owners:
            raise ProtocolError(f"{message.recipient} may not emit {type(event).__name__}")
    task = _with_times(evolve(task, *decision.events), message.at)
    if not isinstance(message, Result):
        handled = (*task.handled, message.id)
        task = task.replace(handled=handled[-_REMEMBERED_MESSAGES:])
    elif message.usage:
        task = task.replace(usage=task.usage + message.usage)
    if decision.effect is None:
        # The lease lasts only as long as there is work to do.
        task = task.replace(epoch=None)
    return task.replace(seq=task.seq + 1, awaiting=decision.effect)


def _with_times(task: Task, at: str) -> Task:
    """Notes when the building began and when the task ended. A failed task that is reopened has not ended."""
    if task.started_at is None and task.state in (State.RUNNING, State.VERIFYING):
        task = task.replace(started_at=at)
    if task.state not in FINAL and task.state != State.FAILED:
        return task.replace(ended_at=None)
    return task.replace(ended_at=task.ended_at or task.completed_at or at)
