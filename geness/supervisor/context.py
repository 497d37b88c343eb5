"""Everything that the effects of one task may use, wired together in this one place."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from geness.documents.contract_wording import wording_of
from geness.documents.redaction import redactor_for
from geness.lessons.memory import Memory
from geness.process.capture import ends_of
from geness.process.secrets import Redactor
from geness.store.evidence import Evidence
from geness.store.home import Workspace
from geness.supervisor.actor_pool import ActorPool
from geness.supervisor.leases import Leases
from geness.supervisor.task_folder import TaskFolder
from geness.tree.diffs import unified_diff
from geness.tree.scanning import Scanner, Tree
from geness.tree.snapshots import SnapshotStore
from geness_protocols.config import UserConfig
from geness_protocols.task.actor_state import history_of, policy_of
from geness_protocols.task.state import Task

# These two are imported when they are first used, since many commands run neither an agent nor a check.
if TYPE_CHECKING:
    from geness.agents.runner import AgentRunner
    from geness.proof.session import CheckSession


@dataclass
class Runtime:
    """What lasts from one effect to the next. `last_scan` is the tree as the last effect left it."""

    workspace: Workspace
    config: UserConfig
    redactor: Redactor
    actor_pool: ActorPool
    leases: Leases
    last_scan: Tree | None = None
    warnings: list[str] = field(default_factory=list)
    snapshot_stores: dict[str, SnapshotStore] = field(default_factory=dict)

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.workspace.root, self.workspace.state_folder / "hashes.json")

    def redactor_for(self, task: Task) -> Redactor:
        if task.spec is None:
            return self.redactor
        return redactor_for(task.contract, self.redactor)


class TaskContext:
    """What a handler is given. `documents` holds the hash of each of the task's documents as Geness last saw it."""

    def __init__(self, runtime: Runtime, task: Task, documents: Mapping[str, str]) -> None:
        self.task = task
        self.documents = documents
        self.workspace = runtime.workspace
        self.root = runtime.workspace.root
        self.config = runtime.config
        self.leases = runtime.leases
        self.actor_pool = runtime.actor_pool
        self.redactor = runtime.redactor_for(task)
        self._runtime = runtime

    def warn(self, warning: str) -> None:
        """Adds a warning to the answer of the command that is running."""
        self._runtime.warnings.append(warning)

    @cached_property
    def memory(self) -> Memory:
        return Memory(self.workspace)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.workspace.evidence(self.task.id), self.leases.ensure_held)

    @cached_property
    def snapshots(self) -> SnapshotStore:
        stores = self._runtime.snapshot_stores
        return stores.setdefault(self.task.id, SnapshotStore(self.root, self.evidence.folder))

    @cached_property
    def folder(self) -> TaskFolder:
        register = self.workspace.state_folder / "reports" / self.task.id
        return TaskFolder(self.root, self.task, self.documents, self.redactor, self.leases.ensure_held, register)

    @cached_property
    def agents(self) -> "AgentRunner":
        from geness.agents.runner import AgentRunner

        process_tag = self.leases.process_tag(self.task.id)
        return AgentRunner(self.task, self.root, self.config, self.redactor, self.evidence, process_tag)

    @property
    def withheld_paths(self) -> tuple[Path, ...]:
        """The task's documents show the plan's probes, which the worker and its code must not read in advance."""
        plan = self.task.current_plan
        if plan is None or not plan.probes:
            return ()
        return (self.root / self.task.folder,)

    @cached_property
    def session(self) -> "CheckSession":
        from geness.proof.running.recorder import RunRecorder
        from geness.proof.session import CheckSession, checker_for

        task = self.task
        process_tag = self.leases.process_tag(task.id)
        checker = checker_for(self.root, task.execution, self.config, self.redactor, process_tag)
        binding = {"contract_digest": task.contract_digest, "plan_digest": task.planning.digest, "task": task.id}
        return CheckSession(
            policy=policy_of(task),
            history=history_of(task),
            checker=replace(checker, hidden=self.withheld_paths),
            scanner=self._runtime.scanner,
            snapshots=self.snapshots,
            recorder=RunRecorder(self.evidence, self.redactor, task.planning.baselines, binding),
            contract_text=wording_of(task.contract),
            snapshot_id=task.run.snapshot,
            frozen_id=task.run.frozen,
            runner_id=task.run.runner,
            byproducts=task.run.byproducts,
        )

    async def current_tree(self) -> Tree:
        """Returns the tree as an effect finds it. A scan that the last effect left behind is used once."""
        known = self._runtime.last_scan
        self._runtime.last_scan = None
        return known or await asyncio.to_thread(self.session.scan)

    def leave_scan(self, tree: Tree | None) -> None:
        """Hands the scan that an effect ends with to the next effect, or with None makes that one scan anew."""
        self._runtime.last_scan = tree

    def shown_diff(self, before_id: str, after_id: str, paths: Sequence[str], most_characters: int) -> str:
        """Returns the difference between two stored trees, redacted and cut to length."""
        diff = unified_diff(self.snapshots, self.snapshots.tree(before_id), self.snapshots.tree(after_id), paths)
        return ends_of(self.redactor.output(diff), most_characters)
