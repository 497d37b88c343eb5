"""The published schema of the one object that `--json` prints and that every MCP tool returns.

Keys that don't apply are null or left out. The commands work with the same shapes as plain data, typed in
`geness.reports.answer`. A new key must be added in both places, and a test fails until it is.
"""

from typing import Any, Literal

from pydantic import Field

from geness_protocols.agreement.imported import SpecFormat
from geness_protocols.agreement.interview import Lane, Severity, Topic
from geness_protocols.lesson import Status
from geness_protocols.proof.evidence import Usage
from geness_protocols.proof.verdict import Result
from geness_protocols.task.lifecycle import Blocker, Code, Pending, Stage, State
from geness_protocols.value import Value


class CriterionView(Value):
    id: str
    verdict: Result = "NOT_RUN"
    reason: str = ""
    evidence: str | None = None


class TaskView(Value):
    """`doing` is the work that is under way, or was when the task's process ended."""

    id: str
    dir: str
    title: str
    state: State
    stage: Stage
    contract_digest: str | None
    plan_digest: str | None
    attempts: int
    max_attempts: int | None
    verdict: Literal["APPROVED", "REVISE", "BLOCKED"] | None
    criteria: list[CriterionView]
    blocker: Blocker | None
    doing: str | None
    usage: Usage
    running: bool = False


class TaskLine(Value):
    id: str
    title: str
    state: State
    dir: str


class QuestionView(Value):
    """A question, or with a lane and a severity an audit's finding. An essential one can't be set aside."""

    id: str
    topic: Topic
    text: str
    recommended: str | None
    essential: bool
    lane: Lane | None
    severity: Severity | None


class InterviewView(Value):
    question: QuestionView | None
    left: list[str]
    optional: list[str]
    unconfirmed: list[str]
    user_must_answer: bool
    restatement: str | None


class ProposalView(Value):
    id: str
    reason: str
    edits: list[str]


class RouteView(Value):
    intent: str | None
    candidates: list[str]
    matched: list[str]


class LessonView(Value):
    id: str
    status: Status
    actual_rule: str
    guard: str | None


class SetupCheck(Value):
    name: str
    ok: bool
    detail: str
    remedy: str | None = None


class TrialView(Value):
    """One call that `gee setup --try` made."""

    role: str
    job: str
    agent: str
    ok: bool
    detail: str
    remedy: str | None = None
    usage: Usage


class SetupView(Value):
    state: Literal["SETUP_REQUIRED", "SETUP_CHECKING", "SETUP_READY", "SETUP_ATTENTION", "SETUP_BLOCKED"]
    project_id: str | None = None
    workspace_id: str | None = None
    profile: str | None = None
    checks: list[SetupCheck]


class CheckLine(Value):
    """One row of `gee check` or `gee prove`."""

    task: str
    subject: str
    verdict: Result
    reason: str


class RunView(Value):
    passed: bool
    summary: str


class RunsView(Value):
    """One command on each pairing of tests and code. A run that wasn't needed, or couldn't be made, is null."""

    command: str
    old_tests_old_code: RunView | None
    old_tests_new_code: RunView | None
    new_tests_old_code: RunView | None
    new_tests_new_code: RunView | None


class ReportItem(Value):
    name: str
    result: Result
    text: str


class ReportView(Value):
    """The report at the end of a stage. `next` names the stage that follows, and says what it does."""

    stage: Stage
    used: list[str]
    not_used: list[str]
    recommended: list[str]
    summary: list[str]
    saved: str | None
    items: list[ReportItem]
    next: str | None


class RoutedSentence(Value):
    """A sentence that the router acted on, after the message number `after_seq` of its task."""

    at: str
    sentence: str
    intent: str | None
    candidates: list[str]
    matched: list[str]
    chosen: bool
    after_seq: int


class ImportedRequirement(Value):
    id: str
    text: str
    scenarios: list[str]


class ImportedStatement(Value):
    id: str
    text: str


class ImportView(Value):
    """What `gee import` read. `rules` are numbered statements outside the requirements, such as FR-001."""

    format: SpecFormat
    requirements: list[ImportedRequirement]
    rules: list[ImportedStatement]
    open_points: list[str]
    left_out: list[ImportedStatement]


class Answer(Value):
    """`details` holds rows of a label and a text. `text` is a document, a diff or a log.

    `hint` comes only from the MCP tools, and tells a model what it may do next.
    """

    decision: Literal["CLEAR", "HOLD"]
    code: Code | None
    reasons: list[str]
    next: str | None
    warnings: list[str] | None = None
    task: TaskView | None = None
    tasks: list[TaskLine] | None = None
    pending: Pending | None = None
    interview: InterviewView | None = None
    proposals: list[ProposalView] | None = None
    route: RouteView | None = None
    routes: list[RoutedSentence] | None = None
    report: ReportView | None = None
    lessons: list[LessonView] | None = None
    memory: Literal["UNINITIALIZED", "EMPTY", "AVAILABLE", "UNAVAILABLE"] | None = None
    setup: SetupView | None = None
    trials: list[TrialView] | None = None
    config: dict[str, Any] | None = None
    checks: list[CheckLine] | None = None
    runs: list[RunsView] | None = None
    evidence: dict[str, Any] | None = None
    trace: list[dict[str, Any]] | None = None
    imported: ImportView | None = Field(default=None, alias="import")
    paths: list[str] | None = None
    details: list[tuple[str, str]] | None = None
    text: str | None = None
    hint: str | None = None
