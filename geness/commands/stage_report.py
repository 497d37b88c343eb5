"""The report at the end of a stage: what the stage used, what came of it, and what follows."""

from collections.abc import Iterator
from typing import NamedTuple

from geness.reports.answer import ReportData, ReportItemData
from geness.reports.next_step import TaskCommand, command_of
from geness.supervisor.context import TaskContext
from geness.text import clipped, counted
from geness_protocols.proof.verdict import Result
from geness_protocols.task import messages
from geness_protocols.task.lifecycle import PendingKind, Stage, State
from geness_protocols.task.progress import next_step, pending, stage
from geness_protocols.task.state import Task

_LONGEST_TEXT = 120
_NEXT_STAGES = {
    TaskCommand.CONTRACT: "contract: agree on the criteria and the scope",
    TaskCommand.PLAN: "plan: run the checks on the untouched tree, and plan the steps",
    TaskCommand.IMPL: "impl: the worker builds it, and repairs what the checks find",
    TaskCommand.VERIFY: "verify: Geness checks the work, once it is done",
    TaskCommand.RESUME: "resume: go on from the last checkpoint",
}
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


def has_report(task: Task) -> bool:
    """Whether a stage has ended or has stopped. One that is under way, or waits for a decision, has no report yet."""
    if task.awaiting or pending(task) or task.state in (State.INITIALIZING, State.PAUSED, State.CANCELLED):
        return False
    is_mid_interview = stage(task) == "brief" and task.ledger is not None and not task.ledger.closed
    is_mid_work = task.by_hand and task.state == State.RUNNING and task.run.verdict is None
    return not (is_mid_interview or is_mid_work)


def report(context: TaskContext, message_types: set[str], ended: Stage) -> ReportData:
    task = context.task
    features = _features(task, ended, message_types)
    unused = [feature for feature in features if not feature.used]
    document = context.folder.name(_STAGE_DOCUMENTS[ended])
    command = command_of(next_step(task))
    return {
        "stage": ended,
        "used": [feature.name for feature in features if feature.used],
        "not_used": [feature.name for feature in unused],
        "recommended": [feature.advice for feature in unused if feature.advice],
        "summary": list(_summary(task, ended)),
        "saved": document if (context.root / document).exists() else None,
        "items": list(_items(task, ended)),
        "next": _NEXT_STAGES.get(command) if command else None,
    }


def _features(task: Task, ended: Stage, message_types: set[str]) -> list[_Feature]:
    """Returns the features of a stage. The journal's messages show which of them were used."""

    def received(message: type[messages.Message]) -> bool:
        return message.__name__ in message_types

    match ended:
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


def _summary(task: Task, ended: Stage) -> Iterator[str]:
    match ended:
        case "brief" if task.ledger:
            decisions = counted(len(task.ledger.requirements), "decision")
            yield f"The interview has {decisions} and {counted(len(task.ledger.facts), 'fact')}."
            yield _approval(task, "restatement")
        case "contract" if task.spec:
            contract = task.contract
            yield f"Required criteria: {len(contract.required)} of {len(contract.acceptance_criteria)}."
            yield f"Contract QA: {task.spec.qa_verdict}."
            yield _approval(task, "contract")
        case "plan":
            if task.current_plan:
                steps = counted(len(task.current_plan.steps), "step")
                yield f"The plan has {steps}, and preflight ran {counted(len(task.planning.baselines), 'check')}."
            yield _approval(task, "plan")
        case "impl" | "verify" | "done":
            yield from _summary_of_run(task)


def _approval(task: Task, kind: PendingKind) -> str:
    receipt = task.approval(kind)
    if kind == "restatement":
        receipt = next((each for each in reversed(task.receipts) if each.kind == kind), None)
    if receipt is None:
        return f"The {kind} is not approved."
    return f"The {kind} is approved by {receipt.actor} ({receipt.channel})."


def _summary_of_run(task: Task) -> Iterator[str]:
    run = task.run
    if run.verdict:
        passed = sum(result.verdict == "PASS" for result in run.verdict.criteria)
        yield f"The verdict is {run.verdict.outcome}: {passed} of {len(run.verdict.criteria)} criteria pass."
    if run.attempts and task.current_plan:
        steps = f"{len(run.done_steps)} of {counted(len(task.current_plan.steps), 'step')}"
        yield f"The worker finished {steps} in {counted(len(run.attempts), 'attempt')}."
    if run.observation:
        yield f"{counted(len(run.observation.changes), 'file')} changed."
    if task.blocker:
        yield f"It stopped ({task.blocker.category}), and won't try again by itself."


def _item(name: str, result: Result, text: str) -> ReportItemData:
    return {"name": name, "result": result, "text": clipped(text, _LONGEST_TEXT)}


def _items(task: Task, ended: Stage) -> Iterator[ReportItemData]:
    """Before the run, PASS means that the item is settled and INDETERMINATE that it is not."""
    match ended:
        case "brief" if task.ledger:
            for entry in task.ledger.requirements:
                yield _item(entry.id, "PASS", entry.statement)
            for question in task.ledger.questions:
                if question.status in ("open", "deferred"):
                    yield _item(question.id, "INDETERMINATE", f"{question.status}: {question.text}")
        case "contract" if task.spec:
            for criterion in task.contract.acceptance_criteria:
                is_settled = task.approval("contract") is not None
                yield _item(criterion.name, "PASS" if is_settled else "INDETERMINATE", criterion.outcome)
        case "plan" if task.current_plan and not task.planning.holds:
            for step in task.current_plan.in_order:
                yield _item(step.id, "PASS" if task.approval("plan") else "INDETERMINATE", step.title)
        case "impl" | "verify" | "done":
            yield from _criterion_results(task)


def _criterion_results(task: Task) -> Iterator[ReportItemData]:
    verdict = task.run.verdict
    for criterion in task.contract.acceptance_criteria:
        result = verdict.result(criterion.name) if verdict else None
        if result is None:
            yield _item(criterion.name, "NOT_RUN", criterion.outcome)
        elif result.verdict == "PASS":
            yield _item(criterion.name, "PASS", criterion.outcome)
        else:
            yield {"name": criterion.name, "result": result.verdict, "text": result.reason or criterion.outcome}
