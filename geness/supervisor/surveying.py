"""The effects that look at the tree before the work: preflight and the snapshot."""

from collections.abc import Sequence
from dataclasses import replace

from geness.supervisor import learning, traces
from geness.supervisor.desk import Desk
from geness.workspace import facts, git
from geness.workspace.archive import uncommitted
from geness.workspace.tree import Tree
from geness_protocols import effects, messages
from geness_protocols.check import CheckRun
from geness_protocols.evidence import Survey
from geness_protocols.scope import filtered


async def _survey(desk: Desk, tree: Tree, known: Sequence[CheckRun] = ()) -> tuple[Survey, Tree]:
    """`known` holds the runs that were already made on this very tree."""
    exam, root = desk.examination, desk.shop.place.root
    checks = [check for check in exam.checks if all(check.key != run.check.key for run in known)]
    seen, tree = await exam.observe(tree, checks, judging=False)
    survey = Survey(
        observation=seen.but(runs=(*known, *seen.runs)),
        branch=git.branch(root),
        dirty=tuple(uncommitted(root, tree)[:1000]),
        absent=() if desk.task.run.snapshot else facts.absent(root, desk.task.contract.context.relevant_paths),
        empty_scope=tuple(g for g in desk.task.contract.execution.allowed_scope if not filtered(tree.files, (g,))),
        harness=exam.protection(tree).harness,
        sandbox=exam.checker.sandbox(),
    )
    return survey, tree


async def run_preflight(desk: Desk, _: effects.RunPreflight) -> messages.Result:
    enforced = learning.enforced(desk)
    survey = (await _survey(desk, desk.examination.scan()))[0]
    lessons = learning.recalled(desk, survey.observation.runs)
    return messages.PreflightRan(survey=survey, lessons=lessons, enforced=enforced)


async def take_snapshot(desk: Desk, effect: effects.TakeSnapshot) -> messages.Result:
    task, exam, archive, root = desk.task, desk.examination, desk.archive, desk.shop.place.root
    tree = exam.scan(renew=effect.renew)
    earlier = task.planning.survey
    same = earlier.observation.runs if earlier and earlier.observation.tree == tree.id and not effect.renew else ()
    survey = None
    if not same or any(check.key not in task.planning.baselines for check in exam.checks):
        survey, surveyed = await _survey(desk, tree, same)
        tree = replace(surveyed, ignores=tree.ignores, head=tree.head)
    snapshot = frozen = tree
    touched = {*task.run.touched, *traces.suspects(desk, tree)}
    if exam.snapshot and effect.renew:
        # What the task did within its rights stays its own. All else is now the starting point.
        own = [c.path for c in exam.changes(tree) if c.kind == "source" and task.execution.allows(c.path)]
        snapshot = tree.taking(own, exam.snapshot)
        archive.keep_texts(exam.snapshot, own)
    elif exam.snapshot and task.run.frozen:
        # A new approval freezes the user's edits, and never a worker's.
        snapshot, frozen = exam.snapshot, tree.taking(touched, archive.tree(task.run.frozen))
    dirty = {*uncommitted(root, tree), *(exam.snapshot.differences(tree) if exam.snapshot else ())}
    archive.keep(tree, sorted(dirty))
    return messages.SnapshotTaken(
        snapshot=archive.keep(snapshot, ()),
        frozen=archive.keep(frozen, ()),
        runner=(task.run.runner if touched and not effect.renew else None)
        or desk.evidence.put({"runner": exam.runner()}),
        branch=git.branch(root),
        survey=survey,
    )
