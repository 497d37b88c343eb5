"""A task's earlier trees, and the earlier content of their files."""

import difflib
import os
from collections.abc import Iterable
from pathlib import Path

import orjson

from geness.process.secrets import Redactor
from geness.store.files import keep, sha256
from geness.store.migrations import refuse_newer
from geness.workspace import git
from geness.workspace.tree import Tree

_LARGEST_TEXT = 1 << 20
_MOST_COPIES = 2000


class SnapshotLost(Exception):
    """Without the tree as it was, nothing can tell what the task changed."""


class SnapshotStore:
    """What Git holds is not copied. What is copied is redacted."""

    def __init__(self, root: Path, folder: Path, redactor: Redactor) -> None:
        self.root, self._folder, self._redactor = root, folder, redactor
        self._trees: dict[str, Tree] = {}

    def _path(self, tree_id: str) -> Path:
        return self._folder / "trees" / f"{tree_id.removeprefix('sha256:')}.json"

    def keep_texts(self, tree: Tree, paths: Iterable[str]) -> None:
        """Copies files of an earlier tree, for a later one whose commit doesn't hold them."""
        for path in (path for path in paths if path in tree.files):
            keep(self._folder / "files" / tree.files[path], self.read_at(tree, path).encode(), durable=False)

    def keep(self, tree: Tree, uncommitted: Iterable[str]) -> str:
        for path in list(uncommitted)[:_MOST_COPIES]:
            copy = self._folder / "files" / tree.files.get(path, "")
            if path in tree.files and not copy.exists() and not Path(path).name.startswith(".env"):
                keep(copy, self._redactor.output(self.read_current(path)).encode(), durable=False)
        if self._trees.get(tree.id) == tree:
            return tree.id
        record = {"schema_version": 1, "files": tree.files, "ignores": tree.ignores, "head": tree.head}
        keep(self._path(tree.id), orjson.dumps(record))
        self._trees[tree.id] = tree
        return tree.id

    def tree(self, tree_id: str) -> Tree:
        if tree_id not in self._trees:
            try:
                record = orjson.loads(self._path(tree_id).read_bytes())
                refuse_newer(self._path(tree_id), record["schema_version"])
                tree = Tree(record["files"], record["ignores"], record["head"])
            except (FileNotFoundError, ValueError, KeyError, TypeError):
                raise SnapshotLost from None
            if tree.id != tree_id:
                raise SnapshotLost
            self._trees[tree_id] = tree
        return self._trees[tree_id]

    def read_current(self, path: str) -> str:
        """A file's text. That of a link, a huge file or a binary one is empty."""
        file = self.root / path
        if (
            file.is_symlink()
            or not file.is_file()
            or file.stat().st_size > _LARGEST_TEXT
            or not os.access(file, os.R_OK)
        ):
            return ""
        return _text(file.read_bytes())

    def committed(self, tree: Tree, path: str) -> bytes | None:
        """The exact bytes, if the commit of that time has them."""
        data = git.ask(self.root, "cat-file", "--filters", f"{tree.head}:./{path}") if tree.head else None
        return data if data is not None and tree.files.get(path, "").startswith(sha256(data)) else None

    def read_at(self, tree: Tree, path: str) -> str:
        """A file's text in an earlier tree, redacted."""
        if path not in tree.files:
            return ""
        copy = self._folder / "files" / tree.files[path]
        return _text(copy.read_bytes()) if copy.is_file() else self.redacted(_text(self.committed(tree, path) or b""))

    def redacted(self, text: str) -> str:
        return self._redactor.output(text)

    def diff(self, tree: Tree, paths: Iterable[str], later: Tree) -> str:
        parts = []
        for path in paths:
            old, new = self.read_at(tree, path), self.read_at(later, path)
            lines = difflib.unified_diff(old.splitlines(), new.splitlines(), f"a/{path}", f"b/{path}", lineterm="")
            parts.append("\n".join(lines) or f"{path} changed, in a way that is not shown as text")
        return "\n".join(parts)


def _text(data: bytes) -> str:
    return "" if b"\0" in data else data.decode("utf-8-sig", errors="replace")


def uncommitted(root: Path, tree: Tree) -> list[str]:
    """The files whose content the last commit doesn't hold."""
    if tree.head is None:
        return list(tree.files)
    changed = git.names(root, "diff", "--name-only", "--relative", "--no-ext-diff", "--no-renames", "HEAD")
    new = git.names(root, "ls-files", "--others", "--exclude-standard")
    return [
        path for path in (name.decode(errors="backslashreplace") for name in (*changed, *new)) if path in tree.files
    ]
