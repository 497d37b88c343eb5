"""Judges a change with no task and no stored state, for `gee check` and `gee prove`. The rules are the verifier's."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from ulid import ULID

from geness import runners
from geness.process.secrets import Redactor
from geness.proof import strength
from geness.proof.changes.byproducts import sort_out, without_caches
from geness.proof.running import python_imports
from geness.proof.running.checker import Checker, confinement
from geness.proof.running.recorder import RunRecorder
from geness.proof.running.tree_copy import TreeCopy
from geness.proof.session import CheckSession, distinct
from geness.store.evidence import Evidence
from geness.tree.commit_tree import tree_at
from geness.tree.scanning import Scanner, Tree
from geness.tree.snapshots import SnapshotStore
from geness_actors.verifier import judge
from geness_actors.verifier.criteria import judge_check
from geness_protocols.agreement.contract import Execution
from geness_protocols.agreement.scope import filtered
from geness_protocols.config import UserConfig
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import Check, CheckRun
from geness_protocols.proof.evidence import Observation, TestStrength
from geness_protocols.proof.policy import History, Policy
from geness_protocols.proof.verdict import CriterionResult, Judgment

# Installing a project rewrites these, even where they were committed. None of them changes what a check runs.
_PACKAGE_METADATA = ("**/*.egg-info/{PKG-INFO,SOURCES.txt,requires.txt,top_level.txt,dependency_links.txt}",)


@dataclass(frozen=True)
class Report:
    """The facts that were gathered, and the verifier's judgment of them."""

    policy: Policy
    history: History
    seen: Observation
    strength: TestStrength | None = None
    # The output of each check that failed on the working tree, by its key.
    outputs: dict[str, str] = field(default_factory=dict)

    @cached_property
    def judgment(self) -> Judgment:
        return judge.judge_change(self.policy, self.seen, self.history)

    def result_of(self, check: Check, is_guard: bool) -> CriterionResult:
        """Returns how one check fared by itself, whatever else is wrong with the change."""
        return judge_check(check, is_guard, self.seen, self.history)


class StandaloneJudge:
    """The evidence lies in a temporary folder, and "before" is a commit."""

    def __init__(self, session: CheckSession, config: UserConfig) -> None:
        self._session = session
        self._config = config
        self._submodule_moves: tuple[Change, ...] = ()

    @classmethod
    @asynccontextmanager
    async def open(
        cls, root: Path, config: UserConfig, policy: Policy, history: History, contract_text: str = ""
    ) -> AsyncIterator["StandaloneJudge"]:
        redactor = Redactor.of(root)
        sandbox = partial(confinement, config.sandbox)
        checker = Checker(root, _permissions(policy.rules), sandbox, redactor, str(ULID()))
        with tempfile.TemporaryDirectory(prefix="geness-") as scratch:
            recorder = RunRecorder(Evidence(Path(scratch)), redactor, {}, {})
            snapshots = SnapshotStore(root, Path(scratch))
            yield cls(CheckSession(policy, history, checker, Scanner(root), snapshots, recorder, contract_text), config)

    async def judge_in_place(self, base_commit: str | None) -> Report:
        """Runs the checks in the working tree. With a base, the change since then is judged too."""
        session = self._session
        now = await asyncio.to_thread(self._scan, base_commit)
        if base_commit:
            session.byproducts = tuple(filtered(now.files, _PACKAGE_METADATA))
            now = now.without(session.byproducts)
            now, failure = await session.prepare(now)
            if failure is None:
                async with session.copy_of(now) as copy:
                    rewritten = await self._run_baselines(copy, now)
                session.byproducts = (*session.byproducts, *rewritten)
                now = now.without(rewritten)
        seen, _ = await session.run_checks(now, session.policy.checks)
        return self._report(seen)

    async def judge_in_copy(self, base_commit: str | None) -> Report:
        """Makes every run in a copy, so that nothing at all is written in the repository."""
        session = self._session
        now = await asyncio.to_thread(self._scan, base_commit, from_nothing=True)
        seen = Observation(tree=now.id, changes=await asyncio.to_thread(session.changes, now))
        if not seen.changes:
            return self._report(seen)
        async with session.copy_of(now) as copy:
            await self._run_baselines(copy, now)
            seen = await self._run_in_copy(copy, seen, now)
            if not (seen.edited_by_checks or seen.foreign_import):
                seen = await session.with_comparisons(seen, now, copy)
            report = self._report(seen)
            max_seconds = self._config.strength.max_seconds
            if max_seconds and report.judgment.outcome == "APPROVED":
                report = replace(report, strength=await strength.measure(session, seen, now, max_seconds, copy))
        return report

    def _scan(self, base_commit: str | None, from_nothing: bool = False) -> Tree:
        """Scans the working tree, and makes the base the session's snapshot.

        Before the first commit, the base is empty.
        """
        session = self._session
        now = session.scanner.scan()
        if base_commit:
            base, self._submodule_moves = tree_at(session.snapshots, now, base_commit)
        elif from_nothing:
            base = Tree({}, now.ignores)
        else:
            return without_caches(session.scanner.root, now, None)
        session.snapshot_id = session.snapshots.keep_tree(base)
        return without_caches(session.scanner.root, now, base)

    async def _run_baselines(self, copy: TreeCopy, now: Tree) -> list[str]:
        """Returns the base's files that its own checks write again. As in a task's preflight, they are by-products."""
        session = self._session
        base = session.snapshot or now
        runs = []
        written: set[str] = set()
        for check in distinct(session.policy.checks):
            runs += await session.run_baselines_on_snapshot(copy, now, [check])
            written.update(await asyncio.to_thread(copy.written_by_checks, base.files))
        baselines = {run.check.key: run for run in runs}
        session.recorder.baselines = baselines
        session.history = session.history.replace(baselines=baselines)
        byproducts, _ = sort_out(base, base, written, start=None)
        return byproducts

    async def _run_in_copy(self, copy: TreeCopy, seen: Observation, now: Tree) -> Observation:
        session = self._session
        await copy.switch_to({})
        tests = [path for path in filtered(now.files, runners.TEST_FILES) if path.endswith(runners.SOURCE_ENDINGS)]
        stamps = {path: copy.stamp(path) for path in tests}
        runs: list[CheckRun] = []
        async with python_imports.watching(copy.checker, now, session.scanner.root) as watch:
            for check in distinct(session.policy.checks):
                outcomes = await session.run_often_enough(watch.checker, check, now)
                runs.extend(session.recorder.record(outcome, now.id, copy.checker.read) for outcome in outcomes)
            foreign_import = await watch.foreign_import() if copy.is_at_real_path else None
        edited = tuple(path for path in tests if copy.stamp(path) != stamps[path])
        return seen.replace(runs=tuple(runs), edited_by_checks=edited, foreign_import=foreign_import)

    def _report(self, seen: Observation) -> Report:
        session = self._session
        changes = [_settled_if_first_lockfile(change) for change in (*seen.changes, *self._submodule_moves)]
        failed = [run for run in seen.last_runs if run.failure_reason or run.regression]
        outputs = {run.check.key: session.recorder.evidence.output(run.evidence) for run in failed}
        return Report(session.policy, session.history, seen.replace(changes=tuple(changes)), outputs=outputs)


def _settled_if_first_lockfile(change: Change) -> Change:
    """A task's preflight makes a project's first lockfile before the snapshot, so the task never saw it as a change."""
    if change.kind == "lockfile" and change.how == "added":
        return change.replace(settled=True)
    return change


def _permissions(rules: Sequence[Execution]) -> Execution:
    """Returns rules that allow whatever any of the contracts does."""
    return Execution(
        allowed_scope=tuple(glob for each in rules for glob in each.allowed_scope),
        network=any(each.network for each in rules),
        writable=tuple(path for each in rules for path in each.writable),
    )
