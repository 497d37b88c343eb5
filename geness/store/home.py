"""The layout of GENESS_HOME."""

import os
from pathlib import Path
from typing import NamedTuple


def home() -> Path:
    configured = os.environ.get("GENESS_HOME") or "~/.geness"
    return Path(configured).expanduser().absolute()


def make_private_folder(folder: Path) -> Path:
    """Creates a folder and its missing parents, each for its owner only, and returns it."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


class Workspace(NamedTuple):
    """One working tree of a project, and the places where its state is stored.

    `project` is the id that all of the project's clones and worktrees share, and `id` is this one's own.
    """

    root: Path
    label: str
    project: str
    id: str

    def _project_folder(self, area: str) -> Path:
        """Finds the folder by the project's id, because the label before it changes when the project is renamed."""
        parent = home() / area
        existing = sorted(parent.glob(f"*--{self.project}"))
        if existing:
            return existing[0]
        return parent / f"{self.label}--{self.project}"

    @property
    def shared(self) -> Path:
        """The folder of the state that all of the project's workspaces have in common."""
        return self._project_folder("runtime")

    @property
    def memory(self) -> Path:
        """The folder of the project's proven lessons."""
        return self._project_folder("memory")

    @property
    def state_folder(self) -> Path:
        return self.shared / self.id

    @property
    def database(self) -> Path:
        return self.state_folder / "runtime.sqlite3"

    @property
    def receipt(self) -> Path:
        """The file in which `gee setup` records its result."""
        return self.state_folder / "setup.json"

    @property
    def tree_lease(self) -> Path:
        return self.state_folder / "locks" / "tree"

    def task_lease(self, task: str) -> Path:
        return self.shared / "locks" / task

    def evidence(self, task: str) -> Path:
        return self.state_folder / "evidence" / task
