"""The database's format. Append to `MIGRATIONS`, and never change an entry that was released."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from geness.problem import Problem
from geness_protocols.wording import tr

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
    """Raises a `Problem` if the format version `found` in a stored file is newer than the `known` one."""
    version = str(found)
    if version.isdecimal() and int(version) > known:
        reason = tr(
            "{what} has format {found}, and this Geness reads up to format {known}.",
            what=what,
            found=found,
            known=known,
        )
        raise Problem("BAD_INPUT", reason, tr("Upgrade Geness. The file is untouched."))


@contextmanager
def reporting_damage(database: Path) -> Iterator[None]:
    """Turns the errors of a corrupt database, or of a row that cannot be decoded, into a `Problem` that names it."""
    import sqlite3  # A hook loads this module also in a project that has no database.

    try:
        yield
    except ValueError as error:
        raise _damage_problem(database, error) from None
    except sqlite3.DatabaseError as error:
        # SQLite raises the base class itself for a file that is corrupt or is not a database.
        if type(error) is sqlite3.DatabaseError:
            raise _damage_problem(database, error) from None
        raise


def _damage_problem(database: Path, error: Exception) -> Problem:
    cause = str(error).partition("\n")[0]
    return Problem(
        "SYSTEM_FAULT",
        tr("{database} is damaged ({cause}).", database=database, cause=cause),
        tr("Restore it from a backup, or move it aside and take each task up again with `gee contract TASK`."),
        tr("The documents and the work in the project are safe."),
    )
