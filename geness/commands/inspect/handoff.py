"""`gee handoff`: a task as the body of an issue, or as a comment on where it stands. It posts nothing."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from geness.clock import now
from geness.commands.inspect.task_queries import extend_status
from geness.commands.session import Session
from geness.commands.task_lookup import Root
from geness.documents.rendering import render
from geness.reports.answer import Answer
from geness.reports.view import view_of
from geness.supervisor.context import TaskContext
from geness.tree import git
from geness_protocols.agreement.scope import matches
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import all_checks
from geness_protocols.task.lifecycle import BUILDING, FINAL, State
from geness_protocols.task.state import Task

HandoffFormat = Literal["issue", "checkpoint"]


@dataclass(frozen=True)
class Tracking:
    """What only the user's issue tracker knows. Geness never guesses any of it."""

    issue: int | None = None
    parent: int | None = None
    depends_on: tuple[int, ...] = ()
    phase: str | None = None
    owner: str | None = None


def _handoff_status(task: Task) -> str:
    if task.state == State.COMPLETED:
        return "DONE"
    if task.state == State.CANCELLED:
        return "CANCELLED"
    if task.blocker:
        return "BLOCKED"
    if task.state in BUILDING or task.state == State.INTERVIEWING:
        return "IN_PROGRESS"
    return "READY"


def _commit_with_the_work(root: Path, task: Task) -> str | None:
    """Returns HEAD, unless some of the task's work is not in it."""
    uncommitted = set(git.uncommitted(root))
    if task.run.snapshot and any(task.execution.allows(path) for path in uncommitted):
        return None
    return git.head(root)


def _current_changes(context: TaskContext) -> tuple[tuple[Change, ...], bool]:
    """Returns the task's changes, and whether the tree has changed since the checks last ran."""
    task = context.task
    seen = task.run.observation
    if task.state in FINAL or task.run.snapshot is None:
        return (seen.changes if seen else ()), False
    tree = context.session.scan()
    return context.session.changes(tree), seen is not None and seen.tree != tree.id


def _reason_for(task: Task, change: Change) -> str:
    if not task.execution.allows(change.path):
        return "outside the allowed scope"
    # A plan that the gate holds may have a cycle, and so no order.
    steps = task.current_plan.in_order if task.current_plan and not task.planning.holds else ()
    serving = [step for step in steps if matches(change.path, step.files)]
    titles = [step.title for step in serving] or [task.contract.goal]
    return f"{change.kind} for: {'; '.join(titles)}"


def handoff(root: Root, name: str | None, form: HandoffFormat = "issue", tracking: Tracking | None = None) -> Answer:
    async def add_document(session: Session, answer: Answer) -> None:
        context = await session.context()
        task = context.task
        commit = await asyncio.to_thread(_commit_with_the_work, session.workspace.root, task)
        changes, is_stale = await asyncio.to_thread(_current_changes, context)
        text = render(
            f"documents/{form}.md",
            task=task,
            view=view_of(task),
            status=_handoff_status(task),
            tracking=tracking or Tracking(),
            checks=all_checks(task.contract, task.planning.plan) if task.spec else (),
            changes=[(change, _reason_for(task, change)) for change in changes],
            is_stale=is_stale,
            commit=commit or "not committed",
            at=now(),
        )
        answer["text"] = context.folder.portable(text)
        answer["reasons"] = []

    return extend_status(root, name, add_document)
