"""Runs checks on other versions of the tree. The user's own tree is never modified for that.

With bubblewrap the copy is mounted at the real tree's path, so that whatever points there sees the copy. Elsewhere it
lies at another path, and Python is told to import from it.
"""

import asyncio
import glob
import os
import shutil
import time
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from geness.process.scratch import temporary_folder_async
from geness.proof.running import python_imports
from geness.proof.running.checker import Checker
from geness.tree.assembly import TreeAssembly
from geness.tree.file_names import os_name
from geness.tree.scanning import Tree
from geness.tree.snapshots import SnapshotStore

_INSTALLED_FOLDERS = ("node_modules", "site-packages", ".git")


@dataclass(frozen=True)
class StoredFile:
    """A file's content in the snapshot store."""

    hash: str


# How a version differs from the working tree: each path's stored content, its new bytes, or None if it is absent.
TreeVersion = Mapping[str, StoredFile | bytes | None]


class VersionUnavailable(Exception):
    """A version of the tree can't be put together. The message completes a sentence that ends in "because"."""


def as_in(tree: Tree, paths: Collection[str]) -> dict[str, StoredFile | bytes | None]:
    """Returns the version in which these paths are as they were in an earlier tree."""
    version: dict[str, StoredFile | bytes | None] = dict.fromkeys(paths)
    for path in paths:
        if path in tree.files:
            version[path] = StoredFile(tree.files[path])
    return version


class TreeCopy:
    """One copy of the working tree, which is switched from version to version."""

    def __init__(
        self, checker: Checker, snapshots: SnapshotStore, assembly: TreeAssembly, varying: Collection[str]
    ) -> None:
        self._varying = varying
        self._snapshots = snapshots
        self._assembly = assembly
        self._root = assembly.copy_top / checker.root.relative_to(snapshots.top)
        self._applied: set[str] = set()
        self._built_at = time.time()
        self.checker = self._checker_for_copy(checker)

    @classmethod
    @asynccontextmanager
    async def open(
        cls, checker: Checker, snapshots: SnapshotStore, now: Tree, varying: Collection[str]
    ) -> AsyncIterator["TreeCopy"]:
        """`varying` holds every path in which some version will differ from the working tree."""
        async with temporary_folder_async() as scratch:
            assembly = TreeAssembly(
                top=snapshots.top,
                scratch=scratch,
                files=[os_name(snapshots.from_top(path)) for path in now.files],
                varying=[os_name(snapshots.from_top(path)) for path in varying],
                sandbox=await asyncio.to_thread(checker.sandbox),
            )
            await asyncio.to_thread(assembly.build)
            yield cls(checker, snapshots, assembly, varying)

    @property
    def is_at_real_path(self) -> bool:
        return self._assembly.can_mount

    @property
    def is_exact(self) -> bool:
        """Whether a check can't tell the copy from the real tree, by its path or by what it may write."""
        return self.is_at_real_path and self._assembly.is_complete

    def _checker_for_copy(self, checker: Checker) -> Checker:
        variables = checker.variables | {"UV_NO_SYNC": "1"}
        if os.environ.get("PYTHONPYCACHEPREFIX"):  # Bytecode must lie in the copy, where a switch of versions finds it.
            variables["PYTHONPYCACHEPREFIX"] = ""
        checker = replace(checker, copy_root=self._root)
        if self.is_at_real_path:
            checker = replace(checker, mounts=tuple(self._assembly.mounts))
        else:
            top = self._snapshots.top
            variables["PYTHONPATH"] = python_imports.search_path_for_copy(checker.root, top, self._assembly.copy_top)
            variables |= python_imports.poetry_environment(checker.root)
            checker = replace(checker, root=self._root, real_root=checker.root)
        if (self._root / "Cargo.toml").exists() or "CARGO_TARGET_DIR" in os.environ:
            # Cargo goes by modification times, so old code must never reach a build folder that outlives the copy.
            variables["CARGO_TARGET_DIR"] = str(checker.root / "target")
        return replace(checker, variables=variables)

    async def switch_to(self, version: TreeVersion) -> None:
        await asyncio.to_thread(self._switch_to, version)

    def stamp(self, path: str) -> int | None:
        """Returns a value that changes when a file of the copy is written."""
        with suppress(OSError):
            return os.lstat(f"{self._root}/{os_name(path)}").st_ctime_ns
        return None

    def _switch_to(self, version: TreeVersion) -> None:
        """Every file that is written gets the present time, so that build tools see it as changed."""
        paths = sorted({*self._applied, *version})
        self._applied = set(paths)
        try:
            for path in dict.fromkeys([*paths, *self._varying]):
                self._drop_bytecode(path)
            self._drop_generated_bytecode()
            for path in paths:
                self._remove(path)
            for path in paths:
                self._write(path, version)
        except OSError as error:
            raise VersionUnavailable(f"a file could not be written in the copy ({error.strerror})") from None
        self._applied = set(version)

    def _in_copy(self, path: str) -> Path:
        target = Path(os.path.normpath(self._root / os_name(path)))
        if not target.parent.resolve().is_relative_to(self._assembly.copy_top):
            raise VersionUnavailable(f"{path} lies behind a link that leads out of the copy")
        return target

    def _drop_bytecode(self, path: str) -> None:
        """Python takes a file of the same size and second for unchanged. Other files' bytecode serves the next run."""
        if not path.endswith(".py"):
            return
        source = self._in_copy(path)
        cache = source.with_name("__pycache__")
        if cache.is_symlink():
            cache.unlink()
        for compiled in cache.glob(f"{glob.escape(source.stem)}.*"):
            compiled.unlink()
        with suppress(OSError):
            cache.rmdir()

    def _drop_generated_bytecode(self) -> None:
        """The next run may generate a module again within the same second, with other content of the same size."""
        for folder, subfolders, names in os.walk(self._assembly.scratch):
            subfolders[:] = [name for name in subfolders if name not in _INSTALLED_FOLDERS]
            if os.path.basename(folder) != "__pycache__":
                continue
            for name in names:
                source = Path(folder).with_name(f"{name.partition('.')[0]}.py")
                with suppress(FileNotFoundError):
                    if source.lstat().st_mtime > self._built_at:
                        os.unlink(os.path.join(folder, name))

    def _remove(self, path: str) -> None:
        target = self._in_copy(path)
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
            return
        with suppress(FileNotFoundError, NotADirectoryError):
            target.unlink()
        # A folder that only this file kept in being would still count as a package.
        with suppress(OSError):
            for folder in target.parents:
                if folder == self._root:
                    break
                folder.rmdir()

    def _write(self, path: str, version: TreeVersion) -> None:
        real = self._snapshots.root / os_name(path)
        is_file_now = os.path.islink(real) or os.path.isfile(real)
        is_absent = version[path] is None if path in version else not is_file_now
        if is_absent:
            return
        target = self._in_copy(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        match version.get(path):
            case StoredFile(hash=file_hash):
                if not self._snapshots.write_copy(path, file_hash, target):
                    raise VersionUnavailable(f"the earlier content of {path} was not kept")
            case bytes() as content:
                target.write_bytes(content)
                if is_file_now:
                    shutil.copymode(real, target)
            case None:
                shutil.copy(real, target, follow_symlinks=False)
