"""The parts of an answer that are for people: a decision's screen, a stage's report, and a task in detail."""

import asyncio
from collections.abc import Iterator

from geness.commands import stage_report
from geness.commands.finish import finish_screen
from geness.reports.answer import Row, Sections
from geness.reports.approval_screens import screen
from geness.reports.memory_state import describe_memory
from geness.supervisor.context import TaskContext
from geness.supervisor.supervisor import Supervisor
from geness_protocols.proof.evidence import Observation
from geness_protocols.task.lifecycle import Stage, State
from geness_protocols.task.progress import pending, stage
from geness_protocols.task.state import Task
from geness_protocols.wording import tr, tr_noop

_LONGEST_DIFF = 20_000
_MAX_CHANGES = 50
_SHORT_DIGEST_LENGTH = len("sha256:") + 12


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


async def stage_sections(supervisor: Supervisor, task_id: str, ended: Stage | None = None) -> Sections:
    """Returns the report on the stage that has `ended`, or else on the one that the task rests in, if it has one."""
    context = await supervisor.context(task_id)
    task = context.task
    if ended is None and not stage_report.has_report(task):
        return {}
    message_types = await supervisor.journal.message_types(task_id)
    return {"report": stage_report.report(context, message_types, ended or stage(task))}


async def closing_screen(supervisor: Supervisor, task_id: str, seq_before: int, is_watched: bool) -> Sections:
    """Returns what a command ends with: a report on the stage that it ran or, for a person, the decision that waits."""
    context = await supervisor.context(task_id)
    task = context.task
    if pending(task) and is_watched:
        return await decision_screen(context)
    if task.seq == seq_before:
        return {}
    sections = await stage_sections(supervisor, task_id)
    if is_watched and task.state == State.COMPLETED:
        sections.update(await asyncio.to_thread(finish_screen, context.root, task))
    return sections


def task_details(task: Task) -> Iterator[Row]:
    """Yields the rows of `gee status --verbose`."""
    profile = task.profile.name
    if task.opening.fallback:
        yield tr_noop("Profile"), f"{profile} {task.opening.fallback}"
    else:
        yield tr_noop("Profile"), profile
    for host in task.hosts:
        yield tr_noop("Host"), str(host)
    yield tr_noop("Documents"), task.folder
    if memory := describe_memory(task.planning):
        yield tr_noop("Memory"), memory
    for receipt in task.receipts:
        yield tr_noop("Approved"), f"{receipt.kind} {receipt.digest[:_SHORT_DIGEST_LENGTH]} by {receipt}"
    for attempt in task.run.attempts:
        outcome = tr(attempt.outcome) if attempt.outcome else tr("under way")
        yield f"Attempt {attempt.number}", f"{outcome} ({attempt.usage}) {attempt.summary}".strip()
    if task.run.observation:
        yield from _observation_details(task.run.observation)
    yield tr_noop("Used"), str(task.usage)


def _observation_details(observation: Observation) -> Iterator[Row]:
    for run in observation.last_runs:
        yield run.check.owner, f"$ {run.check.command}  → {run} ({run.evidence})"
    for change in observation.changes[:_MAX_CHANGES]:
        yield tr_noop("Changed"), f"{change.path} ({tr(change.how)})"
    if len(observation.changes) > _MAX_CHANGES:
        yield tr_noop("Changed"), tr("and {count} more", count=len(observation.changes) - _MAX_CHANGES)
