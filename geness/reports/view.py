"""A task as an answer shows it. The view is stored with each commit, so that reading it needs none of the rules."""

from typing import cast

from geness.reports.answer import (
    CodeName,
    CriterionData,
    InterviewData,
    PendingData,
    ProposalData,
    QuestionData,
    TaskData,
)
from geness.store.views import StoredView
from geness.text import clipped
from geness_protocols.task.lifecycle import State
from geness_protocols.task.progress import next_step, pending, stage, work_instructions
from geness_protocols.task.state import Task
from geness_protocols.wording import tr

_MAX_WATCHED_FILES = 50
_MAX_FEEDBACK = 5
_LONGEST_TITLE = 100


def view_of(task: Task) -> StoredView:
    return StoredView(
        task=_task_data(task),
        pending=_pending_data(task),
        next=next_step(task),
        interview=_interview_data(task),
        proposals=_proposals(task),
        hold=_hold(task),
        note=task.note,
        verified=_verified_hashes(task),
        instructions=work_instructions(task),
        undone=list(task.run.undone),
    )


def _task_data(task: Task) -> TaskData:
    data = {
        "id": task.id,
        "dir": task.folder,
        "title": clipped(task.opening.title, _LONGEST_TITLE),
        "state": task.state.value,
        "stage": stage(task),
        "contract_digest": task.contract_digest,
        "contract_qa": task.spec and task.spec.qa_verdict,
        "plan_digest": task.planning.digest,
        "attempts": len(task.run.attempts),
        "max_attempts": None,
        "verdict": task.run.verdict and task.run.verdict.outcome,
        "criteria": _criteria(task),
        "blocker": task.blocker and task.blocker.model_dump(mode="json"),
        "doing": task.awaiting and task.awaiting.do,
        "usage": task.usage.model_dump(),
        "running": False,
    }
    if task.spec and not task.by_hand:
        data["max_attempts"] = task.max_attempts
    return cast(TaskData, data)


def _criteria(task: Task) -> list[CriterionData]:
    if task.spec is None:
        return []
    criteria = []
    for criterion in task.contract.acceptance_criteria:
        data = CriterionData(id=criterion.name, verdict="NOT_RUN", reason="", evidence=None)
        result = task.run.verdict and task.run.verdict.result(criterion.name)
        if result:
            data.update({"verdict": result.verdict, "reason": result.reason, "evidence": result.last_evidence})
        criteria.append(data)
    return criteria


def _pending_data(task: Task) -> PendingData | None:
    waiting = pending(task)
    if waiting is None:
        return None
    return cast(PendingData, waiting.model_dump(exclude_none=True))


def _hold(task: Task) -> tuple[CodeName, list[str]] | None:
    """Returns what keeps the task's stage from being clear."""
    if task.blocker and task.blocker.category == "memory":
        return "MEMORY_UNAVAILABLE", [task.blocker.reason]
    if task.blocker:
        return "TASK_BLOCKED", [task.blocker.reason]
    if task.state in (State.SPEC_READY, State.REOPENED) and task.spec and task.spec.faults:
        return "CONTRACT_QA", [*task.spec.faults, tr("Edit {folder}/spec.md.", folder=task.folder)]
    if task.state == State.PREFLIGHT and task.planning.holds:
        return "PREFLIGHT_HOLD", list(task.planning.holds)
    if task.state == State.PLAN_READY and task.planning.holds:
        return "PLAN_GATE", list(task.planning.holds)
    if task.state == State.REOPENED and task.note and not pending(task):
        return "NOT_COMPLETED", [task.note]
    if task.state == State.RUNNING and task.run.verdict and not task.awaiting:
        return "NOT_COMPLETED", [f"{item}." for item in task.run.verdict.feedback[:_MAX_FEEDBACK]]
    return None


def _interview_data(task: Task) -> InterviewData | None:
    ledger = task.ledger
    if ledger is None or task.position != State.INTERVIEWING or ledger.closed:
        return None
    first_question = None
    if ledger.blockers:
        fields = ledger.blockers[0].model_dump(mode="json", include=set(QuestionData.__annotations__))
        first_question = cast(QuestionData, fields)
    open_questions = [question for question in ledger.questions if question.status == "open"]
    return InterviewData(
        question=first_question,
        left=[f"{question.id} {question.topic}" for question in ledger.blockers],
        optional=[question.id for question in open_questions if not question.blocking],
        unconfirmed=[entry.id for entry in ledger.unconfirmed],
        user_must_answer=ledger.user_due,
        restatement=ledger.restatement,
    )


def _proposals(task: Task) -> list[ProposalData]:
    """Once the task may run, advice is out of date, and only a proposal that waits for a decision is shown."""
    waits_for_decision = task.request is not None and task.request.kind == "proposal"
    if task.spec is None or (task.may_run and not waits_for_decision):
        return []
    proposals = []
    for proposal in task.spec.open_proposals:
        edits = [str(edit) for edit in proposal.edits]
        proposals.append(ProposalData(id=proposal.id, reason=proposal.reason, edits=edits))
    return proposals


def _verified_hashes(task: Task) -> dict[str, str]:
    if task.run.observation is None or task.state != State.COMPLETED:
        return {}
    changes = task.run.observation.changes[:_MAX_WATCHED_FILES]
    return {change.path: change.hash for change in changes if change.kind != "runner"}
