"""A task's whole state. Events change it, and nothing else does."""

from typing import Any, Literal

from pydantic import Field

from geness_protocols.agreement.amendment import Proposal
from geness_protocols.agreement.contract import Contract, Execution
from geness_protocols.agreement.imported import ImportedSpec
from geness_protocols.agreement.interview import Ledger
from geness_protocols.agreement.plan import Plan
from geness_protocols.agreement.profile import Host, HostRecord, Profile
from geness_protocols.agreement.project_checks import ProjectChecks
from geness_protocols.config import ProjectConfig
from geness_protocols.lesson import Failure, Recalled
from geness_protocols.proof.check import Check, CheckRun
from geness_protocols.proof.evidence import ManualObservation, Observation, Review, Survey, TestStrength, Usage
from geness_protocols.proof.verdict import Feedback, Verdict
from geness_protocols.replies import Finding, LessonText
from geness_protocols.task.effects import Effect
from geness_protocols.task.lifecycle import MOVES, Blocker, Pending, PendingKind, Receipt, State
from geness_protocols.value import Value

Source = Literal["interview", "sentence", "file", "git", "import"]


class ProtocolError(Exception):
    """An actor broke the protocol. This is a fault of Geness, never of its input."""


class Opening(Value):
    """How a task begins."""

    title: str
    slug: str
    source: Source
    profile: Profile
    fallback: str | None = None  # Why `auto` chose this profile and not its first choice.
    routed_from: str | None = None
    # The task came from `gee do`, so one approval of its contract also covers a derived plan.
    short_path: bool = False
    project_checks: ProjectChecks = ProjectChecks()
    # For a follow-up, the id and the contract of the completed task that it amends.
    follows: str | None = None
    followed_contract: Contract | None = None
    named_paths: tuple[str, ...] = ()  # The words of a follow-up's sentence that are paths of the repository.
    # A host that is installed, and could review work for which the profile names neither a worker nor a reviewer.
    possible_reviewer: Host | None = None
    hosts: tuple[HostRecord, ...] = ()
    imported: ImportedSpec | None = None


class Spec(Value):
    """The contract's current revision, and where its review stands."""

    contract: Contract
    digest: str
    revision: int = 1
    drafted: bool = False  # The contract role wrote it.
    faults: tuple[str, ...] = ()
    offered: bool = True  # It may be put to the user for approval.
    reviewed: bool = False
    proposals: tuple[Proposal, ...] = ()
    ids: dict[str, str] = Field(default_factory=dict)  # The outcome of each criterion that the task ever had.
    retired: tuple[str, ...] = ()  # The ids that the current revision no longer uses.
    last_approved: Contract | None = None

    @property
    def open_proposals(self) -> tuple[Proposal, ...]:
        return tuple(proposal for proposal in self.proposals if proposal.status == "open")

    @property
    def qa_verdict(self) -> Literal["PASS", "REVISE", "FAIL"]:
        """It is FAIL while the contract has a fault, and REVISE while a proposal waits for the user."""
        if self.faults:
            return "FAIL"
        return "REVISE" if self.open_proposals else "PASS"


class ReplacedPlan(Value):
    revision: int
    reason: str


class Planning(Value):
    """What preflight found, and the plan's current revision."""

    survey: Survey | None = None
    baselines: dict[str, CheckRun] = Field(default_factory=dict)  # Each check's run before the change, by its key.
    house_rules: ProjectConfig = ProjectConfig()  # The project's config, as preflight found it.
    policy: bool = False  # The user's config lets policy approve a plan.
    lessons: tuple[Recalled, ...] = ()
    enforced: tuple[Recalled, ...] = ()
    plan: Plan | None = None
    digest: str | None = None
    revision: int = 0
    by_user: bool = False
    holds: tuple[str, ...] = ()  # The reasons why the plan can't be approved yet.
    last_approved: Plan | None = None
    last_approved_under: Contract | None = None
    # The contract's approval also covers a plan that adds no command and no permission.
    covered: bool = False
    # The contract was only corrected, so the work that is already done is checked before any more is ordered.
    keeps_progress: bool = False
    starts_run: bool = True  # Whether a covered plan runs as soon as it is derived.
    reopened_because: str | None = None  # Why the current plan is to be replaced, until the next one comes.
    replaced: tuple[ReplacedPlan, ...] = ()


class StepReport(Value):
    """What one call of the worker said and changed, for the workers and the plan role that come after it."""

    step: str
    summary: str = ""
    files: tuple[str, ...] = ()


class Attempt(Value):
    """One round of work and its verdict. It is `open` from its first step until it is judged or stopped."""

    number: int
    steps: tuple[str, ...] = ()
    usage: Usage = Usage()
    open: bool = True
    tree: str | None = None
    outcome: str | None = None
    signature: str = ""
    summary: str = ""
    failures: tuple[Failure, ...] = ()
    violations: tuple[str, ...] = ()  # The paths that were sent back.
    undetected: tuple[str, ...] = ()
    # The worker's own words. Only the impl bridge and the lesson evaluator may use them.
    wording: LessonText | None = None
    remarks: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()  # The runs of the checks that judged it.
    reports: tuple[StepReport, ...] = ()
    step_feedback: tuple[Feedback, ...] = ()  # What the checks of the step that just ended have found.

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(sorted({path for report in self.reports for path in report.files}))


class Run(Value):
    """The building of a task. It survives reopening, and so do its snapshot and its budget."""

    id: str = ""
    snapshot: str | None = None  # The tree before the work, which the task's changes are measured from.
    frozen: str | None = None  # The tree whose tests and protected files the work is held to.
    runner: str | None = None
    branch: str | None = None
    snapshot_for: str | None = None  # The digest of the plan that the snapshot was last confirmed for.
    looping: bool = False  # Failures go back to the worker without another command.
    check_first: bool = False
    tests_frozen_for: str | None = None  # Under `test-first`, the digest of the contract whose tests are written.
    frozen_tests: tuple[str, ...] = ()
    done_steps: tuple[str, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    granted: int = 0  # The total number of attempts that the user has allowed, if more than the contract does.
    fresh_from: int = 0  # How many attempts came before the user's latest decision.
    replanned_at: int = 0  # How many attempts came before Geness last asked for a new plan by itself.
    touched: tuple[str, ...] = ()  # The paths that a worker changed.
    touched_in_step: tuple[str, ...] = ()  # Those of them that the step under way has changed.
    undone: tuple[str, ...] = ()  # The paths whose content a worker undid or removed, and Geness kept.
    byproducts: tuple[str, ...] = ()
    failed_on: tuple[str, ...] = ()
    failed_probes: tuple[Check, ...] = ()  # The reviewer's probes that have yet to pass.
    accepted: tuple[str, ...] = ()
    overruled: tuple[str, ...] = ()
    refused_to_supersede: bool = False  # The user wants the checks of earlier tasks to go on holding.
    injected: tuple[str, ...] = ()  # The ids of the lessons that the worker was shown.
    feedback: tuple[Feedback, ...] = ()
    observation: Observation | None = None
    review: Review | None = None
    raised: tuple[Finding, ...] = ()  # What every review so far has found, for the next reviewer to hear.
    manual: tuple[ManualObservation, ...] = ()
    verdict: Verdict | None = None
    strength: TestStrength | None = None
    ready: bool = False  # The completion audit has passed once.

    @property
    def recent_attempts(self) -> tuple[Attempt, ...]:
        """The attempts since the user's latest decision."""
        return self.attempts[self.fresh_from :]

    @property
    def open_attempt(self) -> Attempt | None:
        if self.attempts and self.attempts[-1].open:
            return self.attempts[-1]
        return None


class Task(Value):
    id: str
    opening: Opening = Opening(title="", slug="", source="file", profile=Profile())
    state: State = State.INITIALIZING
    seq: int = 0
    handled: tuple[str, ...] = ()  # The ids of the latest commands, so that a repeated one changes nothing.
    awaiting: Effect | None = None
    epoch: int | None = None
    blocker: Blocker | None = None
    return_to: State | None = None  # The state that a paused or blocked task left.
    suspended: Effect | None = None  # The effect that resuming will perform.
    request: Pending | None = None
    note: str | None = None
    receipts: tuple[Receipt, ...] = ()  # Every approval that was ever given.
    approvals: tuple[Receipt, ...] = ()  # The approvals of a contract or plan that still stand.
    usage: Usage = Usage()
    ledger: Ledger | None = None
    amendment: str | None = None  # The user's change of mind, until they approve the contract that holds it.
    objection: str | None = None  # Why the worker found the contract wrong, until the user approves one again.
    spec: Spec | None = None
    planning: Planning = Planning()
    run: Run = Run()
    hosts: tuple[HostRecord, ...] = ()  # The hosts as they were when the profile was last chosen.
    started_at: str | None = None  # When the building began.
    ended_at: str | None = None  # When the task was completed, was cancelled or failed.
    completed_at: str | None = None

    @property
    def folder(self) -> str:
        return f".geness/tasks/{self.opening.slug}--{self.id}"

    @property
    def position(self) -> State:
        """The state, or for a paused or blocked task the state that it left."""
        return self.return_to or self.state

    @property
    def contract(self) -> Contract:
        if self.spec is None:
            raise ProtocolError(f"{self.id} has no contract")
        return self.spec.contract

    @property
    def contract_digest(self) -> str | None:
        if self.spec is None:
            return None
        return self.spec.digest

    @property
    def profile(self) -> Profile:
        if self.spec is None:
            return self.opening.profile
        return self.spec.contract.profile

    @property
    def execution(self) -> Execution:
        """The contract's rules, tightened by the project's config as preflight found it."""
        return self.planning.house_rules.tighten(self.contract.execution)

    @property
    def current_plan(self) -> Plan | None:
        """The plan, unless the contract has changed since it was made."""
        if self.planning.digest is None:
            return None
        return self.planning.plan

    @property
    def run_id(self) -> str:
        return self.run.id or f"run-{self.id.removeprefix('task-')}"

    @property
    def needs_one_approval(self) -> bool:
        """Whether the contract's next approval is to start the run, with no separate approval of a derived plan."""
        return self.opening.short_path or self.amendment is not None

    @property
    def is_amended(self) -> bool:
        """Whether the contract is to hold a change that the user asked for in words."""
        return self.amendment is not None or self.opening.follows is not None

    @property
    def only_widens_scope(self) -> bool:
        """Whether this is a follow-up that allows more files and promises nothing new, so that it may need no work."""
        followed = self.opening.followed_contract
        if followed is None or any(criterion.baseline == "fails" for criterion in self.contract.required):
            return False
        return not set(self.contract.execution.allowed_scope) <= set(followed.execution.allowed_scope)

    @property
    def by_hand(self) -> bool:
        """Whether a person, or the agent in their chat, does the work."""
        return self.profile.impl == "none"

    @property
    def writing_tests(self) -> bool:
        """Whether the policy is `test-first`, and the tests for this contract are not yet frozen."""
        is_test_first = self.contract.execution.test_policy == "test-first"
        return is_test_first and self.run.tests_frozen_for != self.contract_digest

    @property
    def max_attempts(self) -> int:
        return max(1 + self.execution.retry.max_successors, self.run.granted)

    @property
    def is_out_of_attempts(self) -> bool:
        """Whether no worker can be called. An attempt that is still open may go on to its next step."""
        return not self.by_hand and self.run.open_attempt is None and len(self.run.attempts) >= self.max_attempts

    @property
    def seconds_left(self) -> float:
        """What is left of the time budget, which counts the work since the user's latest decision and no waiting."""
        spent = sum(attempt.usage.milliseconds for attempt in self.run.recent_attempts)
        return self.execution.retry.max_minutes * 60 - spent / 1000

    @property
    def reworked(self) -> bool:
        """Whether the task was reopened with source already changed, so that new tests may pass from the start."""
        if self.planning.survey is None:
            return False
        return any(change.kind == "source" for change in self.planning.survey.observation.changes)

    def approval(self, kind: PendingKind) -> Receipt | None:
        """Returns the standing approval of the current contract or plan."""
        current_digest = self.contract_digest
        if kind == "plan":
            current_digest = self.planning.digest
        for receipt in self.approvals:
            if receipt.kind == kind and receipt.digest == current_digest:
                return receipt
        return None

    @property
    def may_run(self) -> bool:
        return bool(self.approval("contract") and self.approval("plan"))

    def moved(self, state: State) -> "Task":
        """Returns the task in another state, without whatever held it up in the last one."""
        if state != self.state and state not in MOVES[self.state]:
            raise ProtocolError(f"{self.state} can't move to {state}")
        return self.replace(state=state, blocker=None, return_to=None, suspended=None, request=None, note=None)

    def with_spec(self, **changes: Any) -> "Task":
        if self.spec is None:
            return self
        return self.replace(spec=self.spec.replace(**changes))

    def with_planning(self, **changes: Any) -> "Task":
        return self.replace(planning=self.planning.replace(**changes))

    def with_run(self, **changes: Any) -> "Task":
        return self.replace(run=self.run.replace(**changes))
