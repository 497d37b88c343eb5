"""One pass of the checks over the working tree, with all the facts that the verifier needs in order to judge it."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, replace

from geness.proof import comparisons
from geness.proof.changes.byproducts import sort_out, without_caches
from geness.proof.changes.classifier import ChangeClassifier
from geness.proof.changes.command_expansion import ExpandedCommand
from geness.proof.changes.installed_runners import Installed, installed, tampered
from geness.proof.changes.special_cases import SpecialCaseFinder
from geness.proof.running import python_imports
from geness.proof.running.checker import Checker, CheckOutcome
from geness.proof.running.preparation import Preparation, has_forbidden_manifest_edit
from geness.proof.running.recorder import RunRecorder
from geness.proof.running.tree_copy import TreeCopy, as_in
from geness.tree.scanning import Scanner, Tree
from geness.tree.snapshots import SnapshotLost, SnapshotStore
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import Check, CheckRun, runs_needed
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.policy import History, Policy, failure_key


@dataclass
class CheckSession:
    """The ids name stored trees, and are None until there is a snapshot.

    `runner_id` names the installed runners then.
    """

    policy: Policy
    history: History
    checker: Checker
    scanner: Scanner
    snapshots: SnapshotStore
    recorder: RunRecorder
    contract_text: str = ""
    snapshot_id: str | None = None
    frozen_id: str | None = None
    runner_id: str | None = None
    byproducts: tuple[str, ...] = ()

    @property
    def snapshot(self) -> Tree | None:
        if self.snapshot_id is None:
            return None
        return self.snapshots.tree(self.snapshot_id)

    @property
    def frozen(self) -> Tree | None:
        """The snapshot, with the edits that were approved since and, under `test-first`, the new tests."""
        if self.frozen_id is None:
            return self.snapshot
        return self.snapshots.tree(self.frozen_id)

    def scan(self, renew: bool = False) -> Tree:
        """Scans the working tree under the snapshot's ignore rules or, with `renew`, under today's."""
        start = None if renew else self.snapshot
        tree = self.scanner.scan(start)
        return without_caches(self.scanner.root, tree, start).without(self.byproducts)

    def classifier(self, now: Tree, new_byproducts: Sequence[str] = ()) -> ChangeClassifier:
        frozen = (self.frozen or now).without([*self.byproducts, *new_byproducts])
        return ChangeClassifier(self.policy, self.snapshots, frozen, now)

    def changes(self, now: Tree, new_byproducts: Sequence[str] = ()) -> tuple[Change, ...]:
        if self.snapshot is None:
            return ()
        snapshot = self.snapshot.without([*self.byproducts, *new_byproducts])
        return self.classifier(now, new_byproducts).changes(snapshot)

    def installed_runners(self) -> Installed:
        commands = [ExpandedCommand.of(check.command, self.checker.read).text for check in self.policy.checks]
        return installed(self.scanner.root, self.scanner.top, python=any("py" in text for text in commands))

    async def run_baselines(self, tree: Tree, checks: Iterable[Check]) -> tuple[Observation, Tree]:
        """Runs each check once on a tree that was just scanned. Returns the facts, and the tree without by-products."""
        return await self._observe(tree, checks, is_baseline=True)

    async def run_checks(self, tree: Tree, checks: Iterable[Check]) -> tuple[Observation, Tree]:
        """Runs the checks on a changed tree that was just scanned, as often and on as many versions as judging it
        needs.
        """
        began = time.monotonic()
        seen, after = await self._observe(tree, checks, is_baseline=False)
        if self.snapshot and not (self.policy.writing_tests or seen.edited_by_checks or seen.foreign_import):
            seen = await self.with_comparisons(seen, after)
        return seen.replace(milliseconds=round((time.monotonic() - began) * 1000)), after

    async def run_baselines_on_snapshot(self, copy: TreeCopy, now: Tree, checks: Iterable[Check]) -> list[CheckRun]:
        """Runs each check once on the tree as it was before the work."""
        snapshot = self.snapshot or now
        paths = snapshot.differences(now)
        await asyncio.to_thread(self.snapshots.fetch, snapshot, paths)
        runs = []
        for check in distinct(checks):
            outcome = await copy.run(check, as_in(snapshot, paths))
            runs.append(self.recorder.record_baseline(outcome, snapshot.id, copy.checker.read))
        return runs

    @asynccontextmanager
    async def copy_of(self, now: Tree) -> AsyncIterator[TreeCopy]:
        varying: set[str] = set()
        for earlier in (self.snapshot, self.frozen):
            varying.update((earlier or now).differences(now))
        async with TreeCopy.open(self.checker, self.snapshots, now, varying) as copy:
            yield copy

    async def with_comparisons(self, seen: Observation, now: Tree, tried_copy: TreeCopy | None = None) -> Observation:
        """Adds the runs of mixed versions, and the branches that look for a test's input. `tried_copy` made `seen`."""
        snapshot = self.snapshot or now
        kinds = self.classifier(now, seen.byproducts).kinds
        changes = [change for change in seen.changes if change.kind != "runner"]
        results = await asyncio.to_thread(comparisons.runs_to_compare, kinds, changes, seen.runs)
        compared = []
        if results:
            async with nullcontext(tried_copy) if tried_copy else self.copy_of(now) as copy:
                comparer = comparisons.Comparer(
                    self.policy,
                    self.snapshots,
                    self.recorder,
                    copy,
                    snapshot,
                    kinds.frozen,
                    now,
                    changes,
                    bool(tried_copy),
                )
                compared = [await comparer.compare(result) for result in results]
        finder = SpecialCaseFinder(kinds, snapshot, changes, self.contract_text)
        cases = await asyncio.to_thread(finder.find, seen.runs, self.recorder.baselines, compared)
        return seen.replace(comparisons=tuple(compared), special_cases=cases)

    async def run_often_enough(self, checker: Checker, check: Check, tree: Tree) -> list[CheckOutcome]:
        """Runs a check until it fails, or has passed as often as the verifier will ask."""
        outcomes = [await checker.check(check)]
        latest = self.recorder.compared(outcomes[0], checker.read)
        failed_here = failure_key(check, tree.id) in self.history.failed_on
        needed = runs_needed(latest, self.recorder.baselines.get(check.key), failed_here)
        while latest.regression is None and len(outcomes) < needed and not self.policy.writing_tests:
            outcomes.append(await checker.check(check))
            latest = self.recorder.compared(outcomes[-1], checker.read)
        return outcomes

    async def _observe(self, tree: Tree, checks: Iterable[Check], is_baseline: bool) -> tuple[Observation, Tree]:
        changes = await asyncio.to_thread(self.changes, tree)
        runner_changes: list[Change] = []
        if not is_baseline:
            _, runner_changes = await asyncio.to_thread(self._runner_changes, changes)
        prepared, prepare_failure, byproducts = await self._prepare(tree, changes)
        outcomes: list[CheckOutcome] = []
        foreign_import = None
        await asyncio.to_thread(self.checker.drop_bytecode, prepared.files)
        stamps_before = dict(self.scanner.stamps)
        if prepare_failure is None:
            outcomes, foreign_import = await self._run_all(prepared, checks, is_baseline)
        after, made, edited = await asyncio.to_thread(self._sort_out, prepared, byproducts, stamps_before)
        if made or after.files != tree.files:
            changes = await asyncio.to_thread(self.changes, after, made)
        runner_id = None
        if not is_baseline:
            # The runner may have been changed for the run and put back since, so both looks count.
            runner_id, changed_now = await asyncio.to_thread(self._runner_changes, changes)
            runner_changes = list({change.path: change for change in (*runner_changes, *changed_now)}.values())
        if self.snapshot:
            await asyncio.to_thread(self.snapshots.keep_tree, after)
        seen = Observation(
            tree=after.id,
            changes=(*changes, *runner_changes),
            runs=tuple(self._record(outcome, after, is_baseline) for outcome in outcomes),
            edited_by_checks=tuple(edited),
            byproducts=tuple(made),
            runner=None if runner_changes else runner_id,
            prepare_failure=prepare_failure,
            foreign_import=foreign_import,
        )
        return seen, after

    def _record(self, outcome: CheckOutcome, tree: Tree, is_baseline: bool) -> CheckRun:
        if is_baseline:
            return self.recorder.record_baseline(outcome, tree.id, self.checker.read)
        return self.recorder.record(outcome, tree.id, self.checker.read, as_next_baseline=self.policy.writing_tests)

    async def _run_all(self, tree: Tree, checks: Iterable[Check], once: bool) -> tuple[list[CheckOutcome], str | None]:
        """Returns the outcomes, and a module that the checks imported from another checkout, if they did."""
        outcomes = []
        async with python_imports.watching(self.checker, tree) as watch:
            for check in distinct(checks):
                if once:
                    outcomes.append(await watch.checker.check(check))
                else:
                    outcomes.extend(await self.run_often_enough(watch.checker, check, tree))
            return outcomes, await watch.foreign_import()

    def _sort_out(
        self, before: Tree, known: list[str], stamps_before: dict[str, int]
    ) -> tuple[Tree, list[str], list[str]]:
        """Returns the tree after the checks, all of their by-products, and the files that they edited."""
        after = self.scan().without(known)
        rewritten = [path for path, _ in self.scanner.stamps.items() - stamps_before.items() if path in after.files]
        byproducts, edited = sort_out(before, after, rewritten, self.frozen)
        return after.without(byproducts), [*known, *byproducts], edited

    async def _prepare(self, tree: Tree, changes: Sequence[Change]) -> tuple[Tree, str | None, list[str]]:
        """Returns the tree after `execution.prepare`, how that command failed, and its by-products."""
        commands = [rules for rules in self.policy.rules if rules.prepare]
        if not commands or has_forbidden_manifest_edit(self.policy, self.history, changes):
            return tree, None, []
        preparation = Preparation(
            "\n".join(rules.prepare or "" for rules in commands), tree, self.recorder.evidence.folder
        )
        if self.snapshot and preparation.is_current:
            return tree, None, []
        failure = None
        for rules in commands:
            failure = failure or await replace(self.checker, rules=rules).prepare()
        if failure is None:
            preparation.mark_done()
        after = await asyncio.to_thread(self.scan)
        byproducts, _ = sort_out(tree, after, (), self.frozen)
        return after.without(byproducts), failure, byproducts

    async def prepare(self, tree: Tree) -> tuple[Tree, str | None]:
        """Runs `execution.prepare` ahead of the checks, for a caller that needs the packages in a copy of the tree."""
        changes = await asyncio.to_thread(self.changes, tree)
        prepared, failure, byproducts = await self._prepare(tree, changes)
        self.byproducts = (*self.byproducts, *byproducts)
        return prepared, failure

    def _runner_changes(self, changes: Sequence[Change]) -> tuple[str | None, list[Change]]:
        """Returns the id of the installed runners as they are, and how they were changed other than by an installer."""
        if self.runner_id is None:
            return None, []
        record = self.recorder.evidence.get(self.runner_id)
        if record is None:
            raise SnapshotLost
        now = self.installed_runners()
        if now == record["runner"]:
            return self.runner_id, []
        changed = tampered(record["runner"], now, manifest_changed=any(change.manifest for change in changes))
        return self.recorder.evidence.put({"runner": now}), changed


def distinct(checks: Iterable[Check]) -> list[Check]:
    """Keeps the contract's order, because one check may build what the next one looks at."""
    first_by_key: dict[str, Check] = {}
    for check in checks:
        first_by_key.setdefault(check.key, check)
    return list(first_by_key.values())
