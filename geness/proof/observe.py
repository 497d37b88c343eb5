"""Observes a change. A task, `gee check`, `gee prove` and the gate all gather their evidence here.

                 old code     new code
    old tests    baseline     old tests
    new tests    old code     result

Only the result needs the whole suite. Nothing here decides what the runs mean: that is the judge's job.
"""

import asyncio
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from geness.proof import baselines, controls, usage
from geness.proof.changes.special_cases import SpecialCaseFinder
from geness.proof.lab import Lab, Trial
from geness.proof.repeating import Repeater
from geness.proof.running.tree_copy import VersionUnavailable
from geness.proof.scenario import Scenario
from geness.proof.selecting import Selector
from geness.proof.session import distinct
from geness.proof.subject import Subject
from geness.proof.watching import Watch
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import Check, CheckRun, Comparison
from geness_protocols.proof.evidence import Observation

# A test for an endless loop never ends on the old code, and may fill the memory, so that run has a time limit.
_SPARE_SECONDS = 15
_SLOWDOWN = 3


async def observe_change(lab: Lab, checks: Iterable[Check]) -> Observation:
    """Runs the checks on the working tree, and then on as many other versions of it as judging the change needs."""
    began = time.monotonic()
    session = lab.session
    _, tampered = await asyncio.to_thread(session.runner_changes, await lab.changes())
    prepare_failure = await lab.prepare()
    watch = await Watch.of(lab)
    repeater = Repeater(lab)

    trials: list[Trial] = []
    for check in distinct(checks) if prepare_failure is None else ():
        result = await lab.run(check, Scenario("result", instruments=watch.instruments(check)))
        subject = await Subject.of(lab, [result])
        if session.takes_baselines:
            selector = await watch.selector(result, subject)
            tests = await asyncio.to_thread(selector.for_baseline)
            result = await baselines.take_baseline(lab, result, subject.versions.baseline(), tests)
        if session.policy.is_guard(check) and result.run.failing_tests:
            selector = await watch.selector(result, subject)
            result = await repeater.without_flaky_failures(result, subject.versions.baseline(), selector.reach)
        trials += await repeater.often_enough(result)

    subject = await Subject.of(lab, trials)
    seen = await _observation(lab, subject.changes, trials, tampered)
    seen = seen.replace(prepare_failure=prepare_failure)
    has_sound_runs = trials and not (seen.edited_by_checks or seen.foreign_import)
    if session.snapshot and has_sound_runs and not session.policy.writing_tests:
        results = list({trial.check.key: trial for trial in trials}.values())
        mixer = _MixedRuns(lab, subject, watch, repeater)
        comparisons = [await mixer.compare(each) for each in await asyncio.to_thread(subject.worth_comparing, results)]
        seen = seen.replace(comparisons=tuple(comparisons), edited_by_checks=tuple(sorted(mixer.rewritten)))
        seen = await usage.with_usage(lab, seen, subject, results, watch)
        seen = seen.replace(behavior=await watch.compare_behavior(lab, results))
        finder = SpecialCaseFinder(subject.kinds, session.snapshot, subject.changes, session.contract_text)
        special_cases = await asyncio.to_thread(finder.find, seen.runs, session.history.baselines, comparisons)
        seen = seen.replace(special_cases=special_cases)
    return seen.replace(flaky=tuple(sorted(repeater.flaky)), milliseconds=round((time.monotonic() - began) * 1000))


async def observe_before_the_work(lab: Lab, checks: Iterable[Check], on_snapshot: bool = False) -> Observation:
    """Takes a task's baselines. A task that was reopened has a half-built tree, so they are taken `on_snapshot`."""
    prepare_failure = await lab.prepare()
    scenario = Scenario("baseline")
    if on_snapshot:
        scenario = Scenario("baseline", (await Subject.of(lab, [])).versions.baseline())
    trials = []
    for check in distinct(checks) if prepare_failure is None else ():
        trials.append(await lab.run(check, scenario))
    seen = await _observation(lab, await lab.changes(), trials, tampered=None)
    return seen.replace(prepare_failure=prepare_failure, edited_by_checks=() if on_snapshot else seen.edited_by_checks)


@dataclass
class _MixedRuns:
    """Makes the two runs that mix old and new. `rewritten` gathers the source that only the new tests write to."""

    lab: Lab
    subject: Subject
    watch: Watch
    repeater: Repeater
    rewritten: set[str] = field(default_factory=set)

    async def compare(self, result: Trial) -> Comparison:
        selector = await self.watch.selector(result, self.subject)
        comparison = Comparison(check=result.check)
        try:
            old_tests = await self._old_tests_on_new_code(result, selector)
            if old_tests:
                self.rewritten |= controls.written_only_by_new_tests(result, old_tests)
                comparison = comparison.replace(
                    old_tests=await self.repeater.confirmed(old_tests, result),
                    files_run=await controls.files_run(self.lab, self.subject, result, old_tests),
                )
            if result.run.regression is None and not self.lab.session.policy.frozen_tests:
                comparison = comparison.replace(old_code=await self._new_tests_on_old_code(result, selector, old_tests))
            return await controls.with_controls(self.lab, self.subject, result, comparison)
        except VersionUnavailable as cause:
            return Comparison(check=result.check, doubt=str(cause))

    async def _old_tests_on_new_code(self, result: Trial, selector: Selector) -> Trial | None:
        """Do the tests still hold as they were, with the config and the scripts that they had?"""
        files = await asyncio.to_thread(self.subject.versions.old_tests)
        if not files:
            return None
        tests = None if result.written else await asyncio.to_thread(selector.for_old_tests)
        scenario = Scenario("old tests", files, tests)
        if tests is not None and not tests and self.lab.selects:
            return await self.lab.part_of(result, scenario)  # Files were only added, so the old tests have just run.
        return await self.lab.run(result.check, scenario)

    async def _new_tests_on_old_code(self, result: Trial, selector: Selector, old_tests: Trial | None) -> CheckRun:
        """Does a test detect the change? The new tests are asked first, and then the old ones that reach it."""
        files = await asyncio.to_thread(self.subject.versions.old_code)
        if not files:
            return result.run  # Only tests changed, so this is the run that was already made.
        # The run of the old tests was made in the copy, so its time includes whatever the copy had to compile.
        milliseconds = result.run.milliseconds + (old_tests.run.milliseconds if old_tests else 0)
        seconds = round(_SPARE_SECONDS + _SLOWDOWN * milliseconds / 1000)
        run = result.run
        for tests in await asyncio.to_thread(selector.for_detection, self.lab.session):
            trial = await self.lab.run(result.check, Scenario("old code", files, tests, seconds=seconds))
            run = await self.repeater.confirmed(trial, result)
            if run.has_failure_beyond(result.run) or not run.selected:
                break
        return run


async def _observation(
    lab: Lab, changes: Sequence[Change], trials: Sequence[Trial], tampered: list[Change] | None
) -> Observation:
    """`tampered` holds the changes to the installed runners that were found before the runs, if anybody looked."""
    session = lab.session
    runner_id = None
    runner_changes = []
    if tampered is not None:
        # The runner may have been changed for the run and put back since, so both looks count.
        runner_id, changed_now = await asyncio.to_thread(session.runner_changes, changes)
        runner_changes = list({change.path: change for change in (*tampered, *changed_now)}.values())
    if session.snapshot:
        await asyncio.to_thread(session.snapshots.keep_tree, lab.now)
    runs = []
    for trial in trials:
        # A later check may have changed the tree, as one that writes a lockfile does.
        is_outdated = not trial.scenario.files and trial.run.tree != lab.now.id
        runs.append(await asyncio.to_thread(lab.record, trial.scenario, trial.outcome) if is_outdated else trial.run)
    return Observation(
        tree=lab.now.id,
        changes=(*changes, *runner_changes),
        runs=tuple(runs),
        edited_by_checks=tuple(sorted({path for trial in trials for path in trial.edited})),
        byproducts=tuple(lab.byproducts),
        runner=None if runner_changes else runner_id,
        foreign_import=next((trial.foreign_import for trial in trials if trial.foreign_import), None),
    )
