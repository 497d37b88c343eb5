"""Whether the gate is on in a repository, and its last turns. Both are kept where the repository can't write."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from geness.store.files import append_private, sha256, write_private
from geness.store.home import home
from geness.tree.repository import git_folder, git_top

if TYPE_CHECKING:
    from geness.reports.answer import GateTurnData

_MAX_LOG_BYTES = 1 << 18


class Settings(NamedTuple):
    """`within` is the project's path from the top, and `unconfined` the user's consent to checks with no sandbox.

    `caches` holds the runners' ignore rules, which would take a hook too long to load.
    """

    within: str = "."
    commands: tuple[str, ...] = ()
    network: bool = False
    unconfined: bool = False
    caches: tuple[str, ...] = ()


def _switches() -> Path:
    return home() / "gate" / "repositories"


def is_on_anywhere() -> bool:
    return any(_switches().glob("*/on.json"))


class Switch:
    """The gate of the repository with the working tree `top`. All of a repository's worktrees share it."""

    def __init__(self, top: Path) -> None:
        self.top = top
        shared = git_folder(top)
        if (shared / "commondir").is_file():
            shared /= os.fsdecode((shared / "commondir").read_bytes()).strip()
        folder = _switches() / sha256(os.fsencode(shared.resolve()))[:32]
        self._file = folder / "on.json"
        self._log = folder / "turns.jsonl"

    @classmethod
    def around(cls, folder: Path) -> "Switch | None":
        """Returns the nearest gate that is on. From a submodule, that may be the one of the repository around it."""
        top = git_top(folder.resolve())
        if top is None:
            return None
        if cls(top).is_on:
            return cls(top)
        return cls.around(top.parent) if top != top.parent else None

    @property
    def is_on(self) -> bool:
        return self._file.exists()

    def settings(self) -> Settings:
        """A damaged file leaves the gate on, with the defaults, which permit the least."""
        try:
            saved = json.loads(self._file.read_bytes())
            return Settings(
                within=str(saved["within"]),
                commands=tuple(map(str, saved["commands"])),
                network=saved["network"] is True,
                unconfined=saved["unconfined"] is True,
                caches=tuple(map(str, saved["caches"])),
            )
        except (OSError, ValueError, KeyError, TypeError):
            return Settings()

    def turn_on(self, settings: Settings) -> None:
        write_private(self._file, json.dumps({"schema_version": 1} | settings._asdict()).encode())

    def turn_off(self) -> None:
        self._file.unlink(missing_ok=True)

    def turns(self) -> "list[GateTurnData]":
        """Returns the log, oldest first, without any line that is damaged."""
        turns: list[GateTurnData] = []
        for entry in self._log.read_bytes().splitlines() if self._log.is_file() else ():
            with suppress(ValueError, TypeError):
                at, outcome, seconds, line, others = json.loads(entry)
                turns.append({"at": at, "outcome": outcome, "seconds": seconds, "line": line, "other_findings": others})
        return turns

    def record(self, outcome: str, began: float, line: str, other_findings: Sequence[str] = ()) -> None:
        entry = [began, outcome, round(time.time() - began, 1), line, other_findings]
        append_private(self._log, json.dumps(entry) + "\n")
        if self._log.stat().st_size > _MAX_LOG_BYTES:
            write_private(self._log, self._log.read_bytes()[-_MAX_LOG_BYTES // 2 :].partition(b"\n")[2])
