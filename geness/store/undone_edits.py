"""The versions of files that a worker was told to undo, or wiped out. It uses only the standard library."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from geness.problem import Problem
from geness.store.files import write_private
from geness.store.migrations import refuse_newer
from geness_protocols.wording import tr


class KeptVersion(NamedTuple):
    """A path, and the hash under which its content is in the task's content store."""

    path: str
    hash: str


class _Record(NamedTuple):
    versions: list[KeptVersion]
    restored: set[str]  # The paths whose latest version the user has brought back.


class UndoneEdits:
    """A version is recorded before the worker starts, so that no interruption can lose it."""

    def __init__(self, task_folder: Path) -> None:
        self.path = task_folder / "undone.json"

    def versions(self) -> list[KeptVersion]:
        """Returns every version, the oldest first."""
        return self._read().versions

    def missing_from_tree(self, current_hash: Callable[[str], str]) -> list[str]:
        """Returns the paths whose latest version was never restored, and is not what the working tree now holds."""
        record = self._read()
        latest = {version.path: version.hash for version in record.versions if version.path not in record.restored}
        return sorted(path for path, file_hash in latest.items() if current_hash(path) != file_hash)

    def add(self, new: Iterable[KeptVersion]) -> None:
        """Records versions as the latest of their paths."""
        added = dict.fromkeys(new)
        if not added:
            return
        record = self._read()
        earlier = [version for version in record.versions if version not in added]
        restored = record.restored.difference(version.path for version in added)
        self._write(_Record([*earlier, *added], restored))

    def add_as_earliest(self, version: KeptVersion) -> None:
        """Records a version without making it the one that is restored."""
        record = self._read()
        if version not in record.versions:
            self._write(_Record([version, *record.versions], record.restored))

    def mark_restored(self, path: str) -> None:
        """From now on, a difference from the latest version is the user's own edit and not a loss."""
        record = self._read()
        self._write(_Record(record.versions, record.restored | {path}))

    def _read(self) -> _Record:
        if not self.path.is_file():
            return _Record([], set())
        try:
            stored = json.loads(self.path.read_bytes())
            refuse_newer(self.path, stored["schema_version"])
            return _Record([KeptVersion(*row) for row in stored["versions"]], set(stored.get("restored", ())))
        except (ValueError, KeyError, TypeError):
            damaged = tr("{path} is damaged. It names the files that `gee restore` can bring back.", path=self.path)
            remedy = tr("Their content is in the folder `contents` beside it. Move the file aside to go on.")
            raise Problem("SYSTEM_FAULT", damaged, remedy) from None

    def _write(self, record: _Record) -> None:
        stored = {"schema_version": 1, "versions": record.versions, "restored": sorted(record.restored)}
        write_private(self.path, json.dumps(stored).encode())
