"""Nothing that a check writes outside its tree outlives it, and a sealed check writes nothing real at all."""

import asyncio
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from geness.process.scratch import temporary_folder
from tests.confinement.conftest import check, files_in, write

EVERYWHERE = ["in place", "in a copy", "sealed"]
CONNECT = """python -c 'import socket; socket.socket(socket.AF_UNIX).connect("{}")'"""


@pytest.mark.parametrize("where", EVERYWHERE)
def test_a_check_reads_caches_and_temporary_files_and_changes_none(sandboxed, where):
    files = ["user/.cache/pre-commit/hook.py", "user/.cache/shop/old.stale", "user/.npm/index", "temp/input.txt"]
    write(sandboxed.folder, dict.fromkeys(files, "real\n"))
    before = files_in(sandboxed.user), files_in(sandboxed.temp)
    for name in files:
        path = sandboxed.folder / name
        sandboxed.passes(f"grep real {path} && echo more >>{path} && rm {path} && touch {path}.new $(mktemp)", where)
    assert (files_in(sandboxed.user), files_in(sandboxed.temp)) == before
    assert list(sandboxed.temp.iterdir()) == [sandboxed.temp / "input.txt"]


def test_a_file_too_large_or_too_deep_to_mirror_is_read_and_kept(sandboxed):
    files = {f".cache/many/{number}": "real" for number in range(400)} | {".cache/model": "real" * 100_000}
    write(sandboxed.user, files)
    before = files_in(sandboxed.user)
    sandboxed.passes("grep -q real ~/.cache/model && grep real ~/.cache/many/7")
    sandboxed.run("rm -r ~/.cache/many/*; echo >~/.cache/model")
    assert files_in(sandboxed.user) == before


def test_pytest_gets_a_temporary_folder_although_it_left_one_in_the_real_one(sandboxed):
    write(sandboxed.root, {"test_a.py": "def test_a(tmp_path):\n    (tmp_path / 'x').touch()\n"})
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=sandboxed.root, check=True, capture_output=True)
    sandboxed.passes("python -m pytest -q")


def test_prepare_fills_the_real_caches_and_a_check_does_not(sandboxed):
    command = "mkdir -p ~/.npm ~/.cache/pip && touch ~/.npm/{0} ~/.cache/pip/{0}"
    sandboxed.passes(command.format("check"))
    sandboxed.allow(prepare=command.format("prepare"))
    assert asyncio.run(sandboxed.checker.prepare()) is None
    assert set(files_in(sandboxed.user)) == {".npm/prepare", ".cache/pip/prepare"}


def test_a_compilers_cache_is_kept_by_geness_and_a_sealed_check_only_reads_it(sandboxed, monkeypatch):
    monkeypatch.setenv("GOCACHE", str(sandboxed.user / "go-cache"))
    sandboxed.passes("echo compiled >$GOCACHE/entry")
    sandboxed.passes("grep compiled $GOCACHE/entry && rm $GOCACHE/entry && touch $GOCACHE/mutant", "sealed")
    assert sandboxed.passes("ls $GOCACHE").split() == ["entry"]
    assert files_in(sandboxed.user) == {}


def test_a_sealed_check_changes_neither_granted_folders_nor_what_prepare_made(sandboxed):
    write(sandboxed.user, {"data/rows": "real"})
    write(sandboxed.root, {"app.py": "real"})
    sandboxed.allow(writable=("~/data", "out"), prepare="mkdir ~/.sdk && echo real >~/.sdk/tool")
    assert asyncio.run(sandboxed.checker.prepare()) is None
    sandboxed.passes(f"rm ~/data/rows {sandboxed.root}/app.py && touch out/x && ! rm ~/.sdk/tool", "sealed")
    sandboxed.passes("grep real ~/data/rows && grep real app.py && grep real ~/.sdk/tool && test ! -e out/x")


def test_a_sealed_check_has_no_network_although_the_contract_grants_it(sandboxed):
    sandboxed.allow(network=True)
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = f'python -c "import socket; socket.create_connection({server.getsockname()})"'
        sandboxed.passes(command, "in a copy")
        assert "refused" in sandboxed.run(command, "sealed").output


@pytest.mark.parametrize("place", ["user/run", "temp", "shop"])
def test_a_sealed_check_reaches_its_own_sockets_and_no_other(sandboxed, place):
    (sandboxed.folder / place).mkdir(exist_ok=True)
    path = sandboxed.folder / place / "s"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        sandboxed.passes(CONNECT.format(path))
        assert "Error" in sandboxed.run(CONNECT.format(path), "sealed").output
    own = "import socket as s; a = s.socket(s.AF_UNIX); a.bind('own'); a.listen(); s.socket(s.AF_UNIX).connect('own')"
    sandboxed.passes(f'python -c "{own}"', "sealed")


def test_a_sealed_check_has_a_limit_on_memory(sandboxed, monkeypatch):
    monkeypatch.setattr("geness.process.sandbox._MAX_SEALED_MEMORY", 200 << 20)
    command = "python -c 'bytes(300 << 20)'"
    sandboxed.passes(command, "in a copy")
    assert "MemoryError" in sandboxed.run(command, "sealed").output


def test_nothing_is_sealed_outside_a_copy(sandboxed):
    with pytest.raises(ValueError, match="sealed"):
        asyncio.run(replace(sandboxed.checker, sealed=True).check(check("touch ran")))
    assert not (sandboxed.root / "ran").exists()


def test_nothing_is_sealed_without_a_sandbox(unconfined):
    with pytest.raises(ValueError, match="sealed"):
        unconfined.run("touch ~/ran", "sealed")
    assert files_in(unconfined.user) == {}


@pytest.mark.slow
def test_go_and_cargo_compile_nothing_again_in_a_sealed_check(sandboxed):
    if not (shutil.which("go") and shutil.which("cargo")):
        pytest.skip("Go or Cargo is not installed")
    files = {"go.mod": "module shop\n", "shop.go": "package shop\n", "src/lib.rs": "", ".gitignore": "target\n"}
    write(sandboxed.root, files | {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'})
    command = "go build -v . && cargo build"
    assert "Compiling shop" in sandboxed.passes(command)
    assert "shop" not in sandboxed.passes(command, "sealed")


def test_gits_hook_variables_never_reach_a_check(unconfined, monkeypatch):
    names = subprocess.run(["git", "rev-parse", "--local-env-vars"], capture_output=True, text=True).stdout.split()
    before = files_in(unconfined.root / ".git")
    monkeypatch.setenv("GIT_DIR", str(unconfined.root / ".git"))
    unconfined.passes("cd $(mktemp -d) && git init -q && git -c user.name=a -c user.email=a commit --allow-empty -m a")
    assert files_in(unconfined.root / ".git") == before
    assert "GIT_DIR" in names
    for name in names:
        monkeypatch.setenv(name, "0")
    assert not set(names) & {line.partition("=")[0] for line in unconfined.passes("env").splitlines()}


@pytest.mark.parametrize("signal", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_the_next_run_removes_what_a_killed_one_left_and_nothing_that_is_in_use(unconfined, signal):
    killed = f"""if True:
        import os, signal
        from geness.process.scratch import temporary_folder
        with temporary_folder() as folder:
            (folder / "locked").mkdir()
            (folder / "locked/.env").touch()
            (folder / "locked").chmod(0)
            signal.signal(signal.SIGHUP, signal.SIG_DFL)
            os.kill(os.getpid(), signal.{signal})
    """
    temp = Path(tempfile.gettempdir())
    with temporary_folder() as in_use:
        subprocess.run([sys.executable, "-c", killed])
        assert len(list(temp.iterdir())) == 2
        unconfined.passes("true")
        assert list(temp.iterdir()) == [in_use]
    assert list(temp.iterdir()) == []
