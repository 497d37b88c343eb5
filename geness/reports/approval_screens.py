"""What the user is shown before a decision, as rows of a label and a text."""

from collections.abc import Iterable

from geness.reports import weaknesses
from geness.reports.answer import DIGEST_LABEL, Row
from geness.reports.contract_screen import command_text, contract_rows, criterion_rows, labelled
from geness_protocols.agreement.interview import Ledger
from geness_protocols.agreement.plan import Step
from geness_protocols.proof.evidence import Survey
from geness_protocols.task.lifecycle import Pending, PendingKind
from geness_protocols.task.state import Task
from geness_protocols.value import listed
from geness_protocols.wording import tr, tr_noop

QUESTIONS: dict[PendingKind, str] = {
    "answers": tr_noop("Are these your decisions?"),
    "restatement": tr_noop("Is this what you want?"),
    "proposal": tr_noop("Adopt this change to the contract?"),
    "contract": tr_noop("Approve this contract?"),
    "plan": tr_noop("Approve this plan?"),
    "changes": tr_noop("Accept exactly these changes?"),
    "finding": tr_noop("Overrule these findings?"),
    "attempts": tr_noop("Grant more attempts?"),
    "snapshot": tr_noop("Take a new snapshot?"),
    "observation": tr_noop("Record this observation?"),
    "reopen": tr_noop("Give up the failed run, and reopen the task?"),
}
_ASSUMED_LABELS = {
    "scope": tr_noop("Scope"),
    "verification": "Checks",
    "non_goals": tr_noop("Not goals"),
    "failure": tr_noop("Bad input"),
}
_MAX_ITEMS = 50


def screen(task: Task, pending: Pending) -> list[Row]:
    return [*_rows(task, pending), (DIGEST_LABEL, pending.digest)]


def _rows(task: Task, pending: Pending) -> list[Row]:
    verdict = task.run.verdict
    match pending.kind:
        case "answers" if task.ledger:
            return _answer_rows(task.ledger)
        case "restatement" if task.ledger:
            return _restatement_rows(task.ledger)
        case "proposal" if task.spec:
            proposal = next(each for each in task.spec.proposals if each.id == pending.subject)
            return [
                (proposal.id, proposal.reason),
                *labelled(tr_noop("Change"), map(str, proposal.edits)),
            ]
        case "contract":
            return contract_rows(task)
        case "plan":
            return _plan_rows(task)
        case "changes" if verdict:
            return _capped(tr_noop("Changes"), verdict.violations_to_ask(task.run.touched))
        case "finding" if verdict:
            return _capped(tr_noop("Findings"), verdict.findings)
        case "attempts":
            return [
                (
                    tr_noop("Attempts"),
                    tr("{count} made, {subject} more asked for", count=len(task.run.attempts), subject=pending.subject),
                )
            ]
        case "snapshot":
            effect = tr("The tree as it is now becomes the starting point, and its tests are frozen as they are.")
            return [(tr_noop("Snapshot"), effect), *_capped(tr_noop("Freezes"), _edits_to_freeze(task))]
        case "observation":
            criteria = task.contract.acceptance_criteria
            return criterion_rows(next(criterion for criterion in criteria if criterion.name == pending.subject))
    return [(tr_noop("Reopen"), tr("The work stays. The snapshot and the baselines are taken anew."))]


def _capped(label: str, items: Iterable[object]) -> list[Row]:
    texts = [str(item) for item in items]
    if len(texts) > _MAX_ITEMS:
        texts[_MAX_ITEMS:] = [tr("and {count} more, which this decision covers too", count=len(texts) - _MAX_ITEMS)]
    return labelled(label, texts)


def _answer_rows(ledger: Ledger) -> list[Row]:
    rows = []
    for entry in ledger.unconfirmed:
        texts = []
        question = ledger.question(entry.question or "")
        if question:
            texts.append(question.text)
        if entry.refinement:
            texts.append(tr("You said: {text}", text=entry.text))
        texts.append(f"→ {entry.statement}")
        if entry.refinement:
            texts.append(entry.refinement.reasoning)
            texts.extend(entry.refinement.constraints)
            texts.extend(tr("not: {excluded}", excluded=excluded) for excluded in entry.refinement.out_of_scope)
        rows += labelled(entry.id, filter(None, texts))
    return rows


def _restatement_rows(ledger: Ledger) -> list[Row]:
    findings = [f"{each.id} ({each.severity}): {each.text}" for each in ledger.open_findings]
    rows = [(tr_noop("In short"), ledger.restatement or ""), *_answer_rows(ledger)]
    for question in ledger.assumed:
        rows.append((_ASSUMED_LABELS[question.topic], question.recommended or ""))
    return rows + labelled(tr_noop("Findings"), findings)


def _step_text(step: Step) -> str:
    marks = list(step.criteria)
    if step.destructive:
        marks.append(tr("DESTRUCTIVE"))
    if step.external:
        marks.append(tr("EXTERNAL"))
    return f"{step.title} ({', '.join(marks)})"


def _plan_rows(task: Task) -> list[Row]:
    plan = task.planning.plan
    survey = task.planning.survey
    if plan is None or survey is None:
        return []
    rows = []
    for number, step in enumerate(plan.in_order, 1):
        texts = [_step_text(step)]
        if step.files:
            texts.append(tr("Files: {files}", files=", ".join(step.files)))
        texts += [tr("Risk: {risk}", risk=risk) for risk in step.risks]
        rows += labelled(tr("Step {number}", number=number), texts)
    stop_conditions = [condition for step in plan.in_order for condition in step.stop_conditions]
    rows += labelled(tr_noop("Stops if"), dict.fromkeys(stop_conditions))
    rows += labelled(
        tr_noop("Probes"), [f"{probe.criterion}: {command_text(probe.command, probe.expect)}" for probe in plan.probes]
    )
    rows += labelled(tr_noop("Today"), _results_today(survey))
    rows += labelled(tr_noop("Scope"), [tr("{glob} matches no file yet", glob=glob) for glob in survey.empty_scope])
    if survey.harness:
        rows.append((tr_noop("Check files"), ", ".join(survey.harness)))
    rows += _capped(tr_noop("Freezes"), _edits_to_freeze(task))
    if survey.dirty:
        rows.append((tr_noop("Your edits"), tr("{dirty}: kept", dirty=listed(survey.dirty))))
    rows += labelled(tr_noop("Lessons"), [lesson.actual_rule for lesson in task.planning.lessons])
    rows += labelled(tr_noop("Weak proof"), weaknesses.of_survey(task))
    return rows


def _results_today(survey: Survey) -> list[str]:
    """Criteria whose checks ended alike share a line."""
    owners: dict[str, dict[str, None]] = {}
    for run in survey.observation.runs:
        owners.setdefault(str(run), {})[run.check.owner] = None
    return [f"{', '.join(names)}: {result}" for result, names in owners.items()]


def _edits_to_freeze(task: Task) -> list[str]:
    """Returns the edits to tests and their set-up that a new approval would accept as the starting point."""
    seen = task.run.observation
    if seen is None and task.planning.survey:
        seen = task.planning.survey.observation
    if seen is None:
        return []
    edits = []
    for change in seen.changes:
        is_guarded = change.kind not in ("source", "lockfile") or change.edits_tests
        if is_guarded and not change.settled:
            edits.append(tr("{path}, which was {how} since the last snapshot", path=change.path, how=tr(change.how)))
    return edits
