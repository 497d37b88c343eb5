"""One pass of a task's checks over the tree, and the evidence that it leaves."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from geness import runners
from geness.checks.byproducts import sort_out, without_caches
from geness.checks.checker import Checker, CheckOutcome
from geness.checks.report_diff import carried_over, summarize
from geness.checks.reports import Case
from geness.store.evidence import Evidence
from geness.store.files import keep
from geness.workspace.classifier import ChangeClassifier
from geness.workspace.harness import ExpandedCommand
from geness.workspace.installed_runners import Installed, installed, tampered
from geness.workspace.snapshots import SnapshotLost, SnapshotStore
from geness.workspace.tree import Scanner, Tree
from geness_protocols.check import Check, CheckRun, all_checks, runs_needed
from geness_protocols.evidence import Change, Observation
from geness_protocols.scope import filtered, matches
from geness_protocols.task import Task
from geness_protocols.value import short_digest


@dataclass
class CheckSession:
    task: Task
    checker: Checker
    scanner: Scanner
    snapshots: SnapshotStore
    evidence: Evidence

    @property
    def snapshot(self) -> Tree | None:
        return self.snapshots.tree(self.task.run.snapshot) if self.task.run.snapshot else None

    @property
    def _frozen(self) -> Tree | None:
        """The snapshot, and under `test-first` the new tests too."""
        return self.snapshots.tree(self.task.run.frozen) if self.task.run.frozen else self.snapshot

    @property
    def checks(self) -> tuple[Check, ...]:
        planning = self.task.planning
        return all_checks(self.task.contract, planning.plan if planning.digest else None)

    def scan(self, renew: bool = False) -> Tree:
        """With `renew`, under today's ignore rules and not the snapshot's."""
        start = None if renew else self.snapshot
        return without_caches(self.scanner.root, self.scanner.scan(start), start).without(self.task.run.byproducts)

    def classifier(self, now: Tree, byproducts: Sequence[str] = ()) -> ChangeClassifier:
        task, run = self.task, self.task.run
        frozen = self.snapshots.tree(run.frozen).without([*run.byproducts, *byproducts]) if run.frozen else now
        protected = task.execution.protected_paths
        return ChangeClassifier(task.contract, protected, self.checks, self.snapshots, frozen, now, task.writing_tests)

    def changes(self, now: Tree, byproducts: Sequence[str] = ()) -> tuple[Change, ...]:
        start = self.snapshot and self.snapshot.without([*self.task.run.byproducts, *byproducts])
        return self.classifier(now, byproducts).changes(start) if start else ()

    def runner(self) -> Installed:
        reach = "\n".join(ExpandedCommand.of(check.command, self.checker.read).text for check in self.checks)
        return installed(self.scanner.root, self.scanner.top, python="py" in reach)

    async def observe(self, tree: Tree, checks: Iterable[Check], judging: bool) -> tuple[Observation, Tree]:
        """Runs the checks on a tree that was just scanned. Only when `judging` does anything run twice."""
        began, changes = time.monotonic(), self.changes(tree)
        bent = self._bent_runner(changes)[1] if judging else []
        failure, prepared = await self._prepare(tree, changes)
        made: list[str] = []
        if prepared:
            tree, made = self._after_preparing(tree)
            changes = self.changes(tree, made)
        self.checker.drop_bytecode(tree.files)
        stamps, ran = dict(self.scanner.stamps), list[CheckOutcome]()
        for check in _distinct(checks) if not failure else ():
            ran += await self._often_enough(check, tree, changes) if judging else [await self.checker.check(check)]
        after = self.scan().without(made)
        touched = [path for path, stamp in self.scanner.stamps.items() - stamps.items() if path in after.files]
        byproducts, edits = sort_out(tree, after, touched, self._frozen)
        made, after = [*made, *byproducts], after.without(byproducts)
        changes = self.changes(after, made) if after.files != tree.files or made else changes
        runner, bent_now = self._bent_runner(changes) if judging else (None, [])
        bent = list({change.path: change for change in (*bent, *bent_now)}.values())
        if self.snapshot:
            self.snapshots.keep(after, (change.path for change in changes))
        seen = Observation(
            tree=after.id,
            changes=(*changes, *bent),
            runs=tuple(self.record(each, after, judging) for each in ran),
            edited_by_checks=tuple(edits),
            byproducts=tuple(made),
            runner=None if bent else runner,
            prepare_failure=failure,
            milliseconds=round((time.monotonic() - began) * 1000),
        )
        return seen, after

    def _stored(self, name: str) -> dict[str, object]:
        if (record := self.evidence.get(name)) is None:
            raise SnapshotLost
        return record

    def _bent_runner(self, changes: Sequence[Change]) -> tuple[str | None, list[Change]]:
        if self.task.run.runner is None:
            return None, []
        now, before = self.runner(), self._stored(self.task.run.runner)["runner"]
        assert isinstance(before, dict)
        bent = tampered(before, now, manifest_changed=any(change.manifest for change in changes))
        return self.task.run.runner if now == before else self.evidence.put({"runner": now}), bent

    async def _prepare(self, tree: Tree, changes: Sequence[Change]) -> tuple[str | None, bool]:
        """At first, and whenever a manifest changed. It has the network, so not after a forbidden change to one."""
        rules = self.task.execution
        if not rules.prepare:
            return None, False
        manifests = [(path, tree.files[path]) for path in sorted(tree.files) if _is_manifest(path)]
        done, wanted = self.evidence.folder / "prepared", short_digest(rules.prepare, manifests).encode()
        edited = [change for change in changes if change.manifest == change.path and not change.settled]
        suspect = [
            c
            for c in edited
            if c.key not in self.task.run.accepted and not (c.kind == "source" and rules.allows(c.path))
        ]
        if suspect or (self.snapshot and done.is_file() and done.read_bytes() == wanted):
            return None, False
        if failure := await self.checker.prepare():
            return failure, True
        keep(done, wanted)
        return None, True

    def _after_preparing(self, before: Tree) -> tuple[Tree, list[str]]:
        after = self.scan()
        made = sort_out(before, after, (), self._frozen)[0]
        return after.without(made), made

    def _baseline(self, check: Check) -> list[Case] | None:
        baseline = self.task.planning.baselines.get(check.key)
        rows = self._stored(baseline.report)["cases"] if baseline and baseline.report else None
        return [Case(*row) for row in rows] if isinstance(rows, list) else None

    def _tallied(self, ran: CheckOutcome, compare: bool = True) -> CheckRun:
        before = self._baseline(ran.run.check) if compare else None
        return ran.run if ran.cases is None else ran.run.replace(tests=summarize(ran.cases, before, self.checker.read))

    async def _often_enough(self, check: Check, tree: Tree, changes: Sequence[Change]) -> list[CheckOutcome]:
        task, ran = self.task, [await self.checker.check(check)]
        failed_here = f"{check.key}@{tree.id}" in task.run.failed_on
        needed = runs_needed(ran[0].run, task.planning.baselines.get(check.key), failed_here)
        while not (failed := self._tallied(ran[-1]).failure_reason) and len(ran) < needed and not task.writing_tests:
            ran.append(await self.checker.check(check))
        # Python loads every test file into one process, where a new one could patch the code that the rest test.
        new = [c.path for c in changes if c.how == "added" and c.kind == "test" and not c.settled]
        new = [path for path in filtered(new, (*runners.TEST_FILES, *runners.FIXTURES)) if path.endswith(".py")]
        if new and ran[0].cases and not failed and not task.writing_tests:
            ran.append(await self.checker.check(check, without=tuple(new)))
        return ran

    def record(self, ran: CheckOutcome, tree: Tree, judging: bool = True) -> CheckRun:
        task, run = self.task, self._tallied(ran, compare=judging).replace(tree=tree.id)
        if ran.cases is not None and (task.writing_tests or not judging):
            cases = carried_over(ran.cases, self._baseline(run.check) if judging else None)
            run = run.replace(report=self.evidence.put({"cases": [case._replace(message="")[:] for case in cases]}))
        bound = {"contract_digest": task.contract.digest, "plan_digest": task.planning.digest, "task": task.id}
        stored = self.checker.redactor.data(run.model_dump(mode="json", exclude={"evidence"}))
        at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        return run.replace(evidence=self.evidence.put(bound | {"at": at, "run": stored, "output": ran.output}))


def _distinct(checks: Iterable[Check]) -> Iterable[Check]:
    """In the contract's order, since one check may build what the next one looks at."""
    first: dict[str, Check] = {}
    for check in checks:
        first.setdefault(check.key, check)
    return first.values()


def _is_manifest(path: str) -> bool:
    return path.endswith((".toml", ".json", ".txt", ".mod", ".cfg", "setup.py", "Pipfile")) and matches(
        path, runners.MANIFESTS
    )
