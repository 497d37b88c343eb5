"""Events of the brief, the contract and the plan."""

from geness_protocols.amendment import Proposal
from geness_protocols.check import CheckRun
from geness_protocols.config import ProjectConfig
from geness_protocols.contract import Contract
from geness_protocols.events.base import Event, merged, voided, with_receipt
from geness_protocols.evidence import Survey
from geness_protocols.interview import Ledger
from geness_protocols.lesson import Recalled
from geness_protocols.lifecycle import Receipt, State
from geness_protocols.plan import Plan
from geness_protocols.task import Run, Spec, Task


class LedgerUpdated(Event):
    owners = ("interviewer",)
    ledger: Ledger
    summary: str
    receipt: Receipt | None = None

    def apply(self, task: Task) -> Task:
        task = with_receipt(task, self.receipt) if self.receipt else task
        return task.moved(State.INTERVIEWING).replace(ledger=self.ledger)

    def describe(self) -> str:
        return self.summary


class InterviewReopened(Event):
    owners = ("contract_qa",)

    def apply(self, task: Task) -> Task:
        ledger = task.ledger and task.ledger.replace(closed=False, audit=None)
        return task.moved(State.INTERVIEWING).replace(ledger=ledger)


class ContractRevised(Event):
    owners = ("contract_qa",)
    contract: Contract
    faults: tuple[str, ...]
    drafted: bool = False

    def apply(self, task: Task) -> Task:
        old = task.spec or Spec(contract=self.contract, digest="", revision=0)
        digest = self.contract.digest
        spec = old.replace(
            contract=self.contract,
            digest=digest,
            revision=old.revision + (digest != old.digest),
            faults=self.faults,
            offered=True,
            drafted=self.drafted,
        )
        if not self.faults:
            outcomes = {criterion.name: criterion.outcome for criterion in self.contract.acceptance_criteria}
            spec = spec.replace(ids=old.ids | outcomes, retired=tuple(sorted(old.ids.keys() - outcomes)))
        task = task.replace(spec=spec).with_planning(holds=())
        if digest == old.digest:
            return task.moved(State.SPEC_READY)
        task = task.with_planning(digest=None).with_spec(reviewed=False)
        return task if task.state == State.REOPENED else task.moved(State.SPEC_READY)

    def describe(self) -> str:
        return f"checked the contract: {'; '.join(self.faults) or 'PASS'}"


class ProposalsUpdated(Event):
    owners = ("contract_qa", "planner")
    proposals: tuple[Proposal, ...]
    reviewed: bool = True
    receipt: Receipt | None = None

    def apply(self, task: Task) -> Task:
        task = with_receipt(task, self.receipt) if self.receipt else task
        return task.with_spec(proposals=self.proposals, reviewed=self.reviewed)

    def describe(self) -> str | None:
        return ", ".join(f"{proposal.id} {proposal.status}" for proposal in self.proposals) or None


class ContractApproved(Event):
    owners = ("contract_qa",)
    receipt: Receipt

    def apply(self, task: Task) -> Task:
        task = with_receipt(task, self.receipt).replace(approvals=(self.receipt,))
        return task.moved(State.SPEC_APPROVED).with_spec(last_approved=task.contract)

    def describe(self) -> str:
        return f"contract approved by {self.receipt.actor} ({self.receipt.channel})"


class RunDiscarded(Event):
    """A FAILED run's snapshot and baselines are given up, by the user's word."""

    owners = ("contract_qa",)
    receipt: Receipt

    def apply(self, task: Task) -> Task:
        run = Run(id=task.run.id, attempts=task.run.attempts, granted=task.run.granted)
        return with_receipt(task, self.receipt).replace(run=run).with_planning(baselines={})


class PreflightBegan(Event):
    owners = ("planner",)
    house_rules: ProjectConfig
    policy: bool
    own_plan: Plan | None

    def apply(self, task: Task) -> Task:
        task = voided(task, "plan").moved(State.PREFLIGHT).replace(note=task.note)
        own = {"plan": self.own_plan} if self.own_plan else {}
        settings = {"house_rules": self.house_rules, "policy": self.policy}
        return task.with_planning(holds=(), by_user=bool(own), **settings, **own)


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
        runs = "; ".join(f"{run.check.owner} {run}" for run in self.survey.observation.runs)
        return f"preflight holds: {'; '.join(self.holds)}" if self.holds else f"before the change: {runs}"


class PlanRevised(Event):
    owners = ("planner",)
    plan: Plan
    holds: tuple[str, ...]
    by_user: bool

    def apply(self, task: Task) -> Task:
        digest = self.plan.digest_under(task.contract)
        revision = task.planning.revision + (digest != task.planning.digest)
        task = voided(task, "plan").moved(State.PLAN_READY)
        return task.with_planning(digest=digest, revision=revision, **dict(self))

    def describe(self) -> str:
        return f"planned {', '.join(step.id for step in self.plan.steps)}: {'; '.join(self.holds) or 'CLEAR'}"


class PlanApproved(Event):
    owners = ("planner",)
    receipt: Receipt
    run_id: str
    looping: bool

    def apply(self, task: Task) -> Task:
        planning, run = task.planning, task.run
        same = planning.last_approved == planning.plan and planning.last_approved_under == task.contract
        task = with_receipt(task, self.receipt).replace(approvals=(*task.approvals, self.receipt))
        task = task.with_planning(last_approved=planning.plan, last_approved_under=task.contract)
        return task.moved(State.PLAN_APPROVED).with_run(
            id=self.run_id,
            looping=self.looping,
            done_steps=run.done_steps if same else (),
            feedback=run.feedback if same else (),
            fresh_from=len(run.attempts),
        )

    def describe(self) -> str:
        return f"plan approved by {self.receipt.actor} ({self.receipt.channel})"


class SnapshotApproved(Event):
    owners = ("planner",)
    receipt: Receipt

    def apply(self, task: Task) -> Task:
        task = voided(with_receipt(task, self.receipt)).moved(State.RUNNING)
        return task.with_run(touched=(), feedback=(), fresh_from=len(task.run.attempts))

    def describe(self) -> str:
        return "the user asked for a new snapshot"


class TreeFrozen(Event):
    owners = ("planner",)
    snapshot: str
    frozen: str
    runner: str | None
    branch: str | None

    def apply(self, task: Task) -> Task:
        return task.with_run(snapshot_for=task.planning.digest, **dict(self))

    def describe(self) -> str:
        return "took the snapshot and froze the protected files"
