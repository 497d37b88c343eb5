"""What a change is held to, the trees that it is compared with, and the places where its evidence is kept."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from geness.process.secrets import Redactor
from geness.proof.changes.byproducts import without_caches
from geness.proof.changes.classifier import ChangeClassifier
from geness.proof.changes.command_expansion import ExpandedCommand
from geness.proof.changes.installed_runners import Installed, installed, tampered
from geness.proof.running.checker import Checker, confinement
from geness.proof.running.recorder import RunRecorder
from geness.tree.scanning import Scanner, Tree
from geness.tree.snapshots import SnapshotLost, SnapshotStore
from geness_protocols.agreement.contract import Execution
from geness_protocols.config import UserConfig
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import Check, CheckRun
from geness_protocols.proof.policy import History, Policy


@dataclass
class CheckSession:
    """The ids name stored trees and the runners that were installed then. They are None until there is a snapshot."""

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
    # A task takes its baselines before the work. Without one, each is taken once the check's result is known.
    takes_baselines: bool = False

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
        return ChangeClassifier(self.policy, self.snapshots, frozen, now, self.checker.redactor)

    def changes(self, now: Tree, new_byproducts: Sequence[str] = ()) -> tuple[Change, ...]:
        if self.snapshot is None:
            return ()
        snapshot = self.snapshot.without([*self.byproducts, *new_byproducts])
        return self.classifier(now, new_byproducts).changes(snapshot)

    def add_baseline(self, run: CheckRun) -> None:
        baselines = {**self.history.baselines, run.check.key: run}
        self.history = self.history.replace(baselines=baselines)
        self.recorder.baselines = baselines

    def installed_runners(self) -> Installed:
        commands = [ExpandedCommand.of(check.command, self.checker.read).text for check in self.policy.checks]
        return installed(self.scanner.root, self.scanner.top, python=any("py" in text for text in commands))

    def runner_changes(self, changes: Sequence[Change]) -> tuple[str | None, list[Change]]:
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


def checker_for(root: Path, rules: Execution, config: UserConfig, redactor: Redactor, process_tag: str) -> Checker:
    """Returns a checker that confines its commands as the user's config says."""
    sandbox = partial(confinement, config.sandbox)
    return Checker(root, rules, sandbox, redactor, process_tag, readable_logins=config.readable_logins)


def distinct(checks: Iterable[Check]) -> list[Check]:
    """Keeps the contract's order, because one check may build what the next one looks at."""
    first_by_key: dict[str, Check] = {}
    for check in checks:
        first_by_key.setdefault(check.key, check)
    return list(first_by_key.values())
