"""Test strength: put one deliberate fault in each of a few changed lines, and see whether the tests notice."""

import asyncio
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from geness.languages import registry
from geness.languages.facts import Mutation
from geness.proof.lab import Lab
from geness.proof.running.tree_copy import TreeVersion, VersionUnavailable
from geness.proof.scenario import Scenario
from geness.runners.base import Selection
from geness.tree.diffs import added_lines
from geness_protocols.config import Strength
from geness_protocols.proof.check import CheckRun
from geness_protocols.proof.evidence import Line, Mutant, Observation, TestStrength
from geness_protocols.wording import tr, tr_noop

MAX_MUTANTS = 7
# Unless the user has set a budget, it is this share of the suite's time, and no less than the floor.
_SHARE_OF_THE_SUITE = 0.1
_FEWEST_SECONDS = 2
# A fault that makes the tests take this much longer, as an endless loop does, counts as noticed.
_SLOWDOWN = 3
_SPARE_SECONDS = 5


@dataclass(frozen=True)
class Candidate:
    path: str
    content: bytes
    mutation: Mutation

    @property
    def version(self) -> TreeVersion:
        mutation = self.mutation
        return {self.path: self.content[: mutation.start] + mutation.replacement + self.content[mutation.end :]}


class OutOfTime(Exception):
    """The time budget doesn't allow another run."""


async def measure(lab: Lab, seen: Observation, settings: Strength) -> TestStrength:
    candidates = await asyncio.to_thread(_candidates, lab, seen)
    runs = _runs_of_tests(seen)
    if not candidates or not runs or not settings.max_seconds:
        return TestStrength(tree=seen.tree)
    if not await lab.has_sandbox():
        return TestStrength(
            tree=seen.tree, left_out=tr("No fault was put into any line, because that needs a sandbox.")
        )
    seconds = settings.max_seconds
    if "max_seconds" not in settings.model_fields_set:
        suite_seconds = sum(run.milliseconds for run in runs) / 1000
        seconds = min(seconds, max(_FEWEST_SECONDS, round(_SHARE_OF_THE_SUITE * suite_seconds)))
    record = await asyncio.to_thread(lab.session.recorder.evidence.get, seen.reach) or {"reach": {}}
    meter = _Meter(lab, runs, record["reach"], seconds, deadline=time.monotonic() + seconds)
    return await meter.measure(seen.tree, candidates)


def _candidates(lab: Lab, seen: Observation) -> list[Candidate]:
    """Returns one mutation for each changed line of the product that has one, and that a test may have run."""
    snapshots = lab.session.snapshots
    not_run = set(seen.not_run)
    found = []
    for change in seen.changes:
        is_product = change.edits_code and change.analysed and not change.supporting
        content = snapshots.read_current(change.path)
        if not is_product or not content or change.path not in (seen.used or ()):
            continue
        old = snapshots.read_at(lab.session.snapshot or lab.now, change.path) or b""
        lines = [line for line in added_lines(old, content) if Line(path=change.path, line=line) not in not_run]
        for mutation in registry.mutations(change.path, content, lines):
            found.append(Candidate(change.path, content, mutation))
    return found


def _runs_of_tests(seen: Observation) -> list[CheckRun]:
    """Returns the passing run of each check that runs tests, the quickest first."""
    runs = [run for run in seen.last_runs if run.runs_tests and run.check.layer == "mechanical" and not run.regression]
    return sorted(runs, key=lambda run: run.milliseconds)


@dataclass
class _Meter:
    """`reach` is the record that `usage` made of the tests that run each line."""

    lab: Lab
    runs: Sequence[CheckRun]
    reach: dict[str, dict[str, list[list[str]]]]
    seconds: int
    deadline: float
    is_seal_tried: bool = False

    async def measure(self, tree_id: str, candidates: list[Candidate]) -> TestStrength:
        mutants = []
        cause = tr("at most {max_mutants} are", max_mutants=MAX_MUTANTS)
        try:
            for candidate in _spread_out(candidates):
                mutation = candidate.mutation
                noticed = await self._is_noticed(candidate)
                mutants.append(
                    Mutant(path=candidate.path, line=mutation.line, description=mutation.description, noticed=noticed)
                )
        except OutOfTime:
            cause = tr(
                "their {seconds} seconds ran out. The setting strength.max_seconds gives them more",
                seconds=self.seconds,
            )
        except VersionUnavailable as unavailable:
            cause = tr(str(unavailable))
        strength = TestStrength(tree=tree_id, mutants=tuple(mutants))
        if len(mutants) == len(candidates):
            return strength
        untried = len(candidates) - len(mutants)
        return strength.replace(
            left_out=tr(
                "{untried} of {count} changed lines were not tried, because {cause}.",
                untried=untried,
                count=len(candidates),
                cause=cause,
            )
        )

    async def _is_noticed(self, candidate: Candidate) -> bool:
        for passing in self.runs:
            scenario = Scenario("mutant", candidate.version, self._reaching(passing, candidate))
            if not await self._fails(passing, scenario):
                continue
            # Tests that need the network fail in a sealed sandbox whatever the code is.
            if not self.is_seal_tried and await self._fails(passing, replace(scenario, files={}), is_control=True):
                raise VersionUnavailable(
                    tr_noop("the tests also fail on the unchanged code, where nothing real can be reached")
                )
            self.is_seal_tried = True
            return True
        return False

    def _reaching(self, passing: CheckRun, candidate: Candidate) -> Selection | None:
        entry = self.reach.get(passing.check.key, {}).get(f"{candidate.path}:{candidate.mutation.line}")
        if entry is None:
            return None
        files, tests = entry
        return Selection(frozenset(files), frozenset((test[0], test[1]) for test in tests))

    async def _fails(self, passing: CheckRun, scenario: Scenario, is_control: bool = False) -> bool:
        usual_seconds = passing.milliseconds / 1000
        patience = _SLOWDOWN * usual_seconds + _SPARE_SECONDS
        seconds_left = patience if is_control else self.deadline - time.monotonic()
        if seconds_left < (0 if scenario.tests else usual_seconds):
            raise OutOfTime
        # A mutant that has begun may go on for a moment past the budget, so that its time isn't wasted.
        limit = min(patience, seconds_left + _FEWEST_SECONDS)
        run = (await self.lab.run(passing.check, replace(scenario, seconds=math.ceil(limit)))).run
        if run.ending == "timeout" and limit < patience:
            raise OutOfTime
        # A fault may bring back a failure from before the change, which `regression` alone would excuse.
        return bool(run.regression) or run.has_failure_beyond(passing)


def _spread_out(candidates: list[Candidate]) -> list[Candidate]:
    """Picks evenly from all over the change."""
    if len(candidates) <= MAX_MUTANTS:
        return candidates
    return [candidates[number * len(candidates) // MAX_MUTANTS] for number in range(MAX_MUTANTS)]
