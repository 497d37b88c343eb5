"""Builds a contract from an interview, using the contract role's draft or, with no model, the answers alone."""

from typing import Any

from geness_actors.contract_qa import from_spec
from geness_protocols.agreement.contract import MAX_CRITERIA, Context, Contract, Requirement
from geness_protocols.agreement.imported import ImportedSpec
from geness_protocols.agreement.interview import Entry, Question, Topic
from geness_protocols.agreement.literal_answers import command_in, globs_in
from geness_protocols.replies import ContractReply, DraftCriterion, DraftPageStep
from geness_protocols.task.state import Task

# The contract's own fields enforce decisions on these topics. Any other decision needs a criterion.
_TOPICS_WITH_OWN_FIELDS: tuple[Topic, ...] = ("scope", "non_goals", "verification")


def from_reply(task: Task, reply: ContractReply) -> Contract:
    """Builds a contract from a model's draft. The decisions, the facts and the profile never come from the model."""
    execution = {
        "allowed_scope": reply.allowed_scope,
        "forbidden_scope": reply.forbidden_scope,
        "test_policy": reply.test_policy,
        "editable_tests": reply.editable_tests,
        "network": reply.network,
        "writable": reply.writable,
        "prepare": _none_if_blank(reply.prepare),
    }
    fields = {
        "goal": reply.goal,
        "non_goals": reply.non_goals,
        "constraints": reply.constraints,
        "decisions": _decisions(task),
        "context": Context(relevant_paths=reply.relevant_paths, verified_facts=_facts(task)),
        "acceptance_criteria": [_criterion_fields(draft) for draft in reply.criteria[:MAX_CRITERIA]],
        "execution": execution,
        "profile": task.profile,
    }
    return _with_imported_spec(task, Contract.model_validate(fields))


def skeleton(task: Task) -> Contract:
    """Builds a contract from the user's answers, word for word. QA then names whatever is left to fill in."""
    outcome = task.opening.title
    if goals := _answers_on(task, "goal"):
        outcome = goals[0].text

    decisions = _decisions(task)
    criterion = {
        "outcome": outcome,
        "kind": "static",  # Without a model, nothing can write an acting check. The approval screen says so.
        "mechanical": _first_command(task),
        "source_refs": [decision.id for decision in decisions if decision.id and decision.needs_criterion],
    }
    fields = {
        "goal": _restatement_by_user(task) or outcome,
        "non_goals": [entry.statement for entry in _answers_on(task, "non_goals")],
        "constraints": _constraints(task),
        "decisions": decisions,
        "context": Context(verified_facts=_facts(task)),
        "acceptance_criteria": [criterion],
        "execution": {"allowed_scope": _first_scope(task)},
        "profile": task.profile,
    }
    contract = Contract.model_validate(fields)
    imported = task.opening.imported
    if imported and imported.requirements:
        contract = _with_a_criterion_for_each_scenario(contract, imported)
    return _with_imported_spec(task, contract)


def _with_a_criterion_for_each_scenario(contract: Contract, imported: ImportedSpec) -> Contract:
    """The spec's scenarios take the place of the one criterion, which served all of the interview's decisions."""
    decisions = tuple(decision.replace(needs_criterion=False) for decision in contract.decisions)
    execution = contract.execution.replace(allowed_scope=contract.execution.allowed_scope or imported.suggested_scope)
    criteria = from_spec.skeleton_criteria(imported)
    return contract.replace(decisions=decisions, acceptance_criteria=criteria, execution=execution)


def _with_imported_spec(task: Task, contract: Contract) -> Contract:
    if task.opening.imported is None:
        return contract
    return from_spec.with_spec(contract, task.opening.imported)


def from_detected_commands(task: Task, request: str) -> Contract:
    """Builds a contract with no model and no interview: a new test in the project's suite must detect the change."""
    project = task.opening.project_checks
    criterion = {"outcome": request, "kind": "static", "mechanical": project.test}
    execution: dict[str, Any] = {"allowed_scope": ["**"]}
    if project.test in project.detected:
        execution["prepare"] = project.prepare
    fields = {"goal": request, "acceptance_criteria": [criterion], "execution": execution, "profile": task.profile}
    return Contract.model_validate(fields)


def _answers(task: Task) -> tuple[Entry, ...]:
    if task.ledger is None:
        return ()
    return task.ledger.requirements


def _answers_on(task: Task, topic: Topic) -> list[Entry]:
    return [entry for entry in _answers(task) if entry.topic == topic]


def _constraints(task: Task) -> list[str]:
    constraints = [entry.statement for entry in _answers_on(task, "constraints")]
    for entry in _answers(task):
        if entry.refinement:
            constraints.extend(filter(str.strip, entry.refinement.constraints))
    return constraints


def _first_command(task: Task) -> str | None:
    for entry in _answers_on(task, "verification"):
        if command := command_in(entry.text):
            return command
    return None


def _first_scope(task: Task) -> list[str]:
    for entry in _answers_on(task, "scope"):
        if globs := globs_in(entry.text):
            return globs
    return []


def _restatement_by_user(task: Task) -> str | None:
    if task.ledger and task.ledger.restated_by_user:
        return task.ledger.restatement
    return None


def _decisions(task: Task) -> list[Requirement]:
    decisions = []
    for entry in _answers(task):
        if decision := _decision(task, entry):
            decisions.append(decision)
    if restatement := _restatement_by_user(task):
        decisions.append(Requirement(text=restatement))
    return decisions


def _decision(task: Task, entry: Entry) -> Requirement | None:
    """Returns an answer as a decision, or None if it is the scope, the check or the non-goals themselves.

    An answer such as "30 days" or "leave it" means nothing without its question. So the question goes with every
    answer but the goal, which stands by itself.
    """
    needs_criterion = entry.topic not in _TOPICS_WITH_OWN_FIELDS
    question = _free_form_question(task, entry)
    if question is None and not needs_criterion:
        return None
    text = entry.statement
    if question is None and entry.topic != "goal" and task.ledger:
        question = task.ledger.question(entry.question or "")
    if question:
        text = f"{question.text} → {text}"
    return Requirement(id=entry.id, text=text, needs_criterion=needs_criterion)


def _free_form_question(task: Task, entry: Entry) -> Question | None:
    if task.ledger is None:
        return None
    question = task.ledger.question(entry.question or "")
    if question and task.ledger.is_free_form(question):
        return question
    return None


def _facts(task: Task) -> tuple[str, ...]:
    if task.ledger is None:
        return ()
    return tuple(f"{fact.text} ({fact.source})" for fact in task.ledger.facts)


def _none_if_blank(text: str | None) -> str | None:
    if text is None or not text.strip():
        return None
    return text


def _page_step(draft: DraftPageStep) -> dict[str, str]:
    if draft.action == "fill":
        return {"fill": draft.target, "text": draft.text or ""}
    return {draft.action: draft.target}


def _criterion_fields(draft: DraftCriterion) -> dict[str, Any]:
    """Turns the flat fields of a model's draft into the nested fields of a criterion."""
    fields = draft.model_dump(include={"outcome", "required", "kind", "baseline", "artifacts", "source_refs"})
    fields["manual"] = _none_if_blank(draft.manual_procedure)
    if _none_if_blank(draft.command):
        fields["mechanical"] = {"command": draft.command, "expect": _none_if_blank(draft.output_contains)}
    fields["acting"] = {
        "command": _none_if_blank(draft.acting_command),
        "expect": _none_if_blank(draft.acting_output_contains),
        "procedure": _none_if_blank(draft.acting_procedure),
    }
    uses = [use for use in (draft.malformed_input, draft.second_run) if use]
    if uses:
        fields["acting"]["probes"] = [{"command": use.command, "expect": use.expect} for use in uses]
    if draft.page:
        fields["acting"]["page"] = dict(draft.page) | {"steps": [_page_step(step) for step in draft.page.steps]}
    if _none_if_blank(draft.service_start) and _none_if_blank(draft.service_ready):
        fields["acting"]["service"] = {"start": draft.service_start, "ready": draft.service_ready}
    return fields
