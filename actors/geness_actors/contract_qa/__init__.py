"""Contract QA takes in each revision of a contract, reviews it, and records its approval."""

from geness_actors.contract_qa import amending, drafting, from_spec, proposals
from geness_actors.contract_qa.faults import faults
from geness_protocols.agreement.amendment import Proposal
from geness_protocols.agreement.contract import Contract
from geness_protocols.events import (
    AmendmentRequested,
    ContractApproved,
    ContractRevised,
    DecisionRequested,
    Event,
    InterviewReopened,
    ProfileChanged,
    ProposalsUpdated,
    RunDiscarded,
    TaskOpened,
    TaskReopened,
    TaskResumed,
)
from geness_protocols.replies import ContractReply
from geness_protocols.task.decision import Decision, Outcome, emit, evolve, out_of_turn, refuse
from geness_protocols.task.effects import DraftContract, OpenInterview, ReadProjectConfig, ReviewContract
from geness_protocols.task.lifecycle import BUILDING, Code, Pending, State
from geness_protocols.task.messages import (
    Amend,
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
from geness_protocols.task.progress import attempts_request, next_step, pending
from geness_protocols.task.state import Opening, Spec, Task
from geness_protocols.value import digest
from geness_protocols.wording import tr

_DRAFTING = (State.INTERVIEWING, State.SPEC_READY, State.REOPENED)
_MAX_DRAFTERS_QUESTIONS = 3
_NOT_YET_REVIEWED = ProposalsUpdated(proposals=(), reviewed=False)


def decide(task: Task, message: Message) -> Outcome:
    match message:
        case SubmitContract(opening=opening) | RequestDraft(opening=opening) if opening and not task.seq:
            return _open(task, message, opening)
        case SubmitContract():
            return _submitted(task, message)
        case RequestDraft():
            return _request_draft(task)
        case ContractDrafted():
            return _drafted(task, message)
        case Amend():
            return _amend(task, message)
        case Reopen():
            return _reopen(task, message)
    if task.spec is None:
        return out_of_turn(task, tr("review a contract"))
    return _decide_on_contract(task, task.spec, message)


def _decide_on_contract(task: Task, spec: Spec, message: Message) -> Outcome:
    waiting = pending(task)
    match message:
        case ContractReviewed(reply=reply):
            return emit(ProposalsUpdated(proposals=proposals.from_review(spec, reply)))
        case Approve(kind="contract") if task.needs_one_approval:
            approved = ContractApproved(receipt=message.receipt, covers_plan=True, starts_run=message.run)
            return emit(approved, then=ReadProjectConfig())
        case Approve(kind="contract"):
            return emit(ContractApproved(receipt=message.receipt))
        case Reject(kind="contract", note=note):
            return emit(TaskReopened(reason=note or tr("The user turned the contract down.")))
        case Approve(kind="proposal") if waiting and waiting.subject:
            return _adopt(task, spec, waiting.subject, message)
        case Reject(kind="proposal") if waiting and waiting.subject:
            return _decline(task, spec, waiting.subject)
        case SettleAdvice(adopt=True):
            return _adopt(task, spec, message.proposal, None)
        case SettleAdvice():
            return _decline(task, spec, message.proposal)
        case Approve(kind="reopen"):
            return emit(RunDiscarded(receipt=message.receipt), TaskReopened(reason=tr("The failed run was given up.")))
        case Reject(kind="reopen"):
            return emit(DecisionRequested(request=None))
    raise TypeError(message)


def _open(task: Task, message: Message, opening: Opening) -> Outcome:
    """A file that has faults makes no task, so that fixing it and trying again leaves nothing behind."""
    opened = TaskOpened(opening=opening)
    task = evolve(task, opened)
    if isinstance(message, SubmitContract):
        found = faults(message.contract.numbered({}), message.absent)
        if found:
            return refuse(Code.CONTRACT_QA, *found)
        return _submitted(task, message).after(opened)
    outcome = _request_draft(task)
    if isinstance(outcome, Decision):
        return outcome.after(opened)
    return outcome


def _revision(task: Task, contract: Contract, absent: tuple[str, ...] = (), drafted: bool = False) -> list[Event]:
    """Returns the events of a new revision. After an approval it voids that approval, the plan and the evidence."""
    known_ids = task.spec.ids if task.spec else {}
    contract = contract.numbered(known_ids)
    revised = ContractRevised(contract=contract, faults=faults(contract, absent, task.spec), drafted=drafted)
    if task.position in _DRAFTING and not task.approval("contract"):
        return [revised]
    return [TaskReopened(reason=tr("The contract changed after its approval.")), revised]


def _then_review_if_due(task: Task, *events: Event) -> Decision:
    """A contract that is to cost one approval goes to the user as it is, without a second call of the role."""
    spec = evolve(task, *events).spec
    if (
        spec is None
        or task.needs_one_approval
        or spec.faults
        or spec.reviewed
        or spec.contract.profile.contract == "none"
    ):
        return emit(*events)
    return emit(*events, then=ReviewContract())


def _submitted(task: Task, message: SubmitContract) -> Decision:
    spec = task.spec
    if spec and message.contract.numbered(spec.ids).digest == spec.digest:
        return _submitted_unchanged(task, spec, message)
    events = [*_revision(task, message.contract, message.absent), _NOT_YET_REVIEWED]
    if message.recheck:
        return _then_review_if_due(task, *events)
    return emit(*events)


def _submitted_unchanged(task: Task, spec: Spec, message: SubmitContract) -> Decision:
    if not message.recheck or task.position not in _DRAFTING:
        return Decision()
    events: list[Event] = []
    if task.approval("contract"):
        events.append(TaskReopened(reason=tr("The contract is reviewed again.")))
    found = faults(spec.contract, message.absent, spec)
    events.append(ContractRevised(contract=spec.contract, faults=found, drafted=spec.drafted))
    return _then_review_if_due(task, *events)


def _request_draft(task: Task) -> Outcome:
    ledger = task.ledger
    if task.position not in _DRAFTING:
        return out_of_turn(task, tr("draft a contract"))
    if ledger and not ledger.closed and ledger.blockers:
        return refuse(Code.INTERVIEW_OPEN, *(f"{question.id}: {question.text}" for question in ledger.blockers))
    if ledger and not ledger.closed:
        return out_of_turn(task, tr("draft a contract"))
    if task.profile.contract == "none":
        return _draft_without_model(task, task.opening.named_paths)
    if task.note and task.note != task.objection:
        return emit(TaskResumed(), then=DraftContract(feedback=(task.note,)))
    return emit(TaskResumed(), then=DraftContract())


def _draft_without_model(task: Task, named_paths: tuple[str, ...]) -> Decision:
    earlier = amending.earlier_contract(task)
    if earlier:
        contract = amending.extended(task, earlier, named_paths)
    elif task.opening.short_path and task.ledger is None:
        contract = drafting.from_detected_commands(task, task.opening.title)
    else:
        contract = drafting.skeleton(task)
    return emit(*_revision(task, task.opening.project_checks.added_to(contract)), _NOT_YET_REVIEWED)


def _amend(task: Task, message: Amend) -> Outcome:
    words = message.words
    if task.spec is None:
        return refuse(Code.WRONG_STAGE, tr("There is no contract to amend yet."), next=next_step(task))
    events = (
        TaskReopened(reason=tr("The user asked for a change: {words}", words=words)),
        AmendmentRequested(words=words),
    )
    if task.profile.contract == "none":
        return _draft_without_model(evolve(task, *events), message.named_paths).after(*events)
    return emit(*events, then=DraftContract())


def _interview_asked_for(task: Task, reply: ContractReply) -> OpenInterview | None:
    """The drafter may ask only before the first contract of a task that has had no interview."""
    if not task.opening.short_path or task.ledger or task.spec:
        return None
    questions = tuple(question for question in reply.questions if question.blocking)
    in_full = reply.needs_interview or len(questions) > _MAX_DRAFTERS_QUESTIONS
    if not (questions or in_full):
        return None
    return OpenInterview(questions=questions, in_full=in_full and not task.opening.follows)


def _drafted(task: Task, message: ContractDrafted) -> Decision:
    """A draft that has faults goes back to the role once."""
    interview = _interview_asked_for(task, message.reply)
    if interview:
        return emit(then=interview)
    contract = task.opening.project_checks.serving(drafting.from_reply(task, message.reply))
    earlier = amending.earlier_contract(task)
    if earlier:
        contract = amending.revised(task, earlier, contract)
    contract = task.opening.project_checks.added_to(contract)
    found = faults(contract.numbered({}), message.absent) + from_spec.omissions(contract, task.opening.imported)
    if found and isinstance(task.awaiting, DraftContract) and not task.awaiting.feedback:
        return emit(then=DraftContract(feedback=found))
    events = _revision(task, contract, message.absent, drafted=True)
    return _then_review_if_due(task, *events, _NOT_YET_REVIEWED)


def _open_proposal(spec: Spec, name: str) -> Proposal | None:
    return next((proposal for proposal in spec.open_proposals if proposal.id == name), None)


def _with_proposal(spec: Spec, settled: Proposal) -> tuple[Proposal, ...]:
    by_id = {proposal.id: proposal for proposal in (*spec.proposals, settled)}
    return tuple(by_id.values())


def _decline(task: Task, spec: Spec, name: str) -> Outcome:
    proposal = _open_proposal(spec, name)
    if proposal is None:
        return refuse(Code.BAD_INPUT, tr("{name} is not an open proposal.", name=name))
    updated = ProposalsUpdated(proposals=_with_proposal(spec, proposal.replace(status="rejected")))
    if task.request and task.request.kind == "proposal":
        return emit(updated, DecisionRequested(request=None))
    return emit(updated)


def _adopt(task: Task, spec: Spec, name: str, approval: Approve | None) -> Outcome:
    proposal = _open_proposal(spec, name)
    if proposal is None:
        return refuse(Code.BAD_INPUT, tr("{name} is not an open proposal.", name=name))
    contract = proposals.applied(spec.contract, proposal)
    if contract is None:
        return refuse(Code.CONTRACT_QA, tr("{name} no longer fits the contract.", name=name), next="gee reject")
    updated = ProposalsUpdated(proposals=_with_proposal(spec, proposal.replace(status="adopted")))
    revision = _revision(task, contract, drafted=spec.drafted)
    if approval is None:
        return emit(*revision, updated)
    events = [*revision, updated.replace(receipt=approval.receipt)]
    corrected = evolve(task, *events).spec
    if not task.approval("contract") or corrected is None or corrected.faults:
        return emit(*events)
    return _approve_corrected(task, corrected, approval).after(*events)


def _approve_corrected(task: Task, corrected: Spec, approval: Approve) -> Decision:
    """The user has approved the contract and now its correction, so they are not asked for the two together."""
    receipt = approval.receipt.replace(kind="contract", digest=corrected.digest)
    is_under_way = task.may_run and task.position in BUILDING
    covers_plan = is_under_way or task.planning.covered
    approved = ContractApproved(
        receipt=receipt, covers_plan=covers_plan, keeps_progress=is_under_way, starts_run=approval.run
    )
    if covers_plan and approval.run:
        return emit(approved, then=ReadProjectConfig())
    return emit(approved)


def _reopen(task: Task, message: Reopen) -> Outcome:
    if task.state == State.FAILED:
        return emit(DecisionRequested(request=Pending(kind="reopen", digest=digest([task.id, task.seq]))))
    if task.spec is None:
        if task.ledger and task.ledger.closed:
            return emit(InterviewReopened())
        return out_of_turn(task, "reopen")
    changes_profile = message.profile not in (None, task.profile)
    keep_contract = message.stage == "plan" and not changes_profile
    if keep_contract and not task.approval("contract"):
        return out_of_turn(task, tr("reopen the plan"))
    events: list[Event] = [
        TaskReopened(reason=tr("The user reopened the {stage}.", stage=message.stage), keep_contract=keep_contract)
    ]
    if changes_profile:
        contract = task.contract.replace(profile=message.profile)
        events.append(ContractRevised(contract=contract, faults=task.spec.faults, drafted=task.spec.drafted))
    if changes_profile and message.profile and message.hosts:
        events.append(ProfileChanged(profile=message.profile, hosts=message.hosts))
    if message.stage == "brief":
        events.append(InterviewReopened())
    if keep_contract and task.is_out_of_attempts:
        events.append(DecisionRequested(request=attempts_request(task)))
    return emit(*events)
