"""Finds the criteria of completed tasks that a running task's change breaks."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from geness.documents.completed_tasks import CompletedTask, read_completed, replacing_tasks, task_folders
from geness.documents.retirement import RETIRED
from geness.problem import EffectBlocked, Problem
from geness.proof.lab import Lab
from geness.proof.running.tree_copy import VersionUnavailable
from geness.proof.scenario import Scenario, ScenarioName
from geness.proof.subject import Subject
from geness.supervisor.context import TaskContext
from geness_protocols.proof.check import Check, CheckRun
from geness_protocols.proof.evidence import BrokenCriterion
from geness_protocols.wording import tr

_MOST_SECONDS = 60


async def broken_criteria(context: TaskContext, lab: Lab) -> tuple[BrokenCriterion, ...]:
    """Runs the earlier tasks' checks that this task doesn't, in a copy, beginning with the newest task.

    Those commands may have come through Git, so they run sealed. With no sandbox, only those approved here are run.
    """
    is_confined = await lab.has_sandbox()
    scenario: ScenarioName = "probe" if is_confined else "control"
    failures: dict[str, CheckRun | None] = dict.fromkeys(check.key for check in lab.session.policy.checks)
    broken: dict[tuple[str, str], BrokenCriterion] = {}
    deadline = time.monotonic() + _MOST_SECONDS
    for task, check in await asyncio.to_thread(lambda: list(_standing_checks(context))):
        may_run = is_confined or context.workspace.evidence(task.id).exists()
        if check.key not in failures and may_run and (task.id, check.owner) not in broken:
            # Once the user has to be asked, the question must cover all that the change breaks.
            if time.monotonic() > deadline and not broken:
                context.warn(tr("There was no time to run every earlier task's checks. `gee check` runs them all."))
                break
            failures[check.key] = _with_a_broken_service(check, broken.values())
            failures[check.key] = failures[check.key] or await _new_failure(lab, check, scenario)
        if run := failures.get(check.key):
            broken.setdefault((task.id, check.owner), BrokenCriterion(folder=task.name, criterion=check.owner, run=run))
    return tuple(broken.values())


def _with_a_broken_service(check: Check, broken: Iterable[BrokenCriterion]) -> CheckRun | None:
    """A service that never becomes ready costs its whole time limit, so that is found out only once."""
    for each in broken:
        if each.run.ending == "service_failed" and each.run.check.service == check.service:
            return each.run.replace(check=check)
    return None


def _standing_checks(context: TaskContext) -> Iterator[tuple[CompletedTask, Check]]:
    """The user has already said what becomes of the checks of a task that this one follows."""
    later = replacing_tasks(context.root)
    tasks = []
    for folder in task_folders(context.root):
        with suppress(Problem):
            if not (folder / RETIRED).exists() and (task := read_completed(context.root, folder)):
                tasks.append(task)
    followed = context.task.contract.follows
    for task in sorted(tasks, key=lambda task: task.id, reverse=True):
        if task.id == followed:
            followed = task.contract.follows
            continue
        for criterion in task.criteria:
            if not task.replacement_of(criterion, later):
                yield from ((task, check) for check in criterion.required_checks)


async def _new_failure(lab: Lab, check: Check, scenario: ScenarioName) -> CheckRun | None:
    """Returns a failure that comes twice with the change, and not without it."""
    with suppress(VersionUnavailable, EffectBlocked):
        first = (await lab.run(check, Scenario(scenario))).run
        if first.failure_reason is None:
            return None
        old_code = (await Subject.of(lab, [])).versions.baseline()
        before = (await lab.run(check, Scenario(scenario, old_code))).run
        if first.has_failure_beyond(before):
            again = (await lab.run(check, Scenario(scenario))).run
            return again if again.has_failure_beyond(before) else None
    return None
