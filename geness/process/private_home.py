"""A home folder that a sandboxed command can write to, although the real one's files are read-only.

A temporary folder is mounted at the home folder's own path, and each entry of the real one is mounted inside it.
HOME keeps its value, so the paths that tools record in a virtual environment or a build cache stay true afterwards.
"""

import filecmp
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path, PurePath

from geness.process.sandbox_policy import Mount
from geness.process.tool_caches import USUAL_CACHES

_HOME = PurePath()
# Every mount slows the start of a command, so a folder with more entries than this is mounted as a whole.
_MAX_ENTRIES = 400
# Scripts that are written for CI often run `git config --global`, which replaces this file.
_COPIED_FILES = (PurePath(".gitconfig"),)


def _shared_folders() -> set[PurePath]:
    folders = {PurePath(".config")}
    for cache in USUAL_CACHES:
        folders.update(cache.parents)
    return folders


# Many tools keep something in these folders, so a command may add entries to them too.
_SHARED_FOLDERS = _shared_folders()


class PrivateHome:
    """Builds the home folder in the new `folder`. `prepared` holds what `execution.prepare` wrote to an earlier one.

    A `sealed` command can't change that.
    """

    def __init__(self, folder: Path, prepared: Path, sealed: bool = False) -> None:
        self._sealed = sealed
        self._real = Path.home().resolve()
        self._folder = folder.resolve()
        self._prepared = prepared.resolve()
        self._borrowed: set[PurePath] = set()
        self.mounts: list[Mount] = []
        if self._real != Path("/") and self._has_few_entries(_HOME):
            self.mounts.append(Mount(self._folder, self._real, writable=True))
            self._fill(_HOME)

    def _has_few_entries(self, folder: PurePath) -> bool:
        return len(_entries(self._real / folder)) <= _MAX_ENTRIES

    def _fill(self, folder: PurePath) -> None:
        (self._folder / folder).mkdir(mode=0o700)
        real_names = _entries(self._real / folder)
        prepared_names = _entries(self._prepared / folder)
        for name in sorted(real_names | prepared_names):
            entry = folder / name
            if name in prepared_names and (name not in real_names or entry in _COPIED_FILES):
                self._add(entry, self._prepared / entry, writable=True)
            else:
                self._add(entry, self._real / entry, writable=False)

    def _add(self, entry: PurePath, source: Path, writable: bool) -> None:
        if os.path.islink(source):
            (self._folder / entry).symlink_to(source.readlink())
            self._borrowed.add(entry)
        elif os.path.isdir(source) and entry in _SHARED_FOLDERS and self._has_few_entries(entry):
            self._fill(entry)
        elif os.path.isfile(source) and (writable or entry in _COPIED_FILES) and os.access(source, os.R_OK):
            shutil.copy(source, self._folder / entry)
        elif os.path.exists(source):
            self.mounts.append(Mount(source, self._real / entry, writable and not self._sealed))
            self._borrowed.add(entry)

    def keep_downloads(self) -> None:
        """Moves each known cache that the command created to the real home folder, where every later run finds it."""
        for cache in USUAL_CACHES:
            if _entries(self._folder / cache) and not os.path.lexists(self._real / cache):
                with suppress(OSError):  # Without its cache, a tool downloads again.
                    _move(self._folder / cache, self._real / cache)

    def keep_as_prepared(self, folder: PurePath = _HOME) -> None:
        """Stores everything else that the command added, so that the project's checks find it in their home folder."""
        for name in _entries(self._folder / folder):
            entry = folder / name
            written = self._folder / entry
            if entry in self._borrowed or self._is_real_file_unchanged(entry):
                continue
            if entry in _SHARED_FOLDERS and _is_plain_folder(written):
                self.keep_as_prepared(entry)
            elif entry not in USUAL_CACHES and (written.is_symlink() or written.is_file() or written.is_dir()):
                _move(written, self._prepared / entry)

    def _is_real_file_unchanged(self, entry: PurePath) -> bool:
        if entry not in _COPIED_FILES or not os.path.isfile(self._real / entry):
            return False
        return filecmp.cmp(self._real / entry, self._folder / entry, shallow=False)


def _is_plain_folder(path: Path) -> bool:
    """Whether a folder is reached without a link. A command could leave a link to any of the user's files."""
    return os.path.isdir(path) and path.resolve() == path


def _entries(folder: Path) -> set[str]:
    if not _is_plain_folder(folder) or not os.access(folder, os.R_OK):
        return set()
    return set(os.listdir(folder))


def _move(source: Path, target: Path) -> None:
    """Moves a file or folder so that it appears whole, even on another file system. It follows no link."""
    if target.parent.resolve() != target.parent:
        return
    for folder in reversed(target.parents):
        if not folder.is_dir():
            folder.mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, ignore_cleanup_errors=True) as staging:
        staged = Path(staging) / target.name
        try:
            source.rename(staged)
        except OSError:
            if _is_plain_folder(source):
                shutil.copytree(source, staged, symlinks=True)
            else:
                shutil.copy(source, staged, follow_symlinks=False)
        staged.replace(target)
