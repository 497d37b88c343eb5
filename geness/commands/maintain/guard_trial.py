"""Tries a lesson's guard, which must fail on the code as it was when the failure was seen, and pass on today's."""

import asyncio
from functools import partial

from geness import runners
from geness.clock import now
from geness.problem import EffectBlocked, Problem
from geness.proof.running.checker import Checker, confinement
from geness.proof.running.tree_copy import TreeCopy, VersionUnavailable, as_in
from geness.supervisor.context import Runtime
from geness.tree.snapshots import SnapshotLost, SnapshotStore
from geness_protocols.agreement.contract import Execution
from geness_protocols.agreement.scope import matches
from geness_protocols.lesson import GuardTried, Lesson, Thresholds
from geness_protocols.proof.check import Check
from geness_protocols.task.lifecycle import Code


async def try_guard(runtime: Runtime, lesson: Lesson, command: str) -> GuardTried:
    try:
        return await _try_guard(runtime, lesson, Check(owner=lesson.id, layer="guard", command=command))
    except (SnapshotLost, VersionUnavailable):
        raise Problem(Code.GUARD_UNPROVEN, "The faulty code is no longer kept, so no guard can be tried.") from None
    except EffectBlocked as blocked:
        raise Problem(Code.GUARD_UNPROVEN, blocked.reason) from None


async def _try_guard(runtime: Runtime, lesson: Lesson, guard: Check) -> GuardTried:
    if lesson.faulty is None:
        raise SnapshotLost
    root = runtime.workspace.root
    snapshots = SnapshotStore(root, runtime.workspace.shared / lesson.faulty.workspace)
    faulty = snapshots.tree(lesson.faulty.tree)
    today = await asyncio.to_thread(runtime.scanner.scan)
    # The guard may be a new test or script, so tests and new files stay as they are today.
    source = [path for path in faulty.differences(today) if path in faulty.files and not matches(path, runners.TESTS)]
    await asyncio.to_thread(snapshots.fetch, faulty, source)
    sandbox = partial(confinement, runtime.config.sandbox)
    checker = Checker(root, Execution(allowed_scope=()), sandbox, runtime.redactor, lesson.id)
    on_fixed = await _passes(checker, guard)
    async with TreeCopy.open(checker, snapshots, today, source) as copy:
        await copy.switch_to(as_in(faulty, source))
        on_faulty = await _passes(copy.checker, guard)
        await copy.switch_to({})
        if all(on_fixed) and not all(await _passes(copy.checker, guard)):
            raise Problem(Code.GUARD_UNPROVEN, "The guard fails in any copy of the tree, whatever code that holds.")
    return GuardTried(at=now(), lesson=lesson.id, command=guard.command, on_faulty=on_faulty, on_fixed=on_fixed)


async def _passes(checker: Checker, guard: Check) -> tuple[bool, ...]:
    """Runs the guard several times, and returns whether each run that took place passed."""
    results = []
    for _ in range(Thresholds().guard_repeats):
        outcome = await checker.check(guard)
        if outcome.run.ran:
            results.append(outcome.run.failure_reason is None)
    return tuple(results)
