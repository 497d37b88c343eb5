"""Each example, copied out and taken through as its README says."""

import shutil
from pathlib import Path

import pytest

from tests.support.world import World
from tests.verification.outside import lend_registries

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"


def taken_through(folder, name):
    world = lend_registries(World(folder))
    shutil.copytree(EXAMPLES / name, world.root, dirs_exist_ok=True)
    world.configure(roles={"impl": {"command": ["python3", "scripted_worker.py"]}})
    world.setup({}).approve(world.clear("contract", "--from", "contract.md"))
    done = world.approve(world.clear("plan"))
    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 1), done
    return world, world.document(done, "verification.md").read_text()


def test_a_web_service_under_uv_gets_a_new_package_and_a_port(tmp_path):
    world, report = taken_through(tmp_path, "fastapi")
    assert "| 1 failed, 1 passed | 2 passed |" in report
    assert "modified `uv.lock`" in report

    world.commit().git("clone", "--quiet", world.root, tmp_path / "clone")
    world.clear("check", "--base", "HEAD~1", cwd=tmp_path / "clone")


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_a_vitest_project_gets_its_test_first(tmp_path):
    _, report = taken_through(tmp_path, "vitest")
    assert "| 1 failed, 1 passed | 2 passed |" in report
    (detecting,) = [line for line in report.splitlines() if "Failing without the change" in line]
    assert "counts quantities" in detecting
    assert "No per-test report" not in report
