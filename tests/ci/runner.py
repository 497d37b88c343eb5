"""Plays GitHub for the Action: makes its checkout, runs the steps of `action.yml`, and reads the log as it does."""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

REPOSITORY = Path(__file__).parents[2]
ACTION = YAML(typ="safe").load(REPOSITORY / "action.yml")


def check_out(world, ref):
    """Makes a clone of one commit, as actions/checkout does by default."""
    workspace = world.folder / "workspace"
    world.git("init", "--quiet", workspace)
    world.git("remote", "add", "origin", world.root.as_uri(), cwd=workspace)
    world.git("fetch", "--quiet", "--no-tags", "--depth=1", "origin", ref, cwd=workspace)
    world.git("checkout", "--quiet", "--detach", "FETCH_HEAD", cwd=workspace)
    return workspace


def open_pull_request(world, *labels):
    """Makes the merge of the current branch into main, and returns the event."""
    head = world.git("rev-parse", "HEAD")
    base = {"ref": "main", "sha": world.git("merge-base", "main", head)}
    world.git("switch", "--quiet", "--detach", "main")
    world.git("merge", "--quiet", "--no-ff", "--message=Merge", head)
    world.git("update-ref", "refs/pull/1/merge", "HEAD")
    return {"pull_request": {"base": base, "head": {"sha": head}, "labels": [{"name": name} for name in labels]}}


@dataclass
class Job:
    exit: int
    log: str
    summary: str
    outputs: dict

    @property
    def commands(self):
        """The lines of the log that the runner would obey, apart from the two that stop and resume that."""
        obeyed, resume = [], None
        for line in self.log.splitlines():
            if resume:
                resume = None if line.strip() == resume else resume
            elif line.startswith("::stop-commands::"):
                resume = f"::{line.rpartition('::')[2]}::"
            elif line.lstrip().startswith("::") or "##[" in line:
                obeyed.append(line)
        assert resume is None
        return obeyed


def run_action(world, workspace, event, env=None, install=False, steps=("prepare", "judge"), **inputs):
    """Unless told to `install`, it uses the Geness of this test run. setup-python is the one step that can't run."""
    temp = world.folder / "runner"
    if not temp.exists():
        temp.mkdir()
        if not install:
            (temp / "geness").symlink_to(sys.prefix)
    (temp / "event.json").write_text(json.dumps(event))
    (temp / "summary").write_text("")
    values = {f"inputs.{name}": spec["default"] for name, spec in ACTION["inputs"].items()} | {"inputs.token": ""}
    values |= {f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()}
    values["steps.python.outputs.python-path"] = sys.executable
    github = {
        "RUNNER_TEMP": temp,
        "GITHUB_ACTION_PATH": REPOSITORY,
        "GITHUB_EVENT_PATH": temp / "event.json",
        "GITHUB_OUTPUT": temp / "output",
        "GITHUB_STEP_SUMMARY": temp / "summary",
        "GITHUB_REPOSITORY": "shop/fees",
    }

    def expanded(text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: values[match[1]], text)

    job = Job(0, "", "", {})
    for step in ACTION["runs"]["steps"]:
        if job.exit or step["id"] not in (*steps, *["install"] * install):
            continue
        (temp / "output").write_text("")
        variables = world.env | (env or {}) | {name: str(value) for name, value in github.items()}
        variables |= {name: expanded(value) for name, value in step["env"].items()}
        folder = workspace / expanded(step.get("working-directory", "."))
        done = world.run(
            "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"], cwd=folder, env=variables
        )
        job.exit = done.returncode
        job.log += done.stdout + done.stderr
        job.outputs |= dict(line.split("=", 1) for line in (temp / "output").read_text().splitlines())
        values |= {f"steps.{step['id']}.outputs.{name}": value for name, value in job.outputs.items()}
    job.summary = (temp / "summary").read_text()
    return job
