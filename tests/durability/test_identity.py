"""Which folders are the same project, and which the same workspace."""

import json
import shutil

import pytest

from tests.support.world import CALC, QUICK_CONTRACT


def ids(world, cwd=None, *flags):
    setup = world.clear("setup", "--yes", *flags, cwd=cwd)["setup"]
    return setup["project_id"], setup["workspace_id"]


def tasks(world, cwd=None):
    return [task["id"] for task in world.clear("tasks", cwd=cwd)["tasks"]]


def clone(world, to):
    world.git("clone", "--quiet", ".", to)


def worktree(world, to):
    world.git("worktree", "add", "--quiet", to)


def copy(world, to):
    shutil.copytree(world.root, to)


@pytest.mark.parametrize("make", [clone, worktree, copy])
def test_a_second_folder_shares_the_project_and_has_a_workspace_of_its_own(calc, make):
    task, first = calc.submit(QUICK_CONTRACT)["task"]["id"], ids(calc)
    make(calc.commit(), other := calc.folder / "other")
    assert calc.gee("status", cwd=other)["code"] == "SETUP_REQUIRED"

    second = ids(calc, other)
    assert second[0] == first[0] and second[1] != first[1]
    assert (tasks(calc), tasks(calc, other), ids(calc)) == ([task], [], first)


def test_a_copy_of_a_linked_worktree_leaves_the_original_its_workspace(calc):
    worktree(calc.commit(), linked := calc.folder / "linked")
    first = ids(calc, linked)
    second = ids(calc, shutil.copytree(linked, calc.folder / "copy"))
    assert first != second and (ids(calc, linked), ids(calc, calc.folder / "copy")) == (first, second)


@pytest.mark.parametrize("across_disks", [False, True])
def test_a_renamed_folder_keeps_its_workspace_and_its_run(calc, across_disks):
    first = ids(calc)
    calc.worker().ready(QUICK_CONTRACT)
    if across_disks:
        copy(calc, calc.folder / "renamed")
        shutil.rmtree(calc.root)
    else:
        calc.root.rename(calc.folder / "renamed")
    calc.root = calc.folder / "renamed"
    assert calc.clear("impl").state == "COMPLETED" and ids(calc) == first


@pytest.mark.parametrize("name", ["copy", "repo"])
def test_a_copy_does_not_take_the_workspace_of_an_original_that_moved(calc, name):
    task = calc.submit(QUICK_CONTRACT)["task"]["id"]
    copy(calc, calc.folder / "spare")
    moved = calc.root.rename(calc.folder / "moved")
    assert tasks(calc, moved) == [task]
    other = (calc.folder / "spare").rename(calc.folder / name)
    assert calc.gee("tasks", cwd=other)["code"] == "SETUP_REQUIRED"
    assert ids(calc, other) != ids(calc, moved) and tasks(calc, moved) == [task]


def test_repositories_of_the_same_name_never_collide(calc):
    calc.submit(QUICK_CONTRACT)
    (twin := calc.folder / "elsewhere/repo").mkdir(parents=True)
    calc.git("init", "--quiet", cwd=twin)
    assert ids(calc, twin)[0] != ids(calc)[0] and tasks(calc, twin) == []


def test_a_fork_takes_a_new_id(calc):
    first = ids(calc)
    clone(calc.commit(), fork := calc.folder / "fork")
    ids(calc, fork)
    assert ids(calc, fork, "--new-id")[0] != first[0] and ids(calc) == first


def test_an_id_that_changed_any_other_way_needs_attention(calc):
    task, file = calc.submit(QUICK_CONTRACT)["task"]["id"], calc.root / ".geness/project.json"
    true = file.read_text()
    file.write_text(changed := json.dumps(json.loads(true) | {"project_id": "another"}))
    assert {calc.gee(command)["code"] for command in ("status", "approve", "setup")} == {"SETUP_ATTENTION"}
    file.write_text(true)
    assert tasks(calc) == [task]
    file.write_text(changed)
    assert ids(calc, None, "--adopt-id")[0] == "another"


def test_a_deleted_geness_folder_comes_back_with_its_id_and_its_contract(calc):
    first, ready = ids(calc), calc.worker().ready(QUICK_CONTRACT)
    shutil.rmtree(calc.root / ".geness")
    assert ids(calc) == first
    assert calc.clear("impl").state == "COMPLETED" and "Fix add" in calc.document(ready, "spec.md").read_text()


def test_a_task_that_came_through_git_needs_fresh_approvals(calc):
    ready = calc.worker().ready(QUICK_CONTRACT)
    clone(calc.commit(), other := calc.folder / "other")
    shutil.rmtree(calc.home / "runtime")
    calc.root, task = other, ready["task"]["id"]
    ids(calc)
    assert f"gee contract {task}" in calc.clear("tasks").said
    assert calc.gee("impl", task).exit == 2

    taken = calc.clear("contract", task)
    assert (taken["pending"], taken["task"]["dir"]) == (
        {"kind": "contract", "digest": ready["task"]["contract_digest"]},
        ready["task"]["dir"],
    )
    assert calc.gee("impl")["code"] == "USER_APPROVAL_REQUIRED"
    calc.approve(taken)
    done = calc.approve(calc.clear("plan"))
    assert done.state == "COMPLETED" and "not written in this workspace" in done["warnings"][0]


def test_the_home_folder_is_never_taken_for_a_project(world):
    world.git("init", "--quiet", cwd=world.user)
    assert world.gee("setup", "--yes", cwd=world.user)["code"] == "SETUP_REQUIRED"
    assert not (world.user / ".geness").exists()


def test_setup_asks_first_and_overwrites_nothing(world):
    assert world.commit(CALC).gee("setup")["next"] == "gee setup --yes" and not (world.root / ".geness").exists()
    first = ids(world)
    world.commit({".geness/config.yaml": "# mine\nprofile: custom\n"})
    assert ids(world) == first and world.git("status", "--porcelain") == ""
