"""Runs a project's tests with the recorder, and then compares the changed functions."""

import asyncio
from dataclasses import replace

from geness.proof.behavior import CallRecorder, compare_behavior
from geness.proof.running.tree_copy import TreeCopy
from geness.proof.tracing.python import PythonTracer
from geness.tree.scanning import Scanner
from geness.tree.snapshots import SnapshotStore
from geness_actors.verifier import behavior as rules
from geness_protocols.proof.check import Check
from tests.runners.projects import Project


async def compare(project, changed, command, seconds=60):
    """`changed` holds the old and new content of each file."""
    recorder = CallRecorder(changed)
    tracer = PythonTracer({path: new for path, (_, new) in changed.items()})
    tests = Check(owner="tests", layer="mechanical", command=command)
    outcome = await project.checker.check(tests, None, [recorder, tracer])
    snapshots = SnapshotStore(project.root, project.root.with_name("snapshots"))
    async with TreeCopy.open(project.checker, snapshots, Scanner(project.root).scan(), changed) as copy:

        async def run(check, scenario):
            await copy.switch_to(scenario.files)
            await replace(copy.checker, sealed=True).check(check, None, scenario.instruments)

        return outcome, await compare_behavior(recorder, run, seconds)


def behaviors(folder, sources, others, command):
    """Returns each function's behaviour by `FILE:FUNCTION`. `sources` holds each file's old and new text."""
    project = Project(folder, {path: new for path, (_, new) in sources.items()} | others)
    changed = {path: (old.encode(), new.encode()) for path, (old, new) in sources.items()}
    outcome, found = asyncio.run(compare(project, changed, command))
    assert outcome.run.exit_code == 0, outcome.output
    return {f"{behavior.path}:{behavior.function}": behavior for behavior in found}


def verdicts(behavior):
    names = ("hard_coded_pins", "is_untested", "newly_raises", "is_same")
    return {name for name in names if getattr(rules, name)(behavior)}


def shown(behavior):
    return [(example.call, example.old, example.new) for example in behavior.examples]
