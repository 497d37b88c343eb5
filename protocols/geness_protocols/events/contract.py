"""Events of the interview and the contract."""

from geness_protocols.agreement.amendment import Proposal
from geness_protocols.agreement.contract import Contract
from geness_protocols.agreement.interview import Ledger
from geness_protocols.events.base import Event, with_receipt
from geness_protocols.task.lifecycle import Receipt, State
from geness_protocols.task.state import Run, Spec, Task
from geness_protocols.wording import tr


class LedgerUpdated(Event):
    owners = ("interviewer",)
    ledger: Ledger
    summary: str
    receipt: Receipt | None = None

    def apply(self, task: Task) -> Task:
        if self.receipt:
            task = with_receipt(task, self.receipt)
        return task.moved(State.INTERVIEWING).replace(ledger=self.ledger)

    def describe(self) -> str:
        return self.summary


class InterviewReopened(Event):
    owners = ("contract_qa",)

    def apply(self, task: Task) -> Task:
        task = task.moved(State.INTERVIEWING).replace(objection=None)
        if task.ledger is None:
            return task
        return task.replace(ledger=task.ledger.replace(closed=False, audit=None))


class AmendmentRequested(Event):
    owners = ("contract_qa",)
    words: str

    def apply(self, task: Task) -> Task:
        return task.replace(amendment=self.words)

    def describe(self) -> str:
        return tr("the user asked for a change: {words}", words=self.words)


class ContractRevised(Event):
    """The contract was submitted or checked again. Only a change of meaning makes a new revision."""

    owners = ("contract_qa",)
    contract: Contract
    faults: tuple[str, ...]
    drafted: bool = False

    def apply(self, task: Task) -> Task:
        old = task.spec or Spec(contract=self.contract, digest="", revision=0)
        spec = old.replace(
            contract=self.contract, digest=self.contract.digest, faults=self.faults, offered=True, drafted=self.drafted
        )
        if not self.faults:
            outcomes = {criterion.name: criterion.outcome for criterion in self.contract.acceptance_criteria}
            retired = sorted(old.ids.keys() - outcomes.keys())
            spec = spec.replace(ids=old.ids | outcomes, retired=tuple(retired))
        task = task.replace(spec=spec).with_planning(holds=())
        if spec.digest == old.digest:
            return task.moved(State.SPEC_READY)
        task = task.with_planning(digest=None).with_spec(revision=old.revision + 1, reviewed=False)
        if task.state == State.REOPENED:
            return task
        return task.moved(State.SPEC_READY)

    def describe(self) -> str:
        if self.faults:
            return tr("checked the contract: FAIL: {faults}", faults="; ".join(self.faults))
        return tr("checked the contract: PASS")


class ProposalsUpdated(Event):
    owners = ("contract_qa", "planner", "impl_bridge")
    proposals: tuple[Proposal, ...]
    reviewed: bool = True
    receipt: Receipt | None = None

    def apply(self, task: Task) -> Task:
        if self.receipt:
            task = with_receipt(task, self.receipt)
        return task.with_spec(proposals=self.proposals, reviewed=self.reviewed)

    def describe(self) -> str | None:
        statuses = ", ".join(f"{proposal.id} {proposal.status}" for proposal in self.proposals)
        if any(proposal.status == "open" for proposal in self.proposals):
            return tr("REVISE: {statuses}", statuses=statuses)
        return statuses or None


class ContractApproved(Event):
    """`covers_plan`, `keeps_progress` and `starts_run` are explained at the fields of `Planning` that they set."""

    owners = ("contract_qa",)
    receipt: Receipt
    covers_plan: bool = False
    keeps_progress: bool = False
    starts_run: bool = True

    def apply(self, task: Task) -> Task:
        task = with_receipt(task, self.receipt).replace(approvals=(self.receipt,), objection=None)
        task = task.with_planning(
            covered=self.covers_plan, keeps_progress=self.keeps_progress, starts_run=self.starts_run
        )
        if task.amendment is not None:
            # The attempts that were spent on the earlier wish don't count against the new one.
            granted = len(task.run.attempts) + 1 + task.execution.retry.max_successors
            task = task.replace(amendment=None).with_run(granted=max(granted, task.run.granted))
        return task.moved(State.SPEC_APPROVED).with_spec(last_approved=task.contract)

    def describe(self) -> str:
        return tr("contract approved by {actor} ({channel})", actor=self.receipt.actor, channel=self.receipt.channel)


class RunDiscarded(Event):
    """The user gave up a FAILED run's snapshot and baselines."""

    owners = ("contract_qa",)
    receipt: Receipt

    def apply(self, task: Task) -> Task:
        old = task.run
        run = Run(id=old.id, attempts=old.attempts, granted=old.granted, undone=old.undone)
        return with_receipt(task, self.receipt).replace(run=run).with_planning(baselines={})
