"""The effects that gather evidence on the work: the checks, the review and the completion audit."""

from contextlib import suppress

from geness.documents.proof import Proof, short
from geness.documents.rendering import render
from geness.documents.spec_and_plan import brief, contract_in
from geness.problem import EffectBlocked, Problem
from geness.process.capture import ends_of
from geness.supervisor.context import TaskContext
from geness.supervisor.handlers import lesson_memory
from geness.workspace import git
from geness.workspace.snapshots import SnapshotLost
from geness_protocols import effects, messages
from geness_protocols.check import CheckRun, acting_check
from geness_protocols.evidence import Inspection, Observation, Review, Usage
from geness_protocols.replies import ReviewReply

_MOST_PROBES = 5
_MOST_DIFF = 200_000


async def run_checks(context: TaskContext, _: effects.RunChecks) -> messages.Result:
    session = context.session
    guards = [] if context.task.writing_tests else lesson_memory.guards(context)
    seen, context.runtime.last_scan = await session.observe(context.tree(), [*session.checks, *guards], judging=True)
    return messages.ChecksRan(observation=seen)


def _observation(context: TaskContext) -> Observation:
    return context.task.run.observation or Observation(tree="")


async def _probed(context: TaskContext, reply: ReviewReply) -> tuple[CheckRun, ...]:
    """Nobody approved these commands, so they run only in a sandbox, where they can change nothing."""
    session, criteria = context.session, {each.name: each for each in context.task.contract.acceptance_criteria}
    probes = [probe for probe in reply.probes if probe.criterion in criteria and "\0" not in probe.command]
    checks = [
        acting_check(criteria[p.criterion], p.command, p.expect).replace(layer="review") for p in probes[:_MOST_PROBES]
    ]
    tree = context.snapshots.tree(_observation(context).tree)
    return tuple(
        [session.record(await session.checker.check(check), tree) for check in checks if session.checker.sandbox()]
    )


async def review_change(context: TaskContext, _: effects.ReviewChange) -> messages.Result:
    """The reviewer sees the contract, the diff and the evidence, and nothing that the worker said."""
    task, seen, snapshot = context.task, _observation(context), context.session.snapshot
    paths = [change.path for change in seen.changes if change.kind not in ("runner", "lockfile")]
    diff = (
        ends_of(context.snapshots.diff(snapshot, paths, context.snapshots.tree(seen.tree)), _MOST_DIFF)
        if snapshot
        else ""
    )
    evidence = list(dict.fromkeys(f"{run.check.owner} `{run.check.command}`: {run}" for run in seen.runs))
    contract = brief(task.contract)
    prompt = render("prompts/review", contract=contract, evidence=evidence, diff=diff)
    review = Review(tree=seen.tree, by=task.profile.verify, reply=ReviewReply(criteria=(), findings=(), probes=()))
    usage, context.runtime.last_scan = Usage(), None
    try:
        reply, usage = await context.agents.ask(
            "verify", "review", prompt, ReviewReply, criteria=contract["acceptance_criteria"]
        )
        review = review.replace(reply=reply, probes=await _probed(context, reply))
    except EffectBlocked as blocked:
        if blocked.category != "reply":
            raise
        review = review.replace(lapse=blocked.reason.rstrip("."))
    return messages.ChangeReviewed(review=review, usage=usage)


async def inspect_evidence(context: TaskContext, _: effects.InspectEvidence | effects.WriteReports) -> messages.Result:
    """It runs before the reports are written and again after, when the tree is always scanned anew."""
    task, digest = context.task, None
    with suppress(Problem):
        written = contract_in(context.folder.text("spec.md") or "", "", task.profile)
        digest = written.numbered(task.spec.ids if task.spec else {}).digest
    runs = [context.evidence.run(run.evidence) for run in _observation(context).runs]
    tree = context.tree().id
    found = Inspection(
        tree=tree, contract_digest=digest, runs=tuple(filter(None, runs)), leaky_documents=context.folder.leaky()
    )
    return messages.EvidenceInspected(inspection=found)


def _ignored(context: TaskContext) -> set[str]:
    """The files that Git ignores, which no clone will have."""
    root, tree = context.runtime.workspace.root, context.snapshots.tree(_observation(context).tree)
    found = git.names(root, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    names = {name.decode(errors="backslashreplace") for name in found}
    folders = tuple(name for name in names if name.endswith("/"))
    return {path for path in tree.files if path in names or path.startswith(folders)}


def verification(context: TaskContext) -> tuple[Proof, str]:
    """For `verification.md`: the proof's record, and the diff of the tests that the task edited."""
    task, seen, session = context.task, _observation(context), context.session
    proof = Proof(
        contract_digest=task.contract.digest,
        plan_digest=task.planning.digest or "",
        completed_at=task.completed_at,
        byproducts=task.run.byproducts,
        tests={run.check.key: run.tests.passed for run in seen.runs if run.tests and not run.without},
        accepted={c.path: short(c.hash) for c in seen.changes if c.key in task.run.accepted and c.kind != "runner"},
    )
    with suppress(SnapshotLost):
        tree = context.snapshots.tree(seen.tree)
        changed = [change.path for change in seen.changes if change.kind not in ("source", "lockfile", "runner")]
        frozen = (
            sorted({*session.classifier(tree).protected(), *changed} - _ignored(context)) if task.completed_at else ()
        )
        edited = [c.path for c in seen.changes if c.kind in ("test", "fixture", "harness") and c.how != "added"]
        diff = context.snapshots.diff(session.snapshot, edited, tree) if session.snapshot else ""
        return proof.replace(frozen={path: short(tree.files.get(path, "")) for path in frozen}), ends_of(diff, 20_000)
    return proof, ""
