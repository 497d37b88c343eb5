"""The working tree as Geness sees it. Git supplies the names, and the files themselves supply the content."""

import os
import posixpath
import stat
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import orjson

from geness import runners
from geness.store.files import sha256, write_private
from geness.tree import git, ignores, listing
from geness.tree.file_names import os_name, stored_name, stored_names
from geness.tree.hashing import file_hash
from geness.tree.listing import LOADED_UNASKED
from geness.tree.repository import git_top
from geness_protocols.agreement.scope import matches

_SECOND_NS = 1_000_000_000
# How far apart two writes must be to get different times, on file systems with and without fractions of a second.
_FINE_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2 * _SECOND_NS
_MAX_UNSAVED_HASHES = 100


@dataclass(frozen=True)
class Tree:
    """Each file's hash, by its path from the root. The rest of a monorepo is under `../`."""

    files: dict[str, str]
    ignores: str
    head: str | None = None

    @cached_property
    def id(self) -> str:
        return "sha256:" + sha256(orjson.dumps(self.files, option=orjson.OPT_SORT_KEYS))

    def differences(self, other: "Tree") -> list[str]:
        """Returns the paths that were added, removed or changed between the two trees."""
        theirs = other.files
        if self.files == theirs:
            return []
        different = [path for path, hashed in self.files.items() if theirs.get(path) != hashed]
        only_ours = [path for path in different if path not in theirs]
        # Counting shows whether the other tree has paths of its own, which saves a pass over a large tree.
        shared_count = len(self.files) - len(only_ours)
        if len(theirs) > shared_count:
            different.extend(theirs.keys() - self.files.keys())
        return sorted(different)

    def taking(self, paths: Iterable[str], other: "Tree") -> "Tree":
        """Returns this tree with some paths as they are in another."""
        files = dict(self.files)
        for path in paths:
            if path in other.files:
                files[path] = other.files[path]
            else:
                files.pop(path, None)
        return replace(self, files=files)

    def dropping(self, paths: Collection[str]) -> "Tree":
        """Returns this tree without some paths."""
        if not paths:
            return self
        return self.taking(paths, Tree({}, ""))

    def without(self, byproducts: Iterable[str]) -> "Tree":
        """Leaves out by-products, but never a file that a runner loads by itself. A folder's name ends in a slash."""
        paths = list(byproducts)
        folders = tuple(name for name in paths if name.endswith("/"))
        if folders:
            paths.extend(path for path in self.files if path.startswith(folders))
        return self.dropping([path for path in paths if path in self.files and not matches(path, LOADED_UNASKED)])


class Scanner:
    """Reads the working tree. It hashes a file again only if its size, times or inode have changed."""

    def __init__(self, root: Path, cache: Path | None = None) -> None:
        self.root = root
        self.top = git_top(root) or root
        # The root's path from the top of the repository, ending in a slash, or empty if they are the same.
        self._prefix = ""
        if root != self.top:
            self._prefix = stored_name(os.fsencode(root.relative_to(self.top))) + "/"
        self._cache_path = cache
        self._last_layout: tuple[Tree, listing.Layout] | None = None
        self._unsaved_count = 0
        # A stamp sums up a file's size, times and inode at the last scan. The hash is empty if it can't be reused.
        self.stamps: dict[str, int] = {}
        self._hashes: dict[str, str] = {}
        if cache is not None:
            with suppress(OSError, ValueError):
                self.stamps, self._hashes = orjson.loads(cache.read_bytes())

    def scan(self, since: Tree | None = None) -> Tree:
        """Reads the tree. Given an earlier one, it keeps that one's ignore rules and looks at all its files again."""
        if since is None:
            since = Tree({}, ignores.pinned(self.top, self.root), git.head(self.top))
            listed = listing.names(self.top, since.ignores, since.head)
        else:
            listed = listing.names(self.top, since.ignores, since.head, self._layout(since))
        found = [path for path in self._paths_from_root(listed) if not _belongs_to_geness(path)]
        files = dict.fromkeys([*since.files, *found], "")
        self._hash_into(files, list(files))
        for path in found:
            if path in files and self._is_placeholder(path):
                del files[path]
        self._save_cache(files)
        return Tree(files, since.ignores, since.head)

    def _layout(self, tree: Tree) -> listing.Layout:
        if self._last_layout is None or self._last_layout[0] is not tree:
            paths: Iterable[str] = tree.files
            if self._prefix:
                paths = [posixpath.normpath(self._prefix + path) for path in paths]
            self._last_layout = (tree, listing.layout(paths))
        return self._last_layout[1]

    def _paths_from_root(self, names_from_top: list[bytes]) -> list[str]:
        names = stored_names(names_from_top)
        if not self._prefix:
            return names
        paths = []
        for name in names:
            if name.startswith(self._prefix):
                paths.append(name.removeprefix(self._prefix))
            else:
                paths.append(posixpath.relpath(f"/{name}", f"/{self._prefix}"))
        return paths

    def _is_placeholder(self, path: str) -> bool:
        """Whether it is one of the empty files that a host's sandbox leaves behind."""
        if path.partition("/")[0] not in runners.PLACEHOLDERS:
            return False
        return os.lstat(self.root / os_name(path)).st_size == 0

    def _hash_into(self, files: dict[str, str], names: list[str]) -> None:
        """Gives each name its hash in `files`, or removes it if there is no such file."""
        # This loop takes most of a scan's time, so what it uses is looked up only once.
        stamps = self.stamps
        hashes = self._hashes
        lstat = os.lstat
        root = os.open(self.root, os.O_RDONLY)
        try:
            for name in names:
                try:
                    status = lstat(os_name(name), dir_fd=root)
                    stamp = hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))
                    known_hash = hashes.get(name)
                    if known_hash and stamps.get(name) == stamp:
                        files[name] = known_hash
                    elif stat.S_ISDIR(status.st_mode):
                        files.pop(name, None)
                        self._hash_into(files, self._nested_names(name))
                    else:
                        files[name] = self._hash_file(name, status, stamp)
                except (FileNotFoundError, NotADirectoryError):
                    files.pop(name, None)
        finally:
            os.close(root)

    def _nested_names(self, folder: str) -> list[str]:
        return [posixpath.join(folder, name) for name in listing.nested(self.root / os_name(folder))]

    def _hash_file(self, name: str, status: os.stat_result, stamp: int) -> str:
        # A second write within one tick of the file system's clock would leave the same stamp.
        tick = _FINE_TICK_NS if status.st_ctime_ns % _SECOND_NS else _COARSE_TICK_NS
        reusable = time.time_ns() - status.st_ctime_ns > tick
        hashed = file_hash(f"{self.root}/{os_name(name)}", status.st_mode)
        self.stamps[name] = stamp
        self._hashes[name] = hashed if reusable else ""
        self._unsaved_count += 1
        return hashed

    def _save_cache(self, files: Collection[str]) -> None:
        if self._cache_path is None or self._unsaved_count <= _MAX_UNSAVED_HASHES:
            return
        stamps = {name: self.stamps[name] for name in files}
        hashes = {name: self._hashes[name] for name in files}
        write_private(self._cache_path, orjson.dumps([stamps, hashes]), durable=False)
        self._unsaved_count = 0


def _belongs_to_geness(path: str) -> bool:
    """Whether Geness keeps the file, for this project or for another in the same repository."""
    if path.startswith(".geness/"):
        return True
    return "/.geness/" in path and path.endswith((".md", "/project.json", "/config.yaml"))
