"""Puts an imported spec into a contract. What the spec asks for is copied by code, so no model can drop it."""

from geness_protocols.agreement.contract import Contract, Criterion, Requirement
from geness_protocols.agreement.imported import ImportedSpec, Statement
from geness_protocols.value import listed
from geness_protocols.wording import tr

_MAX_IDS_IN_FEEDBACK = 200


def skeleton_criteria(spec: ImportedSpec) -> tuple[Criterion, ...]:
    """Returns a criterion with no check for each scenario, and for each requirement that has no scenario."""
    criteria = []
    for requirement in spec.requirements:
        statements: tuple[Statement, ...] = requirement.scenarios or (requirement,)
        for statement in statements:
            criterion = Criterion(outcome=statement.text, source_refs=(statement.id,))
            if requirement.guard:
                criterion = criterion.replace(baseline="passes")
            criteria.append(criterion)
    return tuple(criteria)


def with_spec(contract: Contract, spec: ImportedSpec) -> Contract:
    """Adds the spec's statements as decisions, and keeps the work away from the spec's own files."""
    criteria = tuple(_also_serving_requirements(criterion, spec) for criterion in contract.acceptance_criteria)
    relevant_paths = _merged(contract.context.relevant_paths, spec.protected_paths)
    forbidden_scope = _merged(contract.execution.forbidden_scope, spec.protected_paths)
    return contract.replace(
        decisions=(*_decisions(spec, criteria), *contract.decisions),
        context=contract.context.replace(relevant_paths=relevant_paths),
        acceptance_criteria=criteria,
        execution=contract.execution.replace(forbidden_scope=forbidden_scope),
    )


def _merged(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*first, *second)))


def _also_serving_requirements(criterion: Criterion, spec: ImportedSpec) -> Criterion:
    """A criterion that serves a scenario also serves the requirement that the scenario belongs to."""
    served = []
    for requirement in spec.requirements:
        if any(scenario.id in criterion.source_refs for scenario in requirement.scenarios):
            served.append(requirement.id)
    return criterion.replace(source_refs=_merged(tuple(served), criterion.source_refs))


def _decisions(spec: ImportedSpec, criteria: tuple[Criterion, ...]) -> list[Requirement]:
    """Only a requirement must have a criterion. A rule such as "users like it" may be beyond any check."""
    decisions = []
    for requirement in spec.requirements:
        decisions.append(Requirement(id=requirement.id, text=requirement.text))
        for scenario in requirement.scenarios:
            if not any(_repeats(criterion, scenario) for criterion in criteria):
                decisions.append(Requirement(id=scenario.id, text=scenario.text, needs_criterion=False))
    for rule in spec.rules:
        decisions.append(Requirement(id=rule.id, text=rule.text, needs_criterion=False))
    return decisions


def _repeats(criterion: Criterion, scenario: Statement) -> bool:
    return criterion.outcome == scenario.text and scenario.id in criterion.source_refs


def omissions(contract: Contract, spec: ImportedSpec | None) -> tuple[str, ...]:
    """Returns feedback for the contract role on the scenarios that its draft passed over."""
    if spec is None:
        return ()
    missing = [scenario.id for scenario in spec.scenarios if not contract.criteria_serving(scenario.id)]
    if not missing:
        return ()
    return (
        tr(
            "No criterion names these scenarios in its source_refs: {missing}.",
            missing=listed(missing, _MAX_IDS_IN_FEEDBACK),
        ),
    )
