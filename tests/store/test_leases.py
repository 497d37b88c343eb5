"""One writer at a time, with real processes."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from functools import partial

import pytest

from geness.commands.build import run_control
from geness.store import lease
from geness.store.lease import Lease
from tests.support.launcher import signal_at
from tests.support.world import GATED, QUICK_CONTRACT, until

RACERS = 16
OTHER_CONTRACT = QUICK_CONTRACT.replace("Fix add", "Mend add")


def wait_for(start):
    until(start.exists)


def race(world, *commands):
    """Each command is its arguments and its folder. All are held back until the last has started."""
    held = partial(wait_for, world.folder / "start")
    racers = [world.start(*arguments, cwd=cwd, fault=held) for arguments, cwd in commands]
    (world.folder / "start").touch()
    return racers


def one_wins(world, racers):
    until(lambda: sum(racer.process.is_alive() for racer in racers) <= 1, 200)
    world.open_gate()
    answers = sorted((racer.answer() for racer in racers), key=lambda answer: answer.exit)
    assert [(each.exit, each["code"]) for each in answers] == [(0, None)] + [(1, "WRITER_ACTIVE")] * (RACERS - 1)
    assert answers[0].state == "COMPLETED" and len(world.envelopes()) == 1


def second_workspace(world, task):
    clone = world.folder / "clone"
    world.commit().git("clone", "--quiet", ".", clone)
    world.clear("setup", cwd=clone)
    world.approve(world.clear("contract", task, cwd=clone), cwd=clone)
    world.approve(world.clear("plan", cwd=clone), "--no-run", cwd=clone)
    return clone


def test_of_sixteen_in_one_workspace_one_writes(calc):
    calc.worker(GATED).ready(QUICK_CONTRACT)
    one_wins(calc, race(calc, *[(["impl"], calc.root)] * RACERS))
    calc.clear("trace", "--replay")


def test_of_sixteen_across_two_workspaces_one_writes(calc):
    clone = second_workspace(calc, calc.worker(GATED).ready(QUICK_CONTRACT)["task"]["id"])
    one_wins(calc, race(calc, *[(["impl"], calc.root), (["impl"], clone)] * (RACERS // 2)))
    assert sum("a + b" in (root / "calc.py").read_text() for root in (calc.root, clone)) == 1


def test_a_command_waits_for_a_holder_that_has_nothing_left_to_do(calc):
    task = calc.ready(QUICK_CONTRACT)["task"]["id"]
    folder = next(calc.home.rglob(f"locks/*{task}*"))
    closing_one = f"""
import time
from pathlib import Path
from geness.store.lease import Lease
Lease.claim(Path({str(folder)!r}), 99, {task!r}, Path({str(calc.root)!r}))
time.sleep(2)
"""
    with subprocess.Popen([sys.executable, "-c", closing_one]):
        until((folder / "99").exists)
        assert calc.gee("reopen").state == "REOPENED"


def test_sixteen_claim_one_task_on_a_new_database(calc):
    task = calc.submit(QUICK_CONTRACT)["task"]["id"]
    for file in calc.database.parent.glob("runtime.sqlite3*"):
        file.unlink()
    answers = [racer.answer() for racer in race(calc, *[(["contract", task], calc.root)] * RACERS)]
    assert {each["code"] for each in answers} - {"WRITER_ACTIVE"} == {None}, answers
    assert len(calc.events("TaskOpened")) == 1
    calc.clear("trace", "--replay")


def test_sixteen_make_a_task_each_on_a_new_database(calc):
    (calc.folder / "contract.md").write_text(f"---\n{QUICK_CONTRACT}---\n")
    racers = race(calc, *[(["contract", "--from", calc.folder / "contract.md"], calc.root)] * RACERS)
    assert [racer.answer()["code"] for racer in racers] == [None] * RACERS
    assert len(calc.clear("tasks")["tasks"]) == RACERS


def test_one_task_runs_in_a_working_tree_and_others_observe(calc):
    first, second = (calc.worker(GATED).ready(each)["task"]["id"] for each in (QUICK_CONTRACT, OTHER_CONTRACT))
    run = calc.at_work("impl", first)
    refused = calc.gee("impl", second)
    assert refused["code"] == "WRITER_ACTIVE" and first in refused.said
    assert calc.clear("status", first)["task"]["running"]
    calc.clear("trace", first, "--replay")
    calc.open_gate()
    assert run.answer().state == "COMPLETED"


def shorten_the_grace(world):
    """It sleeps the grace out, since asking `gee` again and again in the meantime would keep a core busy."""
    world.configure(timeouts={"takeover_seconds": 1})
    time.sleep(1)


def take_over(world, **options):
    def taken():
        answer = world.gee("resume", "--takeover", **options)
        return answer["code"] != "WRITER_ACTIVE" and answer

    shorten_the_grace(world)
    return until(taken)


def test_a_silent_holder_is_replaced_only_after_the_grace_and_on_request(calc):
    calc.configure(timeouts={"takeover_seconds": 3600})
    calc.worker(GATED).ready(QUICK_CONTRACT)
    run = calc.at_work("impl")
    run.signal(signal.SIGSTOP)
    assert calc.gee("resume", "--takeover")["code"] == "WRITER_ACTIVE"

    shorten_the_grace(calc)
    until(lambda: calc.gee("resume")["next"] == "gee resume --takeover")
    assert calc.strays()
    assert calc.worker().clear("resume", "--takeover").state == "COMPLETED"
    assert not calc.strays()


def be_impatient():
    run_control._STOP_SECONDS = 0


def test_cancelling_ends_the_worker_of_a_holder_that_is_stopped(calc):
    calc.worker(GATED).ready(QUICK_CONTRACT)
    run = calc.at_work("impl")
    run.signal(signal.SIGSTOP)
    assert (calc.clear("cancel", fault=be_impatient).state, calc.strays()) == ("CANCELLED", [])
    run.signal(signal.SIGCONT)
    assert run.answer().state == "CANCELLED"


def everything(world):
    """All that is stored, but for the log and the heartbeats."""
    files = [path for top in (world.home, world.root) for path in top.rglob("*") if path.is_file()]
    kept = [path for path in files if not {"logs", "locks"} & set(path.parts) and ".sqlite3" not in path.name]
    return {path: path.read_bytes() for path in kept}


def dumped(world):
    dumps = []
    for path in sorted(world.home.rglob("runtime.sqlite3")):
        with closing(sqlite3.connect(path)) as db:
            dumps.append(list(db.iterdump()))
    return dumps


@pytest.mark.parametrize("elsewhere", [False, True], ids=["here", "in another workspace"])
@pytest.mark.parametrize(
    "point",
    [
        "before effect RunWorker",
        "before commit WorkerFinished",
        "after commit WorkerFinished",
        "after writing run.md",
        "before effect Learn",
        "before commit EvidenceInspected",
    ],
)
def test_a_superseded_holder_writes_nothing_when_it_wakes(calc, point, elsewhere):
    task = calc.worker().ready(QUICK_CONTRACT)["task"]["id"]
    cwd = second_workspace(calc, task) if elsewhere else calc.root
    old = calc.start("impl", fault=partial(signal_at, point, signal.SIGSTOP))
    old.stopped()
    assert take_over(calc, cwd=cwd).state == "COMPLETED"

    before = everything(calc), dumped(calc), calc.steps()
    old.signal(signal.SIGCONT)
    assert (old.answer().exit, old.answer()["code"]) == (1, "WRITER_ACTIVE")
    assert (everything(calc), dumped(calc), calc.steps()) == before


def test_a_holder_that_wakes_leaves_its_successors_worker_alone(calc):
    calc.worker(GATED).ready(QUICK_CONTRACT)
    old = calc.at_work("impl")
    old.signal(signal.SIGSTOP)
    shorten_the_grace(calc)
    until(lambda: calc.gee("resume")["next"] == "gee resume --takeover")
    new = calc.at_work("resume", "--takeover")

    before = everything(calc), dumped(calc)
    old.signal(signal.SIGCONT)
    assert old.answer()["code"] == "WRITER_ACTIVE" and (everything(calc), dumped(calc)) == before
    calc.open_gate()
    assert new.answer().state == "COMPLETED" and len(calc.envelopes()) == 2


def shift_the_clock(seconds, real=time.time):
    time.time = lambda: real() + seconds


@pytest.mark.parametrize("days", [400, -400])
def test_a_jump_of_the_clock_neither_frees_a_live_holder_nor_keeps_a_silent_one(calc, days):
    jumped = partial(shift_the_clock, days * 86_400)
    calc.configure(timeouts={"takeover_seconds": 3600})
    calc.worker(GATED).ready(QUICK_CONTRACT)
    run = calc.at_work("impl")
    for file in calc.home.glob("runtime/**/locks/*/*"):
        os.utime(file, (time.time() - days * 86_400,) * 2)
    assert calc.gee("resume", "--takeover", fault=jumped)["code"] == "WRITER_ACTIVE"
    run.signal(signal.SIGSTOP)
    assert take_over(calc.worker(), fault=jumped).state == "COMPLETED"


def test_a_lease_file_that_a_power_cut_left_empty_is_a_dead_holders(tmp_path):
    (tmp_path / "3").touch()
    assert lease.holder(tmp_path).items() >= {"epoch": 3, "alive": False}.items()
    won = Lease.claim(tmp_path, 4, "task", tmp_path)
    assert won.current and lease.holder(tmp_path)["pid"] == os.getpid()
    assert Lease.claim(tmp_path, 4, "task", tmp_path) is Lease.claim(tmp_path, 3, "task", tmp_path) is None
    won.release(tidy=True)
