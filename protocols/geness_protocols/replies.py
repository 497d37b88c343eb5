"""What each role answers. Every field is required, which is what the hosts' strict schemas demand."""

from typing import Literal

from geness_protocols.amendment import Edit
from geness_protocols.contract import Expect, TestPolicy
from geness_protocols.interview import Refinement, Severity, Topic
from geness_protocols.value import Stated, Value


class Gap(Value):
    topic: Topic
    text: Stated
    recommended: str | None
    blocking: bool
    factual: bool


class Citation(Value):
    text: Stated
    path: Stated
    quote: Stated
    answers: str | None


class Refined(Refinement):
    entry: str


class Recommendation(Value):
    question: str
    answer: Stated


class BriefReply(Value):
    questions: tuple[Gap, ...]
    recommendations: tuple[Recommendation, ...]
    facts: tuple[Citation, ...]
    refinements: tuple[Refined, ...]
    restatement: str | None


class LaneFinding(Value):
    severity: Severity
    topic: Topic
    text: Stated
    recommended: str | None


class LaneReply(Value):
    passed: bool
    findings: tuple[LaneFinding, ...]


class DraftCriterion(Value):
    outcome: Stated
    required: bool
    kind: Literal["behavior", "static"]
    baseline: Literal["fails", "passes"]
    command: str | None
    output_contains: str | None
    acting_command: str | None
    acting_output_contains: str | None
    acting_procedure: str | None
    service_start: str | None
    service_ready: str | None
    manual_procedure: str | None
    artifacts: tuple[Stated, ...]
    source_refs: tuple[Stated, ...]


class ContractReply(Value):
    goal: Stated
    non_goals: tuple[Stated, ...]
    constraints: tuple[Stated, ...]
    relevant_paths: tuple[Stated, ...]
    criteria: tuple[DraftCriterion, ...]
    allowed_scope: tuple[Stated, ...]
    forbidden_scope: tuple[Stated, ...]
    test_policy: TestPolicy
    editable_tests: tuple[Stated, ...]
    prepare: str | None
    network: bool


class Suggestion(Value):
    reason: Stated
    edits: tuple[Edit, ...]


class QaReply(Value):
    proposals: tuple[Suggestion, ...]


class DraftStep(Value):
    id: str
    kind: Literal["tests", "build"]
    title: Stated
    criteria: tuple[Stated, ...]
    depends_on: tuple[Stated, ...]
    files: tuple[Stated, ...]
    risks: tuple[Stated, ...]
    stop_conditions: tuple[Stated, ...]
    lessons: tuple[Stated, ...]
    destructive: bool
    external: bool


class DraftProbe(Value):
    criterion: Stated
    command: Stated
    exit_code: int
    output_contains: str | None
    malformed_input: bool

    @property
    def expect(self) -> Expect:
        return Expect(exit_code=self.exit_code % 256, contains=(self.output_contains,) if self.output_contains else ())


class PlanReply(Value):
    steps: tuple[DraftStep, ...]
    probes: tuple[DraftProbe, ...]
    wrong_assumption: str | None


class Wording(Value):
    """A worker's account of the failure that it repaired. It can word a lesson, and can't promote one."""

    trigger: str = ""
    wrong_assumption: str = ""
    actual_rule: str = ""
    root_cause: str = ""
    proposed_guard: str = ""


class WorkerReply(Value):
    status: Literal["done", "blocked", "contract_wrong"]
    summary: str = ""
    lesson: Wording | None = None


class Finding(Value):
    criterion: str | None
    path: Stated
    line: int
    text: Stated

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.text}" if self.line else f"{self.path}: {self.text}"


class Judgement(Value):
    criterion: str
    supported: bool
    reason: str


class ReviewReply(Value):
    criteria: tuple[Judgement, ...]
    findings: tuple[Finding, ...]
    probes: tuple[DraftProbe, ...]
