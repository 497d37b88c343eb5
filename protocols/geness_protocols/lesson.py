"""Lessons: failures that have recurred or been proved, and the messages and events that move them."""

from typing import Literal

from geness_protocols.check import CheckRun
from geness_protocols.replies import LessonText
from geness_protocols.value import Value, short_digest

Status = Literal[
    "candidate", "probationary", "verified", "enforced", "compiled", "expired", "rejected", "superseded",
    "deprecated",
]  # fmt: skip
UNPROVEN: tuple[Status, ...] = ("candidate", "probationary")
RECALLED: tuple[Status, ...] = ("verified", "enforced")
PROVEN: tuple[Status, ...] = (*RECALLED, "compiled")


class Failure(Value):
    """A failure as Geness observed it. No model's wording, line number, time or temp path is in it."""

    phase: Literal["preflight", "impl", "verify"]
    module: str
    kind: str
    check: str
    command: str | None = None

    @property
    def fingerprint(self) -> str:
        return "L-" + short_digest(self.phase, self.module, self.kind, self.check)


def failures_in(run: CheckRun) -> tuple[Failure, ...]:
    """The first few failing tests of a run, or else the check itself."""
    if run.failure_reason is None:
        return ()
    command = run.check.command
    tests = run.tests.failing[:3] if run.tests else ()
    seen = [(test.file or "", test.error or "failed", test.name) for test in tests if test.file or test.error]
    seen = seen or [("", run.error or ("failed" if run.ran else run.ending), f"{command} ({run.check.expect})")]
    return tuple(Failure(phase="verify", module=m, kind=k, check=c, command=command) for m, k, c in seen)


class Faulty(Value):
    """Where the code that failed is kept, so that a guard can be tried on it."""

    workspace: str
    tree: str


class Lesson(LessonText):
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
    """A lesson as a model is shown it."""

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
    """How one attempt went. `exercised` holds the commands of the checks that it was held to."""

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
    """A user's say over a lesson."""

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
