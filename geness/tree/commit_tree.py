"""The tree of an earlier commit, derived from Git, for judging a change where no task took a snapshot."""

import hashlib
import posixpath
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from geness.store.contents import blocks_of
from geness.tree import git, git_objects
from geness.tree.file_names import os_name, stored_names
from geness.tree.git_objects import CommitEntry
from geness.tree.listing import LOADED_UNASKED
from geness.tree.scanning import Tree
from geness.tree.snapshots import SnapshotStore
from geness_protocols.agreement.scope import matches
from geness_protocols.proof.changes import Change

_MAX_BYTES_IN_MEMORY = 4 << 20


@dataclass
class CommitTree:
    """`submodule_moves` holds the submodules that point at another commit, where no file can show the difference."""

    files: dict[str, str]
    submodule_moves: list[Change] = field(default_factory=list)


def tree_at(snapshots: SnapshotStore, now: Tree, commit: str) -> tuple[Tree, tuple[Change, ...]]:
    """Returns the tree at a commit, and the moves of submodules. The files that differ now are put in the store."""
    result = CommitTree(dict(now.files))
    _rewind(snapshots, result, snapshots.top, commit)
    return Tree(result.files, now.ignores, commit), tuple(result.submodule_moves)


def _rewind(snapshots: SnapshotStore, result: CommitTree, repository: Path, commit: str) -> None:
    """Sets the files of one repository, which may be a submodule, back to how they are in a commit."""

    def from_root(name: str) -> str:
        return posixpath.relpath(f"{repository}/{name}", snapshots.root)

    committed = git_objects.entries_of(repository, commit)
    differing = git_objects.maybe_changed_since(repository, commit) | _untracked(repository)
    blobs: dict[str, CommitEntry] = {}
    for name in sorted(differing):
        entry = committed.get(name)
        path = from_root(name)
        if _is_geness_file(path):
            continue
        if entry is None:
            _remove(result, path, repository / os_name(name))
        elif entry.size is None:
            _rewind_submodule(snapshots, result, path, repository / os_name(name), entry.object_id)
        else:
            blobs[path] = entry
    objects = git_objects.read_objects(repository, [entry.object_id for entry in blobs.values()])
    paths = list(blobs)
    for position, blocks in enumerate(objects):
        path = paths[position]
        if blocks is not None:
            result.files[path] = _store(snapshots, blocks) + blobs[path].hash_suffix


def _untracked(repository: Path) -> set[str]:
    """An ignored file is taken to have been there all along, unless it is one that a test runner loads by itself."""
    new = stored_names(git.names(repository, "ls-files", "--others", "--exclude-standard"))
    ignored = stored_names(
        git.names(repository, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    )
    loaded = [name for name in ignored if not name.endswith("/") and matches(name, LOADED_UNASKED)]
    return {name.rstrip("/") for name in (*new, *loaded)}


def _is_geness_file(path: str) -> bool:
    return path.startswith(".geness/") or "/.geness/" in path


def _remove(result: CommitTree, path: str, on_disk: Path) -> None:
    """Takes out a file that the commit doesn't have, or all the files of a new submodule or nested repository."""
    if result.files.pop(path, None) is not None or on_disk.is_symlink() or not on_disk.is_dir():
        return
    inside = [other for other in result.files if other.startswith(f"{path}/")]
    for other in inside:
        del result.files[other]
    if not inside:
        result.submodule_moves.append(Change(path=path, how="added"))


def _rewind_submodule(snapshots: SnapshotStore, result: CommitTree, path: str, folder: Path, commit: str) -> None:
    before = dict(result.files)
    is_checked_out = (folder / ".git").exists()
    if is_checked_out and git.ask(folder, "cat-file", "-e", commit) is not None:
        _rewind(snapshots, result, folder, commit)
    head = git.head(folder) if is_checked_out else None
    if result.files == before and head != commit:
        result.submodule_moves.append(Change(path=path, how="modified", hash=head or ""))


def _store(snapshots: SnapshotStore, blocks: Iterator[bytes]) -> str:
    """Stores content whose hash is not known yet, and returns that hash."""
    hasher = hashlib.sha256()
    with tempfile.SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY) as buffer:
        for block in blocks:
            hasher.update(block)
            buffer.write(block)
        buffer.seek(0)
        snapshots.contents.add(hasher.hexdigest(), blocks_of(buffer))
    return hasher.hexdigest()
