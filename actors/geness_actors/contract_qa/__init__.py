"""Contract QA takes in each revision of a contract, reviews it, and records its approval."""

from geness_actors.contract_qa import drafting
from geness_actors.contract_qa.faults import faults
from geness_protocols.amendment import Proposal, amended
from geness_protocols.contract import Contract
from geness_protocols.decision import Decision, Outcome, emit, evolve, out_of_turn, refuse
from geness_protocols.effects import DraftContract, ReviewContract
from geness_protocols.events import (
    ContractApproved,
    ContractRevised,
    DecisionRequested,
    Event,
    InterviewReopened,
    ProposalsUpdated,
    RunDiscarded,
    TaskOpened,
    TaskReopened,
    TaskResumed,
)
from geness_protocols.lifecycle import Code, Pending, Receipt, State
from geness_protocols.messages import (
    Approve,
    ContractDrafted,
    ContractReviewed,
    Message,
    Reject,
    Reopen,
    RequestDraft,
    SettleAdvice,
    SubmitContract,
)
from geness_protocols.progress import pending
from geness_protocols.replies import QaReply
from geness_protocols.task import Spec, Task
from geness_protocols.value import digest

_DRAFTING = (State.INTERVIEWING, State.SPEC_READY, State.REOPENED)
_MOST_PROPOSALS = 8


def decide(task: Task, message: Message) -> Outcome:
    match message:
        case SubmitContract(opening=opening) | RequestDraft(opening=opening) if opening and not task.seq:
            opened = TaskOpened(opening=opening)
            return _first(evolve(task, opened), message, opened)
        case SubmitContract():
            return _submitted(task, message)
        case RequestDraft():
            return _draft(task)
        case ContractDrafted():
            return _drafted(task, message)
        case Reopen():
            return _reopen(task, message)
    return _review(task, task.spec, message) if task.spec else out_of_turn(task, "review a contract")


def _review(task: Task, spec: Spec, message: Message) -> Outcome:
    waiting = pending(task)
    match message:
        case ContractReviewed(reply=reply):
            return emit(ProposalsUpdated(proposals=_proposals(spec, reply)))
        case Approve(kind="contract"):
            return emit(ContractApproved(receipt=message.receipt))
        case Reject(kind="contract", note=note):
            return emit(TaskReopened(reason=note or "The user turned the contract down."))
        case Approve(kind="proposal") if waiting and waiting.subject:
            return _settle(task, spec, waiting.subject, adopt=True, receipt=message.receipt)
        case Reject(kind="proposal") if waiting and waiting.subject:
            return _settle(task, spec, waiting.subject, adopt=False)
        case SettleAdvice():
            return _settle(task, spec, message.proposal, message.adopt)
        case Approve(kind="reopen"):
            return emit(RunDiscarded(receipt=message.receipt), TaskReopened(reason="The failed run was given up."))
        case Reject(kind="reopen"):
            return emit(DecisionRequested(request=None))
    raise TypeError(message)


def _first(task: Task, message: Message, opened: TaskOpened) -> Outcome:
    """A file that code can already fault makes no task, so that mending it and trying again leaves no litter."""
    if isinstance(message, SubmitContract):
        if found := faults(message.contract.numbered({}), message.absent):
            return refuse(Code.CONTRACT_QA, *found)
        return _submitted(task, message).after(opened)
    outcome = _draft(task)
    return outcome.after(opened) if isinstance(outcome, Decision) else outcome


def _revision(task: Task, contract: Contract, absent: tuple[str, ...] = (), drafted: bool = False) -> list[Event]:
    """A change of meaning after approval voids the approval, the plan and the evidence."""
    spec = task.spec
    contract = contract.numbered(spec.ids if spec else {})
    revised = ContractRevised(contract=contract, faults=faults(contract, absent, spec), drafted=drafted)
    voids = task.position not in _DRAFTING or task.approval("contract")
    return [TaskReopened(reason="The contract changed after its approval."), revised] if voids else [revised]


def _reviewed(task: Task, *events: Event) -> Decision:
    """These events, and then the contract role's review if it is due."""
    spec = evolve(task, *events).spec
    due = spec and not spec.faults and not spec.reviewed and spec.contract.profile.contract != "none"
    return emit(*events, then=ReviewContract() if due else None)


def _submitted(task: Task, message: SubmitContract) -> Decision:
    spec = task.spec
    if spec and message.contract.numbered(spec.ids).digest == spec.digest:
        if not message.recheck or task.position not in _DRAFTING:
            return Decision()
        found = faults(spec.contract, message.absent, spec)
        voided = [TaskReopened(reason="The contract is reviewed again.")] if task.approval("contract") else []
        return _reviewed(task, *voided, ContractRevised(contract=spec.contract, faults=found, drafted=spec.drafted))
    events = [*_revision(task, message.contract, message.absent), ProposalsUpdated(proposals=(), reviewed=False)]
    return _reviewed(task, *events) if message.recheck else emit(*events)


def _draft(task: Task) -> Outcome:
    ledger = task.ledger
    if task.position not in _DRAFTING:
        return out_of_turn(task, "draft a contract")
    if ledger and not ledger.closed:
        left = [f"{question.id}: {question.text}" for question in ledger.blockers]
        return refuse(Code.INTERVIEW_OPEN, *left) if left else out_of_turn(task, "draft a contract")
    if task.profile.contract == "none":
        return emit(*_revision(task, drafting.skeleton(task)), ProposalsUpdated(proposals=(), reviewed=False))
    return emit(TaskResumed(), then=DraftContract(feedback=(task.note,) if task.note else ()))


def _drafted(task: Task, message: ContractDrafted) -> Decision:
    """A draft that code faults goes back to the role once."""
    contract = drafting.from_reply(task, message.reply)
    found = faults(contract.numbered({}), message.absent)
    if found and isinstance(task.awaiting, DraftContract) and not task.awaiting.feedback:
        return emit(then=DraftContract(feedback=found))
    events = _revision(task, contract, message.absent, drafted=True)
    return _reviewed(task, *events, ProposalsUpdated(proposals=(), reviewed=False))


def _applied(contract: Contract, proposal: Proposal) -> Contract | None:
    try:
        return amended(contract, proposal.edits)
    except ValueError:
        return None


def _proposals(spec: Spec, reply: QaReply) -> tuple[Proposal, ...]:
    """The suggestions that would leave a sound contract. They hold a drafted contract, and never a user's own."""
    kept: list[Proposal] = []
    for suggestion in reply.proposals:
        proposal = Proposal(id=f"P-{len(kept) + 1:03}", holds=spec.drafted, **dict(suggestion))
        result = _applied(spec.contract, proposal)
        sound = result is not None and result != spec.contract and not faults(result, (), spec)
        if sound and all(proposal.edits != other.edits for other in kept):
            kept.append(proposal)
    return tuple(kept[:_MOST_PROPOSALS])


def _settle(task: Task, spec: Spec, name: str, adopt: bool, receipt: Receipt | None = None) -> Outcome:
    proposal = next((p for p in spec.proposals if p.id == name and p.status == "open"), None)
    if proposal is None:
        return refuse(Code.BAD_INPUT, f"{name} is not an open proposal.")
    settled = proposal.replace(status="adopted" if adopt else "rejected")
    updated = ProposalsUpdated(
        proposals=tuple(settled if p is proposal else p for p in spec.proposals), receipt=receipt
    )
    if not adopt:
        return emit(updated)
    contract = _applied(spec.contract, proposal)
    if contract is None:
        return refuse(Code.CONTRACT_QA, f"{name} no longer fits the contract.", next="gee reject")
    return emit(*_revision(task, contract, drafted=spec.drafted), updated)


def _reopen(task: Task, message: Reopen) -> Outcome:
    if task.state == State.FAILED:
        return emit(DecisionRequested(request=Pending(kind="reopen", digest=digest([task.id, task.seq]))))
    if task.spec is None:
        closed = task.ledger is not None and task.ledger.closed
        return emit(InterviewReopened()) if closed else out_of_turn(task, "reopen")
    recast = message.profile not in (None, task.profile)
    keep = message.stage == "plan" and not recast
    if keep and not task.approval("contract"):
        return out_of_turn(task, "reopen the plan")
    events: list[Event] = [TaskReopened(reason=f"The user reopened the {message.stage}.", keep_contract=keep)]
    if recast:
        contract = task.contract.replace(profile=message.profile)
        events.append(ContractRevised(contract=contract, faults=task.spec.faults, drafted=task.spec.drafted))
    return emit(*events, *([InterviewReopened()] if message.stage == "brief" else []))
