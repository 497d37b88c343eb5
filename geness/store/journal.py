"""The one writer of the runtime database."""

import sqlite3
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import aiosqlite
import orjson

from geness.problem import Problem
from geness.store.files import locked
from geness.store.home import private
from geness.store.migrations import MIGRATIONS, naming_damage, refuse_newer
from geness_protocols.lifecycle import FINAL, Code
from geness_protocols.task import Task


class Journal:
    """`fence` raises if this process may no longer write. It is asked last, with the database's lock held."""

    def __init__(self, connection: aiosqlite.Connection, path: Path, fence: Callable[[], None]) -> None:
        self._db, self._path, self._fence = connection, path, fence

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path, fence: Callable[[], None] = lambda: None) -> AsyncIterator["Journal"]:
        private(path.parent)
        if not path.exists():
            path.touch(mode=0o600)
        async with aiosqlite.connect(path, timeout=30, isolation_level=None) as connection:
            journal = cls(connection, path, fence)
            await journal._prepare(path)
            yield journal

    async def _rows(self, query: str, *values: Any) -> list[Any]:
        with naming_damage(self._path):
            return list(await self._db.execute_fetchall(query, values))

    async def _one(self, query: str, *values: Any) -> Any:
        rows = await self._rows(query, *values)
        return rows[0][0] if rows else None

    async def _prepare(self, path: Path) -> None:
        await self._rows("PRAGMA synchronous = FULL")
        found = await self._one("PRAGMA user_version"), await self._one("PRAGMA journal_mode")
        if found == (len(MIGRATIONS), "wal"):
            return
        # Switching to WAL ignores the busy timeout, so only one process at a time may try it.
        with locked(path.parent / "locks" / "open"):
            version = await self._one("PRAGMA user_version")
            refuse_newer(path, version, len(MIGRATIONS))
            if await self._one("PRAGMA journal_mode = WAL") != "wal":
                raise Problem(
                    Code.SYSTEM_FAULT, f"SQLite can't use WAL in {path.parent}.", "Put GENESS_HOME on a local disk."
                )
            if 0 < version < len(MIGRATIONS):
                backup = path.with_name(f"{path.name}.v{version}.backup")
                backup.unlink(missing_ok=True)
                backup.touch(mode=0o600)
                await self._db.execute("VACUUM INTO ?", (str(backup),))
            if version < len(MIGRATIONS):
                async with self._transaction():
                    for statements in list(MIGRATIONS.values())[version:]:
                        for statement in statements:
                            await self._db.execute(statement)
                    await self._db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @asynccontextmanager
    async def _transaction(self) -> AsyncIterator[None]:
        try:
            with naming_damage(self._path):
                await self._db.execute("BEGIN IMMEDIATE")
                yield
                self._fence()
                await self._db.commit()
        except BaseException:
            await self._db.rollback()
            raise

    async def task(self, task_id: str) -> Task:
        """The stored state, which for a new id is that of a task about to open."""
        state = await self._one("SELECT state FROM states WHERE task = ?", task_id)
        with naming_damage(self._path):
            return Task.model_validate_json(state) if state else Task(id=task_id)

    async def seq(self, task_id: str) -> int:
        return await self._one("SELECT seq FROM tasks WHERE id = ?", task_id) or 0

    async def commit(self, task: Task, entry: Mapping[str, Any], view: Mapping[str, Any]) -> bool:
        """Message, events and new state, in one transaction. False if another process took this sequence number."""
        try:
            async with self._transaction():
                await self._db.execute("INSERT INTO journal VALUES (?, ?, ?)", (task.id, task.seq, orjson.dumps(entry)))
                await self._db.execute("REPLACE INTO states VALUES (?, ?)", (task.id, task.model_dump_json()))
                await self._db.execute(
                    "INSERT INTO tasks (id, slug, finished, seq, view) VALUES (?, ?, ?, ?, ?) ON CONFLICT (id)"
                    " DO UPDATE SET finished = excluded.finished, seq = excluded.seq, view = excluded.view",
                    (task.id, task.opening.slug, task.state in FINAL, task.seq, orjson.dumps(view)),
                )
        except sqlite3.IntegrityError:
            return False
        return True

    async def entries(self, task_id: str) -> list[dict[str, Any]]:
        rows = await self._rows("SELECT entry FROM journal WHERE task = ? ORDER BY seq", task_id)
        with naming_damage(self._path):
            return [orjson.loads(row[0]) for row in rows]

    async def documents(self, task_id: str) -> dict[str, str]:
        """The hash of each document as Geness last wrote or read it."""
        rows = await self._rows("SELECT name, sha256 FROM documents WHERE task = ?", task_id)
        return {row[0]: row[1] for row in rows}

    async def documented(self, task_id: str) -> int:
        """The sequence number that the documents show."""
        return await self._one("SELECT documented FROM tasks WHERE id = ?", task_id) or 0

    async def note_documents(self, task_id: str, hashes: Mapping[str, str], seq: int = 0) -> None:
        async with self._transaction():
            rows = [(task_id, name, sha256) for name, sha256 in hashes.items()]
            await self._db.executemany("REPLACE INTO documents VALUES (?, ?, ?)", rows)
            await self._db.execute("UPDATE tasks SET documented = max(documented, ?) WHERE id = ?", (seq, task_id))
