"""Builds a copy of the working tree in a temporary folder, without touching the original.

Installed packages and very large folders are not copied. They are mounted read-only where that is possible, and
otherwise linked. The copy keeps modification times, so that build tools redo only what depends on a changed file.
"""

import os
import posixpath
import shutil
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from geness.process.sandbox import Mount
from geness.tree import git

_LEFT_OUT = frozenset(
    {".git", ".geness", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".nx", ".turbo"}
)
_NODE_CACHES = frozenset({".cache", ".tmp", ".vite", ".vite-temp", ".vitest"})
_BUILD_CACHES = frozenset({"target", ".tox", ".nox", ".gradle"})
# The limits for one ignored folder, such as a build's output.
_MAX_IGNORED_FILES = 20_000
_MAX_IGNORED_BYTES = 500 << 20
# In a larger tree, the largest folders with nothing of interest are mounted and not copied.
_MAX_COPIED_FILES = 5_000
_MAX_MOUNTS = 200


@dataclass
class TreeAssembly:
    """`files` are the tree's paths from `top`. The folders of the `varying` paths are always real, writable copies."""

    top: Path
    scratch: Path
    files: Collection[str]
    varying: Collection[str]
    can_mount: bool
    mounts: list[Mount] = field(default_factory=list)
    # Whether every file of the project is a writable copy.
    is_complete: bool = True
    _task_folders: list[str] = field(default_factory=list)

    @property
    def copy_top(self) -> Path:
        # Some tools take the project's name from its folder.
        return self.scratch / "copy" / self.top.name

    @property
    def _original(self) -> Path:
        """Where a command that runs in the copy can still read the real tree."""
        if self.can_mount:
            return self.scratch / "original"
        return self.top

    def build(self) -> None:
        self.copy_top.parent.mkdir()
        sizes = _folder_sizes([*self.files, *self.varying])
        mounted: set[str] = set()
        if self.can_mount:
            self._original.mkdir()
            self.mounts.append(Mount(self.top, self._original, writable=False))
            self.mounts.append(Mount(self.copy_top, self.top, writable=True))
            mounted = _folders_to_mount(sizes, set(_folder_sizes(self.varying)))
            self.is_complete = not mounted
        else:
            self._clone_history()
        self._copy_folder("", sizes.keys() - mounted, mounted)
        if self.can_mount:
            self._mount(".git")
            self._hide_task_documents()

    def _hide_task_documents(self) -> None:
        """They are left out of the copy, and hold the plan's probes, so the view of the real tree lacks them too."""
        empty = self.scratch / "empty"
        empty.mkdir()
        for folder in self._task_folders:
            self.mounts.append(Mount(empty, self._original / folder, writable=False))

    def _clone_history(self) -> None:
        """Gives the copy a repository of its own, so that a test that runs Git can't write to the real one."""
        git.ask(self.top, "clone", "--quiet", "--shared", "--no-checkout", "--template=", ".", str(self.copy_top))
        if (self.copy_top / ".git").is_dir():
            git.ask(self.copy_top, "read-tree", "HEAD")

    def _copy_folder(self, folder: str, own_folders: Collection[str], mounted: Collection[str]) -> None:
        (self.copy_top / folder).mkdir(exist_ok=True)
        with suppress(PermissionError, FileNotFoundError), os.scandir(self.top / folder) as entries:
            for entry in list(entries):
                path = posixpath.join(folder, entry.name)
                if entry.name == ".git":
                    continue
                if not entry.is_dir(follow_symlinks=False):
                    _copy_file(entry, f"{self.copy_top}/{path}")
                elif path in mounted:
                    self._mount(path)
                elif path in own_folders:
                    self._copy_folder(path, own_folders, mounted)
                elif entry.name == ".geness":
                    self._task_folders.append(path)
                elif entry.name not in _LEFT_OUT:
                    self._add_ignored_folder(path)

    def _add_ignored_folder(self, path: str) -> None:
        folder = self.top / path
        if folder.name == "node_modules":
            self._link_packages(path)
        elif (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists():
            self._share(path)
        elif _is_small(folder):
            with suppress(shutil.Error):  # It has copied all that can be read.
                ignore = shutil.ignore_patterns(*_LEFT_OUT)
                shutil.copytree(folder, self.copy_top / path, symlinks=True, ignore=ignore)
        elif folder.name not in _BUILD_CACHES:
            self._share(path)

    def _link_packages(self, path: str) -> None:
        """Makes a real `node_modules` of links.

        Tools write their caches there, and a workspace's links stay relative.
        """
        (self.copy_top / path).mkdir()
        with os.scandir(self.top / path) as entries:
            for entry in entries:
                inner = f"{path}/{entry.name}"
                if not entry.is_dir(follow_symlinks=False):
                    _copy_file(entry, f"{self.copy_top}/{inner}")
                elif entry.name == ".bin" or entry.name.startswith("@"):
                    self._link_packages(inner)
                elif entry.name not in _NODE_CACHES:
                    (self.copy_top / inner).symlink_to(self._original / inner)

    def _share(self, path: str) -> None:
        if self.can_mount:
            self._mount(path)
        else:
            (self.copy_top / path).symlink_to(self.top / path)

    def _mount(self, path: str) -> None:
        real = self.top / path
        if real.is_dir():
            (self.copy_top / path).mkdir()
        elif real.exists():
            (self.copy_top / path).touch()
        else:
            return
        self.mounts.append(Mount(real, real, writable=False))


def _copy_file(entry: os.DirEntry[str], target: str) -> None:
    """Sockets, pipes and files that can't be read are left out."""
    if entry.is_symlink():
        os.symlink(os.readlink(entry.path), target)
    elif entry.is_file():
        with suppress(PermissionError, FileNotFoundError):
            status = entry.stat()
            shutil.copyfile(entry.path, target)
            os.chmod(target, status.st_mode)
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def _folder_sizes(paths: Collection[str]) -> Counter[str]:
    """Counts the files in and below each folder."""
    direct = Counter(path.rpartition("/")[0] for path in paths)
    sizes: Counter[str] = Counter()
    for folder, count in direct.items():
        sizes[""] += count
        while folder:
            sizes[folder] += count
            folder = folder.rpartition("/")[0]
    return sizes


def _folders_to_mount(sizes: Counter[str], needed: set[str]) -> set[str]:
    """Picks the largest folders that hold no varying file, until the rest is small enough to copy."""
    needed = needed | {""}
    candidates = [folder for folder in sizes if folder not in needed and folder.rpartition("/")[0] in needed]
    candidates.sort(key=sizes.__getitem__, reverse=True)
    left = sizes[""]
    chosen = set()
    for folder in candidates[:_MAX_MOUNTS]:
        if left <= _MAX_COPIED_FILES:
            break
        chosen.add(folder)
        left -= sizes[folder]
    return chosen


def _is_small(folder: Path) -> bool:
    count = 0
    size = 0
    for above, _, names in os.walk(folder):
        count += len(names)
        for name in names:
            with suppress(OSError):
                size += os.lstat(os.path.join(above, name)).st_size
        if count > _MAX_IGNORED_FILES or size > _MAX_IGNORED_BYTES:
            return False
    return True
