"""`gee pr`, from a bare branch and from a task."""

import shutil

import pytest

from tests.proof.fees import CAPPED, FIX, PROJECT
from tests.support.world import CONTRACT, QUICK_CONTRACT


def on_a_branch(world):
    world.commit().git("switch", "--quiet", "--create", "topic")
    return world


def test_a_bare_branch_is_described_by_its_commit_and_its_proof(world):
    on_a_branch(world.commit(PROJECT)).write(FIX)
    message = "Cap the late fee\n\nA fee of <b>3000</b> upset\n@kim.\n\nSigned-off-by: tester"
    world.git("commit", "--all", f"--message={message}")

    done = world.typed("pr")

    lines = done.stdout.splitlines()
    assert (done.returncode, done.stderr) == (0, "") and len(lines) <= 30
    assert lines[:3] == ["## Cap the late fee", "", r"A fee of \<b\>3000\</b\> upset `@kim`."]
    assert "| **new tests** | 1 failed" in done.stdout and "Signed-off-by" not in done.stdout
    assert any("Shown by" in line and "test_cap" in line for line in lines)
    assert "`fee(40)`: `1200` → `500`" in done.stdout


def test_a_change_that_is_not_proved_is_described_as_such(world):
    on_a_branch(world.commit(PROJECT)).commit({"late.py": CAPPED.replace("30", "31")}).commit({"NOTES.md": "Notes\n"})

    answer = world.clear("pr", "--base", "main")

    assert "**Not proved" in answer["text"] and "**Fails:**" in answer["text"] and "- work\n- work" in answer["text"]
    assert answer["warnings"] == ["The change is not proved, and the description says so."]


def test_with_no_change_or_no_base_there_is_nothing_to_describe(world):
    world.commit(PROJECT)
    assert "nothing to describe" in world.gee("pr").said

    world.git("branch", "--move", "trunk")

    assert world.gee("pr")["next"] == "gee pr --base REF"
    assert world.gee("pr", "--base", "nowhere").exit == 2


@pytest.mark.slow
def test_a_task_is_described_from_its_record_until_the_code_changes(calc):
    on_a_branch(calc).worker().build(CONTRACT + "decisions: [Negative numbers are allowed]\n")
    calc.commit()

    text = calc.clear("pr")["text"]

    assert len(text.splitlines()) <= 30 and text == calc.clear("pr", "fix-add")["text"]
    assert "**Decided:** Negative numbers are allowed" in text and "**Proved: 1 of 1 criteria pass.**" in text
    assert "**Not checked:** No reviewer" in text

    calc.commit({"calc.py": "def add(a, b):\n    return 5\n"})

    assert "**Not proved as it is now: no task verified the current calc.py.**" in calc.clear("pr")["text"]


def test_a_task_that_came_through_git_is_checked_again(calc):
    on_a_branch(calc).worker().build(QUICK_CONTRACT)
    calc.commit()
    shutil.rmtree(calc.home / "runtime")

    assert calc.clear("pr")["text"].startswith("## Fix add\n\n**Proved")


def test_a_task_with_no_verdict_has_nothing_to_describe(calc):
    calc.worker().ready(QUICK_CONTRACT)

    assert calc.gee("pr", "fix-add")["code"] == "WRONG_STAGE"
