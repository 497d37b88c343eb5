"""Builds a copy of the working tree in a temporary folder, without touching the original.

A check can write anywhere in the copy. Installed packages and large folders are overlaid where that is possible, which
costs nothing, and are otherwise copied. The copy keeps modification times, so that build tools redo only what depends
on a changed file.
"""

import os
import posixpath
import shutil
import stat
import subprocess
import sys
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from geness.problem import bad_input
from geness.process import bubblewrap
from geness.process.sandbox_policy import Mount, Overlay
from geness.tree import git
from geness_protocols.wording import tr

LEFT_OUT = frozenset(
    {".git", ".geness", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".nx", ".turbo"}
)
NODE_CACHES = frozenset({".cache", ".tmp", ".vite", ".vite-temp", ".vitest"})
_BUILD_CACHES = frozenset({"target", ".tox", ".nox", ".gradle"})
# In a larger tree, the largest folders with no varying file are overlaid and not copied.
_MAX_COPIED_FILES = 5_000
_MAX_OVERLAYS = 200
_MAX_NEIGHBOURS = 2_000


@dataclass(frozen=True)
class _Size:
    files: int
    bytes: int

    def holds(self, folder: Path) -> bool:
        """Whether the folder is no larger than this. It stops counting once it knows."""
        files = 0
        size = 0
        for above, _, names in os.walk(folder):
            files += len(names)
            for name in names:
                with suppress(OSError):
                    size += os.lstat(os.path.join(above, name)).st_size
            if files > self.files or size > self.bytes:
                return False
        return True


# A build may remove or rename its output folder, which an overlay doesn't allow, so one of this size is always copied.
SMALL_FOLDER = _Size(20_000, 500 << 20)
_FEW_PACKAGES = _Size(100, 10 << 20)
_LARGEST_COPIED_FOLDER = _Size(300_000, 2 << 30)


@dataclass
class TreeAssembly:
    """`files` are the tree's paths from `top`. The folders of the `varying` paths are always plain copies.

    `sandbox` is the kind of sandbox in which the checks will run.
    """

    top: Path
    scratch: Path
    files: Collection[str]
    varying: Collection[str]
    sandbox: str | None
    mounts: list[Mount | Overlay] = field(default_factory=list)
    # Whether nothing was too large to be made writable.
    is_complete: bool = True

    @property
    def can_mount(self) -> bool:
        return self.sandbox == "bubblewrap"

    @property
    def copy_top(self) -> Path:
        """It repeats the real path, for tools that take a name from it or find something by going up from it."""
        return self.scratch / "copy" / self.top.relative_to("/")

    def build(self) -> None:
        self.copy_top.mkdir(parents=True)
        sizes = _folder_sizes([*self.files, *self.varying])
        overlaid = set(filter(self._can_overlay, _largest_folders(sizes, set(_folder_sizes(self.varying)))))
        if self.can_mount:
            self.mounts.append(Mount(self.copy_top, self.top, writable=True))
        else:
            self._link_neighbours()
            self._clone_history()
        self._copy_folder("", sizes.keys(), overlaid)
        if self.can_mount:
            self._mount_read_only(".git")

    def _link_neighbours(self) -> None:
        """Makes `..` lead where it does from the real tree, as Yarn's Plug'n'Play and path dependencies need."""
        for real, in_copy in zip(self.top.parents, self.copy_top.parents, strict=False):
            with suppress(OSError):
                for name in os.listdir(real)[:_MAX_NEIGHBOURS]:
                    if name != ".git" and not os.path.lexists(in_copy / name):
                        (in_copy / name).symlink_to(real / name)

    def _clone_history(self) -> None:
        """Gives the copy a repository of its own, so that a test that runs Git can't write to the real one."""
        git.ask(self.top, "clone", "--quiet", "--shared", "--no-checkout", "--template=", ".", str(self.copy_top))
        if (self.copy_top / ".git").is_dir():
            git.ask(self.copy_top, "read-tree", "HEAD")

    def _copy_folder(self, folder: str, own_folders: Collection[str], overlaid: Collection[str]) -> None:
        (self.copy_top / folder).mkdir(exist_ok=True)
        with suppress(PermissionError, FileNotFoundError), os.scandir(self.top / folder) as entries:
            for entry in list(entries):
                path = posixpath.join(folder, entry.name)
                if entry.name == ".git":
                    continue
                if not entry.is_dir(follow_symlinks=False):
                    self._copy_file(entry, path)
                elif path in overlaid:
                    self._overlay(path, left_out=self._bytecode_folders(path))
                elif path in own_folders:
                    self._copy_folder(path, own_folders, overlaid)
                elif entry.name not in LEFT_OUT:
                    self._add_ignored_folder(path)

    def _copy_file(self, entry: os.DirEntry[str], path: str) -> None:
        """Sockets, pipes and files that can't be read are left out."""
        target = f"{self.copy_top}/{path}"
        if entry.is_symlink():
            os.symlink(self._link_target(entry.path), target)
        elif entry.is_file():
            with suppress(PermissionError, FileNotFoundError):
                status = entry.stat()
                shutil.copyfile(entry.path, target)
                os.chmod(target, status.st_mode)
                os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))

    def _link_target(self, link: str) -> str:
        """A link that names the real tree would lead out of a copy that lies at another path."""
        target = os.readlink(link)
        if self.can_mount or not Path(target).is_relative_to(self.top):
            return target
        return str(self.copy_top / Path(target).relative_to(self.top))

    def _add_ignored_folder(self, path: str) -> None:
        folder = self.top / path
        is_environment = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
        is_packages = is_environment or folder.name == "node_modules"
        left_out = NODE_CACHES if folder.name == "node_modules" else ()
        if not is_packages and SMALL_FOLDER.holds(folder):
            with suppress(shutil.Error):  # It has copied all that can be read.
                ignore = shutil.ignore_patterns(*LEFT_OUT)
                shutil.copytree(folder, self.copy_top / path, symlinks=True, ignore=ignore)
        elif self._can_overlay(path) and not _FEW_PACKAGES.holds(folder):
            self._overlay(path, [name for name in left_out if os.path.lexists(folder / name)])
        elif folder.name in _BUILD_CACHES and not is_environment:
            return  # The tool builds it anew.
        elif _LARGEST_COPIED_FOLDER.holds(folder):
            self._clone_folder(path, left_out)
        else:
            self._share(path, is_environment)

    def _clone_folder(self, path: str, left_out: Collection[str]) -> None:
        """`cp` shares the files' blocks where the file system can. It goes on past what it can't read."""
        options = ["-cRp"] if sys.platform == "darwin" else ["-a", "--reflink=auto"]
        target = self.copy_top / path
        subprocess.run(["cp", *options, self.top / path, target], stdin=subprocess.DEVNULL, capture_output=True)
        for name in left_out:
            shutil.rmtree(target / name, ignore_errors=True)

    def _share(self, path: str, is_environment: bool) -> None:
        """Lets checks read a folder that is too large to copy."""
        self.is_complete = False
        if self.can_mount:
            self._mount_read_only(path)
        elif self.sandbox or is_environment:  # An environment's programs name its real path, wherever it is copied.
            (self.copy_top / path).symlink_to(self.top / path)
        else:
            raise bad_input(
                tr(
                    "The ignored folder {path} is too large to copy, and with no sandbox a check could overwrite it."
                    " Get a sandbox to work, or move that folder out of the project and put a link in its place.",
                    path=path,
                ),
                next="gee setup",
            )

    def _can_overlay(self, path: str) -> bool:
        folder = self.top / path
        return self.can_mount and folder.is_dir() and bubblewrap.can_overlay(folder, beside=self.scratch)

    def _overlay(self, path: str, left_out: Collection[str]) -> None:
        """What checks write lands in the copy's own folder, where Geness finds it."""
        upper = self.copy_top / path
        work = self.scratch / "work" / str(len(self.mounts))
        upper.mkdir()
        work.mkdir(parents=True)
        for name in left_out:
            (upper / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                os.mknod(upper / name, stat.S_IFCHR, 0)  # To an overlay, this device says that the entry is deleted.
            except OSError:
                (upper / name).touch()
        self.mounts.append(Overlay((self.top / path,), self.top / path, upper, work))

    def _bytecode_folders(self, path: str) -> list[str]:
        """Returns the folders of bytecode below one of the project's own, since any of it may be stale or planted."""
        prefix = f"{path}/"
        folders = {posixpath.dirname(file) for file in self.files if file.endswith(".py") and file.startswith(prefix)}
        caches = [f"{folder}/__pycache__" for folder in folders]
        return [cache.removeprefix(prefix) for cache in caches if os.path.lexists(self.top / cache)]

    def _mount_read_only(self, path: str) -> None:
        real = self.top / path
        if real.is_dir():
            (self.copy_top / path).mkdir()
        elif real.exists():
            (self.copy_top / path).touch()
        else:
            return
        self.mounts.append(Mount(real, real, writable=False))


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


def _largest_folders(sizes: Counter[str], needed: set[str]) -> set[str]:
    """Picks the largest folders that hold no varying file, until the rest is small enough to copy."""
    needed = needed | {""}
    candidates = [folder for folder in sizes if folder not in needed and folder.rpartition("/")[0] in needed]
    candidates.sort(key=sizes.__getitem__, reverse=True)
    left = sizes[""]
    chosen = set()
    for folder in candidates[:_MAX_OVERLAYS]:
        if left <= _MAX_COPIED_FILES:
            break
        chosen.add(folder)
        left -= sizes[folder]
    return chosen
