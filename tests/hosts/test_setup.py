"""`gee setup` names the real cause of each failure, and what to do about it."""

import shutil

import pytest

from geness.agents import plugins
from geness.commands.start import setup_checks
from geness.process import sandbox
from geness_protocols.config import UserConfig
from tests.support.hosts import DONE, PROGRAMS, REVIEW, WORK
from tests.support.model import Shell
from tests.support.world import BIN, CALC, QUICK_CONTRACT

# Runs a command as a user who isn't root and can't create a user namespace, as in most containers.
WITHOUT_USER_NAMESPACES = "bwrap --dev-bind / / --unshare-user --uid 1000 --gid 1000 --disable-userns --".split()


def checks(answer):
    return {check["name"]: check for check in answer["setup"]["checks"]}


def write_program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


def test_setup_shows_the_project_and_stores_a_profile_only_if_it_works(world):
    config = world.root / ".geness/config.yaml"
    world.commit(CALC)

    refused = world.gee("setup", "--yes", "--profile", "claude-only")
    assert checks(refused)["project"]["detail"] == f"repo, with its root at {world.root}"
    assert refused["code"] == "SETUP_ATTENTION" and "Install claude" in refused.said
    assert not config.exists()

    world.clear("setup", "--profile", "custom")
    assert "profile: custom" in config.read_text()


def test_a_home_inside_the_repository_is_not_blamed_on_the_profile(world):
    held = world.gee("setup", "--yes", "--profile", "custom", env=world.env | {"GENESS_HOME": str(world.root / "home")})

    assert "is inside the repository" in held.said
    assert held["next"] == "gee setup"


def test_a_wrong_path_and_a_host_that_does_not_start_are_told_apart(world):
    broken = write_program(world.folder / "broken", "echo 'libfoo.so is missing' >&2; exit 127")
    world.configure(profile="auto", hosts={"claude": {"path": broken}, "codex": {"path": "/no/such/program"}})

    found = checks(world.gee("setup", "--yes"))

    assert "libfoo.so is missing" in found["claude"]["detail"] and "Reinstall" in found["claude"]["remedy"]
    assert "/no/such/program" in found["codex"]["detail"] and "Correct" in found["codex"]["remedy"]


def test_a_server_that_does_not_start_is_reported_with_its_own_error(tmp_path, monkeypatch):
    broken = write_program(tmp_path / "server", "echo 'No module named mcp' >&2; exit 1")
    monkeypatch.setattr(plugins, "script_path", lambda _: broken)

    with pytest.raises(plugins.HandshakeError, match="No module named mcp"):
        plugins.count_server_tools()


@pytest.mark.parametrize(
    ("marker", "remedy"),
    [("dockerenv", "This container denies"), ("apparmor", "AppArmor denies"), ("neither", "Allow user namespaces")],
)
def test_a_denied_sandbox_shows_bubblewraps_error_and_the_remedy_for_the_machine(tmp_path, monkeypatch, marker, remedy):
    write_program(tmp_path / "bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    (tmp_path / marker).write_text("1\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr(sandbox, "probe_error", sandbox.probe_error.__wrapped__)  # The real result stays cached.
    monkeypatch.setattr(setup_checks, "_CONTAINER_MARKERS", (tmp_path / "dockerenv",))
    monkeypatch.setattr(setup_checks, "_APPARMOR_RESTRICTION", tmp_path / "apparmor")

    check = setup_checks.check_sandbox(UserConfig())

    assert "bwrap: setting up uid map: Permission denied" in check["detail"]
    assert check["remedy"].startswith(remedy)


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
def test_without_user_namespaces_hosts_work_only_once_the_user_turns_the_sandbox_off(hosted, model):
    hosted.program = (*WITHOUT_USER_NAMESPACES, BIN / "gee")
    hosted.configure(roles={"impl": "claude", "verify": "codex"})
    model.on(WORK, Shell("sed -i 's/a - b/a + b/' calc.py"), DONE)
    model.on(REVIEW, Shell("cat calc.py"), *model.scripts[REVIEW])

    refused = hosted.gee("setup")
    assert refused["code"] == "SETUP_ATTENTION" and "Install bubblewrap" not in refused.said
    assert all("bwrap: Creating new namespace failed" in checks(refused)[name]["detail"] for name in PROGRAMS)

    hosted.configure(sandbox="off")
    answer = hosted.build(QUICK_CONTRACT)

    assert answer.state == "COMPLETED", answer
    assert "return a + b" in model.asked(REVIEW)[-1].results[0]
    assert "No sandbox" in hosted.document(answer, "verification.md").read_text()
