"""Lessons, which are failures that Geness remembers, and the messages and events that change them."""

from typing import Literal

from pydantic import Field

from geness_protocols.proof.check import CheckRun, Test
from geness_protocols.replies import LessonText
from geness_protocols.value import Value, added_field, short_digest
from geness_protocols.wording import ENGLISH, speaking

Status = Literal[
    "candidate", "probationary", "verified", "enforced", "compiled", "expired", "rejected", "superseded",
    "deprecated",
]  # fmt: skip
UNPROVEN: tuple[Status, ...] = ("candidate", "probationary")
RECALLED: tuple[Status, ...] = ("verified", "enforced")
PROVEN: tuple[Status, ...] = (*RECALLED, "compiled")

# It stands for the command of a failure that the reviewer found.
REVIEW = "the review"

_MAX_TESTS_PER_RUN = 3


class Failure(Value):
    """A failure as Geness observed it. Its fingerprint holds no line number, time or temporary path.

    An actor names the `check` that failed. The shell adds the function at fault and what it `violated`, and from then
    on it doesn't matter which check showed it.
    """

    phase: Literal["preflight", "impl", "verify"]
    module: str
    kind: str
    check: str
    command: str | None = None
    symbol: str = added_field("")
    violated: str = added_field("")
    signature: str = added_field("")  # Of the whole output, where no part of it could be picked out.

    @property
    def place(self) -> str:
        """It is written as `context.relevant_paths` writes a symbol."""
        if self.module and self.symbol and not self.symbol.startswith(self.module):
            return f"{self.module}::{self.symbol}"
        return self.symbol or self.module

    @property
    def fingerprint(self) -> str:
        if self.symbol or self.violated:
            return "L-" + short_digest(self.phase, self.module, self.symbol, self.kind, self.violated, self.signature)
        return "L-" + short_digest(self.phase, self.module, self.kind, self.check)


def failures_in(run: CheckRun) -> tuple[Failure, ...]:
    """Returns a failure for each of the first few failing tests of a run, or else one for the whole check."""
    if run.failure_reason is None:
        return ()
    return _test_failures(run) or (_check_failure(run),)


def _test_failures(run: CheckRun) -> tuple[Failure, ...]:
    tests = run.failing_tests[:_MAX_TESTS_PER_RUN]
    return tuple(failure_of_test(run, test) for test in tests if test.file or test.error)


def failure_of_test(run: CheckRun, test: Test) -> Failure:
    kind = test.error or "failed"
    return Failure(phase="verify", module=test.file or "", kind=kind, check=test.name, command=run.check.command)


def _check_failure(run: CheckRun) -> Failure:
    if run.error:
        kind = run.error
    elif run.ran:
        kind = "failed"
    else:
        kind = run.ending
    command = run.check.command
    with speaking(ENGLISH):  # The text is part of the fingerprint.
        check = f"{command} ({run.check.expect})"
    return Failure(phase="verify", module="", kind=kind, check=check, command=command)


class Faulty(Value):
    """Where the code that failed is kept, so that a guard can be tried on it."""

    workspace: str
    tree: str


class Lesson(LessonText):
    """A failure and what is known about it.

    `runs`, `successes` and `prevented` hold the ids of the runs that had the failure, that succeeded without being
    shown the lesson, and that its guard stopped. `exposures` are the other runs in which it could have recurred, and
    `recalls` those that were shown it. It is `worded` once a worker or the user has written its rule, and
    `remembered` once it has been proven.
    """

    id: str
    status: Status = "candidate"
    failure: Failure
    scope: tuple[str, ...] = ()
    guard: str | None = None
    evidence: tuple[str, ...] = ()
    faulty: Faulty | None = None
    runs: tuple[str, ...] = ()
    successes: tuple[str, ...] = ()
    prevented: tuple[str, ...] = ()
    worded: bool = False
    remembered: bool = False
    superseded_by: str | None = None
    last_failed_at: str
    symbols: tuple[str, ...] = added_field(())
    task_types: tuple[str, ...] = added_field(())
    exposures: tuple[str, ...] = added_field(())
    recalls: tuple[str, ...] = added_field(())
    last_recalled_at: str | None = added_field(None)
    last_recalled_because: str = added_field("")


class Recalled(Value):
    """The part of a lesson that is shown to a model."""

    id: str
    status: Status
    actual_rule: str
    guard: str | None = None
    why: str = added_field("")


class Thresholds(Value):
    evaluator: int = 2
    runs_to_verify: int = 2
    guard_repeats: int = 2
    days_to_expire: int = 7
    successes_to_expire: int = 3


class RunObserved(Value):
    """How one attempt went. `exercised` holds the commands of its checks, and `injected` the lessons it saw."""

    at: str
    run_id: str
    failures: tuple[Failure, ...] = ()
    repaired: tuple[Failure, ...] = ()
    wording: LessonText | None = None
    paths: tuple[str, ...] = ()
    exercised: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    faulty: Faulty | None = None
    injected: tuple[str, ...] = ()
    recalled: dict[str, str] = Field(default_factory=dict)  # Why each lesson that any role saw was chosen.
    task_type: str | None = None
    guards_failed: tuple[str, ...] = ()
    succeeded: bool = False


class GuardTried(Value):
    """Whether a guard passed, each time that it ran on the faulty code and on the fixed."""

    at: str
    lesson: str
    command: str
    on_faulty: tuple[bool, ...]
    on_fixed: tuple[bool, ...]


class Curate(Value):
    """A user's request to change a lesson."""

    at: str
    lesson: str
    action: Literal["pin", "edit", "reject", "deprecate", "supersede", "compile"]
    text: str | None = None


LessonMessage = RunObserved | GuardTried | Curate


class LessonChanged(Value):
    """One line of the log. It carries the whole lesson, so the last line for an id is its state."""

    schema_version: Literal[1] = 1
    at: str
    why: str
    lesson: Lesson
    thresholds: Thresholds = Thresholds()
