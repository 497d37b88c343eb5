"""What the user is shown before a decision, as rows of a label and a text."""

from collections.abc import Iterable

from geness.reports import weaknesses
from geness.reports.answer import DIGEST_LABEL, Row
from geness.reports.contract_screen import command_text, contract_rows, criterion_rows, labelled
from geness.translation import translate, translate_if_built_in
from geness_protocols.agreement.interview import Ledger
from geness_protocols.agreement.plan import Step
from geness_protocols.proof.evidence import Survey
from geness_protocols.task.lifecycle import Pending, PendingKind
from geness_protocols.task.state import Task
from geness_protocols.value import listed

QUESTIONS: dict[PendingKind, str] = {
    "answers": "Are these your decisions?",
    "restatement": "Is this what you want?",
    "proposal": "Adopt this change to the contract?",
    "contract": "Approve this contract?",
    "plan": "Approve this plan?",
    "changes": "Accept exactly these changes?",
    "finding": "Overrule these findings?",
    "attempts": "Grant more attempts?",
    "snapshot": "Take a new snapshot?",
    "observation": "Record this observation?",
    "reopen": "Give up the failed run, and reopen the task?",
}
_ASSUMED_LABELS = {"scope": "Scope", "verification": "Checks", "non_goals": "Not goals", "failure": "Bad input"}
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
                (proposal.id, translate_if_built_in(proposal.reason)),
                *labelled("Change", map(str, proposal.edits)),
            ]
        case "contract":
            return contract_rows(task)
        case "plan":
            return _plan_rows(task)
        case "changes" if verdict:
            return _capped("Changes", verdict.violations_to_ask(task.run.touched))
        case "finding" if verdict:
            return _capped("Findings", verdict.findings)
        case "attempts":
            return [("Attempts", translate("{0} made, {1} more asked for", len(task.run.attempts), pending.subject))]
        case "snapshot":
            effect = "The tree as it is now becomes the starting point, and its tests are frozen as they are."
            return [("Snapshot", translate(effect)), *_capped("Freezes", _edits_to_freeze(task))]
        case "observation":
            criteria = task.contract.acceptance_criteria
            return criterion_rows(next(criterion for criterion in criteria if criterion.name == pending.subject))
    return [("Reopen", translate("The work stays. The snapshot and the baselines are taken anew."))]


def _capped(label: str, items: Iterable[object]) -> list[Row]:
    texts = [str(item) for item in items]
    if len(texts) > _MAX_ITEMS:
        texts[_MAX_ITEMS:] = [f"and {len(texts) - _MAX_ITEMS} more, which this decision covers too"]
    return labelled(label, map(translate, texts))


def _answer_rows(ledger: Ledger) -> list[Row]:
    rows = []
    for entry in ledger.unconfirmed:
        texts = []
        question = ledger.question(entry.question or "")
        if question:
            texts.append(translate_if_built_in(question.text))
        if entry.refinement:
            texts.append(translate("You said: {0}", entry.text))
        texts.append(f"→ {entry.statement}")
        if entry.refinement:
            texts.append(entry.refinement.reasoning)
            texts.extend(entry.refinement.constraints)
            texts.extend(translate("not: {0}", excluded) for excluded in entry.refinement.out_of_scope)
        rows += labelled(entry.id, filter(None, texts))
    return rows


def _restatement_rows(ledger: Ledger) -> list[Row]:
    findings = [f"{each.id} ({each.severity}): {translate_if_built_in(each.text)}" for each in ledger.open_findings]
    rows = [("In short", translate_if_built_in(ledger.restatement or "")), *_answer_rows(ledger)]
    for question in ledger.assumed:
        rows.append((_ASSUMED_LABELS[question.topic], translate_if_built_in(question.recommended or "")))
    return rows + labelled("Findings", findings)


def _step_text(step: Step) -> str:
    marks = list(step.criteria)
    if step.destructive:
        marks.append(translate("DESTRUCTIVE"))
    if step.external:
        marks.append(translate("EXTERNAL"))
    return f"{translate_if_built_in(step.title)} ({', '.join(marks)})"


def _plan_rows(task: Task) -> list[Row]:
    plan = task.planning.plan
    survey = task.planning.survey
    if plan is None or survey is None:
        return []
    rows = []
    for number, step in enumerate(plan.in_order, 1):
        texts = [_step_text(step)]
        if step.files:
            texts.append(translate("Files: {0}", ", ".join(step.files)))
        texts += [translate("Risk: {0}", risk) for risk in step.risks]
        rows += labelled(translate("Step {0}", number), texts)
    stop_conditions = [condition for step in plan.in_order for condition in step.stop_conditions]
    rows += labelled("Stops if", map(translate_if_built_in, dict.fromkeys(stop_conditions)))
    rows += labelled(
        "Probes", [f"{probe.criterion}: {command_text(probe.command, probe.expect)}" for probe in plan.probes]
    )
    rows += labelled("Today", _results_today(survey))
    rows += labelled("Scope", [translate("{0} matches no file yet", glob) for glob in survey.empty_scope])
    if survey.harness:
        rows.append(("Check files", ", ".join(survey.harness)))
    rows += _capped("Freezes", _edits_to_freeze(task))
    if survey.dirty:
        rows.append(("Your edits", translate("{0}: kept", listed(survey.dirty))))
    rows += labelled("Lessons", [lesson.actual_rule for lesson in task.planning.lessons])
    rows += labelled("Weak proof", map(translate, weaknesses.of_survey(task)))
    return rows


def _results_today(survey: Survey) -> list[str]:
    """Criteria whose checks ended alike share a line."""
    owners: dict[str, dict[str, None]] = {}
    for run in survey.observation.runs:
        owners.setdefault(translate(str(run)), {})[run.check.owner] = None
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
            edits.append(f"{change.path}, which was {change.how} since the last snapshot")
    return edits
