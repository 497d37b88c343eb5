"""A small project on disk, whose checks are run by a real Checker."""

import asyncio
import os
import platform
import shutil
import subprocess
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

from geness.process.secrets import Redactor
from geness.proof.running.checker import Checker, confinement
from geness.proof.running.report_diff import summarize
from geness_protocols.agreement.contract import Execution
from geness_protocols.proof.check import Check
from tests.verification.outside import NODE_RUNNERS, lend_node_runners

# npm has Node and Bun as one package for each platform.
_PLATFORM = f"{sys.platform}-{'x64' if platform.machine() == 'x86_64' else 'arm64'}"
_NODE = f"node-{_PLATFORM}".replace("darwin-arm64", "bin-darwin-arm64")
_BUN = f"@oven/bun-{_PLATFORM}".replace("arm64", "aarch64")
_PNPM = f"@pnpm/exe.{_PLATFORM}"
CURRENT_RUNNERS = {
    _NODE: "24.24.0",
    "vitest": "5.1.2",
    "@vitest/coverage-v8": "5.1.2",
    "jest": "30.5.2",
    "mocha": "12.0.3",
    "c8": "12.0.0",
    "tsx": "4.23.18",
}
WORKSPACE_TOOLS = {_BUN: "1.5.0", _PNPM: "12.31.0", "turbo": "2.11.14"}
RUNNER_VERSIONS = {"older": NODE_RUNNERS, "current": CURRENT_RUNNERS}


class Project:
    def __init__(self, root, files=None, **rules):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        subprocess.run(["git", "init", "--quiet", "--template="], cwd=root, check=True)
        self.write(files or {})
        variables = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        execution = Execution(allowed_scope=("**",), **rules)
        self.checker = Checker(root, execution, lambda: confinement("auto"), Redactor({}), "tests", variables)

    def write(self, files):
        """Writes each file, or deletes it if its text is None."""
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                path.unlink()
            else:
                path.write_text(textwrap.dedent(text))
        for cache in self.root.glob("**/__pycache__"):
            shutil.rmtree(cache)

    def configure(self, **fields):
        self.checker = replace(self.checker, **fields)

    def run(self, command, tests=None, instruments=(), **settings):
        settings = {"timeout_seconds": 240} | settings
        check = Check(owner="AC-001", layer="mechanical", command=command, **settings)
        return asyncio.run(self.checker.check(check, tests, instruments))

    def prepare(self):
        return asyncio.run(self.checker.prepare())

    def compare(self, now, before=None):
        assert now.cases is not None, now.output
        return summarize(now.cases, before.cases if before else None, self.checker.read)


def statuses(outcome):
    """Returns each reported test's status by its name."""
    assert outcome.cases is not None, outcome.output
    return {case.name: case.status for case in outcome.cases}


def node_project(root, files, versions):
    """A project with these packages, whose programs come first on the PATH. One of them may be Node itself."""
    project = Project(root, files)
    lend_node_runners(root, versions)
    folders = [root / "node_modules" / name for name in (f"{_NODE}/bin", f"{_BUN}/bin", _PNPM, ".bin")]
    folders.append(project.checker.variables["PATH"])
    project.checker.variables["PATH"] = os.pathsep.join(map(str, folders))
    return project
