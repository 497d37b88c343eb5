"""`gee restore` brings back content that a worker undid or removed."""

import asyncio
import os
import shlex
from functools import partial
from pathlib import Path

from geness.commands.session import Caller, open_session, writable
from geness.commands.task_lookup import find_task_id, is_running
from geness.problem import Problem, bad_input, clear
from geness.reports.answer import Answer
from geness.store import views
from geness.store.contents import blocks_of
from geness.store.files import TEMPORARY_SUFFIX
from geness.store.home import Workspace
from geness.store.undone_edits import KeptVersion, UndoneEdits
from geness.supervisor.kept_content import record_losses_of_killed_worker
from geness.tree.file_names import os_name, stored_name
from geness.tree.hashing import hash_in
from geness.tree.snapshots import SnapshotStore
from geness_protocols.task.lifecycle import Code
from geness_protocols.wording import tr


def restore(caller: Caller, name: str | None, path: str | None = None) -> Answer:
    """Lists the files that can be restored or, with `path`, writes that one back."""
    workspace = writable(caller, stage=False)
    if name and path is None:
        _refuse_file_as_task(workspace, name)
    task_id = find_task_id(workspace, name)
    folder = workspace.evidence(task_id)
    undone = UndoneEdits(folder)
    running = [view["task"]["id"] for view in views.unfinished(workspace) if is_running(workspace, view["task"]["id"])]
    if not running:
        asyncio.run(_catch_up(workspace, task_id))
    if path is None:
        return _listing(task_id, undone.missing_from_tree(partial(hash_in, workspace.root)))
    if running:
        reason = tr("A task is running, and its worker might undo the file again.")
        raise Problem(Code.WRITER_ACTIVE, reason, next=f"gee pause {running[0]}")
    versions = _versions_of(path, workspace.root, undone.versions())
    if not versions:
        raise bad_input(tr("Geness kept no undone content of {path}.", path=path), next=f"gee restore {task_id}")
    *earlier, latest = versions
    snapshots = SnapshotStore(workspace.root, folder)
    replaced = _write_back(snapshots, undone, latest)
    undone.mark_restored(latest.path)
    warnings = []
    if replaced:
        warnings.append(
            tr("What the file held until now is kept at {find}", find=snapshots.contents.find(replaced.hash))
        )
    for version in earlier:
        copy = snapshots.contents.find(version.hash)
        if copy and version != replaced:
            warnings.append(tr("Another version of it is kept at {copy}", copy=copy))
    return clear(tr("Restored {path}.", path=latest.path), paths=[latest.path], warnings=warnings)


def _refuse_file_as_task(workspace: Workspace, name: str) -> None:
    looks_like_a_path = "." in name or "/" in name
    if looks_like_a_path and not views.named(workspace, name):
        step = shlex.join(["gee", "restore", "--path", name])
        raise bad_input(tr("{name} is not a task. Name a file with --path.", name=name), next=step)


async def _catch_up(workspace: Workspace, task_id: str) -> None:
    async with open_session(workspace, task_id) as session:
        await asyncio.to_thread(record_losses_of_killed_worker, await session.context())


def _listing(task_id: str, paths: list[str]) -> Answer:
    if not paths:
        return clear(tr("There is nothing to restore."), paths=[])
    step = shlex.join(["gee", "restore", task_id, "--path", paths[0]])
    return clear(tr("A worker undid or removed content of these files, and Geness kept it."), next=step, paths=paths)


def _versions_of(given: str, root: Path, versions: list[KeptVersion]) -> list[KeptVersion]:
    """The path may be written as it is listed, or from the current folder."""
    from_here = os.path.relpath(os.path.abspath(given), root)
    for spelling in (given, os.path.normpath(given), from_here):
        names = (spelling, stored_name(os.fsencode(spelling)))
        found = [version for version in versions if version.path in names]
        if found:
            return found
    return []


def _write_back(snapshots: SnapshotStore, undone: UndoneEdits, version: KeptVersion) -> KeptVersion | None:
    """Replaces the file in one step. Returns the version that it held, if that was another."""
    target = _target(snapshots, version.path)
    present = KeptVersion(version.path, hash_in(snapshots.root, version.path))
    if present == version:
        return None
    if snapshots.contents.find(version.hash) is None:
        raise bad_input(
            tr("The kept copy of {path} is damaged or was removed, so the file is untouched.", path=version.path)
        )
    if present.hash:
        _keep_present_content(snapshots, target, present.hash)
        undone.add_as_earliest(present)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{os.urandom(6).hex()}{TEMPORARY_SUFFIX}")
    try:
        snapshots.write_copy(version.path, version.hash, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
    if not present.hash:
        return None
    return present


def _target(snapshots: SnapshotStore, path: str) -> Path:
    """Returns where a path lies on disk. It refuses one where writing would destroy something that can't be kept."""
    relative = Path(os_name(snapshots.from_top(path)))
    for folder in reversed(relative.parents[:-1]):
        place = snapshots.top / folder
        if place.is_symlink() or (place.exists() and not place.is_dir()):
            raise bad_input(
                tr("{folder} is no longer a folder. Move it away, then restore {path}.", folder=folder, path=path)
            )
    target = snapshots.top / relative
    if target.is_symlink() or not target.exists():
        return target
    if not target.is_file():
        raise bad_input(tr("{path} is now a folder or a special file. Move it away, then restore the file.", path=path))
    if not os.access(target, os.R_OK):
        raise bad_input(
            tr("{path} can't be read, so its content can't be kept. Move it away, then restore the file.", path=path)
        )
    return target


def _keep_present_content(snapshots: SnapshotStore, file: Path, file_hash: str) -> None:
    if file.is_symlink():
        is_kept = snapshots.contents.add(file_hash, [os.fsencode(os.readlink(file))], durable=True)
    else:
        with file.open("rb") as stream:
            is_kept = snapshots.contents.add(file_hash, blocks_of(stream), durable=True)
    if not is_kept:
        raise bad_input(tr("{file} changed while it was read, so it is untouched. Try again.", file=file.name))
