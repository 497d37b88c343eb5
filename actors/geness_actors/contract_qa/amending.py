"""How a draft becomes the revision of an earlier contract, without losing what a draft can't express."""

from geness_actors.contract_qa.drafting import from_detected_commands
from geness_protocols.agreement.contract import Contract, Criterion, Execution, Requirement
from geness_protocols.agreement.named_paths import allowance
from geness_protocols.task.state import Task
from geness_protocols.wording import tr


def earlier_contract(task: Task) -> Contract | None:
    """Returns the contract that the next draft amends, if it amends one."""
    if task.spec and (task.is_amended or task.objection):
        return task.contract
    return task.opening.followed_contract


def users_words(task: Task) -> str:
    """Returns the change of mind, which for a new follow-up is the sentence that opened it."""
    return task.amendment or task.opening.title


def revised(task: Task, earlier: Contract, draft: Contract) -> Contract:
    """Returns the draft with the earlier contract's decisions, limits and unchanged criteria."""
    criteria = tuple(_as_before_if_unchanged(task, criterion, earlier) for criterion in draft.acceptance_criteria)
    execution = draft.execution.replace(
        protected_paths=earlier.execution.protected_paths,
        retry=earlier.execution.retry,
        writable=draft.execution.writable or earlier.execution.writable,
    )
    context = draft.context.replace(verified_facts=draft.context.verified_facts or earlier.context.verified_facts)
    decisions = [*earlier.decisions, *draft.decisions]
    if task.is_amended:
        decisions.append(Requirement(text=tr("Amended: {users_words}", users_words=users_words(task))))
    return draft.replace(
        decisions=_distinct(decisions, criteria),
        context=context,
        acceptance_criteria=criteria,
        execution=execution,
        follows=task.opening.follows,
    )


def extended(task: Task, earlier: Contract, named_paths: tuple[str, ...]) -> Contract:
    """Revises a contract with no model. It keeps every criterion, and brings the paths that the user names into scope.

    If the user's words ask for anything more, they become a new criterion.
    """
    allowed = allowance(users_words(task), named_paths)
    draft = earlier.replace(execution=_widened(earlier.execution, allowed.paths), profile=task.profile)
    if not allowed.asks_nothing_else:
        draft = _with_new_criterion(task, draft)
    return revised(task, earlier, draft)


def _widened(execution: Execution, paths: tuple[str, ...]) -> Execution:
    """What the contract forbids stays forbidden."""
    for path in paths:
        wider = execution.replace(allowed_scope=(*execution.allowed_scope, path))
        if wider.allows(path) and not execution.allows(path):
            execution = wider
    return execution


def _with_new_criterion(task: Task, contract: Contract) -> Contract:
    addition = from_detected_commands(task, users_words(task))
    (criterion,) = addition.acceptance_criteria
    if criterion.mechanical is None:
        # No test command was detected, so the earlier contract's own has to show the new wish too.
        commands = [each.mechanical for each in contract.required if each.mechanical]
        criterion = criterion.replace(mechanical=next(iter(commands), None))
    execution = contract.execution.replace(prepare=contract.execution.prepare or addition.execution.prepare)
    return contract.replace(acceptance_criteria=(*contract.acceptance_criteria, criterion), execution=execution)


def _as_before_if_unchanged(task: Task, drafted: Criterion, earlier: Contract) -> Criterion:
    """What a completed task has proved holds already, so its follow-up keeps it as a guard."""
    for criterion in earlier.acceptance_criteria:
        if _as_a_draft_states_it(criterion) != _as_a_draft_states_it(drafted):
            continue
        if task.spec is None:
            return criterion.replace(baseline="passes")
        if task.objection:
            # The baseline may be the very thing that the worker found wrong.
            return criterion.replace(baseline=drafted.baseline)
        return criterion
    return drafted


def _as_a_draft_states_it(criterion: Criterion) -> tuple[object, ...]:
    mechanical = None
    if criterion.mechanical:
        mechanical = (criterion.mechanical.command, criterion.mechanical.expect.contains[:1])
    acting = criterion.acting
    return (
        criterion.outcome,
        criterion.required,
        mechanical,
        (acting.command, acting.expect.contains[:1], acting.procedure, acting.service),
        (acting.page and acting.page.path, acting.page and acting.page.contains[:1], acting.page and acting.page.steps),
        criterion.manual and criterion.manual.procedure,
        tuple(artifact.path for artifact in criterion.artifacts),
    )


def _distinct(given: list[Requirement], criteria: tuple[Criterion, ...]) -> tuple[Requirement, ...]:
    """A decision that no criterion serves any longer stays on record, without the id that would demand one."""
    served = {reference for criterion in criteria for reference in criterion.source_refs}
    decisions: dict[str, Requirement] = {}
    for decision in given:
        is_id_taken = any(other.id == decision.id for other in decisions.values())
        lacks_criterion = decision.needs_criterion and decision.id not in served
        if lacks_criterion or is_id_taken:
            decision = decision.replace(id=None)
        decisions.setdefault(decision.text, decision)
    return tuple(decisions.values())
