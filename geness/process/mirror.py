"""A writable likeness of a real folder, for a sandbox that has no overlays.

Folders are made anew, from the top down and as far as a budget goes. Small files near the top, such as locks and
indexes, are copied. Everything else is a link to the real thing, which the sandbox keeps read-only.
"""

import os
import shutil
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from geness.process import scratch

_LARGEST_COPIED_FILE = 256 << 10
_DEEPEST_COPIED_FILE = 4
# Tools open these for writing even if they only look something up.
_DATABASE_ENDINGS = (".bin", ".db", ".sqlite", ".lock")


class Budget(NamedTuple):
    """How much is mirrored. Folders down to `whole_depth` are, however many entries they have."""

    entries: int
    copied_bytes: int
    whole_depth: int = 0


SHALLOW = Budget(entries=300, copied_bytes=16 << 20)
# For the cache of a tool that the project uses, which writes deep inside it.
DEEP = Budget(entries=5_000, copied_bytes=256 << 20, whole_depth=2)


@dataclass
class Mirror:
    """Mirrors `real` in the new `folder`. The links lead into `view`, where the command can read `real`.

    `mount_points` become empty folders, since nothing can be mounted on a link. Nothing `hidden` is read.
    """

    real: Path
    folder: Path
    view: Path
    budget: Budget
    mount_points: Collection[Path] = ()
    hidden: Collection[Path] = ()
    _entries_made: int = 0
    _bytes_copied: int = 0

    def build(self) -> None:
        needed = {self.real}
        for point in self.mount_points:
            needed.update(point.parents)
        pending = deque([self.real])
        while pending:
            folder = pending.popleft()
            is_needed = folder in needed or self._depth_of(folder) <= self.budget.whole_depth
            entries = self._entries_within_budget(folder, is_needed)
            if entries is None:
                self._link(folder)
                continue
            self._place_of(folder).mkdir(mode=0o700)
            for entry in entries:
                path = folder / entry.name
                with suppress(OSError):  # It is gone, or is not this user's to read.
                    if path in self.mount_points and entry.is_dir():
                        self._place_of(path).mkdir()
                    elif path in self.hidden or (entry.name.startswith(scratch.PREFIX) and path not in needed):
                        self._link(path)
                    elif entry.is_dir(follow_symlinks=False):
                        pending.append(path)
                    else:
                        self._add_file(path, entry)

    def _entries_within_budget(self, folder: Path, is_needed: bool) -> list[os.DirEntry[str]] | None:
        entries_left = self.budget.entries - self._entries_made
        if entries_left <= 0 and not is_needed:
            return None
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except OSError:
            return [] if is_needed else None
        if is_needed:
            return entries
        if len(entries) > entries_left:
            return None
        self._entries_made += len(entries)
        return entries

    def _add_file(self, path: Path, entry: os.DirEntry[str]) -> None:
        if entry.is_symlink():
            self._place_of(path).symlink_to(path.readlink())
            return
        size = entry.stat().st_size
        is_database = self.budget == DEEP and entry.name.endswith(_DATABASE_ENDINGS)
        is_wanted = self._depth_of(path) <= _DEEPEST_COPIED_FILE and (is_database or size <= _LARGEST_COPIED_FILE)
        if entry.is_file() and is_wanted and self._bytes_copied + size <= self.budget.copied_bytes:
            self._bytes_copied += size
            shutil.copy2(path, self._place_of(path))
        else:
            self._link(path)

    def _depth_of(self, path: Path) -> int:
        return len(path.parts) - len(self.real.parts)

    def _link(self, path: Path) -> None:
        self._place_of(path).symlink_to(self.view / path.relative_to(self.real))

    def _place_of(self, path: Path) -> Path:
        return self.folder / path.relative_to(self.real)
