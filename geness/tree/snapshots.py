"""A task's earlier trees, and the exact content of their files.

Nothing here is redacted, because a restored file must be the original. Redact whatever is shown or put in a prompt.
"""

import os
import posixpath
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import orjson

from geness.store.contents import ContentStore, blocks_of
from geness.store.files import write_private
from geness.store.migrations import refuse_newer
from geness.tree import git_objects
from geness.tree.file_names import os_name
from geness.tree.repository import git_top
from geness.tree.scanning import Tree

# What Git can give back is not copied, and doesn't count towards these limits.
MAX_FILE_BYTES = 100 << 20
MAX_TOTAL_BYTES = 2 << 30
# A larger file is kept, but is neither parsed nor shown.
MAX_READ_BYTES = 2 << 20
# The permissions that a checkout gives under the usual umasks.
_USUAL_MODES = frozenset({0o644, 0o664, 0o755, 0o775})


class SnapshotLost(Exception):
    """A stored tree is gone or altered. Without it, nothing can tell what the task changed."""


class SnapshotStore:
    def __init__(self, root: Path, folder: Path) -> None:
        self.root = root
        self.top = git_top(root) or root
        self.contents = ContentStore(folder)
        self.modes_path = folder / "modes.json"
        self._folder = folder
        self._trees: dict[str, Tree] = {}
        self._asked_of_git: set[tuple[str, str]] = set()

    def keep_tree(self, tree: Tree) -> str:
        """Stores a tree's list of files, and returns its id. The files themselves are stored by `keep_files`."""
        if self._trees.get(tree.id) != tree:
            record = {"schema_version": 1, "files": tree.files, "ignores": tree.ignores, "head": tree.head}
            write_private(self._tree_path(tree.id), orjson.dumps(record))
            self._trees[tree.id] = tree
        return tree.id

    def tree(self, tree_id: str) -> Tree:
        if tree_id not in self._trees:
            self._trees[tree_id] = self._load_tree(tree_id)
        return self._trees[tree_id]

    def _tree_path(self, tree_id: str) -> Path:
        return self._folder / "trees" / f"{tree_id.removeprefix('sha256:')}.json"

    def _load_tree(self, tree_id: str) -> Tree:
        try:
            record = orjson.loads(self._tree_path(tree_id).read_bytes())
            refuse_newer(self._tree_path(tree_id), record["schema_version"])
            tree = Tree(record["files"], record["ignores"], record["head"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise SnapshotLost from None
        if tree.id != tree_id:
            raise SnapshotLost
        return tree

    def from_top(self, path: str) -> str:
        """Turns a path from the project's root into one from the repository's top."""
        if self.root == self.top:
            return path
        return posixpath.normpath(f"{self.root.relative_to(self.top)}/{path}")

    def missing_from_git(self, tree: Tree) -> list[str]:
        """Returns the files of the working tree whose exact bytes its commit doesn't hold.

        Git's own answer is not enough, because it hides ignored files, submodules and converted line endings.
        """
        if tree.head is None:
            return list(tree.files)
        committed = git_objects.entries_of(self.top, tree.head)
        changed = git_objects.maybe_changed_since(self.top, tree.head)
        missing = []
        for path in tree.files:
            name = self.from_top(path)
            entry = committed.get(name)
            if entry is None or name in changed or entry.size != self._size_of(path):
                missing.append(path)
        return missing

    def _size_of(self, path: str) -> int:
        try:
            return os.lstat(f"{self.root}/{os_name(path)}").st_size
        except OSError:
            return 0

    def keep_files(self, tree: Tree, paths: Iterable[str], durable: bool = False) -> None:
        """Copies files from the working tree, smallest first, up to the size limits. `tree` holds their hashes."""
        room = MAX_TOTAL_BYTES
        known_modes = dict(self._modes)
        for path in sorted((path for path in paths if path in tree.files), key=self._size_of):
            size = self._size_of(path)
            if size > min(room, MAX_FILE_BYTES):
                break
            room -= size
            # A file that has just vanished or can't be read is simply not kept.
            with suppress(FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError):
                self._keep_file(path, tree.files[path], durable)
        if self._modes != known_modes:
            write_private(self.modes_path, orjson.dumps(self._modes))

    def keep_unusual_modes(self, tree: Tree) -> None:
        """Records permissions such as 0600, which Git would not give back with a committed file."""
        unusual = {}
        for path, file_hash in tree.files.items():
            with suppress(OSError):
                mode = os.lstat(f"{self.root}/{os_name(path)}").st_mode
                if stat.S_ISREG(mode) and stat.S_IMODE(mode) not in _USUAL_MODES:
                    unusual[f"{path}@{file_hash}"] = stat.S_IMODE(mode)
        if unusual:
            self._modes.update(unusual)
            write_private(self.modes_path, orjson.dumps(self._modes))

    def take_mode_from(self, other: "SnapshotStore", path: str, file_hash: str) -> None:
        """Records the permissions that another store knows for a file."""
        self._modes[f"{path}@{file_hash}"] = other._mode_of(path, file_hash)
        write_private(self.modes_path, orjson.dumps(self._modes))

    def _keep_file(self, path: str, file_hash: str, durable: bool) -> None:
        file = self.root / os_name(path)
        mode = file.lstat().st_mode
        if stat.S_ISLNK(mode):
            self.contents.add(file_hash, [os.fsencode(os.readlink(file))], durable)
        if not stat.S_ISREG(mode):
            return
        self._modes.setdefault(f"{path}@{file_hash}", stat.S_IMODE(mode))
        if not self.contents.has(file_hash) or (durable and not self.contents.make_durable(file_hash)):
            with file.open("rb") as stream:
                self.contents.add(file_hash, blocks_of(stream), durable)

    @cached_property
    def _modes(self) -> dict[str, int]:
        """The permissions of each kept file when it was first seen, by its path and hash."""
        try:
            return dict(orjson.loads(self.modes_path.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return {}

    def fetch(self, tree: Tree, paths: Iterable[str]) -> None:
        """Copies from Git those files of an earlier tree that were not kept because its commit holds them."""
        if tree.head is None:
            return
        wanted = []
        for path in paths:
            is_new_request = path in tree.files and (tree.head, path) not in self._asked_of_git
            if is_new_request and not self.contents.has(tree.files[path]):
                self._asked_of_git.add((tree.head, path))
                wanted.append(path)
        batch = [path for path in wanted if "\n" not in path]
        objects = git_objects.read_objects(self.top, [f"{tree.head}:{self.from_top(path)}" for path in batch])
        for position, blocks in enumerate(objects):
            if blocks is not None:
                self.contents.add(tree.files[batch[position]], blocks)
        for path in wanted:
            if not self.contents.has(tree.files[path]):
                converted = git_objects.read_as_checked_out(self.top, tree.head, self.from_top(path))
                if converted is not None:
                    self.contents.add(tree.files[path], [converted])

    def has(self, tree: Tree, path: str) -> bool:
        """Whether the path can be put back as it was in a tree. For a path that wasn't in it, that is always so."""
        if path not in tree.files:
            return True
        self.fetch(tree, [path])
        return self.contents.has(tree.files[path])

    def read_at(self, tree: Tree, path: str) -> bytes | None:
        """Returns a file as it was in a tree. It is None for a link, a large file, or one that was not kept."""
        file_hash = tree.files.get(path)
        if file_hash is None or file_hash.endswith("l"):
            return None
        self.fetch(tree, [path])
        return _read_if_small(self.contents.find(file_hash))

    def read_current(self, path: str) -> bytes | None:
        """Returns a file of the working tree. It is None for a link, a large file, or one that can't be read."""
        return _read_if_small(self.root / os_name(path))

    def write_copy(self, path: str, file_hash: str, target: Path) -> bool:
        """Creates `target` with the bytes and mode that a path had. Returns False if they were not kept."""
        copy = self.contents.find(file_hash)
        if copy is None:
            return False
        if file_hash.endswith("l"):
            target.symlink_to(os.fsdecode(copy.read_bytes()))
            return True
        mode = self._mode_of(path, file_hash)
        target.touch(mode=0o600, exist_ok=False)
        shutil.copyfile(copy, target)
        target.chmod(mode)
        return True

    def _mode_of(self, path: str, file_hash: str) -> int:
        """Git records only whether a file is a program, so a committed file keeps the other permissions that it has."""
        recorded = self._modes.get(f"{path}@{file_hash}")
        if recorded is not None:
            return recorded
        is_program = file_hash.endswith("x")
        file = self.root / os_name(path)
        if os.path.isfile(file) and bool(file.stat().st_mode & stat.S_IXUSR) == is_program:
            return stat.S_IMODE(file.stat().st_mode)
        return 0o755 if is_program else 0o644


def _read_if_small(file: Path | None) -> bytes | None:
    if file is None:
        return None
    try:
        status = file.lstat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_READ_BYTES:
            return file.read_bytes()
    except OSError:
        pass
    return None


def as_text(content: bytes | None) -> str:
    """Returns a file's text for reading or showing. A binary file has none."""
    if content is None or b"\0" in content:
        return ""
    return content.decode("utf-8-sig", errors="replace")
