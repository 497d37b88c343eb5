import asyncio
import os
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from geness.process import bubblewrap, sandbox
from geness.process.secrets import Redactor
from geness.proof.running.checker import Checker, confinement
from geness.proof.running.tree_copy import TreeCopy
from geness.tree.scanning import Scanner
from geness.tree.snapshots import SnapshotStore
from geness_protocols.agreement.contract import Execution
from geness_protocols.proof.check import Check

MOVING_VARIABLES = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "GOCACHE", "CARGO_HOME", "CARGO_TARGET_DIR")
# Before 0.11, bubblewrap doesn't know the options for overlays.
OLD_BUBBLEWRAP = """#!/bin/sh
case " $* " in *" --overlay-src "*) echo "bwrap: Unknown option --overlay-src" >&2; exit 1;; esac
exec {} "$@"
"""


def check(command):
    return Check(owner="AC-001", layer="mechanical", command=command, timeout_seconds=240)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Machine:
    """A home folder, a temporary folder and a project, whose checks a real Checker runs."""

    def __init__(self, folder, setting):
        self.folder = folder
        self.user, self.temp, self.root = folder / "user", folder / "temp", folder / "shop"
        for made in (self.user, self.temp, self.root):
            made.mkdir()
        subprocess.run(["git", "init", "--quiet", "--template="], cwd=self.root, check=True)
        variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        rules = Execution(allowed_scope=("**",))
        self.checker = Checker(self.root, rules, lambda: confinement(setting), Redactor({}), "tests", variables)

    def allow(self, **rules):
        self.checker = replace(self.checker, rules=self.checker.rules.replace(**rules))

    @asynccontextmanager
    async def copy(self, varying=()):
        snapshots = SnapshotStore(self.root, self.folder / "snapshots")
        async with TreeCopy.open(self.checker, snapshots, Scanner(self.root).scan(), varying) as copy:
            yield copy

    def run(self, command, where="in place"):
        """`where` is "in place", "in a copy" or "sealed"."""

        async def in_a_copy():
            async with self.copy() as copy:
                return await replace(copy.checker, sealed=where == "sealed").check(check(command))

        return asyncio.run(self.checker.check(check(command)) if where == "in place" else in_a_copy())

    def passes(self, command, where="in place"):
        outcome = self.run(command, where)
        assert outcome.run.exit_code == 0, outcome.output
        return outcome.output


def _machine(kind, folder, monkeypatch):
    if kind != "no sandbox" and sandbox.available() != "bubblewrap":
        pytest.skip("bubblewrap doesn't work here")
    machine = Machine(folder.resolve(), "off" if kind == "no sandbox" else "auto")
    path = [str(Path(sys.executable).parent), os.environ["PATH"]]
    if kind == "no overlays":
        write(folder, {"bin/bwrap": OLD_BUBBLEWRAP.format(shutil.which("bwrap"))})
        (folder / "bin/bwrap").chmod(0o700)
        path.insert(0, str(folder / "bin"))
        monkeypatch.setattr(bubblewrap, "_overlays_by_devices", {})
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup"))
    for name in (*MOVING_VARIABLES, "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", os.pathsep.join(path))
    monkeypatch.setenv("HOME", str(machine.user))
    monkeypatch.setenv("GENESS_HOME", str(folder / "state"))
    monkeypatch.setenv("TMPDIR", str(machine.temp))
    monkeypatch.setattr("tempfile.tempdir", str(machine.temp))
    return machine


@pytest.fixture(params=["as installed", "no overlays"])
def sandboxed(request, tmp_path, monkeypatch):
    return _machine(request.param, tmp_path, monkeypatch)


@pytest.fixture(params=["as installed", "no overlays", "no sandbox"])
def anywhere(request, tmp_path, monkeypatch):
    return _machine(request.param, tmp_path, monkeypatch)


@pytest.fixture
def unconfined(tmp_path, monkeypatch):
    return _machine("no sandbox", tmp_path, monkeypatch)
