"""A shelf of lessons: `events.jsonl` is the record, and `memory.sqlite3` an index that can be rebuilt from it."""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from geness.problem import Problem
from geness.store import search_terms
from geness.store.files import keep, locked, owner_only
from geness.store.migrations import refuse_newer

Record = dict[str, Any]

RECALLED = ("verified", "enforced")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS lessons (id TEXT PRIMARY KEY, status TEXT, command TEXT, lesson TEXT);
CREATE INDEX IF NOT EXISTS lessons_by_status ON lessons (status, command);
CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5 (words, folders, tokenize = 'porter unicode61', prefix = 1);
CREATE TABLE IF NOT EXISTS indexed (stamp TEXT, lines INTEGER);
"""
# A search reads a bounded number of matches for a bounded number of terms, whatever the shelf's size.
_MOST_TERMS, _MOST_MATCHES = 24, 20


def _parsed(line: bytes) -> Record | None:
    with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
        change: Record = json.loads(line)
        refuse_newer("The lesson log", change["schema_version"])
        lesson = change["lesson"]
        "".join([*_row(lesson), lesson["id"], lesson["status"], lesson["failure"]["command"] or ""])
        return change
    return None


def _row(lesson: Record) -> tuple[str, str]:
    failure = lesson["failure"]
    told = [lesson[key] for key in ("actual_rule", "trigger", "wrong_assumption", "root_cause")]
    text = " ".join([*told, failure["check"], failure["module"], *lesson["scope"]])
    return " ".join(search_terms.words(text)), " ".join(search_terms.folders(lesson["scope"]))


class LessonLog:
    def __init__(self, folder: Path) -> None:
        self.log, self._index, self._lock = folder / "events.jsonl", folder / "memory.sqlite3", folder / "index.lock"

    def _unavailable(self, reason: str) -> Problem:
        remedy = "Restore it from a backup, or go on with the lines that can be read."
        return Problem("MEMORY_UNAVAILABLE", f"{self.log} {reason}.", remedy, next="gee lessons rebuild --salvage")

    def _stamp(self) -> str:
        stat = self.log.stat() if self.log.exists() else None
        return f"{stat.st_size}:{stat.st_mtime_ns}" if stat else ""

    def _lines(self) -> tuple[list[bytes], bytes]:
        """The whole lines, and what a crash may have left of one more."""
        try:
            *lines, torn = (self.log.read_bytes() if self.log.exists() else b"").split(b"\n")
        except OSError as error:
            raise self._unavailable(f"can't be read ({error.strerror})") from None
        if _parsed(torn):
            lines, torn = [*lines, torn], b""
        elif torn and not b'{"schema_version"'.startswith(torn[:17]) and not lines:
            raise self._unavailable("is damaged at line 1")
        return [line for line in lines if line.strip()], torn

    def changes(self) -> list[Record]:
        changes = [_parsed(line) for line in self._lines()[0]]
        if None in changes:
            raise self._unavailable(f"is damaged at line {changes.index(None) + 1}")
        return [change for change in changes if change]

    def _connect(self) -> sqlite3.Connection:
        if not self._index.exists():
            self._index.touch(mode=0o600)
        return sqlite3.connect(self._index, timeout=30)

    def _indexed(self) -> tuple[str | None, int]:
        with suppress(sqlite3.DatabaseError), closing(self._connect()) as db:
            return db.execute("SELECT stamp, lines FROM indexed").fetchone() or (None, 0)
        return None, 0

    def _add(self, changes: Sequence[Record], lines: int) -> None:
        with closing(self._connect()) as db, db:
            db.executescript(_SCHEMA)
            for lesson in (change["lesson"] for change in changes):
                db.execute("DELETE FROM search WHERE rowid = (SELECT rowid FROM lessons WHERE id = ?)", [lesson["id"]])
                row = (lesson["id"], lesson["status"], lesson["failure"]["command"] or "", json.dumps(lesson))
                number = db.execute("REPLACE INTO lessons VALUES (?, ?, ?, ?)", row).lastrowid
                if lesson["status"] in RECALLED:
                    db.execute("INSERT INTO search (rowid, words, folders) VALUES (?, ?, ?)", (number, *_row(lesson)))
            db.execute("DELETE FROM indexed")
            db.execute("INSERT INTO indexed VALUES (?, ?)", (self._stamp(), lines))

    def _reindex(self, known_lines: int) -> None:
        changes = self.changes()
        if len(changes) + bool(self._lines()[1]) < known_lines:
            raise self._unavailable(f"has lost lines: it had {known_lines}, and has {len(changes)}")
        self._index.unlink(missing_ok=True)
        self._add(changes, len(changes))

    def _refresh(self) -> int:
        stamp, lines = self._indexed()
        if stamp != self._stamp():
            self._reindex(lines)
        return self._indexed()[1]

    def rebuild(self, salvage: bool = False) -> None:
        """Salvage keeps the damaged log beside the one that takes its place."""
        with locked(self._lock):
            if salvage and self.log.exists():
                whole = self.log.read_bytes()
                keep(self.log.with_name(f"events.damaged-{self.log.stat().st_mtime_ns}.jsonl"), whole)
                keep(self.log, b"".join(line + b"\n" for line in whole.split(b"\n") if _parsed(line)))
            self._reindex(0 if salvage else self._indexed()[1])

    def append(self, changes: Sequence[Record]) -> None:
        with locked(self._lock):
            lines = self._refresh()
            with open(self.log, "a+b", opener=owner_only) as log:
                if log.tell() and os.pread(log.fileno(), 1, log.tell() - 1) != b"\n":
                    torn = self._lines()[1]
                    _ = log.truncate(log.tell() - len(torn)) if torn else log.write(b"\n")
                log.write(b"".join(json.dumps(change, ensure_ascii=False).encode() + b"\n" for change in changes))
                log.flush()
                os.fsync(log.fileno())
            try:
                self._add(changes, lines + len(changes))
            except sqlite3.DatabaseError:
                self._reindex(lines)

    def _query(self, queries: Iterable[tuple[str, Sequence[object]]]) -> list[list[Any]]:
        if not (self.log.exists() or self._index.exists()):
            return [[] for _ in queries]

        def rows() -> list[list[Any]]:
            with closing(self._connect()) as db:
                return [[row[0] for row in db.execute(query, values)] for query, values in queries]

        with locked(self._lock):
            lines = self._refresh()
            try:
                return rows()
            except sqlite3.DatabaseError:
                self._reindex(lines)
                return rows()

    def count(self) -> int:
        return sum(self._query([("SELECT lines FROM indexed", [])])[0])

    def where(self, **wanted: Sequence[object]) -> list[Record]:
        """The lessons whose `id`, `status`, `command` or `rowid` is among those given."""
        conditions = "".join(f" AND {column} IN (SELECT value FROM json_each(?))" for column in wanted)
        query = f"SELECT lesson FROM lessons WHERE true {conditions} ORDER BY rowid"
        return [json.loads(row) for row in self._query([(query, [json.dumps(each) for each in wanted.values()])])[0]]

    def search(self, text: str, within: Sequence[str] = ("",), most: int = 3) -> list[Record]:
        """Recallable lessons under these folders: those with every term, then those with the rarest."""
        scope = " OR ".join(search_terms.folder(path) for path in within)
        words = [
            f'words: "{word}"{"*" if "가" <= word <= "힣" and len(word) == 1 else ""}'
            for word in search_terms.words(text)
        ]
        words = words[:_MOST_TERMS]
        matches = [" AND ".join(words), *words] if words else []
        narrow = "" not in within
        matches = (
            [f"folders: ({scope}) AND {match}" for match in matches] + [f"folders: ({scope})"] if narrow else matches
        )
        query = f"SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid DESC LIMIT {_MOST_MATCHES}"
        scores: Counter[int] = Counter()
        for position, found in enumerate(self._query([(query, [match]) for match in matches])):
            scores.update({number: 100_000 if position == 0 else 1000 // len(found) for number in found})
        best = [number for number, _ in scores.most_common(most)]
        rows = self._query([("SELECT lesson FROM lessons WHERE rowid = ?", [number]) for number in best])
        return [json.loads(row[0]) for row in rows if row]
