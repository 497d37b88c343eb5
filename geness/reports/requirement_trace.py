"""Which criteria serve each requirement of a contract, and which steps of the plan build them."""

from collections.abc import Iterable
from typing import NamedTuple

from geness_protocols.agreement.contract import Contract, Criterion
from geness_protocols.agreement.plan import Plan


class TraceRow(NamedTuple):
    requirement: str | None  # With None, the criteria serve only the goal.
    criteria: str


def trace(contract: Contract, plan: Plan) -> list[TraceRow]:
    rows = []
    traced: set[str] = set()
    for decision in contract.decisions:
        if decision.id:
            serving = contract.criteria_serving(decision.id)
            traced.update(criterion.name for criterion in serving)
            rows.append(TraceRow(decision.id, _with_steps(serving, plan)))
    others = [criterion for criterion in contract.acceptance_criteria if criterion.name not in traced]
    if others:
        rows.append(TraceRow(None, _with_steps(others, plan)))
    return rows


def _with_steps(criteria: Iterable[Criterion], plan: Plan) -> str:
    """Returns a text such as `AC-001 (parse, print), AC-002 (print)`."""
    parts = []
    for criterion in criteria:
        steps = ", ".join(step.id for step in plan.steps if criterion.name in step.criteria)
        parts.append(f"{criterion.name} ({steps})" if steps else criterion.name)
    return ", ".join(parts)
