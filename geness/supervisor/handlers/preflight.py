"""Looks at the tree before the work: preflight, and the snapshot."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from geness.agents import hosts
from geness.documents.configs import project_config
from geness.problem import EffectBlocked, Problem
from geness.project import project_facts
from geness.project.scope_facts import can_add_manifest_entry, can_add_test, test_globs
from geness.proof.lab import Lab
from geness.proof.observe import observe_before_the_work
from geness.proof.running.tree_copy import VersionUnavailable
from geness.proof.session import distinct
from geness.supervisor.context import TaskContext
from geness.supervisor.handlers import lesson_memory
from geness.supervisor.worker_edits import WorkerEdits
from geness.tree import git
from geness.tree.scanning import Tree
from geness_protocols.agreement.scope import filtered
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import Check, CheckRun
from geness_protocols.proof.evidence import Observation, Survey
from geness_protocols.task import effects, messages
from geness_protocols.task.state import Task
from geness_protocols.value import listed
from geness_protocols.wording import tr

_MAX_DIRTY_PATHS = 1000


async def read_project_config(context: TaskContext, effect: effects.ReadProjectConfig) -> messages.Result:
    try:
        return messages.ProjectConfigRead(config=await asyncio.to_thread(project_config, context.root))
    except Problem as problem:
        raise EffectBlocked(problem.reasons[0], tr("Fix the file, then run `gee resume`.")) from None


async def run_preflight(context: TaskContext, effect: effects.RunPreflight) -> messages.Result:
    if context.task.run.snapshot is None:
        await _require_real_paths_in_scope(context)
        _require_writable_scope(context.task)
    enforced = await asyncio.to_thread(lesson_memory.enforced, context)
    tree = await asyncio.to_thread(context.session.scan)
    survey, _ = await _survey(context, tree, _lasting_baselines(context))
    lessons = await asyncio.to_thread(lesson_memory.recalled, context, survey.observation.runs)
    return messages.PreflightRan(survey=survey, lessons=lessons, enforced=enforced)


async def _require_real_paths_in_scope(context: TaskContext) -> None:
    """A written contract is refused for this when it is read. One from an interview is first looked at here."""
    faults = await asyncio.to_thread(project_facts.link_faults, context.root, context.task.execution)
    if faults:
        raise EffectBlocked(
            " ".join(faults), tr("Edit {name}, then run `gee contract`.", name=context.folder.name("spec.md"))
        )


def _require_writable_scope(task: Task) -> None:
    """A host keeps its own configuration read-only, so a worker would spend its attempts on such files in vain."""
    worker = task.profile.impl
    unwritable = hosts.unwritable_scope(worker, task.execution.allowed_scope)
    if unwritable:
        raise EffectBlocked(
            tr(
                "The scope includes {unwritable}, which {worker} doesn't let a worker write.",
                unwritable=listed(unwritable),
                worker=worker,
            ),
            tr("Take that out of the scope with `gee amend`, or choose another worker with `gee reopen --profile P`."),
        )


def _lasting_baselines(context: TaskContext) -> list[CheckRun]:
    """Once work has begun, "before" stays the first snapshot, so a check that already has a baseline keeps it."""
    if context.task.run.snapshot is None:
        return []
    baselines = context.task.planning.baselines
    return [baselines[check.key] for check in distinct(context.session.policy.checks) if check.key in baselines]


async def _survey(
    context: TaskContext, tree: Tree, known: Sequence[CheckRun], renew: bool = False
) -> tuple[Survey, Tree]:
    """Runs each check that has no run among the `known` ones. Returns the tree too, without the checks' by-products."""
    known_keys = {run.check.key for run in known}
    checks = [check for check in context.session.policy.checks if check.key not in known_keys]
    seen, tree = await _run_before_the_work(context, tree, checks, renew)
    seen = seen.replace(runs=(*known, *seen.runs))
    return await asyncio.to_thread(_describe, context, tree, seen), tree


async def _run_before_the_work(
    context: TaskContext, tree: Tree, checks: list[Check], renew: bool
) -> tuple[Observation, Tree]:
    """A task that was reopened has a half-built tree, so its new checks run on a copy of the snapshot."""
    session = context.session
    is_half_built = not renew and session.snapshot is not None and bool(session.snapshot.differences(tree))
    async with Lab.open(session, tree, in_place=True) as lab:
        try:
            seen = await observe_before_the_work(lab, checks, on_snapshot=is_half_built)
        except VersionUnavailable:
            seen = await observe_before_the_work(lab, checks)
    return seen, lab.now


def _describe(context: TaskContext, tree: Tree, seen: Observation) -> Survey:
    task = context.task
    absent: tuple[str, ...] = ()
    if task.run.snapshot is None:  # Later, the work itself may have moved those files.
        absent = project_facts.absent(context.root, task.contract.context.relevant_paths)
    # After a reopening, what the task has changed is not an edit of the user's.
    work = {change.path for change in seen.changes}
    dirty = [path for path in git.uncommitted(context.root) if path in tree.files and path not in work]
    return Survey(
        observation=seen,
        branch=git.branch(context.root),
        dirty=tuple(dirty[:_MAX_DIRTY_PATHS]),
        absent=absent,
        stale_facts=_stale_facts(context),
        empty_scope=tuple(glob for glob in task.contract.execution.allowed_scope if not filtered(tree.files, (glob,))),
        harness=context.session.classifier(tree).kinds.harness,
        sandbox=context.session.checker.sandbox(),
        tests_in_scope=can_add_test(task.execution, tree),
        manifest_in_scope=can_add_manifest_entry(task.execution),
        memory=context.memory.state(),
        test_folders=test_globs(tree),
    )


def _stale_facts(context: TaskContext) -> tuple[str, ...]:
    """The work itself may outdate a fact, and so may the work of the task that this one follows."""
    task = context.task
    if task.run.snapshot or task.opening.follows:
        return ()
    return project_facts.stale_facts(context.root, task.contract.context.verified_facts)


async def take_snapshot(context: TaskContext, effect: effects.TakeSnapshot) -> messages.Result:
    """Runs the checks again if the tree has changed since preflight, or if the plan has added some."""
    task = context.task
    session = context.session
    tree = await asyncio.to_thread(session.scan, effect.renew)
    earlier = task.planning.survey
    is_unchanged = earlier is not None and earlier.observation.tree == tree.id and not effect.renew
    has_new_checks = any(check.key not in task.planning.baselines for check in session.policy.checks)
    survey = None
    if not is_unchanged or has_new_checks:
        known: Sequence[CheckRun] = ()
        if earlier and is_unchanged:
            known = earlier.observation.runs
        elif not effect.renew:
            known = _lasting_baselines(context)
        survey, surveyed = await _survey(context, tree, known, effect.renew)
        tree = replace(surveyed, ignores=tree.ignores, head=tree.head)
    taken = await asyncio.to_thread(_store_snapshot, context, tree, effect)
    return taken.replace(survey=survey)


def _store_snapshot(context: TaskContext, tree: Tree, effect: effects.TakeSnapshot) -> messages.SnapshotTaken:
    task = context.task
    session = context.session
    snapshots = context.snapshots
    touched = {*task.run.touched, *WorkerEdits(context).possible(tree)}
    snapshot = tree
    frozen = tree
    if session.snapshot and effect.renew:
        # What the task did within its rights stays its own. Everything else is now the starting point.
        own = [change.path for change in session.changes(tree) if _is_plain_work(context, change)]
        snapshot = tree.taking(own, session.snapshot)
    elif session.snapshot and session.frozen:
        snapshot = session.snapshot
        frozen = session.frozen
        if not effect.keep_frozen:
            # A new approval freezes the user's edits, and never a worker's.
            frozen = tree.taking(touched, session.frozen)
    if session.snapshot and not effect.renew:
        to_keep = session.snapshot.differences(tree)
    else:
        to_keep = snapshots.missing_from_git(tree)
        snapshots.keep_unusual_modes(tree)
    snapshots.keep_files(tree, to_keep, durable=True)
    runner = task.run.runner
    if runner is None or effect.renew or not (touched or effect.keep_frozen):
        runner = context.evidence.put({"runner": session.installed_runners()})
    return messages.SnapshotTaken(
        snapshot=snapshots.keep_tree(snapshot),
        frozen=snapshots.keep_tree(frozen),
        runner=runner,
        branch=git.branch(context.root),
    )


def _is_plain_work(context: TaskContext, change: Change) -> bool:
    return change.kind == "source" and context.task.execution.allows(change.path)
