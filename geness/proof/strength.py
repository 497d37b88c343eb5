"""Test strength: put one deliberate fault in each of a few changed lines, and see whether the tests notice."""

import asyncio
import math
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass

from geness.languages import registry
from geness.languages.facts import Mutation
from geness.proof.comparisons import has_new_failure
from geness.proof.running.recorder import RunRecorder
from geness.proof.running.tree_copy import TreeCopy, TreeVersion, VersionUnavailable
from geness.proof.session import CheckSession
from geness.tree.diffs import added_lines
from geness.tree.scanning import Tree
from geness.tree.snapshots import SnapshotStore
from geness_protocols.proof.check import CheckRun
from geness_protocols.proof.evidence import Mutant, Observation, TestStrength

MAX_MUTANTS = 7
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


async def measure(
    session: CheckSession, seen: Observation, now: Tree, max_seconds: int, tried_copy: TreeCopy | None = None
) -> TestStrength:
    """`tried_copy` is a copy of the tree in which the tests are already known to pass."""
    candidates = await asyncio.to_thread(_candidates, session.snapshots, session.snapshot or now, seen)
    runs = _runs_of_tests(seen)
    if not candidates or not runs:
        return TestStrength(tree=seen.tree)
    if runs[0].milliseconds > max_seconds * 1000:
        left_out = f"No line was tried, because the tests take longer than strength.max_seconds ({max_seconds})."
        return TestStrength(tree=seen.tree, left_out=left_out)
    deadline = time.monotonic() + max_seconds
    async with AsyncExitStack() as stack:
        copy = tried_copy or await stack.enter_async_context(session.copy_of(now))
        meter = _Meter(copy, session.recorder, runs, max_seconds, deadline)
        return await meter.measure(seen.tree, candidates, is_copy_tried=tried_copy is not None)


def _candidates(snapshots: SnapshotStore, snapshot: Tree, seen: Observation) -> list[Candidate]:
    """Returns one mutation for each changed source line that has one."""
    found: list[Candidate] = []
    for change in seen.changes:
        content = None
        if change.edits_code and change.analysed:
            content = snapshots.read_current(change.path)
        if content:
            lines = added_lines(snapshots.read_at(snapshot, change.path) or b"", content)
            found.extend(
                Candidate(change.path, content, each) for each in registry.mutations(change.path, content, lines)
            )
    return found


def _runs_of_tests(seen: Observation) -> list[CheckRun]:
    """Returns the passing run of each check that runs tests, the quickest first."""
    runs = [run for run in seen.last_runs if run.runs_tests and run.check.layer == "mechanical" and not run.regression]
    return sorted(runs, key=lambda run: run.milliseconds)


@dataclass
class _Meter:
    copy: TreeCopy
    recorder: RunRecorder
    runs: Sequence[CheckRun]
    max_seconds: int
    deadline: float

    async def measure(self, tree_id: str, candidates: list[Candidate], is_copy_tried: bool) -> TestStrength:
        mutants = []
        cause = f"at most {MAX_MUTANTS} are"
        try:
            if not (is_copy_tried or self.copy.is_exact) and await self._tests_fail({}):
                raise VersionUnavailable("the tests also fail in an unchanged copy of the tree")
            for candidate in _spread_out(candidates):
                noticed = await self._tests_fail(candidate.version)
                mutation = candidate.mutation
                mutants.append(
                    Mutant(path=candidate.path, line=mutation.line, description=mutation.description, noticed=noticed)
                )
        except OutOfTime:
            cause = f"the {self.max_seconds} seconds of strength.max_seconds ran out"
        except VersionUnavailable as unavailable:
            cause = str(unavailable)
        strength = TestStrength(tree=tree_id, mutants=tuple(mutants))
        if len(mutants) == len(candidates):
            return strength
        untried = len(candidates) - len(mutants)
        return strength.replace(
            left_out=f"{untried} of {len(candidates)} changed lines were not tried, because {cause}."
        )

    async def _tests_fail(self, version: TreeVersion) -> bool:
        for passing in self.runs:
            usual_seconds = passing.milliseconds / 1000
            seconds_left = self.deadline - time.monotonic()
            if seconds_left < usual_seconds:
                raise OutOfTime
            patience = _SLOWDOWN * usual_seconds + _SPARE_SECONDS
            check = passing.check.replace(timeout_seconds=math.ceil(min(patience, seconds_left)))
            outcome = await self.copy.run(check, version)
            run = await asyncio.to_thread(self.recorder.compared, outcome, self.copy.checker.read)
            if run.ending == "timeout" and seconds_left < patience:
                raise OutOfTime
            # A fault may bring back a failure from before the change, which `regression` alone would excuse.
            if run.regression or has_new_failure(run, passing):
                return True
        return False


def _spread_out(candidates: list[Candidate]) -> list[Candidate]:
    """Picks evenly from all over the change."""
    if len(candidates) <= MAX_MUTANTS:
        return candidates
    return [candidates[number * len(candidates) // MAX_MUTANTS] for number in range(MAX_MUTANTS)]
