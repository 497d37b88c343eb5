"""Events of preflight, the plan and the snapshot."""

from geness_protocols.agreement.plan import Plan
from geness_protocols.config import ProjectConfig
from geness_protocols.events.base import Event, counting_attempts_anew, merged, voided, with_receipt
from geness_protocols.lesson import Recalled
from geness_protocols.proof.check import CheckRun
from geness_protocols.proof.evidence import Survey
from geness_protocols.task.lifecycle import Receipt, State
from geness_protocols.task.state import ReplacedPlan, Task
from geness_protocols.wording import tr


class PreflightBegan(Event):
    """`own_plan` is a plan that the user wrote or edited."""

    owners = ("planner",)
    house_rules: ProjectConfig
    policy: bool
    own_plan: Plan | None

    def apply(self, task: Task) -> Task:
        task = voided(task, "plan").moved(State.PREFLIGHT).replace(note=task.note)
        task = task.with_planning(holds=(), house_rules=self.house_rules, policy=self.policy, by_user=False)
        if self.own_plan is None:
            return task
        return task.with_planning(plan=self.own_plan, by_user=True)


class TreeSurveyed(Event):
    owners = ("planner",)
    survey: Survey
    baselines: dict[str, CheckRun]
    holds: tuple[str, ...]
    lessons: tuple[Recalled, ...]
    enforced: tuple[Recalled, ...]

    def apply(self, task: Task) -> Task:
        byproducts = merged(task.run.byproducts, self.survey.observation.byproducts)
        return task.with_planning(**dict(self)).with_run(byproducts=byproducts)

    def describe(self) -> str:
        if self.holds:
            return tr("preflight stopped: {holds}", holds="; ".join(self.holds))
        runs = "; ".join(f"{run.check.owner} {run}" for run in self.survey.observation.runs)
        return tr("before the change: {runs}", runs=runs)


class PlanRevised(Event):
    owners = ("planner",)
    plan: Plan
    holds: tuple[str, ...]
    by_user: bool

    def apply(self, task: Task) -> Task:
        digest = self.plan.digest_under(task.contract)
        revision = task.planning.revision
        if digest != task.planning.digest:
            task = self._with_the_last_plan_replaced(task)
            revision += 1
        task = voided(task, "plan").moved(State.PLAN_READY).with_planning(reopened_because=None)
        return task.with_planning(digest=digest, revision=revision, **dict(self))

    def _with_the_last_plan_replaced(self, task: Task) -> Task:
        planning = task.planning
        if not planning.revision:
            return task
        reason = planning.reopened_because or tr("It was planned again.")
        if self.by_user and planning.digest:
            reason = planning.reopened_because or tr("The user changed it.")
        replaced = ReplacedPlan(revision=planning.revision, reason=reason)
        return task.with_planning(replaced=(*planning.replaced, replaced))

    def describe(self) -> str:
        steps = ", ".join(step.id for step in self.plan.steps)
        return tr("planned {steps}: {holds}", steps=steps, holds="; ".join(self.holds) or "CLEAR")


class PlanApproved(Event):
    """A plan that comes `after_stall` is no decision of the user's, so the budget and the feedback stay as they are."""

    owners = ("planner",)
    receipt: Receipt
    run_id: str
    looping: bool
    after_stall: bool = False

    def apply(self, task: Task) -> Task:
        planning = task.planning
        is_same_plan = planning.last_approved == planning.plan
        is_same_contract = planning.last_approved_under == task.contract
        if self.after_stall:
            task = task.with_run(done_steps=())
        elif is_same_plan and planning.keeps_progress:
            task = task.with_run(feedback=(), check_first=True)
        elif not (is_same_plan and is_same_contract):
            task = task.with_run(feedback=(), done_steps=(), check_first=False)
        task = with_receipt(task, self.receipt).replace(approvals=(*task.approvals, self.receipt))
        task = task.with_planning(
            last_approved=planning.plan, last_approved_under=task.contract, covered=False, keeps_progress=False
        )
        task = task.moved(State.PLAN_APPROVED).with_run(id=self.run_id, looping=self.looping)
        if self.after_stall:
            return task
        return counting_attempts_anew(task)

    def describe(self) -> str:
        return tr("plan approved by {actor} ({channel})", actor=self.receipt.actor, channel=self.receipt.channel)


class SnapshotApproved(Event):
    owners = ("planner",)
    receipt: Receipt

    def apply(self, task: Task) -> Task:
        task = voided(with_receipt(task, self.receipt)).moved(State.RUNNING)
        return counting_attempts_anew(task).with_run(touched=(), feedback=())

    def describe(self) -> str:
        return tr("the user asked for a new snapshot")


class TreeFrozen(Event):
    owners = ("planner",)
    snapshot: str
    frozen: str
    runner: str | None
    branch: str | None

    def apply(self, task: Task) -> Task:
        return task.with_run(snapshot_for=task.planning.digest, **dict(self))

    def describe(self) -> str:
        return tr("took the snapshot and froze the protected files")
