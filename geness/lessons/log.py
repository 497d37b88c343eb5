"""An append-only log of changes to lessons.

`events.jsonl` is the source of truth. `memory.sqlite3` is an index of it, and is rebuilt whenever it does not match.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar

from geness.lessons.index import LessonIndex, LogState, can_index
from geness.lessons.records import ChangeRecord, LessonRecord
from geness.problem import Problem
from geness.store.files import owner_only, write_private
from geness.store.locks import locked
from geness.store.migrations import refuse_newer
from geness_protocols.wording import tr

T = TypeVar("T")

_LINE_START = b'{"schema_version"'


class _LogContent(NamedTuple):
    lines: list[bytes]
    partial_line: bytes  # What a crash in the middle of a write left at the end of the file.


class LessonLog:
    def __init__(self, folder: Path) -> None:
        self.log = folder / "events.jsonl"
        self._index = LessonIndex(folder / "memory.sqlite3")
        self._lock = folder / "index.lock"

    def changes(self) -> list[ChangeRecord]:
        """Returns every change in the log, oldest first."""
        return self._parse_lines(self._read().lines)

    def count(self) -> int:
        """Returns the number of changes in the log."""
        if not self._exists():
            return 0
        with locked(self._lock):
            return self._refresh_index()

    def where(self, **wanted: Sequence[object]) -> list[LessonRecord]:
        """Returns the lessons whose `id`, `status` or `command` is among the given values."""
        if not self._exists():
            return []
        return self._query(lambda: self._index.select(wanted))

    def search(self, text: str, within: Sequence[str] = ("",), most: int = 3) -> list[LessonRecord]:
        """Returns the verified or enforced lessons under these folders that match the text best."""
        if not self._exists():
            return []
        return self._query(lambda: self._index.search(text, within, most))

    def append(self, changes: Sequence[Mapping[str, Any]]) -> None:
        """Adds `LessonChanged` events, given as JSON data, to the log and then to the index."""
        data = b"".join(json.dumps(change, ensure_ascii=False).encode() + b"\n" for change in changes)
        lessons = [change["lesson"] for change in changes]
        with locked(self._lock):
            line_count = self._refresh_index()
            with open(self.log, "a+b", opener=owner_only) as file:
                self._repair_last_line(file)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            try:
                self._index.add(lessons, LogState(self._stamp(), line_count + len(changes)))
            except sqlite3.DatabaseError:
                self._rebuild_index(expected_lines=line_count)

    def rebuild(self, salvage: bool = False) -> None:
        """Rebuilds the index. With `salvage`, it first backs the log up and drops the lines that cannot be read."""
        with locked(self._lock):
            if salvage:
                self._drop_damaged_lines()
                self._rebuild_index(expected_lines=0)
            else:
                self._rebuild_index(expected_lines=self._index.log_state().lines)

    def _exists(self) -> bool:
        """An index without its log counts, so that a deleted log is reported and not taken for an empty one."""
        return self.log.exists() or self._index.path.exists()

    def _stamp(self) -> str:
        """Returns a text that changes whenever the log does."""
        if not self.log.exists():
            return ""
        stat = self.log.stat()
        return f"{stat.st_size}:{stat.st_mtime_ns}"

    def _read(self) -> _LogContent:
        try:
            data = self.log.read_bytes()
        except FileNotFoundError:
            data = b""
        except OSError as error:
            raise _unavailable(tr("{log} can't be read ({strerror}).", log=self.log, strerror=error.strerror)) from None
        *lines, last = data.split(b"\n")
        if _parse_line(last) is not None:
            lines.append(last)
            last = b""
        if not lines and not _LINE_START.startswith(last[: len(_LINE_START)]):
            raise _unavailable(tr("{log} is damaged at line 1.", log=self.log))
        return _LogContent(lines=[line for line in lines if line.strip()], partial_line=last)

    def _parse_lines(self, lines: Sequence[bytes]) -> list[ChangeRecord]:
        changes = []
        for number, line in enumerate(lines, start=1):
            change = _parse_line(line)
            if change is None:
                raise _unavailable(tr("{log} is damaged at line {number}.", log=self.log, number=number))
            changes.append(change)
        return changes

    def _repair_last_line(self, file: BinaryIO) -> None:
        """Makes the log end with a newline, by ending a complete last line or removing a partial one."""
        size = file.tell()
        if size == 0 or os.pread(file.fileno(), 1, size - 1) == b"\n":
            return
        partial_line = self._read().partial_line
        if partial_line:
            file.truncate(size - len(partial_line))
        else:
            file.write(b"\n")

    def _drop_damaged_lines(self) -> None:
        if not self.log.exists():
            return
        data = self.log.read_bytes()
        backup = self.log.with_name(f"events.damaged-{self.log.stat().st_mtime_ns}.jsonl")
        write_private(backup, data)
        readable = [line + b"\n" for line in data.split(b"\n") if _parse_line(line) is not None]
        write_private(self.log, b"".join(readable))

    def _query(self, read_index: Callable[[], T]) -> T:
        """Reads from an index that is up to date, and rebuilds it once if it turns out to be damaged."""
        with locked(self._lock):
            line_count = self._refresh_index()
            try:
                return read_index()
            except sqlite3.DatabaseError:
                self._rebuild_index(expected_lines=line_count)
                return read_index()

    def _refresh_index(self) -> int:
        """Rebuilds the index if the log has changed, and returns the number of lines in the log."""
        indexed = self._index.log_state()
        if indexed.stamp == self._stamp():
            return indexed.lines
        return self._rebuild_index(expected_lines=indexed.lines)

    def _rebuild_index(self, expected_lines: int) -> int:
        """Returns the number of lines indexed. It refuses a log that has fewer lines than it is known to have had."""
        content = self._read()
        changes = self._parse_lines(content.lines)
        found_lines = len(changes)
        if content.partial_line:
            found_lines += 1
        if found_lines < expected_lines:
            raise _unavailable(
                tr(
                    "{log} has lost lines: it had {expected_lines}, and has {count}.",
                    log=self.log,
                    expected_lines=expected_lines,
                    count=len(changes),
                )
            )
        self._index.delete()
        lessons = [change["lesson"] for change in changes]
        self._index.add(lessons, LogState(self._stamp(), len(changes)))
        return len(changes)


def _parse_line(line: bytes) -> ChangeRecord | None:
    """Returns the change on a line, or None if the line is damaged."""
    try:
        change: ChangeRecord = json.loads(line)
        refuse_newer(tr("The lesson log"), change["schema_version"])
        lesson = change["lesson"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    if not can_index(lesson):
        return None
    return change


def _unavailable(reason: str) -> Problem:
    remedy = tr("Restore it from a backup, or go on with the lines that can be read.")
    return Problem("MEMORY_UNAVAILABLE", reason, remedy, next="gee lessons rebuild --salvage")
