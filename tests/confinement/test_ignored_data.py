"""Ignored data that a task's check destroys in the real tree can be restored."""

import pytest

from geness.store.undone_edits import UndoneEdits
from geness.supervisor import ignored_data
from geness.supervisor.ignored_data import IgnoredData
from geness.tree.snapshots import SnapshotStore
from tests.confinement.conftest import files_in, write
from tests.support.world import CALC, FIX
from tests.verification.contracts import FIXED, contract, criterion


@pytest.fixture
def data(unconfined):
    write(unconfined.root, {".gitignore": "*\n"})
    return IgnoredData(SnapshotStore(unconfined.root, unconfined.folder / "task"), unconfined.folder / "task")


def lost_by(machine, data, command):
    data.keep()
    machine.passes(command)
    return sorted(data.record_losses())


def test_only_data_that_is_gone_counts_and_no_other_copy_stays(unconfined, data, monkeypatch):
    monkeypatch.setattr(ignored_data, "MAX_FILE_BYTES", 100)
    exempt = ["node_modules/a/data.json", "dist/index.html", "server.log", "env/pyvenv.cfg", "env/data", "large.db"]
    files = dict.fromkeys([*exempt, "dev.db", "uploads/2026/a.png", "journal.txt"], "mine")
    write(unconfined.root, files | {"large.db": "x" * 101, ".env": "private"})
    command = f"rm {' '.join(exempt)}; : >dev.db; rm -r uploads; echo more >>journal.txt"
    assert lost_by(unconfined, data, command) == ["dev.db", "uploads/2026/a.png"]
    assert b"private" not in files_in(unconfined.folder / "task").values()


def test_what_a_check_made_is_no_loss_and_never_takes_the_place_of_the_users_version(unconfined, data):
    write(unconfined.root, {"dev.db": "mine"})
    assert lost_by(unconfined, data, "echo 1 >dev.db; echo 1 >test.db") == ["dev.db"]
    (original,) = UndoneEdits(unconfined.folder / "task").versions()
    assert lost_by(unconfined, data, "echo 2 >dev.db; echo 2 >test.db") == []
    write(unconfined.root, {"dev.db": "the worker's"})
    assert lost_by(unconfined, data, "echo 3 >dev.db") == ["dev.db"]
    assert UndoneEdits(unconfined.folder / "task").versions()[-1] == original


def test_the_user_is_told_and_restores_the_file(world):
    world.setup(CALC | {".gitignore": "*.sqlite3\n"}).write({"dev.sqlite3": "my rows"})
    (world.root / "dev.sqlite3").chmod(0o600)
    done = world.player("impl", FIX).build(contract(criterion(f"{FIXED} && rm -f dev.sqlite3")))
    assert done.state == "COMPLETED"
    assert any("dev.sqlite3" in warning and "gee restore" in warning for warning in done["warnings"])
    world.clear("restore", done["task"]["id"], "--path", "dev.sqlite3")
    assert (world.root / "dev.sqlite3").read_text() == "my rows"
    assert (world.root / "dev.sqlite3").stat().st_mode & 0o777 == 0o600
