"""Stores evidence in files that are named by their own hash, so that an altered file counts as missing."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import orjson

from geness.store.files import sha256, write_private
from geness.store.migrations import refuse_newer
from geness_protocols.proof.check import CheckRun

MAX_OUTPUT = 64_000


def _name_for(data: bytes) -> str:
    return f"ev-{sha256(data)[:16]}"


class Evidence:
    """One task's evidence. `ensure_held` is called before each write, and raises if this process has lost its lease."""

    def __init__(self, folder: Path, ensure_held: Callable[[], None] = lambda: None) -> None:
        self.folder = folder
        self._check_lease = ensure_held

    def put(self, record: Mapping[str, Any]) -> str:
        """Stores a record and returns its name."""
        data = orjson.dumps({"schema_version": 1, **record})
        name = _name_for(data)
        self._check_lease()
        write_private(self._path(name), data)
        return name

    def get(self, name: str | None) -> dict[str, Any] | None:
        """Returns a record, or None if it is missing or was altered."""
        if name is None:
            return None
        path = self._path(name)
        if not path.is_file():
            return None
        data = path.read_bytes()
        if _name_for(data) != name:
            return None
        record: dict[str, Any] = orjson.loads(data)
        refuse_newer(path, record["schema_version"])
        return record

    def run(self, name: str) -> CheckRun | None:
        """Returns the run of a check that a record describes."""
        record = self.get(name)
        if record is None:
            return None
        return CheckRun.model_validate(record["run"] | {"evidence": name})

    def output(self, name: str | None) -> str:
        """Returns the command's output that a record holds, or an empty string."""
        record = self.get(name)
        if record is None:
            return ""
        return str(record.get("output", ""))

    def put_file(self, content: bytes) -> str:
        """Stores a file that a check left, and returns its name."""
        name = _name_for(content)
        self._check_lease()
        write_private(self.folder / "files" / name, content)
        return name

    def file(self, name: str) -> bytes | None:
        """Returns a stored file, or None if it is missing or was altered."""
        path = self.folder / "files" / name
        content = path.read_bytes() if path.is_file() else None
        return content if content is not None and _name_for(content) == name else None

    def has_file(self, content: bytes) -> bool:
        return self.file(_name_for(content)) is not None

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.json"
