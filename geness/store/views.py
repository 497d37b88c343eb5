"""Reads of stored state. They use the standard library alone, which is what makes `gee status` quick."""

import json
import os
import sqlite3
import unicodedata
from contextlib import closing
from pathlib import Path
from typing import Any

from geness.store.home import Workspace
from geness.store.migrations import MIGRATIONS, naming_damage, refuse_newer

View = dict[str, Any]


def _connect(path: Path) -> sqlite3.Connection:
    """A reader in WAL mode makes files too. Where it can't, and no writer has, the database alone is whole."""
    frozen = not os.access(path.parent, os.W_OK) and not os.path.exists(f"{path}-wal")
    return sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True) if frozen else sqlite3.connect(path, timeout=30)


def _rows(workspace: Workspace, query: str, *values: object) -> list[Any]:
    if not workspace.database.exists():
        return []
    with naming_damage(workspace.database), closing(_connect(workspace.database)) as db:
        version = db.execute("PRAGMA user_version").fetchone()[0]
        refuse_newer(workspace.database, version, len(MIGRATIONS))
        return db.execute(query, values).fetchall() if version else []


def _views(workspace: Workspace, condition: str, *values: object) -> list[View]:
    rows = _rows(workspace, f"SELECT view, slug, seq, documented FROM tasks {condition}", *values)
    with naming_damage(workspace.database):
        return [json.loads(view) | {"slug": slug, "seq": seq, "documented": shown} for view, slug, seq, shown in rows]


def named(workspace: Workspace, name: str) -> list[View]:
    """The tasks that an id, a slug or a prefix of either could mean."""
    name = unicodedata.normalize("NFC", name)
    prefixes = [bound for start in (name, f"task-{name}") for bound in (start, start + "\U0010ffff")]
    return _views(workspace, "WHERE id = ?1 OR slug = ?1 LIMIT 20", name) or _views(
        workspace, "WHERE id BETWEEN ?1 AND ?2 OR slug BETWEEN ?1 AND ?2 OR id BETWEEN ?3 AND ?4 LIMIT 20", *prefixes
    )


def unfinished(workspace: Workspace) -> list[View]:
    return _views(workspace, "WHERE finished = 0 ORDER BY id DESC LIMIT 10")


def latest(workspace: Workspace) -> list[View]:
    return _views(workspace, "WHERE finished = 1 ORDER BY id DESC LIMIT 1")


def every(workspace: Workspace) -> list[View]:
    return _views(workspace, "ORDER BY id")


def documents(workspace: Workspace, task_id: str) -> dict[str, str]:
    return dict(_rows(workspace, "SELECT name, sha256 FROM documents WHERE task = ?", task_id))
