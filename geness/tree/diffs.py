"""The difference between two stored trees, as text for a person or a reviewer. Redact it before showing it."""

import difflib
from collections.abc import Sequence

from geness.tree.scanning import Tree
from geness.tree.snapshots import SnapshotStore, as_text
from geness_protocols.wording import tr


def unified_diff(snapshots: SnapshotStore, before: Tree, after: Tree, paths: Sequence[str]) -> str:
    snapshots.fetch(before, paths)
    snapshots.fetch(after, paths)
    return "\n".join(_diff_of_file(snapshots, before, after, path) for path in paths)


def _diff_of_file(snapshots: SnapshotStore, before: Tree, after: Tree, path: str) -> str:
    if path.rpartition("/")[2].startswith(".env"):
        return tr("{path} changed. It may hold secrets, so it is not shown.", path=path)
    if not (snapshots.has(before, path) and snapshots.has(after, path)):
        return tr("{path} changed. Geness did not keep both versions, so the change can't be shown.", path=path)
    old = _lines(snapshots, before, path)
    new = _lines(snapshots, after, path)
    if old is None or new is None or old == new:
        return tr("{path} changed, in a way that is not shown as text.", path=path)
    return "\n".join(difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm=""))


def _lines(snapshots: SnapshotStore, tree: Tree, path: str) -> list[str] | None:
    """Returns None for a link, a large file or a binary one, none of which may pass for an empty file."""
    if path not in tree.files:
        return []
    content = snapshots.read_at(tree, path)
    if content is None or b"\0" in content:
        return None
    return as_text(content).splitlines()


def added_lines(old: bytes, new: bytes) -> list[int]:
    """Returns the numbers, from 1, of the lines that are new or changed."""
    old_lines = [line.strip() for line in old.split(b"\n")]
    new_lines = [line.strip() for line in new.split(b"\n")]
    numbers: list[int] = []
    for operation, _, _, start, end in difflib.SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        if operation in ("insert", "replace"):
            numbers.extend(range(start + 1, end + 1))
    return numbers
