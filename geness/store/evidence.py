"""Evidence: files that are named by their own hash, so that one that was altered is one that is missing."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import orjson

from geness.store.files import keep, sha256
from geness.store.migrations import refuse_newer
from geness_protocols.check import CheckRun

MOST_OUTPUT = 64_000


def _name(data: bytes) -> str:
    return f"ev-{sha256(data)[:16]}"


class Evidence:
    """One task's evidence."""

    def __init__(self, folder: Path, fence: Callable[[], None] = lambda: None) -> None:
        self.folder, self._fence = folder, fence

    def put(self, record: dict[str, Any]) -> str:
        data = orjson.dumps({"schema_version": 1} | record)
        self._fence()
        keep(self.folder / f"{_name(data)}.json", data)
        return _name(data)

    def get(self, name: str | None) -> dict[str, Any] | None:
        path = self.folder / f"{name}.json"
        data = path.read_bytes() if path.is_file() else b""
        if _name(data) != name:
            return None
        record: dict[str, Any] = orjson.loads(data)
        refuse_newer(path, record["schema_version"])
        return record

    def run(self, name: str) -> CheckRun | None:
        record = self.get(name)
        return CheckRun.model_validate(record["run"] | {"evidence": name}) if record else None

    def output(self, name: str | None) -> str:
        return str((self.get(name) or {}).get("output", ""))
