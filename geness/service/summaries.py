"""The parts of an answer that are for people: a decision's screen, a stage's report, and a task in detail."""

import asyncio
from collections.abc import Iterator
from typing import NamedTuple

from geness.answer import Row, Sections
from geness.documents.approval_screens import screen
from geness.service.finish import finish_screen
from geness.supervisor.context import TaskContext
from geness.supervisor.replay import Entry
from geness.supervisor.supervisor import Supervisor
from geness_protocols import messages
from geness_protocols.evidence import Observation
from geness_protocols.lifecycle import Stage, State
from geness_protocols.progress import pending, stage
from geness_protocols.task import Task

_LONGEST_DIFF = 20_000
_MAX_CHANGES = 50
_SHORT_DIGEST_LENGTH = len("sha256:") + 12

_STAGE_DOCUMENTS: dict[Stage, str] = {
    "brief": "interview.md",
    "contract": "spec.md",
    "plan": "plan.md",
    "impl": "run.md",
    "verify": "verification.md",
    "done": "verification.md",
}


class _Feature(NamedTuple):
    """Something that a stage can use. `advice` is shown if the stage went without it."""

    name: str
    used: bool
    advice: str | None = None


async def decision_screen(context: TaskContext) -> Sections:
    """Returns the screen of the decision that waits. A decision on changed files comes with their exact diff."""
    task = context.task
    waiting = pending(task)
    if waiting is None:
        return {}
    sections: Sections = {"details": screen(task, waiting)}
    verdict = task.run.verdict
    if waiting.kind == "changes" and verdict and task.run.frozen:
        violations = verdict.violations_to_ask(task.run.touched)
        paths = list(dict.fromkeys(violation.change.path for violation in violations))
        diff = await asyncio.to_thread(context.shown_diff, task.run.frozen, verdict.tree, paths, _LONGEST_DIFF)
        sections["text"] = diff
    return sections


def _features(task: Task, entries: list[Entry]) -> list[_Feature]:
    """Returns the features of the task's current stage. The journal's messages show which of them were used."""
    recorded = {entry["type"] for entry in entries}

    def received(message: type[messages.Message]) -> bool:
        return message.__name__ in recorded

    match stage(task):
        case "brief":
            return [
                _Feature("interview", True),
                _Feature("brief role", received(messages.InterviewerReplied)),
                _Feature("audit by model", received(messages.InterviewAudited)),
            ]
        case "contract":
            return [
                _Feature("QA by code", task.spec is not None),
                _Feature("interview", task.ledger is not None),
                _Feature("drafting role", received(messages.ContractDrafted)),
                _Feature("QA by model", received(messages.ContractReviewed)),
            ]
        case "plan":
            return [
                _Feature("preflight", received(messages.PreflightRan)),
                _Feature("plan role", received(messages.PlanProposed)),
                _Feature("lessons", bool(task.planning.lessons)),
            ]
        case "impl" | "verify" | "done":
            runs = task.run.observation.runs if task.run.observation else ()
            acted = any(run.check.layer == "acting" for run in runs)
            return [
                _Feature("worker", received(messages.WorkerFinished)),
                _Feature("checks", received(messages.ChecksRan)),
                _Feature("reviewer", received(messages.ChangeReviewed), "a verify role, to catch special-cased inputs"),
                _Feature("audit", received(messages.EvidenceInspected)),
                _Feature("acting checks", acted, "an acting check on the real thing"),
                _Feature("sandbox", any(run.sandbox for run in runs)),
                _Feature("lessons", bool(task.run.injected)),
            ]


def _stage_report(context: TaskContext, entries: list[Entry]) -> Iterator[Row]:
    features = _features(context.task, entries)
    used = [feature for feature in features if feature.used]
    unused = [feature for feature in features if not feature.used]
    advice = [feature.advice for feature in unused if feature.advice]
    if used:
        yield "Used", ", ".join(feature.name for feature in used)
    if unused:
        yield "Not used", ", ".join(feature.name for feature in unused)
    if advice:
        yield "Recommended", "; ".join(advice)

    document = context.folder.name(_STAGE_DOCUMENTS[stage(context.task)])
    if (context.root / document).exists():
        yield "Saved", document


def _has_stage_report(task: Task, seq_before: int) -> bool:
    if task.seq == seq_before or task.state in (State.PAUSED, State.CANCELLED):
        return False
    mid_interview = stage(task) == "brief" and task.ledger is not None and not task.ledger.closed
    return not mid_interview


async def closing_screen(supervisor: Supervisor, task_id: str, seq_before: int) -> Sections:
    """Returns what a command leaves on the screen: the decision that waits, or a report on the stage that it ran."""
    context = await supervisor.context(task_id)
    if pending(context.task):
        return await decision_screen(context)
    if not _has_stage_report(context.task, seq_before):
        return {}
    entries = await supervisor.journal.entries(task_id)
    sections: Sections = {"details": list(_stage_report(context, entries))}
    task = context.task
    if task.state == State.COMPLETED:
        finish = await asyncio.to_thread(finish_screen, context.root, task)
        report = [row for row in sections["details"] if row[0] != "Saved"]
        return {**finish, "details": [*report, *finish.get("details", [])]}
    return sections


def task_details(task: Task) -> Iterator[Row]:
    """Yields the rows of `gee status --verbose`."""
    profile = task.profile.name
    if task.opening.fallback:
        yield "Profile", f"{profile} {task.opening.fallback}"
    else:
        yield "Profile", profile
    yield "Documents", task.folder
    for receipt in task.receipts:
        yield "Approved", f"{receipt.kind} {receipt.digest[:_SHORT_DIGEST_LENGTH]} by {receipt}"
    for attempt in task.run.attempts:
        outcome = attempt.outcome or "under way"
        yield f"Attempt {attempt.number}", f"{outcome} ({attempt.usage}) {attempt.summary}".strip()
    if task.run.observation:
        yield from _observation_details(task.run.observation)
    yield "Used", str(task.usage)


def _observation_details(observation: Observation) -> Iterator[Row]:
    for run in observation.last_runs:
        yield run.check.owner, f"$ {run.check.command}  → {run} ({run.evidence})"
    for change in observation.changes[:_MAX_CHANGES]:
        yield "Changed", f"{change.path} ({change.how})"
    if len(observation.changes) > _MAX_CHANGES:
        yield "Changed", f"and {len(observation.changes) - _MAX_CHANGES} more"
