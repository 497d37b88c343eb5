"""The lease arbiter says who may write a task, stops it on request, and audits its completion."""

from collections.abc import Iterator

from geness_protocols.check import checks_of
from geness_protocols.decision import Decision, Outcome, emit, out_of_turn, refuse
from geness_protocols.effects import InspectEvidence, RunChecks, WriteReports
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
from geness_protocols.evidence import Inspection
from geness_protocols.lifecycle import BUILDING, Blocker, Code, Pending, State
from geness_protocols.messages import Cancel, ClaimLease, Complete, EffectFailed, EvidenceInspected, Message, Pause
from geness_protocols.task import Task
from geness_protocols.value import digest, listed


def decide(task: Task, message: Message) -> Outcome:
    match message:
        case ClaimLease():
            return _claim(task, message)
        case Pause():
            return Decision() if task.state == State.PAUSED else emit(TaskPaused())
        case Cancel():
            return emit(TaskCancelled())
        case EffectFailed(fatal=True) if task.state in BUILDING:
            request = Pending(kind="reopen", digest=digest([task.id, task.seq]))
            return emit(TaskFailed(blocker=message.blocker, request=request))
        case EffectFailed():
            return emit(TaskBlocked(blocker=message.blocker, then=task.awaiting))
        case Complete():
            return _complete(task)
        case EvidenceInspected():
            return _inspected(task, message)
    raise TypeError(message)


def _claim(task: Task, claim: ClaimLease) -> Outcome:
    """A dead holder is replaced at once. A silent one only after the grace period, and only when asked."""
    holder = claim.holder
    if holder.alive:
        what = "this task" if holder.task in (None, task.id) else f"{holder.task} in this working tree"
        who = f"Process {holder.pid} is writing {what}, from {holder.root}."
        if holder.silent_seconds < claim.grace_seconds:
            return refuse(Code.WRITER_ACTIVE, who, next="gee status --watch")
        if not claim.takeover:
            silence = f"It has been silent for {holder.silent_seconds} seconds."
            return refuse(Code.WRITER_ACTIVE, who, silence, next="gee resume --takeover")
    # Asking for the effect anew makes any result from an earlier holder late.
    granted = LeaseGranted(epoch=holder.epoch + 1, taken_over=task.epoch is not None)
    return emit(granted, then=task.awaiting)


def _complete(task: Task) -> Outcome:
    verdict = task.run.verdict
    if not task.may_run or task.position not in BUILDING:
        return out_of_turn(task, "complete")
    if verdict is None or verdict.outcome != "APPROVED":
        return refuse(Code.NOT_COMPLETED, "No verification has approved the work.", next="gee verify")
    return emit(AuditBegan(), then=InspectEvidence())


def _inspected(task: Task, message: EvidenceInspected) -> Decision:
    """The audit runs before the reports are written and again after, right before the last transaction."""
    if objections := list(_objections(task, message.inspection)):
        action = "Remove the cause, then run `gee verify` to gather the evidence again."
        blocker = Blocker(category="evidence", reason=" ".join(objections[:3]), action=action)
        return emit(TaskBlocked(blocker=blocker, then=RunChecks()))
    if isinstance(task.awaiting, WriteReports) and task.run.ready:
        return emit(TaskCompleted(at=message.at, tree=message.inspection.tree))
    return emit(AuditPassed(), then=WriteReports())


def _objections(task: Task, found: Inspection) -> Iterator[str]:
    """The verdict, derived again from the evidence on disk and without the verifier's rules."""
    verdict = task.run.verdict
    if verdict is None or verdict.outcome != "APPROVED" or verdict.violations or task.blocker:
        yield "No verification has approved the work."
        return
    current = (found.contract_digest, task.planning.digest)
    if not task.may_run or (verdict.contract_digest, verdict.plan_digest) != current:
        yield "The evidence is for another revision of the contract or plan."
    if verdict.tree != found.tree:
        yield "The tree changed after it was verified, so the evidence is stale."
    if found.leaky_documents:
        yield f"{listed(found.leaky_documents)} holds a secret."
    intact = {run.check.key for run in found.runs if run.tree == verdict.tree and run.failure_reason is None}
    kept = {run.evidence for run in found.runs}
    made = task.run.observation.runs if task.run.observation else ()
    intact -= {run.check.key for run in made if run.evidence not in kept}  # A pass may rest on several runs.
    observed = {seen.criterion for seen in task.run.manual if seen.passed and seen.tree == verdict.tree}
    for criterion in task.contract.required:
        checks = [check for check in checks_of(criterion, task.planning.plan) if check.required]
        if any(check.key not in intact for check in checks) or (criterion.manual and criterion.name not in observed):
            yield f"The passing evidence for {criterion.name} is missing or altered."
