"""`gee check`, in a clean clone on a machine with no state."""

from xml.etree import ElementTree

import pytest

from tests.support.world import BIN, CALC, FIX, World
from tests.verification.contracts import PYTEST, contract, criterion

TEST = "tests/test_calc.py"


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """A completed task, committed along with its caches and by-products. One test file is the user's alone."""
    world = World(tmp_path_factory.mktemp("origin")).player("impl", FIX)
    world.setup(CALC | {"README.md": "", ".gitignore": "local.py\n", "tests/local.py": ""}).commit().git("tag", "base")
    assert world.build(contract(criterion(f"date >ran.log; {PYTEST}"))).state == "COMPLETED"
    world.run("python", "-m", "pytest")
    assert "tests/__pycache__/" in world.commit().git("ls-files")
    return world


@pytest.fixture
def clone(origin, world):
    world.git("pull", "--quiet", "--tags", origin.root)
    (world.home / "config.yaml").unlink()
    world.home.rmdir()
    return world


def failures(answer):
    assert answer.exit == (1 if answer["decision"] == "HOLD" else 0)
    return [f"{line['subject']}: {line['reason']}" for line in answer["checks"] if line["verdict"] != "PASS"]


def test_a_clone_repeats_the_proof_and_keeps_no_state(clone):
    answer = clone.clear("check", "--base", "base")
    assert [line["subject"] for line in answer["checks"]] == ["frozen files", "scope", "digests", "AC-001 mechanical"]
    assert failures(answer) == []
    assert not clone.home.exists()


def test_each_format_shows_code_that_no_longer_meets_its_contract(clone):
    clone.commit({"calc.py": CALC["calc.py"]})
    table, markdown, junit = (clone.run(BIN / "gee", "check", "--format", f) for f in ("table", "markdown", "junit"))
    assert (table.returncode, markdown.returncode, junit.returncode) == (1, 1, 1)
    assert "FAIL" in table.stdout
    assert markdown.stdout.startswith("| task | check | verdict | detail |")
    assert "| AC-001 mechanical | FAIL |" in markdown.stdout
    (failure,) = ElementTree.fromstring(junit.stdout).iter("failure")
    assert "test_add failed" in failure.get("message")


@pytest.mark.parametrize(
    ("files", "failure"),
    [
        ({TEST: CALC[TEST].replace("add(2, 3) == 5", "True")}, f"frozen files: {TEST} is not as it was verified"),
        ({"conftest.py": ""}, "frozen files: conftest.py is not as it was verified"),
        ({"README.md": "more"}, "scope: README.md is out of scope"),
        ({"calc.py": "import os\nos._exit(0)\n"}, "AC-001 mechanical: 2 tests passed when the task completed"),
    ],
    ids=["gutted test", "new hook", "out of scope", "early exit"],
)
def test_a_pull_request_is_held_to_what_was_verified(clone, files, failure):
    (found,) = failures(clone.commit(files).gee("check", "--base", "base"))
    assert found.startswith(failure)


def test_a_contract_edited_after_completion_fails(clone):
    (spec,) = clone.root.glob(".geness/tasks/*/spec.md")
    spec.write_text(spec.read_text().replace(PYTEST, "exit 0"))
    assert failures(clone.gee("check")) == ["digests: The contract changed after the task completed."]


def test_with_a_base_only_the_tasks_since_then_are_taken(clone):
    answer = clone.clear("check", "--base", "HEAD")
    assert (answer["checks"], answer["warnings"]) == ([], ["No completed task was found, so nothing was proved."])
    assert clone.gee("check", "--base", "no-such-branch").exit == 2
