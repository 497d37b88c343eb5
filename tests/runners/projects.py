"""A small project on disk, whose checks are run by a real Checker."""

import asyncio
import os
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
