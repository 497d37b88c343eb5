"""The `pre-push` hook: its cases by its own entry point, and once through the real pre-commit."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from geness.commands.ci.pre_push import base_of_push
from tests.ci.runner import REPOSITORY
from tests.proof.fees import CAP_TEST, CAPPED, FIX, LATE, PROJECT, TESTS
from tests.support.world import QUICK_CONTRACT, World

(HOOK,) = YAML(typ="safe").load(REPOSITORY / ".pre-commit-hooks.yaml")


def publish(world, files):
    world.git("init", "--quiet", "--bare", world.folder / "remote")
    world.git("remote", "add", "origin", world.folder / "remote")
    world.commit(files).git("push", "--quiet", "origin", "main")
    world.git("switch", "--quiet", "--create", "topic")
    return world


def hook(world, **variables):
    env = world.env | {f"PRE_COMMIT_{name}": value for name, value in variables.items()}
    return world.run(*shlex.split(HOOK["entry"]), env=env)


@pytest.mark.parametrize("update", ["rebase", "merge"])
def test_other_peoples_commits_are_no_part_of_a_push(world, update):
    publish(world, {"a": "1"}).commit({"b": "1"}).git("push", "--quiet", "origin", "topic")
    remote_tip = world.git("rev-parse", "HEAD")
    world.commit({"b": "2"})
    assert remote_tip.startswith(base_of_push(world.root, "topic", remote_tip))
    world.git("switch", "--quiet", "main")
    world.commit({"a": "2"}).git("push", "--quiet", "origin", "main")
    world.git("switch", "--quiet", "topic")

    world.git(update, "--quiet", "main")

    assert world.git("rev-parse", "main").startswith(base_of_push(world.root, "topic", remote_tip))


def test_the_first_push_of_a_repository_goes_through_and_claims_nothing(world):
    done = hook(world.commit(PROJECT), LOCAL_BRANCH="refs/heads/main")

    assert done.returncode == 0 and "Nothing was proved" in done.stdout


def test_a_file_that_was_never_added_does_not_help_the_pushed_commit(world):
    publish(world, PROJECT).commit(FIX | {"late.py": "from cap import CAP\n" + CAPPED.replace("500", "CAP")})
    world.write({"cap.py": "CAP = 500\n"})

    done = hook(world, FROM_REF="main", TO_REF="topic")

    assert done.returncode == 1 and "No module named 'cap'" in done.stdout


@pytest.mark.slow
def test_a_branch_that_is_not_checked_out_is_proved_with_the_users_environment(world):
    project = {"src/late.py": LATE, "tests/test_late.py": TESTS, ".gitignore": ".venv/\n", "pytest.ini": "[pytest]\n"}
    publish(world, project).commit({"src/late.py": CAPPED, "tests/test_late.py": TESTS + CAP_TEST})
    world.git("switch", "--quiet", "main")
    world.run(sys.executable, "-m", "venv", "--without-pip", ".venv", check=True)
    (packages,) = world.root.glob(".venv/lib/*/site-packages")
    (packages / "pytest").symlink_to(pytest.__path__[0])
    (packages / "editable.pth").write_text(f"{world.root / 'src'}\n{os.path.dirname(pytest.__path__[0])}\n")

    done = hook(world, FROM_REF="main", TO_REF="topic")

    assert done.returncode == 0 and "a test detects the change" in done.stdout, done.stdout
    assert ".venv/bin/python" in done.stdout and world.git("status", "--porcelain") == ""


def test_a_pushed_task_is_checked_by_its_contract(calc):
    publish(calc, {}).worker().build(QUICK_CONTRACT)
    calc.commit().write({"notes.txt": "Not for the push.\n"})

    done = hook(calc)

    assert done.returncode == 0 and "AC-001" in done.stdout, done.stdout


@pytest.mark.slow
def test_pre_commit_stops_an_unproved_push_and_lets_a_proved_one_through_in_a_linked_worktree_too(world, tmp_path):
    source = World(tmp_path / "source")
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", ":!tests"]
    for name in subprocess.check_output(listing, cwd=REPOSITORY, text=True).splitlines():
        if (REPOSITORY / name).exists():
            (source.root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, source.root / name)
    revision = source.commit().git("rev-parse", "HEAD")
    world.env |= {name: value for name, value in os.environ.items() if name.startswith(("PIP_", "SSL_"))}
    world.env["PIP_CONSTRAINT"] = str(REPOSITORY / "constraints.txt")
    # This test of the project's would see what Git and pre-commit set for the hook.
    unaware = "\n\ndef test_env():\n    assert 'GIT_DIR' not in os.environ and 'py_env' not in os.environ['PATH']\n"
    config = f"repos: [{{repo: {source.root}, rev: '{revision}', hooks: [{{id: geness}}]}}]\n"
    world.git("init", "--quiet", "--bare", world.folder / "remote")
    world.git("remote", "add", "origin", world.folder / "remote")
    world.commit(PROJECT | {".pre-commit-config.yaml": config, ".gitignore": "__pycache__\n"})
    world.run("pre-commit", "install", "--hook-type", "pre-push", check=True)

    def push(ref, cwd=None):
        done = world.run("git", "push", "origin", ref, cwd=cwd, timeout=900)
        return done.returncode, done.stdout + done.stderr

    code, said = push("main")
    assert code == 0 and "Nothing was proved" in said, said

    world.commit({"late.py": CAPPED})
    code, said = push("main")
    assert code == 1 and "Not proved" in said, said

    linked = world.folder / "linked"
    world.git("worktree", "add", "--quiet", "-b", "topic", linked)
    (linked / "test_late.py").write_text("import os\n" + FIX["test_late.py"] + unaware)
    world.git("commit", "--all", "--message=Test the cap", cwd=linked)
    code, said = push("topic", linked)
    assert code == 0 and "a test detects the change" in said, said

    # This checkout is still on main, which is not proved.
    world.git("push", "--quiet", "--delete", "origin", "topic")
    code, said = push("topic")
    assert code == 0 and "a test detects the change" in said, said
    assert world.git("status", "--porcelain") == ""
