"""Messages: commands from an entry point, in the imperative, and results of effects, in the past tense."""

from typing import ClassVar, Literal

from geness_protocols.agreement.contract import Contract
from geness_protocols.agreement.interview import Fact, Lane, Provenance, Refinement
from geness_protocols.agreement.plan import Plan
from geness_protocols.agreement.profile import HostRecord, Profile
from geness_protocols.config import ProjectConfig
from geness_protocols.lesson import Recalled
from geness_protocols.proof.evidence import Inspection, Observation, Review, Survey, TestStrength, Usage
from geness_protocols.replies import BriefReply, ContractReply, Gap, LaneReply, PlanReply, QaReply, WorkerReply
from geness_protocols.task.lifecycle import Blocker, Channel, PendingKind, Receipt
from geness_protocols.task.state import Opening
from geness_protocols.value import Value

ActorName = Literal["interviewer", "contract_qa", "planner", "impl_bridge", "verifier", "lease_arbiter"]

DECIDERS: dict[PendingKind, ActorName] = {
    "answers": "interviewer",
    "restatement": "interviewer",
    "proposal": "contract_qa",
    "contract": "contract_qa",
    "reopen": "contract_qa",
    "plan": "planner",
    "snapshot": "planner",
    "attempts": "impl_bridge",
    "changes": "verifier",
    "finding": "verifier",
    "observation": "verifier",
}


class Message(Value):
    """The supervisor stamps `id` and `at`, so that no actor needs a clock."""

    to: ClassVar[ActorName]
    id: str = ""
    at: str = ""

    @property
    def recipient(self) -> ActorName:
        return self.to


class Result(Message):
    """The outcome of an effect. `op` is the sequence number of the decision that asked for it."""

    op: int = 0
    usage: Usage | None = None


class UserDecision(Message):
    """The user's decision on what is pending. It goes to the actor that asked."""

    kind: PendingKind
    digest: str

    @property
    def recipient(self) -> ActorName:
        return DECIDERS[self.kind]


class Approve(UserDecision):
    channel: Channel
    run: bool = True

    @property
    def receipt(self) -> Receipt:
        return Receipt(kind=self.kind, digest=self.digest, actor="user", channel=self.channel, at=self.at)


class Reject(UserDecision):
    note: str | None = None


# Messages to the interviewer.


class BeginInterview(Message):
    to = "interviewer"
    opening: Opening | None = None
    facts: tuple[Fact, ...] = ()
    hosted: bool = False


class Answer(Message):
    """`relayed` marks words that a model passed on. `source_found` is whether a cited literal is there."""

    to = "interviewer"
    subject: str
    action: Literal["answer", "defer", "dismiss"] = "answer"
    text: str = ""
    provenance: Provenance = "from-user"
    source: str | None = None
    source_found: bool = False
    relayed: bool = False
    refinement: Refinement | None = None
    owner: str = "the user"


class RaiseGap(Message):
    to = "interviewer"
    gap: Gap


class DrafterAsked(Result):
    to = "interviewer"
    questions: tuple[Gap, ...]
    in_full: bool
    facts: tuple[Fact, ...] = ()


class InterviewerReplied(Result):
    """The reply holds only those facts that Geness found in their files."""

    to = "interviewer"
    reply: BriefReply


class InterviewAudited(Result):
    to = "interviewer"
    lanes: dict[Lane, LaneReply]


# Messages to contract QA.


class SubmitContract(Message):
    """`absent` holds the paths that the contract refers to and that aren't there."""

    to = "contract_qa"
    contract: Contract
    absent: tuple[str, ...] = ()
    opening: Opening | None = None
    recheck: bool = False


class RequestDraft(Message):
    to = "contract_qa"
    opening: Opening | None = None


class Amend(Message):
    """The user's change of mind, in their own words. `named_paths` holds those that are paths of the repository."""

    to = "contract_qa"
    words: str
    named_paths: tuple[str, ...] = ()


class ContractDrafted(Result):
    to = "contract_qa"
    reply: ContractReply
    absent: tuple[str, ...] = ()


class ContractReviewed(Result):
    to = "contract_qa"
    reply: QaReply


class SettleAdvice(Message):
    to = "contract_qa"
    proposal: str
    adopt: bool


class Reopen(Message):
    to = "contract_qa"
    stage: Literal["brief", "contract", "plan"] = "contract"
    profile: Profile | None = None
    hosts: tuple[HostRecord, ...] = ()


# Messages to the planner.


class RequestPlan(Message):
    to = "planner"
    plan: Plan | None = None
    house_rules: ProjectConfig = ProjectConfig()
    policy: bool = False


class ProjectConfigRead(Result):
    to = "planner"
    config: ProjectConfig


class EditPlan(Message):
    to = "planner"
    plan: Plan


class PreflightRan(Result):
    to = "planner"
    survey: Survey
    lessons: tuple[Recalled, ...] = ()
    enforced: tuple[Recalled, ...] = ()


class PlanProposed(Result):
    to = "planner"
    reply: PlanReply


class RequestSnapshot(Message):
    to = "planner"
    tree: str


class SnapshotTaken(Result):
    """`survey` is there if checks had to run again, or for the first time."""

    to = "planner"
    snapshot: str
    frozen: str
    runner: str | None = None
    branch: str | None = None
    survey: Survey | None = None


# Messages to the impl bridge.


class StartRun(Message):
    """Start the loop, or carry on with whatever was under way."""

    to = "impl_bridge"
    branch: str | None = None


class RequestAttempts(Message):
    to = "impl_bridge"
    count: int


class Proceeded(Result):
    to = "impl_bridge"


class WorkerFinished(Result):
    """`failure` is set if the worker or its host ended badly. `forged` holds Geness's files that it edited.

    `touched` holds the paths that it changed. `undone` holds all whose earlier content only Geness now has.
    """

    to = "impl_bridge"
    reply: WorkerReply
    failure: Blocker | None = None
    touched: tuple[str, ...] = ()
    undone: tuple[str, ...] = ()
    forged: tuple[str, ...] = ()
    injected: tuple[str, ...] = ()
    branch: str | None = None


# Messages to the verifier. None has a field for anything that the worker said.


class Verify(Message):
    to = "verifier"


class ChecksRan(Result):
    to = "verifier"
    observation: Observation


class StepChecked(Result):
    """`observation` holds only some runs of the checks of `criteria`, so it can send work back and prove nothing."""

    to = "verifier"
    criteria: tuple[str, ...]
    observation: Observation


class ChangeReviewed(Result):
    to = "verifier"
    review: Review


class StrengthMeasured(Result):
    to = "verifier"
    strength: TestStrength


class Observe(Message):
    to = "verifier"
    criterion: str
    passed: bool
    note: str
    tree: str
    channel: Channel


# Messages to the lease arbiter.


class Holder(Value):
    """Who holds a lease, as seen from outside."""

    epoch: int = 0
    alive: bool = False
    silent_seconds: int = 0
    pid: int | None = None
    task: str | None = None
    root: str | None = None


class ClaimLease(Message):
    to = "lease_arbiter"
    holder: Holder
    takeover: bool = False
    grace_seconds: int = 30


class Pause(Message):
    to = "lease_arbiter"


class Cancel(Message):
    to = "lease_arbiter"


class Complete(Message):
    to = "lease_arbiter"


class EffectFailed(Result):
    """`fatal` means that the run can't be recovered."""

    to = "lease_arbiter"
    blocker: Blocker
    fatal: bool = False


class EvidenceInspected(Result):
    to = "lease_arbiter"
    inspection: Inspection
