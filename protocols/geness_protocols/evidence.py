"""What Geness observed of a tree, and the verdict that it drew."""

from typing import Literal

from geness_protocols.check import CheckRun
from geness_protocols.replies import Finding, ReviewReply
from geness_protocols.value import Value, digest

FileKind = Literal[
    "source",  # anything that the task is free to change, within its scope
    "lockfile",  # follows its manifest into scope
    "test",  # a test or its data
    "fixture",  # shared test set-up that a runner loads unasked
    "config",  # the part of a config file that runs tests
    "harness",  # a file that a check names or runs in order to judge
    "hook",  # hooks or shadows a runner, the interpreter or the code under test
    "runner",  # the installed runner
    "protected",  # named by the contract or the project's config
    "tampering",  # source that reaches into the test run
    "link",  # a link to something that no hash of the tree covers
]


class Change(Value):
    """A file that differs from the snapshot, or from the tree as it was frozen."""

    path: str
    how: Literal["added", "modified", "deleted"]
    hash: str = ""
    kind: FileKind = "source"
    manifest: str | None = None
    adds_skip: bool = False
    guts_test: bool = False
    swaps_test: bool = False
    settled: bool = False

    @property
    def key(self) -> str:
        """Names this exact content, which is what a user accepts."""
        return f"{self.path}@{self.hash}"


class Observation(Value):
    """One pass of the checks over one tree."""

    tree: str
    changes: tuple[Change, ...] = ()
    runs: tuple[CheckRun, ...] = ()
    edited_by_checks: tuple[str, ...] = ()
    byproducts: tuple[str, ...] = ()
    runner: str | None = None
    prepare_failure: str | None = None
    milliseconds: int = 0

    def runs_of(self, key: str) -> tuple[CheckRun, ...]:
        return tuple(run for run in self.runs if run.check.key == key)


class Survey(Value):
    """What preflight saw, on the untouched tree."""

    observation: Observation
    branch: str | None = None
    dirty: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()
    empty_scope: tuple[str, ...] = ()
    harness: tuple[str, ...] = ()
    sandbox: str | None = None


class Violation(Value):
    change: Change
    reason: str

    def __str__(self) -> str:
        return f"{self.change.path} {self.reason}"


Result = Literal["PASS", "FAIL", "INDETERMINATE", "NOT_RUN"]


class CriterionResult(Value):
    id: str
    verdict: Result
    reason: str = ""
    evidence: tuple[str, ...] = ()
    repairable: bool = False


class Review(Value):
    """The reviewer's reply for one tree, and the runs of the probes that it asked for."""

    tree: str
    by: str
    reply: ReviewReply
    probes: tuple[CheckRun, ...] = ()
    lapse: str = "the reviewer left it out"


class ManualObservation(Value):
    criterion: str
    passed: bool
    note: str
    tree: str
    channel: str
    at: str


class Feedback(Value):
    """One thing for the worker to repair."""

    subject: str
    reason: str
    evidence: str | None = None
    restore: bool = False

    def __str__(self) -> str:
        return f"{self.subject}: {self.reason}"


class Verdict(Value):
    outcome: Literal["APPROVED", "REVISE", "BLOCKED"]
    criteria: tuple[CriterionResult, ...]
    violations: tuple[Violation, ...] = ()
    findings: tuple[Finding, ...] = ()
    feedback: tuple[Feedback, ...] = ()
    signature: str = ""
    contract_digest: str
    plan_digest: str
    tree: str
    verifier: str
    at: str

    def result(self, criterion: str) -> CriterionResult | None:
        return next((result for result in self.criteria if result.id == criterion), None)

    @property
    def changes_digest(self) -> str:
        return digest([violation.change.key for violation in self.violations])


class Inspection(Value):
    """What the completion audit finds on disk."""

    tree: str
    contract_digest: str | None
    runs: tuple[CheckRun, ...]
    leaky_documents: tuple[str, ...] = ()


class Usage(Value):
    input_tokens: int = 0
    output_tokens: int = 0
    microdollars: int | None = None
    milliseconds: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.microdollars, other.microdollars) if cost is not None]
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            microdollars=sum(costs) if costs else None,
            milliseconds=self.milliseconds + other.milliseconds,
        )

    def __str__(self) -> str:
        tokens = self.input_tokens + self.output_tokens
        parts = [f"{self.milliseconds / 1000:.1f} s", *([f"{tokens:,} tokens"] if tokens else [])]
        return ", ".join(parts + ([f"${self.microdollars / 1e6:.2f}"] if self.microdollars else []))
