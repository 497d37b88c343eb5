"""The answer that every command gives: the object that `--json` prints and that every MCP tool returns.

These types describe plain JSON data, so `gee status` and the hooks can use them without loading pydantic. The
published schema is derived from them, so their docstrings are published too.
"""

from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict

from geness_protocols.wording import tr_noop

if TYPE_CHECKING:
    from geness_protocols.agreement.imported import SpecFormat
    from geness_protocols.agreement.interview import Lane, Severity, Topic
    from geness_protocols.lesson import Status
    from geness_protocols.proof.verdict import Result
    from geness_protocols.task.lifecycle import Category, PendingKind, Stage

CodeName = Literal[
    "SETUP_REQUIRED",
    "SETUP_ATTENTION",
    "SETUP_BLOCKED",
    "ROUTE_CHOICE_REQUIRED",
    "TASK_CHOICE_REQUIRED",
    "USER_APPROVAL_REQUIRED",
    "NOTHING_PENDING",
    "STALE_DIGEST",
    "WRONG_STAGE",
    "WRONG_PLACE",
    "WRITER_ACTIVE",
    "WORKER_REFUSED",
    "INTERVIEW_OPEN",
    "CONTRACT_QA",
    "PREFLIGHT_HOLD",
    "PLAN_GATE",
    "TASK_BLOCKED",
    "NOT_COMPLETED",
    "CHECK_FAILED",
    "GUARD_UNPROVEN",
    "MEMORY_UNAVAILABLE",
    "BAD_INPUT",
    "SYSTEM_FAULT",
]
StateName = Literal[
    "INITIALIZING",
    "INTERVIEWING",
    "SPEC_READY",
    "SPEC_APPROVED",
    "PREFLIGHT",
    "PLAN_READY",
    "PLAN_APPROVED",
    "RUNNING",
    "VERIFYING",
    "COMPLETED",
    "PAUSED",
    "BLOCKED",
    "REOPENED",
    "FAILED",
    "CANCELLED",
]
# A label and a text, which a screen shows side by side.
Row = tuple[str, str]
# The label of the row that only `--verbose` and the JSON show.
DIGEST_LABEL = tr_noop("Digest")


class CriterionData(TypedDict):
    id: str
    verdict: "Result"
    reason: str
    evidence: str | None


class BlockerData(TypedDict):
    category: "Category"
    owner: Literal["user", "environment"]
    reason: str
    action: str
    evidence: str | None


class UsageData(TypedDict):
    """The tokens, money and time that some work took."""

    input_tokens: int
    output_tokens: int
    microdollars: int | None
    milliseconds: int


class TaskData(TypedDict):
    """Where a task stands. `doing` names the work that is under way, or was when the task's process ended."""

    id: str
    dir: str
    title: str
    state: StateName
    stage: "Stage"
    contract_digest: str | None
    contract_qa: NotRequired[Literal["PASS", "REVISE", "FAIL"] | None]  # An earlier release's view has none.
    plan_digest: str | None
    attempts: int
    max_attempts: int | None
    verdict: Literal["APPROVED", "REVISE", "BLOCKED"] | None
    criteria: list[CriterionData]
    blocker: BlockerData | None
    doing: str | None
    usage: UsageData
    running: bool


class TaskLineData(TypedDict):
    id: str
    title: str
    state: StateName
    dir: str


class PendingData(TypedDict):
    """The one decision that waits for the user."""

    kind: "PendingKind"
    digest: str
    subject: NotRequired[str]


class QuestionData(TypedDict):
    """A question, or with a lane and a severity an audit's finding. An essential one can't be set aside."""

    id: str
    topic: "Topic"
    text: str
    recommended: str | None
    essential: bool
    lane: "Lane | None"
    severity: "Severity | None"


class InterviewData(TypedDict):
    question: QuestionData | None
    left: list[str]
    optional: list[str]
    unconfirmed: list[str]
    user_must_answer: bool
    restatement: str | None


class ProposalData(TypedDict):
    id: str
    reason: str
    edits: list[str]


class RouteData(TypedDict):
    intent: str | None
    candidates: list[str]
    matched: list[str]


class LessonData(TypedDict):
    id: str
    status: "Status"
    actual_rule: str
    guard: str | None
    why: NotRequired[str]  # Why it was recalled.


class SetupCheckData(TypedDict):
    name: str
    ok: bool
    detail: str
    remedy: str | None


class TrialData(TypedDict):
    """One call that `gee setup --try` made."""

    role: str
    job: str
    agent: str
    ok: bool
    detail: str
    remedy: str | None
    usage: UsageData


class SetupData(TypedDict):
    state: Literal["SETUP_REQUIRED", "SETUP_CHECKING", "SETUP_READY", "SETUP_ATTENTION", "SETUP_BLOCKED"]
    project_id: str | None
    workspace_id: str | None
    profile: str | None
    checks: list[SetupCheckData]


class CheckLineData(TypedDict):
    """One row of `gee check` or `gee prove`."""

    task: str
    subject: str
    verdict: "Result"
    reason: str
    path: NotRequired[str]
    line: NotRequired[int]
    trailer: NotRequired[str]  # The line of a commit message that waives this finding.


class FileData(TypedDict):
    path: str
    status: Literal["test", "inert", "run", "not_checked"]


class LineData(TypedDict):
    path: str
    line: int


class ExampleData(TypedDict):
    call: str
    old: str
    new: str


class BehaviorData(TypedDict):
    """A changed function. Both versions were called with `compared` inputs, and differed on `changed` of them."""

    path: str
    function: str
    compared: int
    changed: int
    examples: list[ExampleData]


class RunData(TypedDict):
    passed: bool
    summary: str


class RunsData(TypedDict):
    """One command on each pairing of tests and code. A run that wasn't needed, or couldn't be made, is null."""

    command: str
    old_tests_old_code: RunData | None
    old_tests_new_code: RunData | None
    new_tests_old_code: RunData | None
    new_tests_new_code: RunData | None


class ReportItemData(TypedDict):
    name: str
    result: "Result"
    text: str


class ReportData(TypedDict):
    """The report at the end of a stage. `next` names the stage that follows, and says what it does."""

    stage: "Stage"
    used: list[str]
    not_used: list[str]
    recommended: list[str]
    summary: list[str]
    saved: str | None
    items: list[ReportItemData]
    next: str | None


class RoutedSentenceData(TypedDict):
    """A sentence that the router acted on, after the message number `after_seq` of its task."""

    at: str
    sentence: str
    intent: str | None
    candidates: list[str]
    matched: list[str]
    chosen: bool
    after_seq: int


class ImportedRequirementData(TypedDict):
    id: str
    text: str
    scenarios: list[str]


class ImportedStatementData(TypedDict):
    id: str
    text: str


class ImportData(TypedDict):
    """What `gee import` read. `rules` are numbered statements outside the requirements, such as FR-001."""

    format: "SpecFormat"
    requirements: list[ImportedRequirementData]
    rules: list[ImportedStatementData]
    open_points: list[str]
    left_out: list[ImportedStatementData]


class GateTurnData(TypedDict):
    """One stop of an agent over a changed tree. `at` is in seconds since 1970, and `line` is the verdict in words."""

    at: float
    outcome: str
    seconds: float
    line: str
    other_findings: list[str]


class GateData(TypedDict):
    on: bool
    turns: list[GateTurnData]


# `import` is a keyword, so a class can't have it as a key.
_ImportSection = TypedDict("_ImportSection", {"import": ImportData}, total=False)


class Sections(_ImportSection, total=False):
    """The optional parts of an answer."""

    runs: list[RunsData]
    files: list[FileData]
    not_run: list[LineData]
    behavior: list[BehaviorData]
    summary: str
    warnings: list[str]
    task: TaskData | None
    tasks: list[TaskLineData]
    pending: PendingData | None
    interview: InterviewData | None
    proposals: list[ProposalData]
    route: RouteData
    routes: list[RoutedSentenceData]
    report: ReportData
    trials: list[TrialData]
    config: dict[str, Any]
    evidence: dict[str, Any]
    trace: list[dict[str, Any]]
    paths: list[str]
    text: str | None
    hint: str | None
    lessons: list[LessonData]
    memory: Literal["UNINITIALIZED", "EMPTY", "AVAILABLE", "UNAVAILABLE"]
    setup: SetupData
    gate: GateData
    checks: list[CheckLineData]
    details: list[Row]


class Answer(Sections):
    """What `--json` prints, and what every MCP tool returns. Keys that don't apply are null or left out.

    `details` holds rows of a label and a text. `text` is a document, a diff or a log. `hint` comes only from the MCP
    tools, and tells a model what it may do next.
    """

    decision: Literal["CLEAR", "HOLD"]
    code: CodeName | None
    reasons: list[str]
    next: str | None


def is_error(answer: Answer) -> bool:
    """Whether the command failed because of bad input or a fault, as opposed to an ordinary HOLD."""
    return answer["code"] in ("BAD_INPUT", "SYSTEM_FAULT")


def is_finished(task: TaskData) -> bool:
    return task["state"] in ("COMPLETED", "CANCELLED")


def exit_code(answer: Answer) -> int:
    if answer["decision"] == "CLEAR":
        return 0
    if answer["code"] == "BAD_INPUT":
        return 2
    if answer["code"] == "SYSTEM_FAULT":
        return 3
    return 1


def add_warnings(answer: Answer, warnings: list[str]) -> None:
    """Adds the warnings that the answer doesn't have yet. The key stays absent while there are none."""
    for warning in warnings:
        known = answer.setdefault("warnings", [])
        if warning not in known:
            known.append(warning)
