"""The working tree as Geness sees it: names from Git, and content from the files themselves."""

import os
import posixpath
import re
import stat
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import orjson

from geness import runners
from geness.store.files import keep, sha256
from geness.workspace import git, ignores, listing
from geness.workspace.hashing import file_hash
from geness.workspace.identity import git_top
from geness.workspace.listing import LOADED_UNASKED
from geness_protocols.scope import matches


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
        theirs = other.files
        if self.files == theirs:
            return []
        changed = [path for path, hashed in self.files.items() if theirs.get(path) != hashed]
        kept = len(self.files) - sum(path not in theirs for path in changed)
        return sorted([*changed, *(theirs.keys() - self.files.keys() if len(theirs) > kept else ())])

    def taking(self, paths: Iterable[str], other: "Tree") -> "Tree":
        """This tree, with some paths as they are in another."""
        files = dict(self.files)
        for path in paths:
            files.pop(path, None)
            files |= {path: other.files[path]} if path in other.files else {}
        return replace(self, files=files)

    def without(self, byproducts: Iterable[str]) -> "Tree":
        """A by-product that ends in a slash is a folder."""
        byproducts = tuple(byproducts)
        folders = tuple(name for name in byproducts if name.endswith("/"))
        inside = [path for path in self.files if path.startswith(folders)] if folders else []
        dropped = [path for path in (*byproducts, *inside) if path in self.files and not matches(path, LOADED_UNASKED)]
        return self.taking(dropped, Tree({}, "")) if dropped else self


class Scanner:
    """Hashes a file again only if its size, times or inode moved."""

    def __init__(self, root: Path, cache: Path | None = None) -> None:
        self.root, self.top, self._cache_path = root, git_top(root) or root, cache
        self._prefix = "" if root == self.top else f"{root.relative_to(self.top)}/"
        self._known: tuple[Tree, listing.Layout] | None = None
        self._unsaved = 0
        # Each file's stamp at the last scan, and its hash where that stamp can be trusted.
        self.stamps: dict[str, int] = {}
        self._hashes: dict[str, str] = {}
        with suppress(OSError, ValueError):
            self.stamps, self._hashes = orjson.loads(cache.read_bytes()) if cache else ({}, {})

    def scan(self, since: Tree | None = None) -> Tree:
        """Under the ignore rules of an earlier tree, all of whose files are looked at again."""
        rules = since.ignores if since else ignores.pinned(self.top, self.root)
        found = self._from_root(listing.names(self.top, rules, self._layout(since) if since else None))
        found = [path for path in found if not self._is_own(path)]
        files = dict.fromkeys([*since.files, *found] if since else found, "")
        self._hash(files, list(files))
        for path in [path for path in found if path in files and self._is_placeholder(path)]:
            del files[path]
        self._save(files)
        return Tree(files, rules, since.head if since else git.head(self.top))

    def _layout(self, tree: Tree) -> listing.Layout:
        if self._known is None or self._known[0] is not tree:
            from_top = (posixpath.normpath(self._prefix + path) for path in tree.files) if self._prefix else tree.files
            self._known = tree, listing.layout(from_top)
        return self._known[1]

    def _from_root(self, names: list[bytes]) -> list[str]:
        # A name that isn't UTF-8 can't be stored, so it is known by its escapes.
        paths = b"\0".join(names).decode(errors="backslashreplace").split("\0") if names else []
        if not (prefix := self._prefix):
            return paths
        return [
            p.removeprefix(prefix) if p.startswith(prefix) else posixpath.relpath(f"/{p}", f"/{prefix}") for p in paths
        ]

    def _is_own(self, path: str) -> bool:
        """Geness's files, of this project or of another in the same repository."""
        others = "/.geness/" in path and path.endswith((".md", "/project.json", "/config.yaml"))
        return others or path.startswith(".geness/")

    def _is_placeholder(self, path: str) -> bool:
        return path.partition("/")[0] in runners.PLACEHOLDERS and not os.lstat(self.root / path).st_size

    def _hash(self, files: dict[str, str], names: list[str]) -> None:
        """Gives each of the names its hash in `files`, or takes it out. This loop is most of a scan's time."""
        stamps, hashes, lstat = self.stamps, self._hashes, os.lstat
        root = os.open(self.root, os.O_RDONLY)
        try:
            for name in names:
                try:
                    seen = lstat(name if "\\" not in name else _unescaped(name), dir_fd=root)
                    stamp = hash((seen.st_ctime_ns, seen.st_mtime_ns, seen.st_size, seen.st_ino))
                    if stamps.get(name) == stamp and (hashed := hashes.get(name)):
                        files[name] = hashed
                    elif stat.S_ISDIR(seen.st_mode):
                        files.pop(name, None)
                        self._hash(files, [posixpath.join(name, inner) for inner in listing.nested(self.root / name)])
                    else:
                        files[name] = self._hash_anew(name, seen, stamp)
                except (FileNotFoundError, NotADirectoryError):
                    files.pop(name, None)
        finally:
            os.close(root)

    def _hash_anew(self, name: str, seen: os.stat_result, stamp: int) -> str:
        # Within one tick of the file system's clock, a second write would leave the same stamp.
        tick = 20_000_000 if seen.st_ctime_ns % 1_000_000_000 else 2_000_000_000
        settled = time.time_ns() - seen.st_ctime_ns > tick
        hashed = file_hash(f"{self.root}/{_unescaped(name)}", seen.st_mode)
        self.stamps[name], self._hashes[name] = stamp, hashed if settled else ""
        self._unsaved += 1
        return hashed

    def _save(self, files: Collection[str]) -> None:
        if self._cache_path and self._unsaved > 100:
            cache = [{name: known[name] for name in files} for known in (self.stamps, self._hashes)]
            keep(self._cache_path, orjson.dumps(cache), durable=False)
            self._unsaved = 0


def _unescaped(name: str) -> str:
    return re.sub(r"\\x([89a-f][0-9a-f])", lambda escape: chr(0xDC00 + int(escape[1], 16)), name)
