"""Reads of the view that is stored with each task. They use only the standard library, so `gee status` is quick."""

from __future__ import annotations

import json
import os
import sqlite3
import unicodedata
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from geness.store.home import Workspace
from geness.store.migrations import MIGRATIONS, refuse_newer, reporting_damage

if TYPE_CHECKING:
    from geness.reports.answer import CodeName, InterviewData, PendingData, ProposalData, TaskData

_MAX_UNFINISHED = 10
_LAST_CHARACTER = "\U0010ffff"


class StoredView(TypedDict):
    """What is stored with each commit, so that showing a task needs none of the rules."""

    task: TaskData
    pending: PendingData | None
    next: str | None
    interview: InterviewData | None
    proposals: list[ProposalData]
    # The code and the reasons of whatever keeps the task's stage from being clear.
    hold: tuple[CodeName, list[str]] | None
    note: str | None
    # The hash that each changed file had when the task was completed.
    verified: dict[str, str]
    # The first release stored neither of these: what the current step may change, where the user does the work,
    # and the files whose content a repair undid or removed.
    instructions: NotRequired[str | None]
    undone: NotRequired[list[str]]


class View(StoredView):
    """A stored view with the other columns of its row. `documented` is the last `seq` that the documents show."""

    slug: str
    seq: int
    documented: int


def _connect(path: Path) -> sqlite3.Connection:
    """Opens the database, even in a read-only folder.

    A reader in WAL mode creates files beside the database. If it can't, and no writer has left a WAL file, the
    database alone holds everything and can be opened as immutable.
    """
    if not os.access(path.parent, os.W_OK) and not os.path.exists(f"{path}-wal"):
        return sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)
    return sqlite3.connect(path, timeout=30)


def _query(workspace: Workspace, query: str, *values: object) -> list[Any]:
    path = workspace.database
    if not path.exists():
        return []
    with reporting_damage(path), closing(_connect(path)) as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        refuse_newer(path, version, len(MIGRATIONS))
        if version == 0:
            return []
        return connection.execute(query, values).fetchall()


def _select(workspace: Workspace, clauses: str, *values: object) -> list[View]:
    rows = _query(workspace, f"SELECT view, slug, seq, documented FROM tasks {clauses}", *values)
    found = []
    with reporting_damage(workspace.database):
        for stored, slug, seq, documented in rows:
            view: View = json.loads(stored) | {"slug": slug, "seq": seq, "documented": documented}
            found.append(view)
    return found


def named(workspace: Workspace, name: str) -> list[View]:
    """Returns the tasks with this id or slug or, if there are none, those whose id or slug starts with it."""
    name = unicodedata.normalize("NFC", name)
    exact = _select(workspace, "WHERE id = ?1 OR slug = ?1", name)
    if exact:
        return exact
    as_id = f"task-{name}"
    clauses = "WHERE id BETWEEN ?1 AND ?2 OR slug BETWEEN ?1 AND ?2 OR id BETWEEN ?3 AND ?4"
    return _select(workspace, clauses, name, name + _LAST_CHARACTER, as_id, as_id + _LAST_CHARACTER)


def unfinished(workspace: Workspace) -> list[View]:
    """Returns the ten newest unfinished tasks, the newest first."""
    return _select(workspace, "WHERE finished = 0 ORDER BY id DESC LIMIT ?", _MAX_UNFINISHED)


def count_unfinished(workspace: Workspace) -> int:
    rows = _query(workspace, "SELECT count(*) FROM tasks WHERE finished = 0")
    return sum(count for (count,) in rows)


def last_finished(workspace: Workspace) -> list[View]:
    return _select(workspace, "WHERE finished = 1 ORDER BY id DESC LIMIT 1")


def every(workspace: Workspace) -> list[View]:
    return _select(workspace, "ORDER BY id")


def documents(workspace: Workspace, task_id: str) -> dict[str, str]:
    """Returns the hash that each of a task's documents had when Geness last wrote or read it."""
    return dict(_query(workspace, "SELECT name, sha256 FROM documents WHERE task = ?", task_id))
