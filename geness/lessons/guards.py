"""Tries a lesson's guard, which must fail on the code as it was when the failure was seen, and pass on today's."""

import asyncio

from geness import runners
from geness.clock import now
from geness.problem import EffectBlocked, Problem
from geness.process.scratch import temporary_folder_async
from geness.process.secrets import Redactor
from geness.proof.lab import Lab
from geness.proof.running.recorder import RunRecorder
from geness.proof.running.tree_copy import VersionUnavailable, as_in
from geness.proof.scenario import Scenario
from geness.proof.session import CheckSession, checker_for
from geness.store.evidence import Evidence
from geness.store.home import Workspace
from geness.tree.scanning import Scanner
from geness.tree.snapshots import SnapshotLost, SnapshotStore
from geness_protocols.agreement.contract import Execution
from geness_protocols.agreement.scope import matches
from geness_protocols.config import UserConfig
from geness_protocols.lesson import GuardTried, Lesson, Thresholds
from geness_protocols.proof.check import Check
from geness_protocols.proof.policy import History, Policy
from geness_protocols.task.lifecycle import Code
from geness_protocols.wording import tr


async def try_guard(workspace: Workspace, config: UserConfig, lesson: Lesson, command: str) -> GuardTried:
    if lesson.faulty is None:
        raise _no_faulty_code()
    root = workspace.root
    redactor = await asyncio.to_thread(Redactor.of, root)
    try:
        async with temporary_folder_async() as folder:
            session = CheckSession(
                policy=Policy(criteria=(), rules=()),
                history=History(),
                checker=checker_for(root, Execution(allowed_scope=()), config, redactor, lesson.id),
                scanner=Scanner(root),
                snapshots=SnapshotStore(root, workspace.shared / lesson.faulty.workspace),
                recorder=RunRecorder(Evidence(folder), redactor, {}, {}),
                snapshot_id=lesson.faulty.tree,
            )
            return await _try_guard(session, Check(owner=lesson.id, layer="guard", command=command))
    except (SnapshotLost, VersionUnavailable):
        raise _no_faulty_code() from None
    except EffectBlocked as blocked:
        raise Problem(Code.GUARD_UNPROVEN, blocked.reason) from None


def _no_faulty_code() -> Problem:
    return Problem(Code.GUARD_UNPROVEN, tr("The faulty code is no longer kept, so no guard can be tried."))


async def _try_guard(session: CheckSession, guard: Check) -> GuardTried:
    today = await asyncio.to_thread(session.scan, renew=True)
    faulty = session.snapshot or today
    # The guard may be a new test or script, so tests and new files stay as they are today.
    source = [path for path in faulty.differences(today) if path in faulty.files and not matches(path, runners.TESTS)]
    await asyncio.to_thread(session.snapshots.fetch, faulty, source)
    # Both versions run in the copy, so a guard that fails in any copy doesn't pass for one that notices the fault.
    async with Lab.open(session, today, in_place=False) as lab:
        on_fixed = await _passes(lab, guard, Scenario("result"))
        on_faulty = await _passes(lab, guard, Scenario("old code", as_in(faulty, source)))
    return GuardTried(at=now(), lesson=guard.owner, command=guard.command, on_faulty=on_faulty, on_fixed=on_fixed)


async def _passes(lab: Lab, guard: Check, scenario: Scenario) -> tuple[bool, ...]:
    """Runs the guard several times, and returns whether each run that took place passed."""
    results = []
    for _ in range(Thresholds().guard_repeats):
        run = (await lab.run(guard, scenario)).run
        if run.ran:
            results.append(run.failure_reason is None)
    return tuple(results)
