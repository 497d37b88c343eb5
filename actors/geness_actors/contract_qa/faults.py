"""QA by code: what is wrong with a contract, whoever wrote it."""

import re
from collections import Counter
from collections.abc import Iterator

from geness_protocols.contract import Contract, Criterion, Execution
from geness_protocols.scope import MOST_GLOBS, alternatives, example, flaw, stays_inside
from geness_protocols.task import Spec


def faults(contract: Contract, absent: tuple[str, ...], earlier: Spec | None = None) -> tuple[str, ...]:
    return (
        *_of_criteria(contract),
        *(fault for criterion in contract.acceptance_criteria for fault in _of_criterion(criterion)),
        *(_of_globs(contract.execution) or _of_scope(contract.execution)),
        *(f"{path} leads out of the project. Write paths from its root." for path in _outside(contract)),
        *(f"context.relevant_paths names {path}, which doesn't exist." for path in absent),
        *(_of_ids(contract, earlier) if earlier else ()),
    )


def _of_criteria(contract: Contract) -> Iterator[str]:
    criteria = contract.acceptance_criteria
    if not contract.required:
        yield "No criterion is required, so nothing would have to be proved."
    for name, count in Counter(criterion.name for criterion in criteria).items():
        if count > 1:
            yield f"{count} criteria have the id {name}."
        if name in Contract.model_fields or "." in name:
            yield f"{name} can't be an id. Use one such as AC-001."
    served = {ref for criterion in criteria for ref in criterion.source_refs}
    for decision in contract.decisions:
        if decision.id and decision.id not in served:
            yield f"No criterion serves {decision.id}. Add it to the source_refs of one."


def _of_criterion(criterion: Criterion) -> Iterator[str]:
    name, acting = criterion.name, criterion.acting
    acts = bool(acting.command or acting.procedure)
    if not (criterion.mechanical or (acts and acting.required) or criterion.artifacts or criterion.manual):
        yield f"{name} has no command, artifact or manual procedure, so nothing can prove it."
    if criterion.kind == "behavior" and not (criterion.mechanical and acts and acting.required):
        yield f"{name} is a behavior, so it needs both mechanical.command and a required acting check."
    elif acting.required and not acts:
        yield f"{name} requires an acting check, but has no acting.command or acting.procedure."
    for expect in (acting.expect, *([criterion.mechanical.expect] if criterion.mechanical else [])):
        try:
            re.compile(expect.matches or "")
        except (re.error, OverflowError, RecursionError) as error:
            yield f"{name}: /{expect.matches}/ is not a regular expression ({error})."


def _globs(rules: Execution) -> tuple[str, ...]:
    return (*rules.allowed_scope, *rules.forbidden_scope, *rules.protected_paths, *rules.editable_tests)


def _of_globs(rules: Execution) -> list[str]:
    flawed = [f"The glob {pattern[:80]} {said}." for pattern in _globs(rules) if (said := flaw(pattern))]
    if not flawed and sum(map(alternatives, _globs(rules))) > MOST_GLOBS:
        return [f"execution has more than the limit of {MOST_GLOBS:,} globs, with braces spelled out. Name folders."]
    return flawed


def _of_scope(execution: Execution) -> Iterator[str]:
    inside = [pattern for pattern in execution.allowed_scope if stays_inside(pattern)]
    if not execution.allowed_scope:
        yield "execution.allowed_scope is empty. Name the files or folders that may change."
    elif inside and not any("{" in pattern or execution.allows(example(pattern)) for pattern in inside):
        yield "execution.forbidden_scope covers all of allowed_scope, so nothing is left to edit."


def _outside(contract: Contract) -> list[str]:
    artifacts = [artifact.path for criterion in contract.acceptance_criteria for artifact in criterion.artifacts]
    named = (*_globs(contract.execution), *contract.context.relevant_paths, *artifacts)
    return [path for path in named if not stays_inside(path)]


def _of_ids(contract: Contract, earlier: Spec) -> Iterator[str]:
    for criterion in contract.acceptance_criteria:
        if criterion.name in earlier.retired and earlier.ids[criterion.name] != criterion.outcome:
            yield f"{criterion.name} was another criterion's id. Leave the id out, and it gets a new one."
