"""A task's whole state. Events change it, and nothing else does."""

from typing import Any, Literal

from pydantic import Field

from geness_protocols.amendment import Proposal
from geness_protocols.check import CheckRun
from geness_protocols.config import ProjectConfig
from geness_protocols.contract import Contract, Execution
from geness_protocols.effects import Effect
from geness_protocols.evidence import Feedback, ManualObservation, Observation, Review, Survey, Usage, Verdict
from geness_protocols.interview import Ledger
from geness_protocols.lesson import Failure, Recalled
from geness_protocols.lifecycle import MOVES, Blocker, Pending, PendingKind, Receipt, State
from geness_protocols.plan import Plan
from geness_protocols.profile import Profile
from geness_protocols.replies import LessonText
from geness_protocols.value import Value

Source = Literal["interview", "sentence", "file", "git"]


class ProtocolError(Exception):
    """An actor broke the protocol. This is a fault of Geness, never of its input."""


class Opening(Value):
    """How a task begins."""

    title: str
    slug: str
    source: Source
    profile: Profile
    fallback: str | None = None
    routed_from: str | None = None


class Spec(Value):
    """The contract's current revision, and where its review stands."""

    contract: Contract
    digest: str
    revision: int = 1
    drafted: bool = False
    faults: tuple[str, ...] = ()
    offered: bool = True
    reviewed: bool = False
    proposals: tuple[Proposal, ...] = ()
    ids: dict[str, str] = Field(default_factory=dict)
    retired: tuple[str, ...] = ()
    last_approved: Contract | None = None


class Planning(Value):
    """What preflight found, and the plan's current revision."""

    survey: Survey | None = None
    baselines: dict[str, CheckRun] = Field(default_factory=dict)
    house_rules: ProjectConfig = ProjectConfig()
    policy: bool = False
    lessons: tuple[Recalled, ...] = ()
    enforced: tuple[Recalled, ...] = ()
    plan: Plan | None = None
    digest: str | None = None
    revision: int = 0
    by_user: bool = False
    holds: tuple[str, ...] = ()
    last_approved: Plan | None = None
    last_approved_under: Contract | None = None


class Attempt(Value):
    number: int
    steps: tuple[str, ...] = ()
    usage: Usage = Usage()
    open: bool = True
    tree: str | None = None
    outcome: str | None = None
    signature: str = ""
    summary: str = ""
    failures: tuple[Failure, ...] = ()
    violations: tuple[str, ...] = ()
    wording: LessonText | None = None


class Run(Value):
    """The building of a task. It survives reopening, and so do its snapshot and its budget."""

    id: str = ""
    snapshot: str | None = None
    frozen: str | None = None
    runner: str | None = None
    branch: str | None = None
    snapshot_for: str | None = None
    looping: bool = False
    tests_frozen_for: str | None = None
    done_steps: tuple[str, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    granted: int = 0
    fresh_from: int = 0
    touched: tuple[str, ...] = ()
    byproducts: tuple[str, ...] = ()
    failed_on: tuple[str, ...] = ()
    accepted: tuple[str, ...] = ()
    overruled: tuple[str, ...] = ()
    injected: tuple[str, ...] = ()
    feedback: tuple[Feedback, ...] = ()
    observation: Observation | None = None
    review: Review | None = None
    manual: tuple[ManualObservation, ...] = ()
    verdict: Verdict | None = None
    ready: bool = False


class Task(Value):
    id: str
    opening: Opening = Opening(title="", slug="", source="file", profile=Profile())
    state: State = State.INITIALIZING
    seq: int = 0
    handled: tuple[str, ...] = ()
    awaiting: Effect | None = None
    epoch: int | None = None
    blocker: Blocker | None = None
    return_to: State | None = None
    suspended: Effect | None = None
    request: Pending | None = None
    note: str | None = None
    receipts: tuple[Receipt, ...] = ()
    approvals: tuple[Receipt, ...] = ()
    usage: Usage = Usage()
    ledger: Ledger | None = None
    spec: Spec | None = None
    planning: Planning = Planning()
    run: Run = Run()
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
    def profile(self) -> Profile:
        return self.spec.contract.profile if self.spec else self.opening.profile

    @property
    def execution(self) -> Execution:
        """The contract's rules, tightened by the project's config as preflight found it."""
        return self.planning.house_rules.tighten(self.contract.execution)

    @property
    def by_hand(self) -> bool:
        return self.profile.impl == "none"

    @property
    def writing_tests(self) -> bool:
        """Under `test-first`, the tests for this contract are not yet frozen."""
        first = self.contract.execution.test_policy == "test-first"
        return first and self.spec is not None and self.run.tests_frozen_for != self.spec.digest

    @property
    def seconds_left(self) -> float:
        """Of the time budget, which counts work since the last approval or grant, and no waiting."""
        spent = sum(attempt.usage.milliseconds for attempt in self.run.attempts[self.run.fresh_from :])
        return self.execution.retry.max_minutes * 60 - spent / 1000

    @property
    def reworked(self) -> bool:
        """The task was reopened with source already changed, so new tests may pass from the start."""
        changes = self.planning.survey.observation.changes if self.planning.survey else ()
        return any(change.kind == "source" for change in changes)

    def approval(self, kind: PendingKind) -> Receipt | None:
        """The standing approval of the current contract or plan."""
        current = self.planning.digest if kind == "plan" else self.spec and self.spec.digest
        return next((r for r in self.approvals if r.kind == kind and r.digest == current), None)

    @property
    def may_run(self) -> bool:
        return bool(self.approval("contract") and self.approval("plan"))

    def moved(self, state: State) -> "Task":
        """The task in another state, rid of whatever held it up in the last."""
        if state != self.state and state not in MOVES[self.state]:
            raise ProtocolError(f"{self.state} can't move to {state}")
        return self.replace(state=state, blocker=None, return_to=None, suspended=None, request=None, note=None)

    def with_spec(self, **changes: Any) -> "Task":
        return self.replace(spec=self.spec and self.spec.replace(**changes))

    def with_planning(self, **changes: Any) -> "Task":
        return self.replace(planning=self.planning.replace(**changes))

    def with_run(self, **changes: Any) -> "Task":
        return self.replace(run=self.run.replace(**changes))
