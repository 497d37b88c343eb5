"""The completion audit derives the verdict again, from the evidence on disk and without the verifier's rules."""

from collections.abc import Iterator

from geness_protocols.agreement.contract import Criterion
from geness_protocols.proof.check import Check, checks_of
from geness_protocols.proof.evidence import Inspection
from geness_protocols.task.state import Task
from geness_protocols.value import listed
from geness_protocols.wording import tr


def objections(task: Task, found: Inspection) -> Iterator[str]:
    """Yields each reason why the task can't be completed."""
    verdict = task.run.verdict
    if verdict is None or verdict.outcome != "APPROVED" or verdict.violations or verdict.findings or task.blocker:
        yield tr("No verification has approved the work.")
        return
    is_current = verdict.contract_digest == found.contract_digest and verdict.plan_digest == task.planning.digest
    if not task.may_run or not is_current:
        yield tr("The evidence is for another revision of the contract or plan.")
    if verdict.tree != found.tree:
        yield tr("The tree changed after it was verified, so the evidence is stale.")
    if found.leaky_documents:
        yield tr("{leaky_documents} holds a secret.", leaky_documents=listed(found.leaky_documents))
    for criterion in task.contract.required:
        if not _is_proved(task, criterion, found, verdict.tree):
            yield tr("The passing evidence for {criterion} is missing or altered.", criterion=criterion.name)


def _is_proved(task: Task, criterion: Criterion, found: Inspection, tree: str) -> bool:
    if criterion.manual:
        observed = [seen for seen in task.run.manual if seen.criterion == criterion.name and seen.tree == tree]
        if not any(seen.passed for seen in observed):
            return False
    checks = [check for check in checks_of(criterion, task.planning.plan) if check.required]
    return all(_has_passing_evidence(task, criterion, check, found, tree) for check in checks)


def _has_passing_evidence(task: Task, criterion: Criterion, check: Check, found: Inspection, tree: str) -> bool:
    """A pass may rest on several runs, and each of them must still be on disk."""
    if task.run.observation is None:
        return False
    stored = [run for run in found.runs if run.check.key == check.key and run.tree == tree]
    made = task.run.observation.runs_of(check.key)
    if not stored or {run.evidence for run in made} - {run.evidence for run in stored}:
        return False
    if criterion.baseline == "passes":
        return all(run.regression is None for run in stored)
    return all(run.failure_reason is None for run in stored)
