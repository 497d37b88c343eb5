"""Everything that an effect of one task may touch, wired together in this one place."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from geness.agents.cast import Cast
from geness.checks.checker import Checker, confinement
from geness.checks.examination import Examination
from geness.documents.folder import Folder
from geness.process.secrets import Redactor
from geness.store.evidence import Evidence
from geness.store.home import Place
from geness.store.memory import Memory
from geness.supervisor.leases import Leases
from geness.supervisor.troupe import Troupe
from geness.workspace.archive import Archive
from geness.workspace.tree import Scanner, Tree
from geness_protocols.config import UserConfig
from geness_protocols.task import Task


@dataclass
class Workshop:
    """What lasts from one effect to the next. `last_scan` is the tree as the last effect left it."""

    place: Place
    config: UserConfig
    redactor: Redactor
    troupe: Troupe
    leases: Leases
    last_scan: Tree | None = None
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.place.root, self.place.runtime / "hashes.json")

    @cached_property
    def memory(self) -> Memory:
        return Memory(self.place)

    @cached_property
    def archives(self) -> dict[str, Archive]:
        return {}


@dataclass(frozen=True)
class Desk:
    shop: Workshop
    task: Task
    documents: Mapping[str, str]

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.shop.place.evidence(self.task.id), self.shop.leases.fence)

    @property
    def archive(self) -> Archive:
        shop = self.shop
        return shop.archives.setdefault(self.task.id, Archive(shop.place.root, self.evidence.folder, shop.redactor))

    @cached_property
    def folder(self) -> Folder:
        shop = self.shop
        register = shop.place.runtime / "reports" / self.task.id
        return Folder(shop.place.root, self.task, self.documents, shop.redactor, shop.leases.fence, register)

    @cached_property
    def cast(self) -> Cast:
        shop, task = self.shop, self.task
        return Cast(task, shop.place.root, shop.config, shop.redactor, self.evidence, shop.leases.family(task.id))

    @cached_property
    def examination(self) -> Examination:
        shop, task = self.shop, self.task
        family = shop.leases.family(task.id)
        checker = Checker(
            shop.place.root, task.execution, lambda: confinement(shop.config.sandbox), shop.redactor, family
        )
        return Examination(task, checker, shop.scanner, self.archive, self.evidence)

    def tree(self) -> Tree:
        """The tree as an effect finds it. Every effect scans again when it ends, so no edit goes unseen."""
        known, self.shop.last_scan = self.shop.last_scan, None
        return known or self.examination.scan()
