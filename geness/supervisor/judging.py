"""The effects that gather evidence on the work: the checks, the review and the completion audit."""

from contextlib import suppress

from geness.documents.agreements import brief, contract_in
from geness.documents.proof import Proof, short
from geness.documents.rendering import render
from geness.problem import Obstacle, Problem
from geness.process.capture import ends_of
from geness.supervisor import learning
from geness.supervisor.desk import Desk
from geness.workspace import git
from geness.workspace.archive import SnapshotLost
from geness_protocols import effects, messages
from geness_protocols.check import CheckRun, acting_check
from geness_protocols.evidence import Inspection, Observation, Review, Usage
from geness_protocols.replies import ReviewReply

_MOST_PROBES = 5
_MOST_DIFF = 200_000


async def run_checks(desk: Desk, _: effects.RunChecks) -> messages.Result:
    exam = desk.examination
    guards = [] if desk.task.writing_tests else learning.guards(desk)
    seen, desk.shop.last_scan = await exam.observe(desk.tree(), [*exam.checks, *guards], judging=True)
    return messages.ChecksRan(observation=seen)


def _observation(desk: Desk) -> Observation:
    return desk.task.run.observation or Observation(tree="")


async def _probed(desk: Desk, reply: ReviewReply) -> tuple[CheckRun, ...]:
    """Nobody approved these commands, so they run only in a sandbox, where they can change nothing."""
    exam, criteria = desk.examination, {each.name: each for each in desk.task.contract.acceptance_criteria}
    probes = [probe for probe in reply.probes if probe.criterion in criteria and "\0" not in probe.command]
    checks = [
        acting_check(criteria[p.criterion], p.command, p.expect).but(layer="review") for p in probes[:_MOST_PROBES]
    ]
    tree = desk.archive.tree(_observation(desk).tree)
    return tuple([exam.record(await exam.checker.check(check), tree) for check in checks if exam.checker.sandbox()])


async def review_change(desk: Desk, _: effects.ReviewChange) -> messages.Result:
    """The reviewer sees the contract, the diff and the evidence, and nothing that the worker said."""
    task, seen, snapshot = desk.task, _observation(desk), desk.examination.snapshot
    paths = [change.path for change in seen.changes if change.kind not in ("runner", "lockfile")]
    diff = ends_of(desk.archive.diff(snapshot, paths, desk.archive.tree(seen.tree)), _MOST_DIFF) if snapshot else ""
    evidence = list(dict.fromkeys(f"{run.check.owner} `{run.check.command}`: {run}" for run in seen.runs))
    contract = brief(task.contract)
    prompt = render("prompts/review", contract=contract, evidence=evidence, diff=diff)
    review = Review(tree=seen.tree, by=task.profile.verify, reply=ReviewReply(criteria=(), findings=(), probes=()))
    usage, desk.shop.last_scan = Usage(), None
    try:
        reply, usage = await desk.cast.ask(
            "verify", "review", prompt, ReviewReply, criteria=contract["acceptance_criteria"]
        )
        review = review.but(reply=reply, probes=await _probed(desk, reply))
    except Obstacle as obstacle:
        if obstacle.category != "reply":
            raise
        review = review.but(lapse=obstacle.reason.rstrip("."))
    return messages.ChangeReviewed(review=review, usage=usage)


async def inspect_evidence(desk: Desk, _: effects.InspectEvidence | effects.WriteReports) -> messages.Result:
    """It runs before the reports are written and again after, when the tree is always scanned anew."""
    task, digest = desk.task, None
    with suppress(Problem):
        written = contract_in(desk.folder.text("spec.md") or "", "", task.profile)
        digest = written.numbered(task.spec.ids if task.spec else {}).digest
    runs = [desk.evidence.run(run.evidence) for run in _observation(desk).runs]
    tree = desk.tree().id
    found = Inspection(
        tree=tree, contract_digest=digest, runs=tuple(filter(None, runs)), leaky_documents=desk.folder.leaky()
    )
    return messages.EvidenceInspected(inspection=found)


def _ignored(desk: Desk) -> set[str]:
    """The files that Git ignores, which no clone will have."""
    root, tree = desk.shop.place.root, desk.archive.tree(_observation(desk).tree)
    found = git.names(root, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    names = {name.decode(errors="backslashreplace") for name in found}
    folders = tuple(name for name in names if name.endswith("/"))
    return {path for path in tree.files if path in names or path.startswith(folders)}


def verification(desk: Desk) -> tuple[Proof, str]:
    """For `verification.md`: the proof's record, and the diff of the tests that the task edited."""
    task, seen, exam = desk.task, _observation(desk), desk.examination
    proof = Proof(
        contract_digest=task.contract.digest,
        plan_digest=task.planning.digest or "",
        completed_at=task.completed_at,
        byproducts=task.run.byproducts,
        tests={run.check.key: run.tests.passed for run in seen.runs if run.tests and not run.without},
        accepted={c.path: short(c.hash) for c in seen.changes if c.key in task.run.accepted and c.kind != "runner"},
    )
    with suppress(SnapshotLost):
        tree = desk.archive.tree(seen.tree)
        changed = [change.path for change in seen.changes if change.kind not in ("source", "lockfile", "runner")]
        frozen = sorted({*exam.protection(tree).protected(), *changed} - _ignored(desk)) if task.completed_at else ()
        edited = [c.path for c in seen.changes if c.kind in ("test", "fixture", "harness") and c.how != "added"]
        diff = desk.archive.diff(exam.snapshot, edited, tree) if exam.snapshot else ""
        return proof.but(frozen={path: short(tree.files.get(path, "")) for path in frozen}), ends_of(diff, 20_000)
    return proof, ""
