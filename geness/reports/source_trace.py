"""Follows each id of an imported spec to the criteria that serve it, and to their evidence."""

from collections.abc import Iterator
from dataclasses import dataclass

from geness.reports.answer import Row
from geness.text import clipped
from geness_protocols.agreement.contract import Contract, Criterion
from geness_protocols.agreement.imported import ImportedSpec, Statement
from geness_protocols.proof.verdict import Verdict
from geness_protocols.task.state import Task
from geness_protocols.value import listed
from geness_protocols.wording import tr, tr_noop, tr_plural

_FORMAT_NAMES = {"speckit": "Spec Kit", "openspec": "OpenSpec", "kiro": "Kiro", "markdown": "Markdown"}
_WORST_FIRST = ("FAIL", "INDETERMINATE", "NOT_RUN", "PASS")
_LONGEST_TEXT = 120


@dataclass(frozen=True)
class TraceRow:
    id: str
    text: str
    source: str
    result: str
    criteria: tuple[str, ...]
    evidence: tuple[str, ...]


def summary(spec: ImportedSpec) -> str:
    origin = f"{spec.path} ({_FORMAT_NAMES[spec.format]})"
    if not spec.requirements:
        return tr("{origin}, with no requirements that Geness recognises", origin=origin)
    requirements = tr_plural("{count:,} requirement", "{count:,} requirements", len(spec.requirements))
    scenarios = tr_plural("{count:,} scenario", "{count:,} scenarios", len(spec.scenarios))
    return f"{origin}: {requirements}, {scenarios}"


def _statements(spec: ImportedSpec) -> Iterator[Statement]:
    """Yields what was imported, in the spec's order, and then what was not. A requirement is shown by its title."""
    for requirement in spec.requirements:
        yield Statement(id=requirement.id, text=requirement.title, source=requirement.source)
        yield from requirement.scenarios
    yield from spec.rules
    yield from spec.left_out


def statement_ids(spec: ImportedSpec | None) -> set[str]:
    if spec is None:
        return set()
    return {statement.id for statement in _statements(spec)}


def _is_in(contract: Contract, statement: Statement) -> bool:
    """A statement is missing from the contract if `--only` did not pick it, or if somebody removed it later."""
    is_decision = any(decision.id == statement.id for decision in contract.decisions)
    return is_decision or bool(contract.criteria_serving(statement.id))


def unchecked(spec: ImportedSpec, contract: Contract) -> list[str]:
    """Returns the ids that are in the contract, and that no required criterion serves."""
    ids = []
    for statement in _statements(spec):
        is_checked = any(criterion.required for criterion in contract.criteria_serving(statement.id))
        if _is_in(contract, statement) and not is_checked:
            ids.append(statement.id)
    return ids


def approval_rows(task: Task) -> Iterator[Row]:
    spec = task.opening.imported
    if spec is None:
        return
    yield tr_noop("Spec"), summary(spec)
    label = tr_noop("Left out")
    for statement in _statements(spec):
        if not _is_in(task.contract, statement):
            yield label, f"{statement.id}: {clipped(statement.text, _LONGEST_TEXT)}"
            label = ""
    if spec.other_sections:
        yield tr_noop("Context"), listed(spec.other_sections, 20)


def trace_rows(task: Task, verdict: Verdict) -> list[TraceRow]:
    spec = task.opening.imported
    if spec is None:
        return []
    contract = task.contract
    scenarios_of = {requirement.id: requirement.scenarios for requirement in spec.requirements}
    rows = []
    for statement in _statements(spec):
        criteria = contract.criteria_serving(statement.id)
        result = tr("left out")
        if _is_in(contract, statement):
            result = tr(_worst_result(criteria, verdict))
        scenarios = scenarios_of.get(statement.id, ())
        missing = [scenario.id for scenario in scenarios if not contract.criteria_serving(scenario.id)]
        if criteria and missing:
            result += tr(", with {missing} not checked", missing=listed(missing))
        names = tuple(criterion.name for criterion in criteria)
        text = clipped(statement.text, _LONGEST_TEXT)
        rows.append(TraceRow(statement.id, text, statement.source, result, names, _evidence(criteria, verdict)))
    return rows


def _worst_result(criteria: tuple[Criterion, ...], verdict: Verdict) -> str:
    results = [verdict.result(criterion.name) for criterion in criteria]
    outcomes: list[str] = [result.verdict if result else "NOT_RUN" for result in results]
    return min(outcomes, key=_WORST_FIRST.index, default="not checked")


def _evidence(criteria: tuple[Criterion, ...], verdict: Verdict) -> tuple[str, ...]:
    ids: list[str] = []
    for criterion in criteria:
        result = verdict.result(criterion.name)
        if result:
            ids.extend(result.evidence)
    return tuple(dict.fromkeys(ids))
