"""Finds uncommitted work that a change of the tree wiped out, and that Git therefore can't bring back."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from geness.tree import git_objects
from geness.tree.scanning import Tree
from geness.tree.snapshots import MAX_READ_BYTES, SnapshotStore


@dataclass(frozen=True)
class _Committed:
    """A file as a commit holds it. `content` is None if the file is too large to compare by lines."""

    digest: str
    content: bytes | None


_NEVER_COMMITTED = _Committed("", b"")


def wiped_out(snapshots: SnapshotStore, before: Tree, after: Tree, paths: Sequence[str]) -> list[str]:
    """Returns the changed paths that held uncommitted work in `before`, of which the working tree has nothing left.

    That is what `rm`, `git checkout` and overwriting do. An ordinary edit leaves some of the work in place.
    """
    existing = [path for path in paths if path in before.files]
    committed = _committed_versions(snapshots, before, existing)
    lost = []
    for path in existing:
        version = committed.get(path, _NEVER_COMMITTED)
        digest = before.files[path].rstrip("xl")
        if digest in (version.digest, after.files.get(path, "").rstrip("xl")):
            continue
        now = snapshots.read_current(path) if path in after.files else b""
        if _nothing_is_left(version.content, snapshots.read_at(before, path), now):
            lost.append(path)
    return lost


def _committed_versions(snapshots: SnapshotStore, tree: Tree, paths: Sequence[str]) -> dict[str, _Committed]:
    if tree.head is None:
        return {}
    batch = [path for path in paths if "\n" not in path]
    names = [f"{tree.head}:{snapshots.from_top(path)}" for path in batch]
    versions = {}
    for position, blocks in enumerate(git_objects.read_objects(snapshots.top, names)):
        if blocks is not None:
            versions[batch[position]] = _read(blocks)
    return versions


def _read(blocks: Iterator[bytes]) -> _Committed:
    hasher = hashlib.sha256()
    start = b""
    for block in blocks:
        hasher.update(block)
        if len(start) <= MAX_READ_BYTES:
            start += block
    if len(start) > MAX_READ_BYTES:
        return _Committed(hasher.hexdigest(), None)
    return _Committed(hasher.hexdigest(), start)


def _nothing_is_left(committed: bytes | None, edited: bytes | None, now: bytes | None) -> bool:
    """A version that is None, or binary, can't be compared by lines, so any change of it counts as a loss."""
    if committed is None or edited is None or now is None or b"\0" in edited:
        return True
    if edited.splitlines() == committed.splitlines():
        return False  # Git only converted the line endings.
    added = _lines(edited) - _lines(committed)
    if added:
        return added.isdisjoint(_lines(now))
    return now.splitlines() in ([], committed.splitlines())


def _lines(content: bytes) -> set[bytes]:
    return {line.strip() for line in content.splitlines() if line.strip()}
