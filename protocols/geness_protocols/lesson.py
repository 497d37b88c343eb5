"""Lessons, which are failures that Geness remembers, and the messages and events that change them."""

from typing import Literal

from geness_protocols.proof.check import CheckRun
from geness_protocols.replies import LessonText
from geness_protocols.value import Value, short_digest

Status = Literal[
    "candidate", "probationary", "verified", "enforced", "compiled", "expired", "rejected", "superseded",
    "deprecated",
]  # fmt: skip
UNPROVEN: tuple[Status, ...] = ("candidate", "probationary")
RECALLED: tuple[Status, ...] = ("verified", "enforced")
PROVEN: tuple[Status, ...] = (*RECALLED, "compiled")

_MAX_TESTS_PER_RUN = 3


class Failure(Value):
    """A failure as Geness observed it. It holds no model's words, line number, time or temporary path."""

    phase: Literal["preflight", "impl", "verify"]
    module: str
    kind: str
    check: str
    command: str | None = None

    @property
    def fingerprint(self) -> str:
        return "L-" + short_digest(self.phase, self.module, self.kind, self.check)


def failures_in(run: CheckRun) -> tuple[Failure, ...]:
    """Returns a failure for each of the first few failing tests of a run, or else one for the whole check."""
    if run.failure_reason is None:
        return ()
    return _test_failures(run) or (_check_failure(run),)


def _test_failures(run: CheckRun) -> tuple[Failure, ...]:
    if run.tests is None:
        return ()
    failures = []
    for test in run.tests.failing[:_MAX_TESTS_PER_RUN]:
        if test.file or test.error:
            module = test.file or ""
            kind = test.error or "failed"
            failure = Failure(phase="verify", module=module, kind=kind, check=test.name, command=run.check.command)
            failures.append(failure)
    return tuple(failures)


def _check_failure(run: CheckRun) -> Failure:
    if run.error:
        kind = run.error
    elif run.ran:
        kind = "failed"
    else:
        kind = run.ending
    command = run.check.command
    return Failure(phase="verify", module="", kind=kind, check=f"{command} ({run.check.expect})", command=command)


class Faulty(Value):
    """Where the code that failed is kept, so that a guard can be tried on it."""

    workspace: str
    tree: str


class Lesson(LessonText):
    """A failure and what is known about it.

    `runs`, `successes` and `prevented` hold the ids of the runs that had the failure, that succeeded without being
    shown the lesson, and that its guard stopped. It is `worded` once a worker or the user has written its rule,
    and `remembered` once it has been proven.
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


class Recalled(Value):
    """The part of a lesson that is shown to a model."""

    id: str
    status: Status
    actual_rule: str
    guard: str | None = None


class Thresholds(Value):
    evaluator: int = 1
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
