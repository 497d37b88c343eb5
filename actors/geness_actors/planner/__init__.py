"""The planner judges preflight, gates the plan, and records its approval and the snapshot."""

from geness_actors.planner import approval_policy, drafting, gate, preflight
from geness_protocols.agreement.plan import Plan
from geness_protocols.events import (
    DecisionRequested,
    Event,
    PlanApproved,
    PlanRevised,
    PreflightBegan,
    ProposalsUpdated,
    SnapshotApproved,
    TaskReopened,
    TreeFrozen,
    TreeSurveyed,
)
from geness_protocols.lesson import Failure, Recalled
from geness_protocols.proof.evidence import Survey
from geness_protocols.task.decision import Decision, Outcome, emit, evolve, out_of_turn, refuse
from geness_protocols.task.effects import Learn, Proceed, ProposePlan, RunPreflight, TakeSnapshot
from geness_protocols.task.lifecycle import BUILDING, Code, Pending, Receipt, State
from geness_protocols.task.messages import (
    Approve,
    EditPlan,
    Message,
    PlanProposed,
    PreflightRan,
    ProjectConfigRead,
    Reject,
    RequestPlan,
    RequestSnapshot,
    SnapshotTaken,
)
from geness_protocols.task.progress import attempts_request
from geness_protocols.task.state import Task
from geness_protocols.wording import tr


def decide(task: Task, message: Message) -> Outcome:
    if not task.approval("contract"):
        return out_of_turn(task, "plan")
    match message:
        case RequestPlan(plan=None) if task.is_out_of_attempts and not task.planning.covered:
            return _ask_for_attempts_first(task)
        case RequestPlan():
            return _begin(task, message)
        case ProjectConfigRead(config=config):
            return _begin(task, RequestPlan(house_rules=config, policy=task.planning.policy))
        case PreflightRan():
            return _preflight_ran(task, message)
        case PlanProposed():
            return _plan_proposed(task, message)
        case EditPlan(plan=plan) if task.planning.digest and plan != task.planning.plan:
            return _plan_edited(task, plan)
        case EditPlan():
            return Decision()
        case Approve(kind="plan"):
            return _approve(task, message.receipt, looping=message.run)
        case Reject(kind="plan", note=note):
            return emit(TaskReopened(reason=note or tr("The user turned the plan down."), keep_contract=True))
        case RequestSnapshot(tree=tree) if task.may_run and task.position in BUILDING:
            return emit(DecisionRequested(request=Pending(kind="snapshot", digest=tree)))
        case RequestSnapshot():
            return refuse(Code.WRONG_STAGE, tr("There is no snapshot to renew until the plan is approved."))
        case Approve(kind="snapshot"):
            return emit(SnapshotApproved(receipt=message.receipt), then=TakeSnapshot(renew=True))
        case Reject(kind="snapshot"):
            return emit(DecisionRequested(request=None))
        case SnapshotTaken():
            return _snapshot_taken(task, message)
    raise TypeError(message)


def _ask_for_attempts_first(task: Task) -> Decision:
    """A plan that no worker may carry out would cost a model call and an approval, and then block."""
    asked = DecisionRequested(request=attempts_request(task))
    if task.state == State.REOPENED:
        return emit(asked)
    return emit(TaskReopened(reason=tr("A new plan needs more attempts."), keep_contract=True), asked)


def _begin(task: Task, message: RequestPlan) -> Decision:
    own_plan = message.plan or _users_plan_to_keep(task)
    began = PreflightBegan(house_rules=message.house_rules, policy=message.policy, own_plan=own_plan)
    return emit(began, ProposalsUpdated(proposals=preflight.declined(task)), then=RunPreflight())


def _users_plan_to_keep(task: Task) -> Plan | None:
    """A plan that the user wrote or edited for this contract is kept, unless they turned it down for the role's."""
    was_turned_down = task.state == State.REOPENED and approval_policy.was_never_approved(task)
    if not task.planning.by_user or (was_turned_down and task.profile.plan != "none"):
        return None
    return task.current_plan


def _preflight_again(task: Task, own_plan: Plan | None) -> PreflightBegan:
    return PreflightBegan(house_rules=task.planning.house_rules, policy=task.planning.policy, own_plan=own_plan)


def _survey_events(
    task: Task, survey: Survey, lessons: tuple[Recalled, ...], enforced: tuple[Recalled, ...]
) -> list[Event]:
    baselines = preflight.baselines(task, survey)
    objections = preflight.objections(task, survey, baselines)
    holds = tuple(objection.reason for objection in objections)
    surveyed = TreeSurveyed(survey=survey, baselines=baselines, holds=holds, lessons=lessons, enforced=enforced)
    proposals = (*preflight.corrections(objections), *preflight.declined(task))
    return [surveyed, ProposalsUpdated(proposals=proposals)]


def _wrong_assumption(reason: str, subject: str) -> Decision:
    failure = Failure(phase="preflight", module=subject, kind="wrong assumption", check=subject)
    return emit(TaskReopened(reason=reason), then=Learn(failures=(failure,)))


def _preflight_ran(task: Task, message: PreflightRan) -> Decision:
    absent = message.survey.absent
    if absent:
        return _wrong_assumption(
            tr("The contract relies on {absent}, which preflight didn't find.", absent=", ".join(absent)), absent[0]
        )
    events = _survey_events(task, message.survey, message.lessons, message.enforced)
    task = evolve(task, *events)
    if task.planning.holds:
        return emit(*events)
    return _make_plan(task, message.at).after(*events)


def _make_plan(task: Task, at: str) -> Decision:
    planning = task.planning
    if planning.by_user and planning.plan:
        return _put_through_gate(task, planning.plan, at, by_user=True)
    if planning.covered:
        for plan in _plans_that_need_no_role(task):
            if not gate.faults(task, drafting.with_tests_step(task, plan)):
                return _put_through_gate(task, plan, at)
    if task.profile.plan == "none":
        return _put_through_gate(task, drafting.derived(task), at)
    return emit(then=ProposePlan())


def _plans_that_need_no_role(task: Task) -> list[Plan]:
    """The plan that the user last approved comes first where its steps are done or its probes would be lost."""
    earlier = task.planning.last_approved
    if earlier and (task.planning.keeps_progress or earlier.probes):
        return [earlier, drafting.derived(task)]
    return [drafting.derived(task)]


def _plan_proposed(task: Task, message: PlanProposed) -> Decision:
    """A plan that the gate holds goes back to the role once."""
    wrong = (message.reply.wrong_assumption or "").strip()
    if wrong:
        return _wrong_assumption(
            tr("The plan role found a wrong assumption: {wrong}", wrong=wrong), task.execution.allowed_scope[0]
        )
    plan = drafting.from_reply(message.reply)
    if isinstance(task.awaiting, ProposePlan) and task.awaiting.stall:
        return _replace_stalled_plan(task, plan, message.at)
    faults = gate.faults(task, plan)
    if faults and isinstance(task.awaiting, ProposePlan) and not task.awaiting.feedback:
        return emit(then=ProposePlan(feedback=faults))
    return _put_through_gate(task, plan, message.at)


def _replace_stalled_plan(task: Task, plan: Plan, at: str) -> Decision:
    """Nobody is asked, so only the method may change. With no such plan, the task stops as it would have."""
    stalled = task.planning.plan
    if stalled is None:
        return emit(then=Proceed())
    plan = drafting.with_tests_step(task, plan.replace(probes=stalled.probes))
    if plan == stalled or gate.faults(task, plan) or approval_policy.has_risky_step(plan):
        return emit(then=Proceed())
    receipt = Receipt(kind="plan", digest=plan.digest_under(task.contract), actor="policy", channel="policy", at=at)
    approved = PlanApproved(receipt=receipt, run_id=task.run_id, looping=True, after_stall=True)
    return emit(PlanRevised(plan=plan, holds=(), by_user=False), approved, then=TakeSnapshot(keep_frozen=True))


def _plan_edited(task: Task, plan: Plan) -> Decision:
    """An edit of plan.md voids the plan's approval, and only the user can give the next."""
    began = _preflight_again(task, own_plan=plan)
    holds = []
    if task.planning.survey:
        objections = preflight.objections(task, task.planning.survey, task.planning.baselines)
        holds = [objection.reason for objection in objections]
    plan = drafting.with_tests_step(task, plan)
    holds.extend(gate.faults(task, plan))
    return emit(began, PlanRevised(plan=plan, holds=tuple(holds), by_user=True))


def _put_through_gate(task: Task, plan: Plan, at: str, by_user: bool = False) -> Decision:
    plan = drafting.with_tests_step(task, plan)
    revised = PlanRevised(plan=plan, holds=gate.faults(task, plan), by_user=by_user)
    if revised.holds:
        return emit(revised)
    receipt = Receipt(kind="plan", digest=plan.digest_under(task.contract), actor="policy", channel="policy", at=at)
    if approval_policy.is_covered_by_the_contract(task, plan):
        # The user saw no plan, and so no list of the edited tests that a new snapshot would freeze.
        return _approve(task, receipt, looping=task.planning.starts_run, keep_frozen=True).after(revised)
    if approval_policy.policy_approves(task, plan):
        return _approve(task, receipt, looping=False).after(revised)
    return emit(revised)


def _approve(task: Task, receipt: Receipt, looping: bool, keep_frozen: bool = False) -> Decision:
    approved = PlanApproved(receipt=receipt, run_id=task.run_id, looping=looping)
    return emit(approved, then=TakeSnapshot(keep_frozen=keep_frozen))


def _snapshot_taken(task: Task, message: SnapshotTaken) -> Decision:
    """If the tree changed between preflight and the approval, it is judged again before it is frozen."""
    events: list[Event] = []
    if message.survey:
        events = _survey_events(task, message.survey, task.planning.lessons, task.planning.enforced)
        if evolve(task, *events).planning.holds:
            return emit(_preflight_again(task, _users_plan_to_keep(task)), *events)
    frozen = TreeFrozen(snapshot=message.snapshot, frozen=message.frozen, runner=message.runner, branch=message.branch)
    if not task.run.looping:
        return emit(*events, frozen)
    return emit(*events, frozen, then=Proceed())
