"""Keeps what a worker or a check could destroy, and records what it did, so that `gee restore` can bring it back."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from geness.store.undone_edits import KeptVersion, UndoneEdits
from geness.supervisor.context import TaskContext
from geness.supervisor.ignored_data import IgnoredData
from geness.supervisor.worker_edits import WorkerEdits
from geness.tree.lost_work import wiped_out
from geness.tree.scanning import Tree
from geness_protocols.value import listed
from geness_protocols.wording import tr


@asynccontextmanager
async def keeping_ignored_data(context: TaskContext) -> AsyncIterator[None]:
    """Goes around whatever runs checks in the real tree."""
    await asyncio.to_thread(_record_losses_of_checks, context)  # Geness may have been killed during the last ones.
    await asyncio.to_thread(IgnoredData(context.snapshots, context.evidence.folder).keep)
    try:
        yield
    finally:
        await asyncio.shield(asyncio.to_thread(_record_losses_of_checks, context))


def _record_losses_of_checks(context: TaskContext) -> None:
    lost = IgnoredData(context.snapshots, context.evidence.folder).record_losses()
    if lost:
        context.warn(
            tr(
                "{lost}, which Git ignores, was removed or overwritten while the checks ran. Run `gee restore {task}`"
                " to get back what it held.",
                lost=listed(lost),
                task=context.task.id,
            )
        )


def keep_before_worker(context: TaskContext, before: Tree) -> None:
    """Keeps each file that changed since the snapshot, because its present content may be the user's.

    A file that the worker is about to be told to put back is recorded as undone at once.
    """
    record_losses_of_killed_worker(context)
    snapshot = context.session.snapshot or before
    context.snapshots.keep_files(before, snapshot.differences(before), durable=True)
    to_undo = [item.subject for item in context.task.run.feedback if item.restore and item.subject in before.files]
    context.snapshots.keep_files(before, to_undo, durable=True)
    _record(context, before, to_undo)


def record_losses_of_killed_worker(context: TaskContext) -> None:
    """If Geness was killed while a worker or a check ran, nobody has yet looked at what that one did."""
    _record_losses_of_checks(context)
    before = WorkerEdits(context).tree_before_interruption()
    if before is not None:
        record_losses(context, before, context.session.scan())


def record_losses(context: TaskContext, before: Tree, after: Tree) -> None:
    """Records the uncommitted work that was wiped out between two trees, unless an earlier worker wrote it."""
    written_by_workers = WorkerEdits(context).versions_left()
    paths = [path for path in before.differences(after) if before.files.get(path) != written_by_workers.get(path)]
    lost = wiped_out(context.snapshots, before, after, paths)
    kept = _record(context, before, lost)
    not_kept = [path for path in lost if path not in kept]
    if not_kept:
        context.warn(
            tr(
                "{not_kept} was removed or overwritten while the worker ran. The original wasn't kept, because it was"
                " too large or could not be read, so `gee restore` can't bring it back.",
                not_kept=listed(not_kept),
            )
        )


def _record(context: TaskContext, tree: Tree, paths: Sequence[str]) -> set[str]:
    """Records those of the paths whose content was kept, and returns them."""
    kept = [path for path in paths if context.snapshots.contents.has(tree.files[path])]
    UndoneEdits(context.evidence.folder).add(KeptVersion(path, tree.files[path]) for path in kept)
    return set(kept)
