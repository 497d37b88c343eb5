"""The effects that look at the tree before the work: preflight and the snapshot."""

from collections.abc import Sequence
from dataclasses import replace

from geness.supervisor import worker_edits
from geness.supervisor.context import TaskContext
from geness.supervisor.handlers import lesson_memory
from geness.workspace import git, project_facts
from geness.workspace.snapshots import uncommitted
from geness.workspace.tree import Tree
from geness_protocols import effects, messages
from geness_protocols.check import CheckRun
from geness_protocols.evidence import Survey
from geness_protocols.scope import filtered


async def _survey(context: TaskContext, tree: Tree, known: Sequence[CheckRun] = ()) -> tuple[Survey, Tree]:
    """`known` holds the runs that were already made on this very tree."""
    session, root = context.session, context.runtime.workspace.root
    checks = [check for check in session.checks if all(check.key != run.check.key for run in known)]
    seen, tree = await session.observe(tree, checks, judging=False)
    survey = Survey(
        observation=seen.replace(runs=(*known, *seen.runs)),
        branch=git.branch(root),
        dirty=tuple(uncommitted(root, tree)[:1000]),
        absent=()
        if context.task.run.snapshot
        else project_facts.absent(root, context.task.contract.context.relevant_paths),
        empty_scope=tuple(g for g in context.task.contract.execution.allowed_scope if not filtered(tree.files, (g,))),
        harness=session.classifier(tree).harness,
        sandbox=session.checker.sandbox(),
    )
    return survey, tree


async def run_preflight(context: TaskContext, _: effects.RunPreflight) -> messages.Result:
    enforced = lesson_memory.enforced(context)
    survey = (await _survey(context, context.session.scan()))[0]
    lessons = lesson_memory.recalled(context, survey.observation.runs)
    return messages.PreflightRan(survey=survey, lessons=lessons, enforced=enforced)


async def take_snapshot(context: TaskContext, effect: effects.TakeSnapshot) -> messages.Result:
    task, session, snapshots, root = context.task, context.session, context.snapshots, context.runtime.workspace.root
    tree = session.scan(renew=effect.renew)
    earlier = task.planning.survey
    same = earlier.observation.runs if earlier and earlier.observation.tree == tree.id and not effect.renew else ()
    survey = None
    if not same or any(check.key not in task.planning.baselines for check in session.checks):
        survey, surveyed = await _survey(context, tree, same)
        tree = replace(surveyed, ignores=tree.ignores, head=tree.head)
    snapshot = frozen = tree
    touched = {*task.run.touched, *worker_edits.suspects(context, tree)}
    if session.snapshot and effect.renew:
        # What the task did within its rights stays its own. All else is now the starting point.
        own = [c.path for c in session.changes(tree) if c.kind == "source" and task.execution.allows(c.path)]
        snapshot = tree.taking(own, session.snapshot)
        snapshots.keep_texts(session.snapshot, own)
    elif session.snapshot and task.run.frozen:
        # A new approval freezes the user's edits, and never a worker's.
        snapshot, frozen = session.snapshot, tree.taking(touched, snapshots.tree(task.run.frozen))
    dirty = {*uncommitted(root, tree), *(session.snapshot.differences(tree) if session.snapshot else ())}
    snapshots.keep(tree, sorted(dirty))
    return messages.SnapshotTaken(
        snapshot=snapshots.keep(snapshot, ()),
        frozen=snapshots.keep(frozen, ()),
        runner=(task.run.runner if touched and not effect.renew else None)
        or context.evidence.put({"runner": session.runner()}),
        branch=git.branch(root),
        survey=survey,
    )
