"""Nothing rests on one run of one test, so the few tests that decide a finding are run again."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from geness.proof import selecting
from geness.proof.lab import Lab, Trial
from geness.proof.running.tree_copy import TreeVersion, VersionUnavailable
from geness.proof.scenario import Scenario
from geness.runners.base import Selection
from geness_protocols.proof.check import CheckRun, runs_needed
from geness_protocols.proof.policy import failure_key
from geness_protocols.wording import tr_noop

# There is always one repeat. The others are made while the repeats have taken less than this.
_MOST_REPEATS = 3
_SECONDS_FOR_REPEATS = 1.0
_FAILS_IN_ANY_COPY = tr_noop("it also fails in an unchanged copy of the tree")


@dataclass
class Repeater:
    """`flaky` gathers the tests that were seen both to pass and to fail on one version of the tree."""

    lab: Lab
    flaky: set[str] = field(default_factory=set)

    async def often_enough(self, result: Trial) -> list[Trial]:
        """Repeats a check until it fails, or has passed as often as the judge will ask."""
        session = self.lab.session
        check = result.check
        failed_here = failure_key(check, self.lab.now.id) in session.history.failed_on
        needed = runs_needed(result.run, session.history.baselines.get(check.key), failed_here)
        trials = [result]
        while trials[-1].run.regression is None and len(trials) < needed and not session.policy.writing_tests:
            trials.append(await self.lab.run(check, Scenario("result")))
        return trials

    async def without_flaky_failures(self, result: Trial, baseline: TreeVersion, reach: Selection | None) -> Trial:
        """Runs a check once more if its only new failures are old tests that waver whatever the change does."""
        failing = {test.name for test in result.run.failing_tests if not (test.failed_before or test.unloaded)}
        if not failing or not result.run.can_guard:
            return result
        tests = self._only(result, failing)
        if await self._wavering(result, Scenario("control", tests=tests), failing, "passed") != failing:
            return result
        # A test that passes alone may still fail every time beside the others.
        again = await self.lab.run(result.check, Scenario("result"))
        if again.run.regression:
            return result
        self.flaky |= failing
        is_beyond_the_change = reach is not None and tests is not None and not _overlap(reach, tests)
        is_old = not any(
            change.edits_tests and change.path in _files(result, failing) for change in await self.lab.changes()
        )
        if is_old and is_beyond_the_change:
            return again
        if await self._wavering(result, Scenario("old code", baseline, tests), failing, "failed") == failing:
            return again
        return result

    async def confirmed(self, trial: Trial, result: Trial) -> CheckRun:
        """Returns a run of another version of the tree, without the failures that this version doesn't cause."""
        run = trial.run
        if not run.has_failure_beyond(result.run):
            return run
        deciding = {test.name for test in run.failing_tests if not test.unloaded} - result.run.failing_names
        tests, unsound = await self._control(trial, result, deciding)
        deciding -= unsound
        if deciding:
            wavering = await self._wavering(trial, replace(trial.scenario, tests=tests), deciding, "passed")
            self.flaky |= wavering
            unsound |= wavering
        return run.without_failures(unsound)

    async def _control(self, trial: Trial, result: Trial, deciding: set[str]) -> tuple[Selection | None, set[str]]:
        """Runs the deciding tests on the working tree, in the copy. Returns how they were selected, and which fail."""
        copy = await self.lab.copy()
        is_copy_tried = not self.lab.in_place or (copy.is_exact and trial.scenario.name == "old code")
        is_quick = trial.run.milliseconds < _SECONDS_FOR_REPEATS * 1000
        if is_copy_tried and not (deciding and (trial.run.selected or is_quick)):
            return (self._only(trial, deciding) if deciding else None), set()
        attempts = [trial.scenario.tests]
        if deciding and not is_quick:
            # They are tried alone first. If they need the tests around them, the whole selection is used.
            attempts.insert(0, self._only(trial, deciding))
        for tests in dict.fromkeys(attempts):
            control = (await self.lab.run(trial.check, Scenario("control", tests=tests))).run
            if not control.has_failure_beyond(result.run):
                return tests, set()
        if not control.can_guard or not control.failing_tests:
            raise VersionUnavailable(_FAILS_IN_ANY_COPY)
        failing = control.failing_names - result.run.failing_names
        if not self.lab.in_place and not control.selected:
            self.flaky |= failing
        elif trial.scenario.name == "old tests" and failing & deciding:
            raise VersionUnavailable(_FAILS_IN_ANY_COPY)
        return tests, failing

    async def _wavering(self, trial: Trial, scenario: Scenario, names: set[str], status: str) -> set[str]:
        """Repeats a scenario, and returns those of some tests that have this status in any repeat."""
        names_in_report = {case.name for case in trial.cases} & names
        began = time.monotonic()
        found: set[str] = set()
        for _ in range(_MOST_REPEATS if names_in_report else 0):
            again = await self.lab.run(trial.check, scenario)
            found |= {case.name for case in again.cases if case.status == status} & names
            if found == names or time.monotonic() - began > _SECONDS_FOR_REPEATS:
                break
        return found

    @staticmethod
    def _only(trial: Trial, names: Collection[str]) -> Selection | None:
        return selecting.of_cases(case for case in trial.cases if case.name in names) or None


def _files(trial: Trial, names: Collection[str]) -> set[str | None]:
    return {case.file for case in trial.cases if case.name in names}


def _overlap(reach: Selection, tests: Selection) -> bool:
    return any(test in reach.tests or test[0] in reach.files for test in tests.tests)
