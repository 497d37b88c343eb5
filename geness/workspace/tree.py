"""The working tree as Geness sees it: names from Git, and content from the files themselves."""

import os
import posixpath
import re
import stat
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import orjson

from geness.store.files import keep, sha256
from geness.workspace import git, ignores
from geness.workspace.hashing import file_hash
from geness.workspace.parts import sections
from geness.workspace.place import git_top
from geness_protocols import runners
from geness_protocols.scope import matches

# The runners load these wherever they lie, so being ignored or a by-product doesn't hide them.
LOADED_UNASKED = (*runners.HOOKS, *runners.FIXTURES, *runners.CONFIGS)
_NEVER_SEARCHED = re.compile(r"\..*|node_modules|__pycache__|target|site-packages")
_MOST_SEARCHED_FOLDERS = 200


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
        return sorted([*changed, *(theirs.keys() - self.files.keys())])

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
        self.stamps: dict[str, int] = {}
        self._hashes: dict[str, str] = {}
        self._unsaved = 0
        with suppress(OSError, ValueError):
            self.stamps, self._hashes = orjson.loads(cache.read_bytes()) if cache else ({}, {})

    def scan(self, since: Tree | None = None) -> Tree:
        """Under the ignore rules of an earlier tree, all of whose files are looked at again."""
        rules = since.ignores if since else ignores.pinned(self.top, self.root)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            print(rules, file=file, flush=True)
            listed = git.names(self.top, "ls-files", "--cached", "--others", f"--exclude-from={file.name}")
            ignored = git.names(
                self.top, "ls-files", "--others", "--ignored", "--directory", f"--exclude-from={file.name}"
            )
        names = self._from_root([*listed, *map(os.fsencode, self._worth_seeing(map(os.fsdecode, ignored)))])
        self._previous, self.stamps = self.stamps, {}
        files = self._hashed({*names, *since.files} if since else names)
        for path in [path for path in files if path.startswith((".", "../")) and self._is_noise(path)]:
            del files[path]
        self._save()
        return Tree(files, rules, since.head if since else git.head(self.top))

    def _from_root(self, names: list[bytes]) -> list[str]:
        # A name that isn't UTF-8 can't be stored, so it is known by its escapes.
        paths = b"\0".join(names).decode(errors="backslashreplace").split("\0") if names else []
        if not (prefix := self._prefix):
            return paths
        return [
            p.removeprefix(prefix) if p.startswith(prefix) else posixpath.relpath(f"/{p}", f"/{prefix}") for p in paths
        ]

    def _is_noise(self, path: str) -> bool:
        if path.startswith(".geness/") or "/.geness/" in path:
            return path.startswith(".geness/") or path.endswith((".md", "/project.json", "/config.yaml"))
        return path.partition("/")[0] in runners.PLACEHOLDERS and not os.lstat(self.root / path).st_size

    def _worth_seeing(self, ignored: Iterable[str]) -> Iterator[str]:
        """Ignored files that can change how a check ends."""
        for name in ignored:
            if name.endswith("/"):
                yield from self._hooks_under(name)
            elif name.endswith(runners.SOURCE_ENDINGS) or matches(name, LOADED_UNASKED) or sections(name):
                yield from [name] if "__pycache__/" not in name else []

    def _hooks_under(self, folder: str) -> Iterator[str]:
        if _NEVER_SEARCHED.fullmatch(Path(folder).name):
            return
        yield from (f"{folder}__init__.py", f"{folder}__main__.py")
        for above, folders, files in islice(os.walk(self.top / folder), _MOST_SEARCHED_FOLDERS):
            if "pyvenv.cfg" in files or "conda-meta" in folders:
                folders.clear()
            folders[:] = sorted(name for name in folders if not _NEVER_SEARCHED.fullmatch(name))
            for name in files:
                plugin = name == "entry_points.txt" and b"pytest11" in Path(above, name).read_bytes()
                if plugin or name == "conftest.py" or matches(name, runners.HOOKS):
                    yield os.path.relpath(os.path.join(above, name), self.top)

    def _hashed(self, names: Iterable[str]) -> dict[str, str]:
        files, base, now = {}, f"{self.root}/", time.time_ns()
        stamps, previous, hashes, lstat = self.stamps, self._previous, self._hashes, os.lstat
        for name in names:
            path = base + name if "\\x" not in name else base + _unescaped(name)
            try:
                seen = lstat(path)
                stamp = stamps[name] = hash((seen.st_ctime_ns, seen.st_mtime_ns, seen.st_size, seen.st_ino))
                if previous.get(name) == stamp and name in hashes:
                    files[name] = hashes[name]
                elif stat.S_ISDIR(seen.st_mode):
                    files |= self._hashed(self._nested(name.rstrip("/")))
                else:
                    files[name] = hashes[name] = file_hash(path, seen.st_mode)
                    self._unsaved += 1
                    # Within one tick of the file system's clock, a second write would leave the same stamp.
                    if now - seen.st_ctime_ns < (20_000_000 if seen.st_ctime_ns % 1_000_000_000 else 2_000_000_000):
                        del hashes[name]
            except (FileNotFoundError, NotADirectoryError):
                continue
        return files

    def _nested(self, folder: str) -> list[str]:
        """The files of a submodule, or of a repository that merely lies here."""
        if not (self.root / folder / ".git").exists():
            return []
        caches = [f"--exclude={cache}" for cache in runners.CACHES]
        found = git.names(self.root / folder, "ls-files", "--cached", "--others", "--exclude-standard", *caches)
        return [f"{folder}/{name.decode(errors='backslashreplace')}" for name in found]

    def _save(self) -> None:
        if self._cache_path and self._unsaved > 100:
            keep(self._cache_path, orjson.dumps([self.stamps, self._hashes]), durable=False)
            self._unsaved = 0


def _unescaped(name: str) -> str:
    return re.sub(r"\\x([89a-f][0-9a-f])", lambda escape: chr(0xDC00 + int(escape[1], 16)), name)
