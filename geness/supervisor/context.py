"""Everything that an effect of one task may touch, wired together in this one place."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from geness.agents.runner import AgentRunner
from geness.checks.checker import Checker, confinement
from geness.checks.session import CheckSession
from geness.documents.task_folder import TaskFolder
from geness.process.secrets import Redactor
from geness.store.evidence import Evidence
from geness.store.home import Workspace
from geness.store.memory import Memory
from geness.supervisor.actor_pool import ActorPool
from geness.supervisor.leases import Leases
from geness.workspace.snapshots import SnapshotStore
from geness.workspace.tree import Scanner, Tree
from geness_protocols.config import UserConfig
from geness_protocols.task import Task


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

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.workspace.root, self.workspace.state_folder / "hashes.json")

    @cached_property
    def memory(self) -> Memory:
        return Memory(self.workspace)

    @cached_property
    def snapshot_stores(self) -> dict[str, SnapshotStore]:
        return {}


@dataclass(frozen=True)
class TaskContext:
    runtime: Runtime
    task: Task
    documents: Mapping[str, str]

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.runtime.workspace.evidence(self.task.id), self.runtime.leases.fence)

    @property
    def snapshots(self) -> SnapshotStore:
        runtime = self.runtime
        return runtime.snapshot_stores.setdefault(
            self.task.id, SnapshotStore(runtime.workspace.root, self.evidence.folder, runtime.redactor)
        )

    @cached_property
    def folder(self) -> TaskFolder:
        runtime = self.runtime
        register = runtime.workspace.state_folder / "reports" / self.task.id
        return TaskFolder(
            runtime.workspace.root, self.task, self.documents, runtime.redactor, runtime.leases.fence, register
        )

    @cached_property
    def agents(self) -> AgentRunner:
        runtime, task = self.runtime, self.task
        return AgentRunner(
            task,
            runtime.workspace.root,
            runtime.config,
            runtime.redactor,
            self.evidence,
            runtime.leases.family(task.id),
        )

    @cached_property
    def session(self) -> CheckSession:
        runtime, task = self.runtime, self.task
        family = runtime.leases.family(task.id)
        checker = Checker(
            runtime.workspace.root,
            task.execution,
            lambda: confinement(runtime.config.sandbox),
            runtime.redactor,
            family,
        )
        return CheckSession(task, checker, runtime.scanner, self.snapshots, self.evidence)

    def tree(self) -> Tree:
        """The tree as an effect finds it. Every effect scans again when it ends, so no edit goes unseen."""
        known, self.runtime.last_scan = self.runtime.last_scan, None
        return known or self.session.scan()
