"""Disks, databases, evidence and reports that fail or are tampered with."""

import json
import shutil
import signal
import sqlite3
import subprocess
from functools import partial

import pytest

from tests.support.launcher import signal_at
from tests.support.world import QUICK_CONTRACT, UNITTEST_CONTRACT


def mounts_work():
    probe = ["bwrap", "--dev-bind", "/", "/", "--size", "4096", "--tmpfs", "/var", "true"]
    return bool(shutil.which("bwrap")) and not subprocess.run(probe, capture_output=True).returncode


needs_mounts = pytest.mark.skipif(not mounts_work(), reason="it takes bubblewrap to mount a small or read-only disk")


def mounted(world, mount, script):
    """The answers that a script prints, in a mount namespace of its own."""
    done = world.run("bwrap", "--dev-bind", "/", "/", *mount, "sh", "-c", script)
    assert "Traceback" not in done.stderr, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@needs_mounts
@pytest.mark.parametrize("free_kb", [0, 48, 120])
def test_a_full_disk_gives_its_remedy_and_loses_nothing(calc, free_kb):
    calc.configure(sandbox="off")
    calc.worker().ready(QUICK_CONTRACT)
    shutil.copytree(calc.home, calc.folder / "kept")
    script = f"""cd "$GENESS_HOME"; cp -a ../kept/. .; head -c {free_kb * 1024} /dev/zero > spare
        cat /dev/zero > filler; rm spare; cd ../repo
        gee impl --json; rm "$GENESS_HOME/filler"; gee resume --json"""
    full, freed = mounted(calc, ["--size", 4 << 20, "--perms", "0700", "--tmpfs", calc.home], script)

    assert full["code"] == "SYSTEM_FAULT" and "Free some space" in " ".join(full["reasons"]), full
    assert (freed["task"]["state"], freed["task"]["attempts"], freed.get("warnings")) == ("COMPLETED", 1, None)


@needs_mounts
def test_a_read_only_home_gives_its_remedy_and_can_still_be_read(calc):
    calc.worker().ready(QUICK_CONTRACT)
    calc.clear("setup")
    script = "gee impl --json; gee setup --json; gee status --json"
    impl, setup, status = mounted(calc, ["--ro-bind", calc.home, calc.home], script)

    assert (impl["code"], setup["code"]) == ("SYSTEM_FAULT", "SETUP_BLOCKED")
    assert all("GENESS_HOME" in " ".join(answer["reasons"]) for answer in (impl, setup))
    assert status["task"]["state"] == "PLAN_APPROVED"
    assert calc.clear("impl").state == "COMPLETED"


def without_shared_memory(real=sqlite3.connect):
    """SQLite's own file layer for network disks, which can't do WAL."""
    sqlite3.connect = lambda path, **options: real(f"file:{path}?vfs=unix-dotfile", **options | {"uri": True})


def test_a_home_where_wal_cannot_work_is_refused_with_its_remedy(calc):
    answer = calc.submit(QUICK_CONTRACT, fault=without_shared_memory)
    assert answer.exit == 3 and "WAL" in answer.said and "local disk" in answer.said
    assert calc.worker().build(QUICK_CONTRACT).state == "COMPLETED"


def without_patience(real=sqlite3.connect):
    sqlite3.connect = lambda path, **options: real(path, **options | {"timeout": 0.1})


def test_a_database_that_a_stopped_process_keeps_locked_gives_its_remedy(calc):
    calc.worker().ready(QUICK_CONTRACT)
    with calc.connection() as db:
        db.execute("BEGIN IMMEDIATE")
        answer = calc.gee("impl", fault=without_patience)
        assert answer.exit == 3 and "Continue or end it" in answer.said
        assert calc.clear("status").state == "PLAN_APPROVED"
    assert calc.clear("impl").state == "COMPLETED"


DAMAGE = {
    "overwritten": lambda data: b"not a database" * 1000,
    "cut short": lambda data: data[:5000],
    "zeroed after its header": lambda data: data[:4096].ljust(len(data), b"\0"),
    "with a state that makes no sense": lambda data: data.replace(
        b'"state":"PLAN_APPROVED"', b'"state":"PLAN_APPROVE?"'
    ),
}


def test_a_damaged_database_gives_a_remedy_that_works(calc):
    task, database = calc.worker().ready(QUICK_CONTRACT)["task"]["id"], calc.database
    sound = database.read_bytes()
    for how, damage in DAMAGE.items():
        database.write_bytes(damaged := damage(sound))
        answer = calc.gee("impl")
        assert answer.exit == 3 and "gee contract TASK" in answer.said and str(database) in answer.said, how
        assert database.read_bytes() == damaged and not calc.envelopes(), how

    database.rename(calc.folder / "aside")
    calc.approve(calc.clear("contract", task))
    assert calc.approve(calc.clear("plan")).state == "COMPLETED"


def spoil(files, how):
    (file,) = files
    file.unlink() if how == "deleted" else file.write_bytes(file.read_bytes().replace(b"c", b"d", 1))


@pytest.mark.parametrize("how", ["deleted", "altered"])
@pytest.mark.parametrize("point", ["before effect InspectEvidence", "before effect WriteReports"])
def test_lost_evidence_never_completes_and_is_gathered_again(calc, how, point):
    calc.worker().ready(QUICK_CONTRACT)
    calc.gee("impl", fault=partial(signal_at, point, signal.SIGKILL))
    name = calc.gee("status")["task"]["criteria"][0]["evidence"]
    spoil(calc.home.rglob(f"{name}.json"), how)

    assert calc.gee("evidence", name).exit
    answer = calc.gee("done")
    assert (answer.exit, answer.state) == (1, "BLOCKED") and "gee verify" in answer["task"]["blocker"]["action"]
    assert calc.gee("done").state == "BLOCKED"
    assert calc.clear("verify").state == "COMPLETED" and len(calc.envelopes()) == 1


def test_a_tree_edited_after_its_verification_does_not_complete(calc):
    calc.worker().ready(QUICK_CONTRACT)
    calc.gee("impl", fault=partial(signal_at, "before effect WriteReports", signal.SIGKILL))
    calc.write({"calc.py": "a - b"})
    answer = calc.gee("resume")
    assert answer.state == "BLOCKED" and "stale" in answer.said


@pytest.mark.parametrize("how", ["deleted", "altered"])
def test_a_lost_snapshot_fails_the_run_until_the_user_reopens_it(unittest_calc, how):
    unittest_calc.worker().ready(UNITTEST_CONTRACT if how == "deleted" else QUICK_CONTRACT)
    for file in unittest_calc.home.glob("runtime/*/*/evidence/**/*.json"):
        file.unlink() if how == "deleted" else file.write_bytes(file.read_bytes().replace(b"calc", b"clac"))
    failed = unittest_calc.gee("impl")
    assert (failed.exit, failed.state, failed["pending"]["kind"]) == (1, "FAILED", "reopen")
    assert unittest_calc.gee("resume").state == unittest_calc.gee("done").state == "FAILED"

    unittest_calc.approve(failed)
    unittest_calc.approve(unittest_calc.clear("contract"))
    assert unittest_calc.approve(unittest_calc.clear("plan")).state == "COMPLETED"


def test_a_hand_edited_report_is_kept_reported_and_not_believed(calc):
    blocked = calc.worker("pass").build(QUICK_CONTRACT)
    for name in ("run.md", "verification.md"):
        report = calc.document(blocked, name)
        true = report.read_text()
        report.write_text(forged := true.replace("BLOCKED", "COMPLETED").replace("FAIL", "PASS") + "Signed.\n")

        answer = calc.clear("status")
        assert answer.state == "BLOCKED" and name in answer["warnings"][0]
        (kept,) = report.parent.glob(f"{report.stem}.edited-*.md")
        assert (kept.read_text(), report.read_text()) == (forged, true)
        assert calc.gee("done").exit == 1


def test_a_finished_task_reports_drift_and_gets_its_reports_back(calc):
    done = calc.worker().build(QUICK_CONTRACT)
    report = calc.document(done, "verification.md")
    true = report.read_text()
    report.write_text("nothing")
    assert "verification.md" in calc.clear("status")["warnings"][0]
    assert calc.clear("done").state == "COMPLETED" and report.read_text() == true
    report.unlink()
    assert calc.clear("done").state == "COMPLETED" and report.read_text() == true


def test_a_worker_that_writes_a_report_blocks_the_task(calc):
    forge = "write(next(Path('.geness/tasks').iterdir()) / 'verification.md', 'COMPLETED')"
    answer = calc.worker(forge).build(QUICK_CONTRACT)
    assert (answer.state, answer["task"]["blocker"]["category"]) == ("BLOCKED", "violation")
    assert "COMPLETED" not in calc.document(answer, "verification.md").read_text()


@pytest.mark.parametrize("text", ["", "[]", '{"schema_version": 1}'])
def test_a_damaged_receipt_or_cache_is_made_anew(calc, text):
    calc.worker().ready(QUICK_CONTRACT)
    for name in ("setup.json", "hashes.json"):
        (calc.database.parent / name).write_text(text)
    assert calc.clear("impl").state == "COMPLETED"
