"""Proves a change that has no task, for `gee prove`, `gee check` and the gate."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ulid import ULID

from geness import runners
from geness.process.scratch import temporary_folder_async
from geness.process.secrets import Redactor
from geness.proof import baselines, strength
from geness.proof.changes.byproducts import without_caches
from geness.proof.changes.inert import is_document
from geness.proof.lab import Lab
from geness.proof.observe import observe_change
from geness.proof.running.recorder import RunRecorder
from geness.proof.session import CheckSession, checker_for, distinct
from geness.proof.subject import Subject
from geness.store.evidence import Evidence
from geness.tree.commit_tree import tree_at
from geness.tree.scanning import Scanner, Tree
from geness.tree.snapshots import SnapshotStore
from geness_actors.verifier.rows import judge_proof
from geness_protocols.agreement.contract import Execution
from geness_protocols.agreement.scope import filtered
from geness_protocols.config import UserConfig
from geness_protocols.proof.changes import Change
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.policy import History, Policy
from geness_protocols.proof.verdict import ProofResult

# Installing a project rewrites these, even where they were committed. None of them changes what a check runs.
_PACKAGE_METADATA = ("**/*.egg-info/{PKG-INFO,SOURCES.txt,requires.txt,top_level.txt,dependency_links.txt}",)


@dataclass(frozen=True)
class TreePair:
    """The working tree `now`, and the `base` that it is compared with. With no base, only the checks are run."""

    scanner: Scanner
    snapshots: SnapshotStore
    now: Tree
    base: Tree | None
    submodule_moves: tuple[Change, ...] = ()

    @classmethod
    def of_commit(cls, root: Path, folder: Path, commit: str | None, from_nothing: bool = False) -> "TreePair":
        """Old files are kept in `folder`. Before the first commit, a proof starts `from_nothing`. This call blocks."""
        scanner = Scanner(root)
        snapshots = SnapshotStore(root, folder)
        now = scanner.scan()
        base = Tree({}, now.ignores) if from_nothing else None
        moves: tuple[Change, ...] = ()
        if commit:
            base, moves = tree_at(snapshots, now, commit)
        return cls(scanner, snapshots, without_caches(root, now, base), base, moves)

    @property
    def changed_paths(self) -> list[str]:
        if self.base is None:
            return []
        return [*self.base.differences(self.now), *(move.path for move in self.submodule_moves)]


@dataclass(frozen=True)
class Proved:
    """The facts that were gathered, and what the judge made of them."""

    seen: Observation
    history: History
    result: ProofResult
    failure_output: str | None = None  # What the first failing check printed.


@dataclass(frozen=True)
class Prover:
    """`in_place` runs the working tree where it lies, after `execution.prepare`. Otherwise nothing is written there."""

    policy: Policy
    config: UserConfig
    history: History = field(default_factory=History)
    contract_text: str = ""
    in_place: bool = False
    selects: bool = True

    async def prove(self, trees: TreePair) -> Proved:
        async with temporary_folder_async() as folder:
            session = await asyncio.to_thread(self._session, trees, folder)
            async with Lab.open(session, trees.now, self.in_place, self.selects) as lab:
                seen = await self._observe(lab)
                seen = seen.replace(
                    changes=tuple(map(_settled_if_first_lockfile, (*seen.changes, *trees.submodule_moves)))
                )
                measured = None
                if not self.in_place and judge_proof(self.policy, seen, session.history).passes:
                    measured = await strength.measure(lab, seen, self.config.strength)
            if not self.in_place and seen.runs:
                seen = seen.replace(changed_since=await asyncio.to_thread(_changed_since, trees, seen))
            result = judge_proof(self.policy, seen, session.history, measured)
            return Proved(
                seen, session.history, result, await asyncio.to_thread(_failure_output, session, seen, result)
            )

    def _session(self, trees: TreePair, folder: Path) -> CheckSession:
        root = trees.scanner.root
        redactor = Redactor.of(root)
        return CheckSession(
            policy=self.policy,
            history=self.history,
            checker=checker_for(root, _permissions(self.policy.rules), self.config, redactor, str(ULID())),
            scanner=trees.scanner,
            snapshots=trees.snapshots,
            recorder=RunRecorder(Evidence(folder), redactor, {}, {}),
            contract_text=self.contract_text,
            snapshot_id=trees.snapshots.keep_tree(trees.base) if trees.base else None,
            takes_baselines=trees.base is not None and not self.in_place,
        )

    async def _observe(self, lab: Lab) -> Observation:
        session = lab.session
        if session.snapshot is None:
            return await observe_change(lab, self.policy.checks)
        if self.in_place:
            lab.leave_out(filtered(lab.now.files, _PACKAGE_METADATA))
        changes = await lab.changes()
        session.recorder.baseline_has_new_packages = any(change.changes_dependencies for change in changes)
        if not self.policy.has_contract and all(change.inert and is_document(change.path) for change in changes):
            return Observation(tree=lab.now.id, changes=changes, used=())
        # A run in place can't be taken back, so it must be known beforehand which files the checks write by themselves.
        if self.in_place and await lab.prepare() is None:
            for check in distinct(self.policy.checks):
                await baselines.run_baseline(lab, check, (await Subject.of(lab, [])).versions.baseline())
        return await observe_change(lab, self.policy.checks)


def _changed_since(trees: TreePair, seen: Observation) -> tuple[str, ...]:
    """A log or a database that a running server writes to is no reason to doubt the proof."""
    later = without_caches(trees.scanner.root, trees.scanner.scan(trees.now), trees.base)
    judged = {change.path for change in seen.changes if change.edits_tests or change.is_test_setup or change.manifest}
    judged.update(seen.used or ())
    return tuple(
        path for path in trees.now.differences(later) if path in judged or path.endswith(runners.SOURCE_ENDINGS)
    )


def _failure_output(session: CheckSession, seen: Observation, result: ProofResult) -> str | None:
    for run in seen.last_runs:
        has_failed = run.regression if session.policy.is_guard(run.check) else run.failure_reason
        if has_failed and not result.passes:
            return session.recorder.evidence.output(run.evidence) or None
    return None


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
