"""What each role answers. A field with a default was added later, so a reply may leave it out."""

from typing import Literal

from geness_protocols.agreement.amendment import Edit
from geness_protocols.agreement.contract import Expect, TestPolicy
from geness_protocols.agreement.interview import Refinement, Severity, Topic
from geness_protocols.value import NonEmptyText, Value, added_field


class Gap(Value):
    topic: Topic
    text: NonEmptyText
    recommended: str | None
    blocking: bool
    factual: bool


class Citation(Value):
    text: NonEmptyText
    path: NonEmptyText
    quote: NonEmptyText
    answers: str | None


class Refined(Refinement):
    entry: str


class Recommendation(Value):
    question: str
    answer: NonEmptyText


class BriefReply(Value):
    questions: tuple[Gap, ...]
    recommendations: tuple[Recommendation, ...]
    facts: tuple[Citation, ...]
    refinements: tuple[Refined, ...]
    restatement: str | None


class LaneFinding(Value):
    severity: Severity
    topic: Topic
    text: NonEmptyText
    recommended: str | None


class LaneReply(Value):
    """Only the closer's `refinements` and `restatement` are read."""

    passed: bool
    findings: tuple[LaneFinding, ...]
    refinements: tuple[Refined, ...] = ()
    restatement: str | None = None


class DraftPageStep(Value):
    action: Literal["click", "fill", "press"]
    target: NonEmptyText
    text: str | None = None


class DraftPage(Value):
    path: NonEmptyText
    contains: NonEmptyText
    steps: tuple[DraftPageStep, ...] = ()


class DraftUse(Value):
    """A command that uses the product, and what a right program gives."""

    command: NonEmptyText
    exit_code: int
    output_contains: str | None

    @property
    def expect(self) -> Expect:
        expect = Expect(exit_code=self.exit_code % 256)
        if not self.output_contains:
            return expect
        return Expect(exit_code=expect.exit_code, contains=(self.output_contains,))


class DraftCriterion(Value):
    outcome: NonEmptyText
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
    artifacts: tuple[NonEmptyText, ...]
    source_refs: tuple[NonEmptyText, ...]
    page: DraftPage | None = added_field(None)
    malformed_input: DraftUse | None = added_field(None)
    second_run: DraftUse | None = added_field(None)


class ContractReply(Value):
    """With `questions` or `needs_interview`, the rest is only a best guess, and the user is asked first."""

    goal: NonEmptyText
    non_goals: tuple[NonEmptyText, ...]
    constraints: tuple[NonEmptyText, ...]
    relevant_paths: tuple[NonEmptyText, ...]
    criteria: tuple[DraftCriterion, ...]
    allowed_scope: tuple[NonEmptyText, ...]
    forbidden_scope: tuple[NonEmptyText, ...]
    test_policy: TestPolicy
    editable_tests: tuple[NonEmptyText, ...]
    prepare: str | None
    network: bool
    writable: tuple[NonEmptyText, ...] = ()
    questions: tuple[Gap, ...] = ()
    needs_interview: bool = False


class Suggestion(Value):
    reason: NonEmptyText
    edits: tuple[Edit, ...]


class QaReply(Value):
    proposals: tuple[Suggestion, ...]


class DraftStep(Value):
    id: str
    kind: Literal["tests", "build"]
    title: NonEmptyText
    criteria: tuple[NonEmptyText, ...]
    depends_on: tuple[NonEmptyText, ...]
    files: tuple[NonEmptyText, ...]
    risks: tuple[NonEmptyText, ...]
    stop_conditions: tuple[NonEmptyText, ...]
    lessons: tuple[NonEmptyText, ...]
    destructive: bool
    external: bool


class DraftProbe(DraftUse):
    criterion: NonEmptyText
    malformed_input: bool


class PlanReply(Value):
    steps: tuple[DraftStep, ...]
    probes: tuple[DraftProbe, ...]
    wrong_assumption: str | None


class LessonText(Value):
    """A worker's account of the failure that it repaired. It can word a lesson, and can't promote one."""

    trigger: str = ""
    wrong_assumption: str = ""
    actual_rule: str = ""
    root_cause: str = ""
    proposed_guard: str = ""


class WorkerReply(Value):
    """`changed_files` tells the worker's edits from the user's. `outdated_tests` expect what the task must change."""

    status: Literal["done", "blocked", "contract_wrong"]
    summary: str = ""
    lesson: LessonText | None = None
    changed_files: tuple[str, ...] | None = None
    outdated_tests: tuple[str, ...] | None = None


class Finding(Value):
    criterion: str | None
    path: NonEmptyText
    line: int
    text: NonEmptyText
    severity: Literal["blocking", "remark"] = added_field("blocking")

    def __str__(self) -> str:
        if self.line:
            return f"{self.path}:{self.line}: {self.text}"
        return f"{self.path}: {self.text}"

    @property
    def key(self) -> str:
        """What the user's overruling is recorded as. It has no line number, so that it survives an edit above it."""
        return f"{self.path}: {self.text}"


class Judgement(Value):
    """`tests` names the tests that show the criterion. It is None if the reviewer did not match any to criteria."""

    criterion: str
    supported: bool
    reason: str
    tests: tuple[str, ...] | None = added_field(None)


class ReviewReply(Value):
    criteria: tuple[Judgement, ...]
    findings: tuple[Finding, ...]
    probes: tuple[DraftProbe, ...]

    def judgement_of(self, criterion: str) -> Judgement | None:
        return next((judgement for judgement in self.criteria if judgement.criterion == criterion), None)

    @property
    def matches_tests(self) -> bool:
        return any(judgement.tests is not None for judgement in self.criteria)

    @property
    def remarks(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "remark")
