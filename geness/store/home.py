"""Where things lie under GENESS_HOME. Folders are found by id, and the slug before it is only a label."""

import os
from pathlib import Path
from typing import NamedTuple


def home() -> Path:
    return Path(os.environ.get("GENESS_HOME") or "~/.geness").expanduser().absolute()


def private(folder: Path) -> Path:
    """The folder, made if need be, with every new level for its owner only."""
    if not folder.is_dir():
        private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


class Workspace(NamedTuple):
    """One workspace of one project."""

    root: Path
    label: str
    project: str
    id: str

    def _folder(self, kind: str) -> Path:
        known = min((home() / kind).glob(f"*--{self.project}"), default=None)
        return known or home() / kind / f"{self.label}--{self.project}"

    @property
    def shared(self) -> Path:
        """What the project's workspaces have in common."""
        return self._folder("runtime")

    @property
    def memory(self) -> Path:
        return self._folder("memory")

    @property
    def state_folder(self) -> Path:
        return self.shared / self.id

    @property
    def database(self) -> Path:
        return self.state_folder / "runtime.sqlite3"

    @property
    def receipt(self) -> Path:
        return self.state_folder / "setup.json"

    @property
    def tree_lease(self) -> Path:
        return self.state_folder / "locks" / "tree"

    def task_lease(self, task: str) -> Path:
        return self.shared / "locks" / task

    def evidence(self, task: str) -> Path:
        return self.state_folder / "evidence" / task
