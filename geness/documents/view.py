"""A task as an answer shows it. The view is stored with each commit, so that reading it needs no rule."""

from typing import Any

from geness_protocols.answer import CriterionView, InterviewView, ProposalView, QuestionView, TaskView
from geness_protocols.lifecycle import Code, State
from geness_protocols.progress import next_step, pending, stage
from geness_protocols.task import Task

_MOST_WATCHED = 50


def _criteria(task: Task) -> list[CriterionView]:
    verdict, views = task.run.verdict, []
    for criterion in task.contract.acceptance_criteria if task.spec else ():
        result = verdict and verdict.result(criterion.name)
        seen = result.model_dump(include={"verdict", "reason"}) if result else {}
        evidence = result.evidence[-1] if result and result.evidence else None
        views.append(CriterionView(id=criterion.name, evidence=evidence, **seen))
    return views


def _hold(task: Task) -> tuple[Code, tuple[str, ...]] | None:
    """What keeps the task's stage from being clear."""
    if blocker := task.blocker:
        return Code.MEMORY_UNAVAILABLE if blocker.category == "memory" else Code.TASK_BLOCKED, (blocker.reason,)
    if task.state in (State.SPEC_READY, State.REOPENED) and task.spec and task.spec.faults:
        return Code.CONTRACT_QA, (*task.spec.faults, f"Edit {task.folder}/spec.md.")
    if task.state in (State.PREFLIGHT, State.PLAN_READY) and task.planning.holds:
        return Code.PREFLIGHT_HOLD if task.state == State.PREFLIGHT else Code.PLAN_GATE, task.planning.holds
    if task.state == State.REOPENED and task.note and not pending(task):
        return Code.NOT_COMPLETED, (task.note,)
    if task.state == State.RUNNING and task.run.verdict and not task.awaiting:
        return Code.NOT_COMPLETED, tuple(f"{item}." for item in task.run.verdict.feedback[:5])
    return None


def _interview(task: Task) -> InterviewView | None:
    ledger = task.ledger
    if ledger is None or task.position != State.INTERVIEWING or ledger.closed:
        return None
    asked = [QuestionView(**q.model_dump(include=set(QuestionView.model_fields))) for q in ledger.blockers]
    optional = [question.id for question in ledger.questions if question.status == "open" and not question.blocking]
    return InterviewView(
        question=asked[0] if asked else None,
        left=[f"{question.id} {question.topic}" for question in asked],
        optional=optional,
        unconfirmed=[entry.id for entry in ledger.unconfirmed],
        user_must_answer=ledger.user_due,
        restatement=ledger.restatement,
    )


def view(task: Task) -> dict[str, Any]:
    spec, run, waiting, hold = task.spec, task.run, pending(task), _hold(task)
    shown = TaskView(
        id=task.id,
        dir=task.folder,
        title=task.opening.title[:100],
        state=task.state,
        stage=stage(task),
        contract_digest=spec and spec.digest,
        plan_digest=task.planning.digest,
        attempts=len(run.attempts),
        max_attempts=max(1 + task.execution.retry.max_successors, run.granted) if spec and not task.by_hand else None,
        verdict=run.verdict and run.verdict.outcome,
        criteria=_criteria(task),
        blocker=task.blocker,
        doing=task.awaiting and task.awaiting.do,
        usage=task.usage,
    )
    proposals = [p for p in (spec.proposals if spec else ()) if p.status == "open" and not task.may_run]
    changes = run.observation.changes[:_MOST_WATCHED] if run.observation and task.state == State.COMPLETED else ()
    interview = _interview(task)
    return {
        "task": shown.model_dump(mode="json"),
        "pending": waiting and waiting.model_dump(exclude_none=True),
        "next": next_step(task),
        "interview": interview and interview.model_dump(),
        "proposals": [
            ProposalView(id=p.id, reason=p.reason, edits=list(map(str, p.edits))).model_dump() for p in proposals
        ],
        "hold": hold,
        "note": task.note,
        "verified": {change.path: change.hash for change in changes if change.kind != "runner"},
    }
