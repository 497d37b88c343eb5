"""The lease arbiter says who may write a task, stops it on request, and completes it once the audit agrees."""

from geness_actors.lease_arbiter import completion_audit
from geness_protocols.events import (
    AuditBegan,
    AuditPassed,
    LeaseGranted,
    TaskBlocked,
    TaskCancelled,
    TaskCompleted,
    TaskFailed,
    TaskPaused,
)
from geness_protocols.task.decision import Decision, Outcome, emit, out_of_turn, refuse
from geness_protocols.task.effects import InspectEvidence, RunChecks, WriteReports
from geness_protocols.task.lifecycle import BUILDING, Blocker, Code, Pending, Refusal, State
from geness_protocols.task.messages import Cancel, ClaimLease, Complete, EffectFailed, EvidenceInspected, Message, Pause
from geness_protocols.task.state import Task
from geness_protocols.value import digest
from geness_protocols.wording import tr


def decide(task: Task, message: Message) -> Outcome:
    match message:
        case ClaimLease():
            return _claim(task, message)
        case Pause() if task.state == State.PAUSED:
            return Decision()
        case Pause():
            return emit(TaskPaused())
        case Cancel():
            return emit(TaskCancelled())
        case EffectFailed(fatal=True) if task.state in BUILDING:
            request = Pending(kind="reopen", digest=digest([task.id, task.seq]))
            return emit(TaskFailed(blocker=message.blocker, request=request))
        case EffectFailed():
            return emit(TaskBlocked(blocker=message.blocker, then=task.awaiting))
        case Complete():
            return _begin_audit(task)
        case EvidenceInspected():
            return _audit(task, message)
    raise TypeError(message)


def _claim(task: Task, claim: ClaimLease) -> Outcome:
    refusal = _refuse_while_held(task, claim)
    if refusal:
        return refusal
    granted = LeaseGranted(epoch=claim.holder.epoch + 1, taken_over=task.epoch is not None)
    # Asking for the effect anew makes any result from an earlier holder late.
    return emit(granted, then=task.awaiting)


def _refuse_while_held(task: Task, claim: ClaimLease) -> Refusal | None:
    """A dead holder is replaced at once. A silent one is replaced only after the grace period, and only on request."""
    holder = claim.holder
    if not holder.alive:
        return None
    who = tr("Process {pid} is writing this task, from {root}.", pid=holder.pid, root=holder.root)
    if holder.task not in (None, task.id):
        who = tr(
            "Process {pid} is writing {task} in this working tree, from {root}.",
            pid=holder.pid,
            task=holder.task,
            root=holder.root,
        )
    if holder.silent_seconds < claim.grace_seconds:
        return refuse(Code.WRITER_ACTIVE, who, next="gee status --watch")
    if not claim.takeover:
        silence = tr("It has been silent for {silent_seconds} seconds.", silent_seconds=holder.silent_seconds)
        return refuse(Code.WRITER_ACTIVE, who, silence, next="gee resume --takeover")
    return None


def _begin_audit(task: Task) -> Outcome:
    verdict = task.run.verdict
    if not task.may_run or task.position not in BUILDING:
        return out_of_turn(task, "complete")
    if verdict is None or verdict.outcome != "APPROVED":
        return refuse(Code.NOT_COMPLETED, tr("No verification has approved the work."), next="gee verify")
    return emit(AuditBegan(), then=InspectEvidence())


def _audit(task: Task, message: EvidenceInspected) -> Decision:
    """The audit runs before the reports are written, and again after them, right before the last transaction."""
    objections = list(completion_audit.objections(task, message.inspection))
    if objections:
        action = tr("Remove the cause, then run `gee verify` to gather the evidence again.")
        blocker = Blocker(category="evidence", reason=" ".join(objections[:3]), action=action)
        return emit(TaskBlocked(blocker=blocker, then=RunChecks()))
    if isinstance(task.awaiting, WriteReports) and task.run.ready:
        return emit(TaskCompleted(at=message.at, tree=message.inspection.tree))
    return emit(AuditPassed(), then=WriteReports())
