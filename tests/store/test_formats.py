"""Formats of other versions: a newer one is refused, and an older one is migrated."""

import json
import sqlite3
import stat
from contextlib import closing
from functools import partial

import pytest

from geness.store.evidence import Evidence
from geness.store.migrations import MIGRATIONS
from tests.support.world import QUICK_CONTRACT

NEW_COLUMN = "ALTER TABLE tasks ADD COLUMN colour TEXT"


def of_version_9(path):
    text = path.read_text() if path.exists() else ""
    if path.suffix == ".json":
        return json.dumps(json.loads(text) | {"schema_version": 9})
    return text.replace("schema_version: 1", "schema_version: 9") if path.suffix == ".md" else "schema_version: 9\n"


@pytest.mark.parametrize(
    "pattern",
    [
        "repo/.geness/project.json",
        "repo/.geness/config.yaml",
        "repo/.geness/tasks/*/spec.md",
        "repo/.geness/tasks/*/plan.md",
        "repo/.git/geness.json",
        "state/config.yaml",
        "state/runtime/*/*/setup.json",
    ],
)
def test_a_newer_file_is_refused_by_name_and_left_alone(calc, pattern):
    calc.write({".geness/config.yaml": "profile: custom\n"})
    calc.worker().ready(QUICK_CONTRACT)
    (path,) = calc.folder.glob(pattern)
    path.write_text(newer := of_version_9(path))

    answer = calc.gee("impl")
    assert answer.exit == 2 and f"{path.name} has format 9" in answer.said and "Upgrade" in answer.said
    calc.gee("setup", "--yes")
    assert (path.read_text(), calc.envelopes()) == (newer, [])


def test_a_newer_database_is_refused_by_name_and_left_alone(calc):
    calc.submit(QUICK_CONTRACT)
    calc.sql("PRAGMA user_version = 9")
    before = calc.database.read_bytes()
    for answer in (calc.gee("status"), calc.submit(QUICK_CONTRACT)):
        assert answer.exit == 2 and "runtime.sqlite3 has format 9" in answer.said
    assert calc.database.read_bytes() == before


def release(*statements):
    MIGRATIONS["a later release"] = statements


def test_a_migration_comes_after_a_backup_and_the_task_goes_on(calc):
    calc.worker().ready(QUICK_CONTRACT)
    version, entries = len(MIGRATIONS), len(calc.journal())
    calc.fault = partial(release, NEW_COLUMN)
    assert calc.clear("status").state == "PLAN_APPROVED"
    assert calc.clear("impl").state == "COMPLETED"
    assert (calc.sql("PRAGMA user_version"), calc.sql("SELECT colour FROM tasks")) == ([(version + 1,)], [(None,)])

    backup = calc.database.with_name(f"runtime.sqlite3.v{version}.backup")
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    with closing(sqlite3.connect(backup)) as old:
        assert old.execute("SELECT count(*), user_version FROM journal, pragma_user_version").fetchone() == (
            entries,
            version,
        )


def test_a_migration_that_fails_halfway_changes_nothing(calc):
    calc.worker().ready(QUICK_CONTRACT)
    schema = calc.sql("SELECT sql FROM sqlite_master")
    assert calc.gee("impl", fault=partial(release, NEW_COLUMN, "DROP TABLE nothing")).exit == 3
    assert calc.sql("SELECT sql FROM sqlite_master") == schema
    assert calc.clear("impl").state == "COMPLETED"


def test_newer_evidence_is_refused_by_name(calc):
    folder = next(calc.home.glob("runtime/*/*/setup.json")).with_name("evidence") / "task-of-a-later-release"

    answer = calc.gee("evidence", Evidence(folder).put({"schema_version": 9}))

    assert answer.exit == 2 and ".json has format 9" in answer.said
