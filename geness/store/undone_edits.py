"""The versions of files that a worker was told to undo, or removed. It uses only the standard library."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from geness.store.files import write_private


class KeptVersion(NamedTuple):
    """A path, and the hash under which its content is in the task's content store."""

    path: str
    hash: str


class UndoneEdits:
    """A version is recorded before the worker starts, so that no interruption can lose it."""

    def __init__(self, task_folder: Path) -> None:
        self._path = task_folder / "undone.json"

    def versions(self) -> list[KeptVersion]:
        """Returns every version, the oldest first."""
        if not self._path.is_file():
            return []
        return [KeptVersion(*row) for row in json.loads(self._path.read_bytes())["versions"]]

    def missing_from_tree(self, current_hash: Callable[[str], str]) -> list[str]:
        """Returns the paths whose latest recorded version is not what the working tree now holds."""
        latest = {version.path: version.hash for version in self.versions()}
        return sorted(path for path, file_hash in latest.items() if current_hash(path) != file_hash)

    def add(self, new: Iterable[KeptVersion]) -> None:
        """Records versions as the latest of their paths."""
        new = list(new)
        if new:
            versions = [version for version in self.versions() if version not in new]
            write_private(self._path, json.dumps({"schema_version": 1, "versions": [*versions, *new]}).encode())
