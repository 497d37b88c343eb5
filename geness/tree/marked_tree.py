"""The tree as it was when a mark was taken: its commit, with the files that differed from it laid on top."""

import os
import posixpath
import stat
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from geness import runners
from geness.store.files import sha256
from geness.tree import git, marks
from geness.tree.commit_tree import tree_at
from geness.tree.file_names import os_name
from geness.tree.marks import Mark
from geness.tree.scanning import Tree
from geness.tree.snapshots import SnapshotLost, SnapshotStore
from geness_protocols.proof.changes import Change


@dataclass(frozen=True)
class MarkedTree:
    """`ignored` has the stamps of the ignored files, and `copies` is the folder that `keep_copies` filled."""

    mark: Mark
    ignored: Mapping[str, str]
    copies: Path

    def rebuilt(self, snapshots: SnapshotStore, now: Tree) -> tuple[Tree, tuple[Change, ...]]:
        """Returns the tree, and the moves of submodules since. The files that differ now are put in the store."""
        top = snapshots.top
        committed = Tree({}, now.ignores)
        moves: tuple[Change, ...] = ()
        if self.mark.commit:
            committed, moves = tree_at(snapshots, now, self.mark.commit)

        def from_root(path: str) -> str:
            return posixpath.relpath(top / path, snapshots.root)

        whole = tuple(f"{from_root(path)}/" for path in self.mark.stamps if path.endswith("/"))
        files = {path: hashed for path, hashed in committed.files.items() if not path.startswith(whole)}
        for path, stamp in self.ignored.items():
            if from_root(path) in now.files and marks.stamp_of(top, path) == stamp:
                files[from_root(path)] = now.files[from_root(path)]
        for path, stamp in self.mark.stamps.items():
            name = from_root(path)
            is_left_out = name not in now.files and (os.path.lexists(top / os_name(path)) or _is_litter(path, stamp))
            if not stamp or is_left_out:
                files.pop(name, None)
            elif marks.stamp_of(top, path) == stamp:
                files[name] = now.files[name]
            elif marks.is_copied(stamp):
                files[name] = self._stored(snapshots, stamp)
        moves = tuple(move for move in moves if f"{move.path}/" not in whole)
        return Tree(files, now.ignores, self.mark.commit), moves

    def _stored(self, snapshots: SnapshotStore, stamp: str) -> str:
        """Puts a copy in the store, and returns the hash that a tree has for it."""
        size, mode = marks.size_and_mode(stamp)
        copy = self.copies / stamp
        if not copy.is_file() or copy.stat().st_size != size:
            raise SnapshotLost
        content = copy.read_bytes()
        snapshots.contents.add(sha256(content), [content])
        if stat.S_ISLNK(mode):
            return sha256(content) + "l"
        return sha256(content) + ("x" if mode & stat.S_IXUSR else "")

    def after_moves_of_git(self, top: Path, now: Mark, since: float) -> "MarkedTree":
        """A pull, a merge or a change of branch brings in work that is not new. Then the base is where Git arrived."""
        if now.commit in (None, self.mark.commit) or not self._has_other_work(top, now, since):
            return self
        carried = {path: stamp for path, stamp in self.mark.stamps.items() if now.stamps.get(path) == stamp}
        return replace(self, mark=Mark(_newest_earlier_commit(top, since), now.branch, carried))

    def _has_other_work(self, top: Path, now: Mark, since: float) -> bool:
        left = [f"^{self.mark.commit}"] if self.mark.commit else []
        if git.line(top, "rev-list", "--max-count=1", f"--min-age={int(since) - 1}", "HEAD", *left, "--"):
            return True
        if now.branch == self.mark.branch or self.mark.commit is None:
            return False
        return git.ask(top, "merge-base", "--is-ancestor", self.mark.commit, "HEAD") is None


def _newest_earlier_commit(top: Path, since: float) -> str | None:
    """Goes back from HEAD to a merge, or to a commit that was written earlier. A rebase keeps that date."""
    for entry in git.names(top, "log", "--first-parent", "--no-show-signature", "-1000", "--format=%H %at %P"):
        commit, written, *parents = entry.decode().split()
        if int(written) < int(since) or len(parents) != 1:
            return commit
    return git.head(top)


def _is_litter(path: str, stamp: str) -> bool:
    """Whether it was one of the empty files that a host's sandbox leaves for a while."""
    return path.partition("/")[0] in runners.PLACEHOLDERS and stamp.startswith("0-")
