"""The database's format. Append to `MIGRATIONS`, and never change an entry that was released."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from geness.problem import Problem

MIGRATIONS: dict[str, tuple[str, ...]] = {
    "tasks, journal and documents": (
        "CREATE TABLE tasks (id TEXT PRIMARY KEY, slug TEXT NOT NULL, finished INTEGER NOT NULL,"
        " seq INTEGER NOT NULL, documented INTEGER NOT NULL DEFAULT 0, view BLOB NOT NULL)",
        "CREATE INDEX tasks_by_progress ON tasks (finished, id)",
        "CREATE INDEX tasks_by_slug ON tasks (slug)",
        "CREATE TABLE states (task TEXT PRIMARY KEY, state BLOB NOT NULL)",
        "CREATE TABLE journal (task TEXT NOT NULL, seq INTEGER NOT NULL, entry BLOB NOT NULL, PRIMARY KEY (task, seq))",
        "CREATE TABLE documents (task TEXT NOT NULL, name TEXT NOT NULL, sha256 TEXT NOT NULL,"
        " PRIMARY KEY (task, name))",
    )
}


def refuse_newer(what: str | Path, found: object, known: int = 1) -> None:
    """For any stored format, since each carries its version."""
    if str(found).isdigit() and int(str(found)) > known:
        reason = f"{what} has format {found}, and this Geness reads up to format {known}."
        raise Problem("BAD_INPUT", reason, "Upgrade Geness. The file is untouched.")


@contextmanager
def naming_damage(database: Path) -> Iterator[None]:
    """Around a use of the database, or the decoding of what it holds."""
    try:
        yield
    except (sqlite3.DatabaseError, ValueError) as fault:
        # SQLite raises the base class itself for a file that is corrupt, or is no database.
        if type(fault) is not sqlite3.DatabaseError and not isinstance(fault, ValueError):
            raise
        reason = f"{database} is damaged ({str(fault).splitlines()[0]})."
        remedy = "Restore it from a backup, or move it aside and take each task up again with `gee contract TASK`."
        raise Problem("SYSTEM_FAULT", reason, remedy, "The documents and the work in the project are safe.") from None
