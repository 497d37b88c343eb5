"""The one place where a check is run. Every run of every command is a scenario that goes through `Lab.run`."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

from geness.proof.changes.byproducts import sort_out
from geness.proof.running import python_imports
from geness.proof.running.checker import Checker, CheckOutcome
from geness.proof.running.preparation import Preparation, has_forbidden_manifest_edit
from geness.proof.running.tree_copy import TreeCopy
from geness.proof.scenario import Scenario
from geness.proof.session import CheckSession
from geness.runners.cases import Case
from geness.tree.hashing import hash_in
from geness.tree.scanning import Tree
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import Check, CheckRun


@dataclass(frozen=True)
class Trial:
    """What came of one scenario."""

    scenario: Scenario
    outcome: CheckOutcome
    run: CheckRun
    # The files of the tree that the check wrote, even with the content that they had, and those that it edited.
    written: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    foreign_import: str | None = None

    @property
    def check(self) -> Check:
        return self.run.check

    @property
    def cases(self) -> list[Case]:
        return self.outcome.cases or []


class Lab:
    """Runs scenarios on the tree `now`.

    With `in_place`, the working tree itself runs where it lies, and only its other versions run in a copy. Without,
    nothing at all is written in the repository. With `selects` off, every scenario runs all of the check's tests.
    """

    def __init__(self, session: CheckSession, now: Tree, in_place: bool, selects: bool, stack: AsyncExitStack) -> None:
        self.session = session
        self.now = now
        self.in_place = in_place
        self.selects = selects
        self.byproducts: list[str] = []
        self._stack = stack
        self._copy: TreeCopy | None = None
        self._spoiled_in_copy: set[str] = set()
        self._changes: tuple[Tree, tuple[Change, ...]] | None = None

    @classmethod
    @asynccontextmanager
    async def open(cls, session: CheckSession, now: Tree, in_place: bool, selects: bool = True) -> AsyncIterator["Lab"]:
        async with AsyncExitStack() as stack:
            yield cls(session, now, in_place, selects, stack)

    async def run(self, check: Check, scenario: Scenario) -> Trial:
        """Assembles the scenario's tree, runs the check there in its sandbox, looks for edits and records the run."""
        copy = await self._assemble(scenario)
        checker = replace(copy.checker if copy else self.session.checker, sealed=scenario.is_generated)
        stamps = await asyncio.to_thread(self._stamps, copy)

        limited = check.replace(timeout_seconds=min(check.timeout_seconds, scenario.seconds or check.timeout_seconds))
        tests = scenario.tests if self.selects else None
        async with self._watching_imports(checker, scenario) as imports:
            outcome = await imports.checker.check(limited, tests, scenario.instruments)
            foreign_import = await imports.foreign_import()

        written, edited = await asyncio.to_thread(self._look_for_edits, copy, stamps)
        run = await asyncio.to_thread(self.record, scenario, outcome)
        return Trial(scenario, outcome, run, tuple(written), tuple(edited), foreign_import)

    async def part_of(self, trial: Trial, scenario: Scenario) -> Trial:
        """Returns what a trial showed of the tests that lie outside a scenario's files, with no further run."""
        others = [case for case in trial.cases if case.file not in scenario.files]
        run = trial.outcome.run
        if trial.run.failing_tests and not any(case.status == "failed" for case in others):
            run = run.replace(exit_code=trial.check.expect.exit_code)
        outcome = replace(trial.outcome, run=run, cases=others)
        return Trial(scenario, outcome, await asyncio.to_thread(self.record, scenario, outcome))

    def record(self, scenario: Scenario, outcome: CheckOutcome) -> CheckRun:
        """Stores a run with its output, and with its report compared with the baseline's."""
        session = self.session
        read = session.checker.read
        if scenario.name == "baseline":
            tree = session.snapshot if scenario.files and session.snapshot else self.now
            return session.recorder.record_baseline(outcome, tree.id, read)
        if scenario.name != "result":
            return session.recorder.record(outcome, "", read, scenario.tests)
        return session.recorder.record(outcome, self.now.id, read, as_next_baseline=session.policy.writing_tests)

    async def changes(self) -> tuple[Change, ...]:
        """Returns how the tree, as the checks have left it, differs from the snapshot."""
        if self._changes is None or self._changes[0] is not self.now:
            self._changes = (self.now, await asyncio.to_thread(self.session.changes, self.now, self.byproducts))
        return self._changes[1]

    def leave_out(self, byproducts: Sequence[str]) -> None:
        """From now on, these files are no part of the tree."""
        if byproducts:
            self.byproducts.extend(byproducts)
            self.now = self.now.without(byproducts)

    async def has_sandbox(self) -> bool:
        return await asyncio.to_thread(self.session.checker.sandbox) is not None

    @property
    def has_copy(self) -> bool:
        return self._copy is not None

    async def copy(self) -> TreeCopy:
        if self._copy is None:
            session = self.session
            varying: set[str] = set()
            for earlier in (session.snapshot, session.frozen):
                varying.update((earlier or self.now).differences(self.now))
            opening = TreeCopy.open(session.checker, session.snapshots, self.now, varying)
            self._copy = await self._stack.enter_async_context(opening)
        return self._copy

    async def prepare(self) -> str | None:
        """Runs `execution.prepare` where it is due, and returns how it failed."""
        session = self.session
        commands = [rules for rules in session.policy.rules if rules.prepare]
        if not commands or has_forbidden_manifest_edit(session.policy, session.history, await self.changes()):
            return None
        command_text = "\n".join(rules.prepare or "" for rules in commands)
        preparation = Preparation(command_text, self.now, session.recorder.evidence.folder)
        if session.snapshot and preparation.is_current:
            return None
        failure = None
        for rules in commands:
            failure = failure or await replace(session.checker, rules=rules).prepare()
        if failure is None:
            preparation.mark_done()
        await asyncio.to_thread(self._look_for_edits, None, dict(session.scanner.stamps))
        return failure

    async def _assemble(self, scenario: Scenario) -> TreeCopy | None:
        """Returns the copy that holds the scenario's tree, or None if the scenario runs in place."""
        is_the_working_tree = scenario.name in ("result", "baseline") and not scenario.files
        if self.in_place and is_the_working_tree:
            await asyncio.to_thread(self.session.checker.drop_bytecode, self.now.files)
            return None
        copy = await self.copy()
        if self._spoiled_in_copy:
            # Once these are taken out, the next switch brings them back as the working tree has them.
            await copy.switch_to(dict.fromkeys(self._spoiled_in_copy))
            self._spoiled_in_copy.clear()
        await copy.switch_to(scenario.files)
        return copy

    @asynccontextmanager
    async def _watching_imports(
        self, checker: Checker, scenario: Scenario
    ) -> AsyncIterator[python_imports.ImportWatch]:
        root = self.session.scanner.root
        if scenario.name in ("result", "baseline") and not scenario.files and checker.root == root:
            async with python_imports.watching(checker, self.now, root) as watch:
                yield watch
        else:
            yield python_imports.ImportWatch(checker, root, self.now)

    def _stamps(self, copy: TreeCopy | None) -> dict[str, int | None]:
        if copy is None:
            return dict(self.session.scanner.stamps)
        return {path: copy.stamp(path) for path in self.now.files}

    def _look_for_edits(self, copy: TreeCopy | None, stamps: dict[str, int | None]) -> tuple[list[str], list[str]]:
        """Returns the files that were written since the stamps were taken, and those of them that count as edited."""
        before = self.now
        if copy is None:
            after = self.session.scan().without(self.byproducts)
        stamps_now = self._stamps(copy)
        written = [path for path in before.files if stamps_now.get(path) != stamps.get(path)]
        if copy:
            self._spoiled_in_copy.update(written)
            after = _as_in_copy(before, copy, written)
        byproducts, edited = sort_out(before, after, written, self.session.frozen)
        if copy is None and (byproducts or after.files != before.files):
            self.now = after
            self.leave_out(byproducts)
        return written, edited


def _as_in_copy(tree: Tree, copy: TreeCopy, paths: Collection[str]) -> Tree:
    folder = copy.checker.copy_root or copy.checker.root
    hashes = {path: hash_in(folder, path) for path in paths}
    return tree.taking(paths, Tree({path: hashed for path, hashed in hashes.items() if hashed}, tree.ignores))
