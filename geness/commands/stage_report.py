"""The report at the end of a stage: what the stage used, what came of it, and what follows."""

from collections.abc import Iterator
from typing import NamedTuple

from geness.reports.answer import ReportData, ReportItemData
from geness.reports.next_step import TaskCommand, command_of
from geness.supervisor.context import TaskContext
from geness.text import clipped
from geness_protocols.proof.verdict import Result
from geness_protocols.task import messages
from geness_protocols.task.lifecycle import PendingKind, Stage, State
from geness_protocols.task.progress import next_step, pending, stage
from geness_protocols.task.state import Task
from geness_protocols.wording import tr, tr_noop, tr_plural

_LONGEST_TEXT = 120
_NEXT_STAGES = {
    TaskCommand.CONTRACT: tr_noop("contract: agree on the criteria and the scope"),
    TaskCommand.PLAN: tr_noop("plan: run the checks on the untouched tree, and plan the steps"),
    TaskCommand.IMPL: tr_noop("impl: the worker builds it, and repairs what the checks find"),
    TaskCommand.VERIFY: tr_noop("verify: Geness checks the work, once it is done"),
    TaskCommand.RESUME: tr_noop("resume: go on from the last checkpoint"),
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
        "next": tr(_NEXT_STAGES[command]) if command in _NEXT_STAGES else None,
    }


def _features(task: Task, ended: Stage, message_types: set[str]) -> list[_Feature]:
    """Returns the features of a stage. The journal's messages show which of them were used."""

    def received(message: type[messages.Message]) -> bool:
        return message.__name__ in message_types

    match ended:
        case "brief":
            return [
                _Feature(tr_noop("interview"), True),
                _Feature(tr_noop("brief role"), received(messages.InterviewerReplied)),
                _Feature(tr_noop("audit by model"), received(messages.InterviewAudited)),
            ]
        case "contract":
            return [
                _Feature(tr_noop("QA by code"), task.spec is not None),
                _Feature(tr_noop("interview"), task.ledger is not None),
                _Feature(tr_noop("drafting role"), received(messages.ContractDrafted)),
                _Feature(tr_noop("QA by model"), received(messages.ContractReviewed)),
            ]
        case "plan":
            return [
                _Feature(tr_noop("preflight"), received(messages.PreflightRan)),
                _Feature(tr_noop("plan role"), received(messages.PlanProposed)),
                _Feature(tr_noop("lessons"), bool(task.planning.lessons)),
            ]
        case "impl" | "verify" | "done":
            runs = task.run.observation.runs if task.run.observation else ()
            acted = any(run.check.layer == "acting" for run in runs)
            return [
                _Feature(tr_noop("worker"), received(messages.WorkerFinished)),
                _Feature(tr_noop("checks"), received(messages.ChecksRan)),
                _Feature(
                    tr_noop("reviewer"),
                    received(messages.ChangeReviewed),
                    tr("a verify role, to catch special-cased inputs"),
                ),
                _Feature(tr_noop("audit"), received(messages.EvidenceInspected)),
                _Feature(tr_noop("acting checks"), acted, tr("an acting check on the real thing")),
                _Feature(tr_noop("sandbox"), any(run.sandbox for run in runs)),
                _Feature(tr_noop("lessons"), bool(task.run.injected)),
            ]


def _summary(task: Task, ended: Stage) -> Iterator[str]:
    match ended:
        case "brief" if task.ledger:
            decisions = tr_plural("{count:,} decision", "{count:,} decisions", len(task.ledger.requirements))
            yield tr(
                "The interview has {decisions} and {facts}.",
                decisions=decisions,
                facts=tr_plural("{count:,} fact", "{count:,} facts", len(task.ledger.facts)),
            )
            yield _approval(task, "restatement")
        case "contract" if task.spec:
            contract = task.contract
            yield tr(
                "Required criteria: {required} of {acceptance_criteria}.",
                required=len(contract.required),
                acceptance_criteria=len(contract.acceptance_criteria),
            )
            yield tr("Contract QA: {qa_verdict}.", qa_verdict=task.spec.qa_verdict)
            yield _approval(task, "contract")
        case "plan":
            if task.current_plan:
                steps = tr_plural("{count:,} step", "{count:,} steps", len(task.current_plan.steps))
                yield tr(
                    "The plan has {steps}, and preflight ran {checks}.",
                    steps=steps,
                    checks=tr_plural("{count:,} check", "{count:,} checks", len(task.planning.baselines)),
                )
            yield _approval(task, "plan")
        case "impl" | "verify" | "done":
            yield from _summary_of_run(task)


def _approval(task: Task, kind: PendingKind) -> str:
    receipt = task.approval(kind)
    if kind == "restatement":
        receipt = next((each for each in reversed(task.receipts) if each.kind == kind), None)
    if receipt is None:
        return tr("The {kind} is not approved.", kind=tr(kind))
    return tr(
        "The {kind} is approved by {actor} ({channel}).", kind=tr(kind), actor=receipt.actor, channel=receipt.channel
    )


def _summary_of_run(task: Task) -> Iterator[str]:
    run = task.run
    if run.verdict:
        passed = sum(result.verdict == "PASS" for result in run.verdict.criteria)
        yield tr(
            "The verdict is {outcome}: {passed} of {count} criteria pass.",
            outcome=run.verdict.outcome,
            passed=passed,
            count=len(run.verdict.criteria),
        )
    if run.attempts and task.current_plan:
        yield tr(
            "The worker finished {done} of {steps} in {attempts}.",
            done=len(run.done_steps),
            steps=tr_plural("{count:,} step", "{count:,} steps", len(task.current_plan.steps)),
            attempts=tr_plural("{count:,} attempt", "{count:,} attempts", len(run.attempts)),
        )
    if run.observation:
        yield tr_plural("{count:,} file changed.", "{count:,} files changed.", len(run.observation.changes))
    if task.blocker:
        yield tr("It stopped ({category}), and won't try again by itself.", category=tr(task.blocker.category))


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
