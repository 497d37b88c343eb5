"""The states of a task, the moves between them, and the ways that one can be held up."""

from enum import StrEnum, auto
from typing import Any, Literal

from geness_protocols.value import Value


class _UpperCaseEnum(StrEnum):
    @staticmethod
    def _generate_next_value_(name: str, *_: Any, **__: Any) -> str:
        return name


class State(_UpperCaseEnum):
    INITIALIZING = auto()
    INTERVIEWING = auto()
    SPEC_READY = auto()
    SPEC_APPROVED = auto()
    PREFLIGHT = auto()
    PLAN_READY = auto()
    PLAN_APPROVED = auto()
    RUNNING = auto()
    VERIFYING = auto()
    COMPLETED = auto()
    PAUSED = auto()
    BLOCKED = auto()
    REOPENED = auto()
    FAILED = auto()
    CANCELLED = auto()


FINAL = frozenset({State.COMPLETED, State.CANCELLED})
BUILDING = frozenset({State.PLAN_APPROVED, State.RUNNING, State.VERIFYING})
_ACTIVE = BUILDING | {State.INTERVIEWING, State.SPEC_READY, State.SPEC_APPROVED, State.PREFLIGHT, State.PLAN_READY}
# Any active task can be held up, reopened or cancelled.
_INTERRUPTED = frozenset({State.PAUSED, State.BLOCKED, State.REOPENED, State.CANCELLED})
_REPLAN = frozenset({State.PREFLIGHT, State.PLAN_READY})

MOVES: dict[State, frozenset[State]] = {
    State.INITIALIZING: frozenset({State.INTERVIEWING, State.SPEC_READY}),
    State.INTERVIEWING: _INTERRUPTED | {State.SPEC_READY},
    State.SPEC_READY: _INTERRUPTED | {State.SPEC_APPROVED},
    State.SPEC_APPROVED: _INTERRUPTED | {State.PREFLIGHT},
    State.PREFLIGHT: _INTERRUPTED | {State.PLAN_READY},
    State.PLAN_READY: _INTERRUPTED | {State.PLAN_APPROVED, State.PREFLIGHT},
    State.PLAN_APPROVED: _INTERRUPTED | _REPLAN | {State.RUNNING, State.VERIFYING, State.FAILED},
    State.RUNNING: _INTERRUPTED | _REPLAN | {State.VERIFYING, State.FAILED},
    State.VERIFYING: _INTERRUPTED | _REPLAN | {State.RUNNING, State.COMPLETED, State.FAILED},
    State.PAUSED: _INTERRUPTED | _ACTIVE,
    State.BLOCKED: _INTERRUPTED | _ACTIVE,
    State.REOPENED: _INTERRUPTED | {State.INTERVIEWING, State.SPEC_READY, State.SPEC_APPROVED, State.PREFLIGHT},
    State.FAILED: frozenset({State.REOPENED, State.CANCELLED}),
    State.COMPLETED: frozenset(),
    State.CANCELLED: frozenset(),
}

Stage = Literal["brief", "contract", "plan", "impl", "verify", "done"]


class Code(_UpperCaseEnum):
    """Why an answer is a HOLD."""

    SETUP_REQUIRED = auto()
    SETUP_ATTENTION = auto()
    SETUP_BLOCKED = auto()
    ROUTE_CHOICE_REQUIRED = auto()
    TASK_CHOICE_REQUIRED = auto()
    USER_APPROVAL_REQUIRED = auto()
    NOTHING_PENDING = auto()
    STALE_DIGEST = auto()
    WRONG_STAGE = auto()
    WRONG_PLACE = auto()
    WRITER_ACTIVE = auto()
    WORKER_REFUSED = auto()
    INTERVIEW_OPEN = auto()
    CONTRACT_QA = auto()
    PREFLIGHT_HOLD = auto()
    PLAN_GATE = auto()
    TASK_BLOCKED = auto()
    NOT_COMPLETED = auto()
    CHECK_FAILED = auto()
    GUARD_UNPROVEN = auto()
    MEMORY_UNAVAILABLE = auto()
    BAD_INPUT = auto()
    SYSTEM_FAULT = auto()


class Refusal(Value):
    """A HOLD that changed nothing."""

    code: Code
    reasons: tuple[str, ...]
    next: str | None = None


Category = Literal[
    "environment",  # a host, program or sandbox is missing, logged out, limited or down
    "reply",  # a role gave no valid reply, twice
    "memory",  # the lesson log can't be read
    "worker",  # the worker said that it is blocked
    "budget",  # attempts or time ran out
    "no_progress",  # the worker repeats itself
    "violation",  # a protected or out-of-scope file changed
    "verification",  # a criterion fails, and no repair is under way
    "evidence",  # evidence is missing, stale, flaky or damaged
    "observation",  # a manual criterion waits for its observer
]


class Blocker(Value):
    category: Category
    owner: Literal["user", "environment"] = "user"
    reason: str
    action: str
    evidence: str | None = None


PendingKind = Literal[
    "answers",
    "restatement",
    "proposal",
    "contract",
    "plan",
    "changes",
    "finding",
    "attempts",
    "snapshot",
    "observation",
    "reopen",
]
Channel = Literal["terminal", "elicitation", "unattended", "policy"]


class Pending(Value):
    """The one decision that waits for the user."""

    kind: PendingKind
    digest: str
    subject: str | None = None


class Receipt(Value):
    """An approval. It counts for its digest only."""

    kind: PendingKind
    digest: str
    actor: Literal["user", "policy"]
    channel: Channel
    at: str

    def __str__(self) -> str:
        return f"{self.actor} ({self.channel}), {self.at}"
