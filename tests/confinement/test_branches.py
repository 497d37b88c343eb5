"""The base of a change, and the name of its branch."""

import os

import pytest

from geness.problem import Problem
from geness.tree import git
from tests.support.world import FIX, QUICK_CONTRACT


def test_while_main_is_being_merged_its_changes_belong_to_the_base(world):
    start = world.commit({"a": "1"}).git("rev-parse", "HEAD")
    main = world.commit({"b": "main's"}).git("rev-parse", "HEAD")
    world.git("switch", "--create", "work", start)
    work = world.commit({"c": "the branch's"}).git("rev-parse", "HEAD")
    assert git.merge_base(world.root, "main") == start
    world.git("merge", "--no-commit", "main")
    assert git.merge_base(world.root, "main") == main
    assert git.merge_base(world.root, "HEAD") == work


@pytest.mark.parametrize("remote", ["origin", "upstream"])
def test_a_branch_that_only_a_remote_has_is_found(world, remote):
    main = world.commit({"a": "1"}).git("rev-parse", "HEAD")
    world.git("switch", "--create", "work")
    world.commit({"a": "2"}).git("clone", "--origin", remote, ".", world.folder / "clone")
    assert git.merge_base(world.folder / "clone", "main") == main
    with pytest.raises(Problem):
        git.merge_base(world.folder / "clone", "trunk")


def test_a_task_runs_on_a_branch_whose_name_is_latin_1(calc):
    calc.git("switch", "--quiet", "--create", os.fsdecode(b"caf\xe9"))
    assert calc.player("impl", FIX).build(QUICK_CONTRACT).state == "COMPLETED"
