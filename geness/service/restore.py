"""`gee restore` brings back content that a worker undid or removed."""

import os
import shlex
from functools import partial
from pathlib import Path

from geness.answer import Answer
from geness.problem import Problem, bad_input, clear
from geness.service.session import Caller, writable
from geness.service.task_lookup import find_task_id, is_running
from geness.store.contents import blocks_of
from geness.store.files import TEMPORARY_SUFFIX, project_path
from geness.store.undone_edits import KeptVersion, UndoneEdits
from geness.workspace.file_names import os_name, stored_name
from geness.workspace.hashing import hash_in
from geness.workspace.snapshots import SnapshotStore
from geness_protocols.lifecycle import Code


def restore(caller: Caller, name: str | None, path: str | None = None) -> Answer:
    """Lists the files that can be restored or, with `path`, writes that one back."""
    workspace = writable(caller, stage=False)
    task_id = find_task_id(workspace, name)
    folder = workspace.evidence(task_id)
    undone = UndoneEdits(folder)
    if path is None:
        return _listing(task_id, undone.missing_from_tree(partial(hash_in, workspace.root)))
    if is_running(workspace, task_id):
        raise Problem(
            Code.WRITER_ACTIVE, "The task is running, and its worker might undo the file again.", next="gee pause"
        )
    versions = _versions_of(path, workspace.root, undone.versions())
    if not versions:
        raise bad_input(f"Geness kept no undone content of {path}.", next=f"gee restore {task_id}")
    *earlier, latest = versions
    snapshots = SnapshotStore(workspace.root, folder)
    replaced = _write_back(snapshots, latest)
    warnings = []
    if replaced:
        warnings.append(f"What the file held until now is kept at {replaced}")
    for version in earlier:
        warnings.append(f"An earlier undone version is kept at {snapshots.contents.find(version.hash)}")
    return clear(f"Restored {latest.path}.", paths=[latest.path], warnings=warnings)


def _listing(task_id: str, paths: list[str]) -> Answer:
    if not paths:
        return clear("There is nothing to restore.", paths=[])
    step = shlex.join(["gee", "restore", task_id, "--path", paths[0]])
    return clear("A worker undid or removed content of these files, and Geness kept it.", next=step, paths=paths)


def _versions_of(given: str, root: Path, versions: list[KeptVersion]) -> list[KeptVersion]:
    """The path may be written as it is listed, or from the current folder."""
    from_here = os.path.relpath(os.path.abspath(given), root)
    for spelling in (given, os.path.normpath(given), from_here):
        names = (spelling, stored_name(os.fsencode(spelling)))
        found = [version for version in versions if version.path in names]
        if found:
            return found
    return []


def _write_back(snapshots: SnapshotStore, version: KeptVersion) -> Path | None:
    """Replaces the file in one step. Returns where its present content is kept, if it has any other."""
    relative = Path(os_name(version.path))
    target = project_path(snapshots.top, str(Path(snapshots.from_top(str(relative))).parent)) / relative.name
    if target.is_dir() and not target.is_symlink():
        raise bad_input(f"{version.path} is now a folder. Move it away, then restore the file.")
    present_hash = hash_in(snapshots.root, version.path)
    if present_hash == version.hash:
        return None
    if present_hash:
        _keep_present_content(snapshots, target, present_hash)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{os.urandom(6).hex()}{TEMPORARY_SUFFIX}")
    try:
        if not snapshots.write_copy(version.path, version.hash, temporary):
            raise bad_input(f"The kept copy of {version.path} is damaged or was removed, so the file is untouched.")
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
    return snapshots.contents.find(present_hash) if present_hash else None


def _keep_present_content(snapshots: SnapshotStore, file: Path, file_hash: str) -> None:
    if file.is_symlink():
        is_kept = snapshots.contents.add(file_hash, [os.fsencode(os.readlink(file))], durable=True)
    else:
        with file.open("rb") as stream:
            is_kept = snapshots.contents.add(file_hash, blocks_of(stream), durable=True)
    if not is_kept:
        raise bad_input(f"{file.name} changed while it was read, so it is untouched. Try again.")
