"""The planner judges preflight, gates the plan, and records its approval and the snapshot."""

from geness_actors.planner import drafting, gate, preflight
from geness_protocols.decision import Decision, Outcome, emit, evolve, out_of_turn, refuse
from geness_protocols.effects import Learn, Proceed, ProposePlan, RunPreflight, TakeSnapshot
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
from geness_protocols.evidence import Survey
from geness_protocols.lesson import Failure, Recalled
from geness_protocols.lifecycle import BUILDING, Code, Pending, Receipt, State
from geness_protocols.messages import (
    Approve,
    EditPlan,
    Message,
    PlanProposed,
    PreflightRan,
    Reject,
    RequestPlan,
    RequestSnapshot,
    SnapshotTaken,
)
from geness_protocols.plan import Plan
from geness_protocols.task import Task


def decide(task: Task, message: Message) -> Outcome:
    if not task.approval("contract"):
        return out_of_turn(task, "plan")
    match message:
        case RequestPlan():
            return _begin(task, message)
        case PreflightRan():
            return _surveyed(task, message)
        case PlanProposed():
            return _proposed(task, message)
        case EditPlan(plan=plan) if task.planning.digest and plan != task.planning.plan:
            return emit(*_edited(task, plan))
        case EditPlan():
            return Decision()
        case Approve(kind="plan"):
            return _approved(task, message.receipt, looping=message.run)
        case Reject(kind="plan", note=note):
            return emit(TaskReopened(reason=note or "The user turned the plan down.", keep_contract=True))
        case RequestSnapshot(tree=tree) if task.may_run and task.position in BUILDING:
            return emit(DecisionRequested(request=Pending(kind="snapshot", digest=tree)))
        case RequestSnapshot():
            return refuse(Code.WRONG_STAGE, "There is no snapshot to renew until the plan is approved.")
        case Approve(kind="snapshot"):
            return emit(SnapshotApproved(receipt=message.receipt), then=TakeSnapshot(renew=True))
        case Reject(kind="snapshot"):
            return emit(DecisionRequested(request=None))
        case SnapshotTaken():
            return _snapshot_taken(task, message)
    raise TypeError(message)


def _begin(task: Task, message: RequestPlan) -> Decision:
    """A plan that the user wrote or edited for this contract is kept, unless they turned it down for the role's."""
    planning = task.planning
    turned_down = task.state == State.REOPENED and gate.unapproved(task) and task.profile.plan != "none"
    own = message.plan or (planning.plan if planning.by_user and planning.digest and not turned_down else None)
    began = PreflightBegan(house_rules=message.house_rules, policy=message.policy, own_plan=own)
    return emit(began, ProposalsUpdated(proposals=()), then=RunPreflight())


def _survey(task: Task, survey: Survey, lessons: tuple[Recalled, ...], enforced: tuple[Recalled, ...]) -> list[Event]:
    baselines = preflight.baselines(task, survey)
    holds, proposals = preflight.judge(task, survey, baselines)
    surveyed = TreeSurveyed(survey=survey, baselines=baselines, holds=holds, lessons=lessons, enforced=enforced)
    return [surveyed, ProposalsUpdated(proposals=proposals)]


def _wrong_assumption(reason: str, subject: str) -> Decision:
    failure = Failure(phase="preflight", module=subject, kind="wrong assumption", check=subject)
    return emit(TaskReopened(reason=reason), then=Learn(failures=(failure,)))


def _surveyed(task: Task, message: PreflightRan) -> Decision:
    if absent := message.survey.absent:
        return _wrong_assumption(f"The contract relies on {', '.join(absent)}, which preflight didn't find.", absent[0])
    events = _survey(task, message.survey, message.lessons, message.enforced)
    task = evolve(task, *events)
    planning = task.planning
    if planning.holds:
        return emit(*events)
    if planning.by_user and planning.plan:
        return _gated(task, planning.plan, message.at, by_user=True).after(*events)
    if task.profile.plan == "none":
        return _gated(task, drafting.derived(task), message.at).after(*events)
    return emit(*events, then=ProposePlan())


def _proposed(task: Task, message: PlanProposed) -> Decision:
    """A plan that the gate holds goes back to the role once."""
    if wrong := (message.reply.wrong_assumption or "").strip():
        return _wrong_assumption(f"The plan role found a wrong assumption: {wrong}", task.execution.allowed_scope[0])
    plan = drafting.from_reply(message.reply)
    holds = gate.holds(task, plan)
    if holds and isinstance(task.awaiting, ProposePlan) and not task.awaiting.feedback:
        return emit(then=ProposePlan(feedback=holds))
    return _gated(task, plan, message.at)


def _edited(task: Task, plan: Plan) -> list[Event]:
    """An edit of plan.md voids the plan's approval, and only the user can give the next."""
    planning = task.planning
    began = PreflightBegan(house_rules=planning.house_rules, policy=planning.policy, own_plan=plan)
    unmet = preflight.judge(task, planning.survey, planning.baselines)[0] if planning.survey else ()
    plan = drafting.with_tests_step(task, plan)
    return [began, PlanRevised(plan=plan, holds=(*unmet, *gate.holds(task, plan)), by_user=True)]


def _gated(task: Task, plan: Plan, at: str, by_user: bool = False) -> Decision:
    plan = drafting.with_tests_step(task, plan)
    revised = PlanRevised(plan=plan, holds=gate.holds(task, plan), by_user=by_user)
    if revised.holds or not gate.policy_approves(task, plan):
        return emit(revised)
    receipt = Receipt(kind="plan", digest=plan.digest_under(task.contract), actor="policy", channel="policy", at=at)
    return _approved(task, receipt, looping=False).after(revised)


def _approved(task: Task, receipt: Receipt, looping: bool) -> Decision:
    run_id = task.run.id or f"run-{task.id.removeprefix('task-')}"
    return emit(PlanApproved(receipt=receipt, run_id=run_id, looping=looping), then=TakeSnapshot())


def _snapshot_taken(task: Task, message: SnapshotTaken) -> Decision:
    """If the tree moved between preflight and approval, it is judged again before it is frozen."""
    frozen = TreeFrozen(snapshot=message.snapshot, frozen=message.frozen, runner=message.runner, branch=message.branch)
    events: list[Event] = []
    if message.survey:
        planning = task.planning
        events = _survey(task, message.survey, planning.lessons, planning.enforced)
        if evolve(task, *events).planning.holds:
            own = planning.plan if planning.by_user else None
            return emit(PreflightBegan(house_rules=planning.house_rules, policy=planning.policy, own_plan=own), *events)
    return emit(*events, frozen, then=Proceed() if task.run.looping else None)
