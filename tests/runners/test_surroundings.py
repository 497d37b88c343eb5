"""The environment, the home folder and the limits that a check and `prepare` get."""

import subprocess

import psutil
import pytest

from geness.process import process_tree, sandbox
from geness.proof.running.command_output import cause_of_failure, failure_signature
from geness_protocols.agreement.contract import Expect
from tests.runners.projects import Project
from tests.verification.contracts import confined

MOVED_FOLDERS = ("XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "GRADLE_USER_HOME", "PNPM_HOME", "BUN_INSTALL")


@pytest.fixture
def user(tmp_path, monkeypatch):
    """A home folder with a setting, a toolchain and a link in it."""
    home = tmp_path / "user"
    files = {".npmrc": "mine", ".gitconfig": "", ".local/share/tool/bin": "tool", ".gradle/init.gradle": ""}
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    (home / "link").symlink_to(".npmrc")
    monkeypatch.setenv("HOME", str(home))
    for name in MOVED_FOLDERS:
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def fresh_probe():
    sandbox.probe_error.cache_clear()
    yield
    sandbox.probe_error.cache_clear()


def succeeds(project, command):
    return project.run(command).run.exit_code == 0


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_check_runs_as_in_ci_and_has_no_terminal(tmp_path, monkeypatch):
    monkeypatch.setenv("CI", "false")
    command = 'test "$CI" = true && test ! -t 0 && test ! -t 1 && ! (: </dev/tty)'
    assert succeeds(Project(tmp_path / "calc"), command)


@confined
def test_a_check_reads_the_real_home_and_writes_to_one_that_is_thrown_away(tmp_path, user):
    project = Project(tmp_path / "calc")
    before = files_in(user)
    assert succeeds(project, f'test "$HOME" = {user} && grep mine ~/.npmrc ~/link && grep tool ~/.local/share/tool/bin')
    writes = "mkdir ~/.app ~/.local/share/app && touch ~/.app/x && git config --global user.name check"
    assert succeeds(project, writes)
    assert succeeds(project, writes)
    for path in (".npmrc", "link", ".local/share/tool/bin", ".gradle/init.gradle"):
        assert not succeeds(project, f"echo changed >~/{path}")
    assert files_in(user) == before


@confined
def test_a_project_and_a_temporary_folder_inside_the_home_folder_can_be_written(user, monkeypatch):
    (user / "tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(user / "tmp"))
    project = Project(user / "code/calc")
    assert succeeds(project, "touch here ~/tmp/there $GENESS_JUNIT")
    assert not succeeds(project, "touch ../beside")
    assert (project.root / "here").exists()


@confined
def test_downloads_reach_the_real_caches_and_the_rest_of_what_prepare_wrote_reaches_its_checks(tmp_path, user):
    caches = [".bun/install/cache", ".local/share/pnpm", ".local/share/hatch", ".gradle/caches", ".m2/repository"]
    folders = [*caches, ".sdk", ".config/sdk"]
    prepare = f"cd; for folder in {' '.join(folders)}; do mkdir -p $folder && echo >>$folder/x; done; echo >>.sdkrc"
    project = Project(tmp_path / "calc", prepare=prepare)
    before = files_in(user)

    assert project.prepare() is None
    assert project.prepare() is None

    assert files_in(user) == before | {f"{cache}/x": b"\n\n" for cache in caches}
    assert succeeds(project, "cd; test $(cat .sdk/x .config/sdk/x .sdkrc | wc -l) = 6")
    assert not succeeds(Project(tmp_path / "other"), "test -e ~/.sdk")


@confined
def test_a_link_in_place_of_a_cache_opens_none_of_the_users_files(tmp_path, user):
    project = Project(tmp_path / "calc", prepare="ln -sf ~/.local/share/tool ~/.yarn; ln -s ~/.local/share/tool ~/.sdk")
    assert project.prepare() is None
    assert not succeeds(project, "echo changed >~/.sdk/bin || echo changed >~/.local/share/tool/bin")
    assert not (user / ".yarn").is_symlink()


@confined
@pytest.mark.parametrize(
    ("manifest", "variable", "cache"),
    [
        ("Cargo.toml", "CARGO_HOME", "registry"),
        ("go.mod", "GOPATH", "pkg"),
        ("build.gradle", "GRADLE_USER_HOME", "caches"),
    ],
)
def test_a_cache_that_a_variable_has_moved_can_be_written(tmp_path, user, monkeypatch, manifest, variable, cache):
    monkeypatch.setenv(variable, str(user / "elsewhere"))
    project = Project(tmp_path / "calc", {manifest: ""})
    assert succeeds(project, f"touch ${variable}/{cache}/x")
    assert not succeeds(project, f"touch ${variable}/config")
    assert not (user / "elsewhere" / cache / "x").exists()


def test_a_user_without_a_home_folder_gets_one(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "file/none"))
    assert succeeds(Project(tmp_path / "calc"), "touch ~/x")


def test_a_writable_folder_is_created(tmp_path, user):
    assert succeeds(Project(tmp_path / "calc", writable=("~/data/app",)), "touch ~/data/app/x")
    assert (user / "data/app/x").exists()


@confined
def test_prepare_can_check_out_submodules_and_cannot_add_a_hook(tmp_path, user):
    script = """
        git init -q library; git -C library commit -q --allow-empty -m first
        git init -q origin; git -C origin submodule -q add ../library; git -C origin commit -qm first
        git clone -q origin calc
    """
    (user / ".gitconfig").write_text('[user]\nname=a\nemail=a\n[protocol "file"]\nallow=always\n')
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True, capture_output=True)
    project = Project(tmp_path / "calc", prepare="git submodule update --init && ! touch .git/hooks/pre-commit")
    assert project.prepare() is None
    assert (project.root / "library/.git").exists()
    assert "Read-only" in Project(project.root, prepare="touch .git/x").prepare()


def test_a_failing_prepare_shows_the_cause_that_a_stack_trace_follows(tmp_path):
    frames = "".join(f"    at step{number} (/tools/installer/dist/index.js:{number}:7)\n" for number in range(50))
    output = "Resolving\n" * 99 + "Error: EROFS: read-only file system, mkdir '/opt/store'\n" + frames + "Node.js v20\n"
    failure = Project(tmp_path / "calc", {"output": output}, prepare="cat output; exit 3").prepare()
    assert failure.startswith("exit 3: Error: EROFS: read-only file system, mkdir '/opt/store'")
    assert "step" not in failure


def test_a_failure_that_names_no_error_is_shown_by_its_last_lines():
    assert cause_of_failure("\n".join("abcdef")) == "c | d | e | f"


def test_a_pattern_that_would_never_finish_ends_with_the_time_limit(tmp_path):
    project = Project(tmp_path / "calc", {"output": "done " + "a" * 5000 + "!"})
    outcome = project.run("cat output", expect=Expect(matches=r"^done (a|aa|\w+\s?)+$"), timeout_seconds=2)
    assert outcome.run.failure_reason == "timed out"
    assert "expect.matches" in outcome.output
    assert project.run("cat output", expect=Expect(matches=r"^done a+!$")).run.matched


def test_a_command_that_the_system_cannot_start_says_why(tmp_path):
    project = Project(tmp_path / "calc")
    project.checker.variables["LONG"] = "x" * 3_000_000
    outcome = project.run("true")
    assert not outcome.run.ran
    assert "too long" in outcome.output


@pytest.mark.parametrize("folder", ["/tmp", "/private/tmp", "/var/folders/zz/T", "/private/var/folders/zz/T"])
def test_a_temporary_path_does_not_change_a_failures_signature(folder):
    signatures = {failure_signature(None, f"no file {folder}/{name}") for name in ("one", "two")}
    assert len(signatures) == 1
    assert failure_signature(None, f"bad file {folder}/one") not in signatures


def test_a_process_whose_environment_cannot_be_read_is_passed_over(monkeypatch):
    def environ(_):
        raise SystemError

    monkeypatch.setattr(psutil.Process, "environ", environ)
    monkeypatch.delenv(process_tree.ROLE, raising=False)
    process_tree.end_process_tree("no such process_tag")
    assert process_tree.caller_role() is None


@pytest.mark.parametrize(("platform", "program"), [("linux", "bwrap"), ("darwin", "sandbox-exec")])
def test_a_failed_probe_gives_the_sandboxs_own_error(tmp_path, monkeypatch, fresh_probe, platform, program):
    monkeypatch.setattr("sys.platform", platform)
    monkeypatch.setattr("geness.process.seatbelt.PROGRAM", "sandbox-exec")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert sandbox.probe_error() == f"{program} is not installed."

    sandbox.probe_error.cache_clear()
    (tmp_path / program).write_text("#!/bin/sh\necho 'Operation not permitted' >&2\nexit 1\n")
    (tmp_path / program).chmod(0o700)
    assert (sandbox.available(), sandbox.probe_error()) == (None, "Operation not permitted")
