"""Every failure but a failing test has a way through, which it prints and which reviewers see."""

import shlex

import pytest

from geness.proof.waivers import declared_in_commits
from tests.proof.fees import FIX, LATE, PROJECT, TESTS, again, failures, notes, prove, statuses, trailers

RAISED = {"late.py": LATE.replace("30", "35"), "test_late.py": TESTS.replace("60", "70")}


@pytest.mark.slow
def test_a_changed_expectation_is_shown_and_passes_with_the_one_waiver_that_it_prints(world):
    answer = prove(world, {}, RAISED)

    assert list(failures(answer)) == ["old tests"]
    assert "== 60" in failures(answer)["old tests"] and "== 70" in failures(answer)["old tests"]
    assert trailers(answer) == ["Geness-Accept: test_two_days"]

    waived = world.gee(*shlex.split(answer["next"])[1:])
    assert not failures(waived)
    assert waived["checks"][0]["subject"] == "waived"

    world.git("commit", "--all", "--message=Raise the fee", "--message=Geness-Accept: test_two_days")
    assert "tester in" in notes(again(world, "--base", "HEAD~1"), "waived")


def test_no_waiver_clears_a_failing_test(world):
    answer = prove(
        world, {}, {"late.py": RAISED["late.py"]}, "--refactor", "--accept=test_two_days", "--accept=late.py"
    )

    assert (list(failures(answer)), trailers(answer)) == (["checks"], [])


def test_edits_that_change_nothing_in_the_product_pass_with_no_flag(world):
    before = {"late.py": '__version__ = "1.0"\n\n\ndef fee(days):\n    total = days * 30\n    return total\n'}
    after = {
        "late.py": '__version__ = "1.1"\n\n\ndef fee(days: int) -> int:\n    due = days * 30\n    return due\n',
        "docs/conf.py": "project = 'late'\n",
        ".devcontainer/setup.sh": "pip install pytest\n",
    }

    answer = prove(world, before, after)

    assert not failures(answer)
    assert statuses(answer) == {
        "late.py": "inert",
        "docs/conf.py": "not_checked",
        ".devcontainer/setup.sh": "not_checked",
    }


@pytest.mark.slow
def test_in_a_refactoring_a_test_may_follow_a_renamed_module_and_expect_nothing_else(world):
    world.commit(PROJECT).git("mv", "late.py", "fees.py")
    world.write({"test_late.py": TESTS.replace("late", "fees")})

    assert not failures(again(world, "--refactor"))

    world.write({"fees.py": RAISED["late.py"], "test_late.py": RAISED["test_late.py"].replace("late", "fees")})
    assert "old tests" in failures(again(world, "--refactor"))


@pytest.mark.parametrize(
    ("messages", "is_refactoring"),
    [
        (["refactor(fees): split", "docs: explain", "chore: tidy"], True),
        (["Split\n\nGeness-Refactor: only moves code"], True),
        (["refactor: split", "fix: cap"], False),
        (["refactor!: drop the old name"], False),
        (["docs: explain"], False),
    ],
)
def test_commits_declare_a_refactoring_by_a_trailer_or_if_all_are_of_such_a_type(world, messages, is_refactoring):
    base = world.commit(FIX).git("rev-parse", "HEAD")
    for message in messages:
        world.git("commit", "--allow-empty", f"--message={message}")

    waivers = list(declared_in_commits(world.root, base, has_uncommitted_code=False))

    assert [waiver.name for waiver in waivers] == [None] * is_refactoring
