"""The parts of an answer that are for people: a decision's screen, a stage's report, and a task in detail."""

from collections.abc import Iterator

from geness.documents.approval_screens import Row, screen
from geness.process.capture import ends_of
from geness.service.answers import Answer
from geness.supervisor.context import TaskContext
from geness.supervisor.replay import Entry
from geness.supervisor.supervisor import Supervisor
from geness_protocols.lifecycle import Stage
from geness_protocols.progress import pending, stage
from geness_protocols.task import Task

_BUILDING = {
    "WorkerFinished": "worker",
    "ChecksRan": "checks",
    "ChangeReviewed": "reviewer",
    "EvidenceInspected": "audit",
}
# For each stage: its document, and the journal's messages that show a feature to have been used.
_STAGES: dict[Stage, tuple[str, dict[str, str]]] = {
    "brief": ("interview.md", {"InterviewerReplied": "brief role", "InterviewAudited": "audit by model"}),
    "contract": ("spec.md", {"ContractDrafted": "drafting role", "ContractReviewed": "QA by model"}),
    "plan": ("plan.md", {"PreflightRan": "preflight", "PlanProposed": "plan role"}),
    "impl": ("run.md", _BUILDING),
    "verify": ("verification.md", _BUILDING),
    "done": ("verification.md", _BUILDING),
}
_ADVICE = {
    "reviewer": "a verify role, to catch special-cased inputs",
    "acting checks": "an acting check on the real thing",
}


def decision(context: TaskContext) -> Answer:
    """The screen of the decision that waits, with the exact diff if it is one."""
    task, waiting = context.task, pending(context.task)
    if waiting is None:
        return {}
    shown: Answer = {"details": screen(task, waiting)}
    if waiting.kind == "changes" and task.run.verdict and task.run.frozen:
        paths = [violation.change.path for violation in task.run.verdict.violations]
        trees = context.snapshots.tree(task.run.frozen), context.snapshots.tree(task.run.verdict.tree)
        shown["text"] = ends_of(context.snapshots.diff(trees[0], paths, trees[1]), 20_000)
    return shown


def _used(task: Task, entries: list[Entry]) -> dict[str, bool]:
    seen, runs = {entry["type"] for entry in entries}, task.run.observation.runs if task.run.observation else ()
    used = {feature: message in seen for message, feature in _STAGES[stage(task)][1].items()}
    match stage(task):
        case "brief":
            return {"interview": True} | used
        case "contract":
            return {"QA by code": task.spec is not None, "interview": task.ledger is not None} | used
        case "plan":
            return used | {"lessons": bool(task.planning.lessons)}
    acted, confined = any(run.check.layer == "acting" for run in runs), any(run.sandbox for run in runs)
    return used | {"acting checks": acted, "sandbox": confined, "lessons": bool(task.run.injected)}


def report(context: TaskContext, entries: list[Entry]) -> list[Row]:
    task, used = context.task, _used(context.task, entries)
    document = context.folder.name(_STAGES[stage(task)][0])
    rows = [
        ("Used", ", ".join(feature for feature in used if used[feature])),
        ("Not used", ", ".join(feature for feature in used if not used[feature])),
        ("Recommended", "; ".join(advice for feature, advice in _ADVICE.items() if used.get(feature) is False)),
        ("Saved", document if (context.runtime.workspace.root / document).exists() else ""),
    ]
    return [row for row in rows if row[1]]


async def ending(supervisor: Supervisor, task_id: str, began: int) -> Answer:
    """What a command leaves on the screen."""
    context = await supervisor.context(task_id)
    task = context.task
    mid_interview = task.ledger is not None and not task.ledger.closed and stage(task) == "brief"
    if task.seq == began or mid_interview or task.state in ("PAUSED", "CANCELLED") or pending(task):
        return decision(context)
    return {"details": report(context, await supervisor.journal.entries(task_id))}


def in_detail(context: TaskContext) -> Iterator[Row]:
    task, run = context.task, context.task.run
    yield "Profile", " ".join(filter(None, [task.profile.name, task.opening.fallback]))
    yield "Documents", task.folder
    yield from (("Approved", f"{receipt.kind} {receipt.digest[:19]} by {receipt}") for receipt in task.receipts)
    for attempt in run.attempts:
        yield (
            f"Attempt {attempt.number}",
            f"{attempt.outcome or 'under way'} ({attempt.usage}) {attempt.summary}".strip(),
        )
    runs = run.observation.runs if run.observation else ()
    for each in {each.check: each for each in runs if not each.without}.values():
        yield each.check.owner, f"$ {each.check.command}  → {each} ({each.evidence})"
    yield from (("Changed", f"{c.path} ({c.how})") for c in (run.observation.changes[:50] if run.observation else ()))
    yield "Used", str(task.usage)
