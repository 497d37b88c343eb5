"""The only code that writes to the runtime database."""

import sqlite3
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import aiosqlite
import orjson

from geness.problem import Problem
from geness.store.home import make_private_folder
from geness.store.locks import locked_async
from geness.store.migrations import MIGRATIONS, refuse_newer, reporting_damage
from geness_protocols.task.lifecycle import FINAL, Code
from geness_protocols.task.state import Task

_BUSY_TIMEOUT_SECONDS = 30
_UPSERT_TASK = """
INSERT INTO tasks (id, slug, finished, seq, view) VALUES (?, ?, ?, ?, ?)
ON CONFLICT (id) DO UPDATE SET finished = excluded.finished, seq = excluded.seq, view = excluded.view
"""


class Journal:
    """Each task's messages and events, its current state, and the hashes of its documents.

    `ensure_held` raises if this process has lost its lease. It is called just before each commit, while the database is
    locked, so a process that has been replaced cannot write.
    """

    def __init__(self, connection: aiosqlite.Connection, path: Path, ensure_held: Callable[[], None]) -> None:
        self._connection = connection
        self._path = path
        self._check_lease = ensure_held
        # A task's state changes only with its sequence number, and a large one is slow to read again.
        self._latest: Task | None = None

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path, ensure_held: Callable[[], None] = lambda: None) -> AsyncIterator["Journal"]:
        """Opens the database, and creates or migrates it if necessary."""
        make_private_folder(path.parent)
        if not path.exists():
            path.touch(mode=0o600)
        async with aiosqlite.connect(path, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None) as connection:
            journal = cls(connection, path, ensure_held)
            await journal._prepare()
            yield journal

    async def task(self, task_id: str) -> Task:
        """Returns a task's stored state. For an unknown id, it returns a task that has not been opened yet."""
        latest = self._latest
        if latest and latest.id == task_id and latest.seq == await self.seq(task_id):
            return latest
        state = await self._fetch_value("SELECT state FROM states WHERE task = ?", task_id)
        if not state:
            return Task(id=task_id)
        with reporting_damage(self._path):
            self._latest = Task.model_validate_json(state)
        return self._latest

    async def seq(self, task_id: str) -> int:
        """Returns the sequence number of a task's latest entry, or 0."""
        return await self._fetch_value("SELECT seq FROM tasks WHERE id = ?", task_id) or 0

    async def commit(self, task: Task, entry: bytes, view: Mapping[str, Any]) -> bool:
        """Stores an entry and the state after it in one transaction.

        It returns False, and stores nothing, if another process has already used the task's sequence number.
        """
        entry_row = (task.id, task.seq, entry)
        state_row = (task.id, task.model_dump_json())
        task_row = (task.id, task.opening.slug, task.state in FINAL, task.seq, orjson.dumps(view))
        try:
            async with self._transaction():
                await self._connection.execute("INSERT INTO journal VALUES (?, ?, ?)", entry_row)
                await self._connection.execute("REPLACE INTO states VALUES (?, ?)", state_row)
                await self._connection.execute(_UPSERT_TASK, task_row)
        except sqlite3.IntegrityError:
            return False
        self._latest = task
        return True

    async def entries(self, task_id: str) -> list[dict[str, Any]]:
        """Returns a task's entries in order, as they were stored by whichever version of Geness wrote them."""
        rows = await self._fetch_rows("SELECT entry FROM journal WHERE task = ? ORDER BY seq", task_id)
        with reporting_damage(self._path):
            return [orjson.loads(row[0]) for row in rows]

    async def message_types(self, task_id: str) -> set[str]:
        """Returns the names of the messages that a task has received."""
        # An entry can be many megabytes long, and its type comes before its message.
        rows = await self._fetch_rows("SELECT substr(entry, 1, 200) FROM journal WHERE task = ?", task_id)
        types = set()
        for (start,) in rows:
            fields_before_message, _, _ = start.partition(b',"message":')
            with reporting_damage(self._path):
                types.add(orjson.loads(fields_before_message + b"}")["type"])
        return types

    async def documents(self, task_id: str) -> dict[str, str]:
        """Returns the hash of each document as Geness last wrote or read it."""
        rows = await self._fetch_rows("SELECT name, sha256 FROM documents WHERE task = ?", task_id)
        return dict(rows)

    async def documented(self, task_id: str) -> int:
        """Returns the sequence number at which the task's documents were last written, or 0."""
        return await self._fetch_value("SELECT documented FROM tasks WHERE id = ?", task_id) or 0

    async def note_documents(self, task_id: str, hashes: Mapping[str, str], seq: int = 0) -> None:
        """Records the hashes of some documents, and that the documents are current up to `seq`."""
        rows = [(task_id, name, sha256) for name, sha256 in hashes.items()]
        async with self._transaction():
            await self._connection.executemany("REPLACE INTO documents VALUES (?, ?, ?)", rows)
            await self._connection.execute(
                "UPDATE tasks SET documented = max(documented, ?) WHERE id = ?", (seq, task_id)
            )

    async def _prepare(self) -> None:
        await self._fetch_rows("PRAGMA synchronous = FULL")
        version = await self._fetch_value("PRAGMA user_version")
        journal_mode = await self._fetch_value("PRAGMA journal_mode")
        if version == len(MIGRATIONS) and journal_mode == "wal":
            return
        # Switching to WAL ignores the busy timeout, so only one process at a time may try it.
        async with locked_async(self._path.parent / "locks" / "open"):
            # Another process may have migrated the database while this one waited.
            version = await self._fetch_value("PRAGMA user_version")
            refuse_newer(self._path, version, len(MIGRATIONS))
            await self._enable_wal()
            if version < len(MIGRATIONS):
                await self._migrate_from(version)

    async def _enable_wal(self) -> None:
        journal_mode = await self._fetch_value("PRAGMA journal_mode = WAL")
        if journal_mode != "wal":
            reason = f"SQLite can't use WAL in {self._path.parent}."
            raise Problem(Code.SYSTEM_FAULT, reason, "Put GENESS_HOME on a local disk.")

    async def _migrate_from(self, version: int) -> None:
        if version > 0:
            await self._back_up(version)
        pending = list(MIGRATIONS.values())[version:]
        async with self._transaction():
            for statements in pending:
                for statement in statements:
                    await self._connection.execute(statement)
            await self._connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    async def _back_up(self, version: int) -> None:
        backup = self._path.with_name(f"{self._path.name}.v{version}.backup")
        backup.unlink(missing_ok=True)
        backup.touch(mode=0o600)
        await self._connection.execute("VACUUM INTO ?", (str(backup),))

    @asynccontextmanager
    async def _transaction(self) -> AsyncIterator[None]:
        try:
            with reporting_damage(self._path):
                # BEGIN is inside the `try`, because a cancellation during it would otherwise leave the lock held.
                await self._connection.execute("BEGIN IMMEDIATE")
                yield
                self._check_lease()
                await self._connection.commit()
        except BaseException:
            await self._connection.rollback()
            raise

    async def _fetch_rows(self, query: str, *parameters: object) -> list[Any]:
        with reporting_damage(self._path):
            return list(await self._connection.execute_fetchall(query, parameters))

    async def _fetch_value(self, query: str, *parameters: object) -> Any:
        """Returns the first column of the first row, or None if there is no row."""
        rows = await self._fetch_rows(query, *parameters)
        if not rows:
            return None
        return rows[0][0]
