"""`gee prune` lists first, and takes only what is finished or lost."""

import os
import shutil
import time
from pathlib import Path

import pytest

from tests.support.world import CALC, QUICK_CONTRACT


def evidence_of(world, answer):
    (folder,) = world.home.glob(f"runtime/*/*/evidence/{answer['task']['id']}")
    return folder


def age(folder, days):
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - days * 86_400,) * 2)


def finished(world):
    world.write(CALC)
    return world.worker().build(QUICK_CONTRACT)


@pytest.mark.slow
def test_it_lists_first_and_then_removes_only_old_finished_runs(calc):
    old, recent = finished(calc), finished(calc)
    calc.write(CALC)
    unfinished = calc.ready(QUICK_CONTRACT)
    (lessons := calc.home / "memory/repo--another/events.jsonl").parent.mkdir(parents=True)
    lessons.touch()
    age(calc.home, 31)
    age(evidence_of(calc, recent), 29)
    before, doomed = set(calc.home.rglob("*")), evidence_of(calc, old)

    listed = calc.clear("prune")
    assert listed["paths"] == [str(doomed)] and set(calc.home.rglob("*")) == before
    calc.clear(*listed["next"].split()[1:])
    assert set(calc.home.rglob("*")) == {path for path in before if not path.is_relative_to(doomed)}
    assert calc.clear("impl", unfinished["task"]["id"]).state == "COMPLETED"


def test_a_pruned_task_stays_completed_and_keeps_its_proof(calc):
    done = finished(calc)
    report = calc.document(done, "verification.md")
    proof = report.read_text()
    assert {Path(path).parent.name for path in calc.clear("prune", "--yes", "--days", 0)["paths"]} == {
        "evidence",
        "logs",
    }

    for command in (["done"], ["status", "--verbose"], ["trace", "--replay"]):
        assert calc.clear(*command).state == "COMPLETED"
    calc.clear("check")
    assert "pruned" in calc.gee("evidence", done["task"]["criteria"][0]["evidence"]).said

    calc.document(done, "run.md").unlink()
    calc.clear("done")
    assert calc.document(done, "run.md").exists() and report.read_text() == proof


def test_a_size_limit_takes_the_oldest_first(calc):
    folders = [evidence_of(calc, finished(calc)) for _ in range(2)]
    for days, folder in zip((2, 1), folders, strict=True):
        (folder / "large").write_bytes(bytes(600_000))
        age(folder, days)
    assert calc.clear("prune", "--max-mb", 1)["paths"] == [str(folders[0])]


@pytest.mark.parametrize(
    ("fate", "pruned"), [("deleted", True), ("deleted while unfinished", False), ("renamed", False), ("kept", False)]
)
def test_a_workspace_is_an_orphan_only_once_it_is_gone_and_finished(calc, fate, pruned):
    calc.commit().git("clone", "--quiet", ".", other := calc.folder / "other")
    workspace = calc.clear("setup", cwd=other)["setup"]["workspace_id"]
    calc.submit(QUICK_CONTRACT, cwd=other)
    if "unfinished" not in fate:
        calc.clear("cancel", cwd=other)
    if fate == "renamed":
        calc.clear("status", cwd=other.rename(calc.folder / "renamed"))
    elif fate != "kept":
        shutil.rmtree(other)

    calc.clear("prune", "--yes")
    assert bool(list(calc.home.glob(f"runtime/*/{workspace}"))) != pruned


def test_a_worktree_is_no_orphan_because_its_repository_moved(calc):
    calc.commit().git("worktree", "add", "--quiet", other := calc.folder / "other")
    workspace = calc.clear("setup", cwd=other)["setup"]["workspace_id"]
    calc.submit(QUICK_CONTRACT, cwd=other)
    calc.clear("cancel", cwd=other)

    calc.clear("prune", "--yes", cwd=calc.root.rename(calc.folder / "moved"))
    assert list(calc.home.glob(f"runtime/*/{workspace}"))
