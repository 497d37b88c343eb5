"""Reads from disk what the completion audit needs."""

import asyncio

from geness.documents.spec_and_plan import parse_contract
from geness.problem import Problem
from geness.supervisor.context import TaskContext
from geness_protocols.proof.check import CheckRun
from geness_protocols.proof.evidence import Inspection
from geness_protocols.task import effects, messages


async def inspect_evidence(
    context: TaskContext, effect: effects.InspectEvidence | effects.WriteReports
) -> messages.Result:
    """This runs before the reports are written and again after them, when the tree is always scanned anew."""
    tree = await context.current_tree()
    inspection = Inspection(
        tree=tree.id,
        contract_digest=await asyncio.to_thread(_digest_of_written_contract, context),
        runs=await asyncio.to_thread(_stored_runs, context),
        leaky_documents=await asyncio.to_thread(context.folder.documents_with_secrets),
    )
    return messages.EvidenceInspected(inspection=inspection)


def _digest_of_written_contract(context: TaskContext) -> str | None:
    task = context.task
    known_ids = task.spec.ids if task.spec else {}
    try:
        written = parse_contract(context.folder.text("spec.md") or "", "", task.profile)
    except Problem:
        return None
    return written.numbered(known_ids).digest


def _stored_runs(context: TaskContext) -> tuple[CheckRun, ...]:
    """Returns the runs whose evidence is still on disk and unaltered."""
    seen = context.task.run.observation
    if seen is None:
        return ()
    stored = [context.evidence.run(run.evidence) for run in seen.runs]
    return tuple(run for run in stored if run)
