"""The states of a task, the moves between them, and the ways that one can be held up."""

from enum import StrEnum, auto
from typing import Any, Literal

from geness_protocols.value import Value


class _Named(StrEnum):
    @staticmethod
    def _generate_next_value_(name: str, *_: Any, **__: Any) -> str:
        return name


class State(_Named):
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


S = State
FINAL = frozenset({S.COMPLETED, S.CANCELLED})
BUILDING = frozenset({S.PLAN_APPROVED, S.RUNNING, S.VERIFYING})
_ACTIVE = BUILDING | {S.INTERVIEWING, S.SPEC_READY, S.SPEC_APPROVED, S.PREFLIGHT, S.PLAN_READY}
_ASIDE = frozenset({S.PAUSED, S.BLOCKED, S.REOPENED, S.CANCELLED})
_REPLAN = frozenset({S.PREFLIGHT, S.PLAN_READY})

MOVES: dict[State, frozenset[State]] = {
    S.INITIALIZING: frozenset({S.INTERVIEWING, S.SPEC_READY}),
    S.INTERVIEWING: _ASIDE | {S.SPEC_READY},
    S.SPEC_READY: _ASIDE | {S.SPEC_APPROVED},
    S.SPEC_APPROVED: _ASIDE | {S.PREFLIGHT},
    S.PREFLIGHT: _ASIDE | {S.PLAN_READY},
    S.PLAN_READY: _ASIDE | {S.PLAN_APPROVED, S.PREFLIGHT},
    S.PLAN_APPROVED: _ASIDE | _REPLAN | {S.RUNNING, S.VERIFYING, S.FAILED},
    S.RUNNING: _ASIDE | _REPLAN | {S.VERIFYING, S.FAILED},
    S.VERIFYING: _ASIDE | _REPLAN | {S.RUNNING, S.COMPLETED, S.FAILED},
    S.PAUSED: _ASIDE | _ACTIVE,
    S.BLOCKED: _ASIDE | _ACTIVE,
    S.REOPENED: _ASIDE | {S.INTERVIEWING, S.SPEC_READY, S.SPEC_APPROVED, S.PREFLIGHT},
    S.FAILED: frozenset({S.REOPENED, S.CANCELLED}),
    S.COMPLETED: frozenset(),
    S.CANCELLED: frozenset(),
}

Stage = Literal["brief", "contract", "plan", "impl", "verify", "done"]


class Code(_Named):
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
