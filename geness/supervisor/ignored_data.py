"""Keeps the user's ignored data, such as a development database, while checks run in the real tree.

Git can't give such a file back. If a check destroys or overwrites one, its copy goes to `gee restore`. Every other copy
is removed as soon as the checks end, since an ignored file often holds secrets.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import orjson

from geness import runners
from geness.store.contents import blocks_of
from geness.store.files import write_private
from geness.store.undone_edits import KeptVersion, UndoneEdits
from geness.tree import git
from geness.tree.file_names import os_name, stored_name
from geness.tree.hashing import hash_in
from geness.tree.scanning import Tree
from geness.tree.snapshots import SnapshotStore
from geness_protocols.agreement.scope import matches

MAX_FILE_BYTES = 20 << 20
MAX_TOTAL_BYTES = 200 << 20
_MAX_FILES_IN_FOLDER = 1_000
# Installing or building makes these again.
_REMADE_FOLDERS = frozenset(
    """node_modules vendor site-packages target build dist out obj bin coverage htmlcov test-results playwright-report
    __pycache__ _build""".split()
)
_REMADE_ENDINGS = (
    *runners.SOURCE_ENDINGS,
    *(".log", ".lock", "-lock.json", ".pid", ".pyc", ".o", ".a", ".so", ".class", ".map", ".tsbuildinfo", ".out"),
    *("coverage.xml", "coverage.json", "junit.xml", "lcov.info", "cache", ".coverage", "-shm"),
)
# Most hidden folders are a tool's cache, but these hold data.
_HIDDEN_DATA_FOLDERS = frozenset({".data", ".db", ".local", ".storage", ".wrangler"})


class IgnoredData:
    """`snapshots` is the task's store, and `task_folder` the folder of its evidence."""

    def __init__(self, snapshots: SnapshotStore, task_folder: Path) -> None:
        self._snapshots = snapshots
        self._root = snapshots.root
        self._undone = UndoneEdits(task_folder)
        self._folder = task_folder / "ignored"
        self._index = self._folder / "index.json"
        self._left_by_checks = task_folder / "left-by-checks.json"

    def keep(self) -> None:
        """Copies the files, except for those that are still as an earlier check left them."""
        left = _read(self._left_by_checks)
        files = self._hashes()
        users_files = {path: file_hash for path, file_hash in files.items() if left.get(path) != file_hash}
        if users_files:
            SnapshotStore(self._root, self._folder).keep_files(Tree(users_files, ""), users_files)
        write_private(self._index, orjson.dumps(users_files))

    def record_losses(self) -> list[str]:
        """Returns the files that have lost content since `keep`, even if Geness was killed in between."""
        if not self._index.exists():
            return []
        before = _read(self._index)
        kept = SnapshotStore(self._root, self._folder)
        lost = []
        for path, file_hash in before.items():
            if hash_in(self._root, path) != file_hash and self._record(kept, KeptVersion(path, file_hash)):
                lost.append(path)
        # A file that a check only added to still holds the user's data.
        left = {path: each for path, each in self._hashes().items() if path not in before or path in lost}
        if left:
            write_private(self._left_by_checks, orjson.dumps(left))
        shutil.rmtree(self._folder)
        return lost

    def _record(self, kept: SnapshotStore, version: KeptVersion) -> bool:
        copy = kept.contents.find(version.hash)
        if copy is None or _begins_with(self._root / os_name(version.path), copy):
            return False
        with copy.open("rb") as stream:
            self._snapshots.contents.add(version.hash, blocks_of(stream), durable=True)
        self._snapshots.take_mode_from(kept, version.path, version.hash)
        if version.path in self._undone.missing_from_tree(lambda path: hash_in(self._root, path)):
            self._undone.add_as_earliest(version)  # What it held at first is what the user will want back.
        else:
            self._undone.add([version])
        return True

    def _hashes(self) -> dict[str, str]:
        sizes = {}
        for file in self._files():
            with suppress(OSError):
                if file.is_file() and not file.is_symlink():
                    sizes[stored_name(os.fsencode(file.relative_to(self._root)))] = file.stat().st_size
        room = MAX_TOTAL_BYTES
        hashes = {}
        for path in sorted(sizes, key=sizes.__getitem__):
            if sizes[path] > min(room, MAX_FILE_BYTES):
                break
            if not path.endswith(_REMADE_ENDINGS) and not matches(path, runners.CACHES):
                room -= sizes[path]
                hashes[path] = hash_in(self._root, path)
        return hashes

    def _files(self) -> Iterator[Path]:
        listed = git.ask(self._root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        for name in map(os.fsdecode, (listed or b"").split(b"\0")[:-1]):
            path = self._root / name
            if any(_is_remade(self._root / folder) for folder in Path(name).parents[:-1]):
                continue
            if name.endswith("/"):
                yield from islice(_files_in(path), _MAX_FILES_IN_FOLDER)
            else:
                yield path


def _files_in(folder: Path) -> Iterator[Path]:
    if _is_remade(folder):
        return
    for above, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if not _is_remade(Path(above, name)))
        yield from (Path(above, name) for name in sorted(names))


def _is_remade(folder: Path) -> bool:
    name = folder.name
    if name in _REMADE_FOLDERS or name.endswith(".egg-info"):
        return True
    if name.startswith(".") and name not in _HIDDEN_DATA_FOLDERS:
        return True
    return any(os.path.exists(folder / sign) for sign in ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"))


def _begins_with(file: Path, earlier: Path) -> bool:
    start = earlier.read_bytes()
    if not os.path.isfile(file):
        return not start
    with suppress(OSError), file.open("rb") as stream:
        return stream.read(len(start)) == start
    return False


def _read(path: Path) -> dict[str, str]:
    with suppress(FileNotFoundError, ValueError, TypeError):
        return dict(orjson.loads(path.read_bytes()))
    return {}
