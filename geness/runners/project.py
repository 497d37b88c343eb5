"""The files of the project in which a command runs, as the reader of a report needs them."""

import os
import posixpath
from collections import defaultdict
from functools import cached_property
from pathlib import Path

_LARGEST_SOURCE = 1 << 20
_FOLDERS_WITHOUT_SOURCE = ("node_modules", "target", "build", "vendor", "__pycache__", "site-packages")


class ProjectFiles:
    """Finds and reads files by their path from the project's root.

    Paths in a command's reports and output start with `root`. The files themselves lie in `folder`, which is another
    place when a copy of the tree is mounted at `root`.
    """

    def __init__(self, root: Path, folder: Path | None = None) -> None:
        self.root = root
        self.folder = folder or root

    def relative(self, path: str) -> str:
        """Turns a path that a runner reported into one from the root."""
        path = path.removeprefix("file://")
        if not os.path.isabs(path):
            return path
        real_root = os.path.realpath(self.root)
        if path.startswith(f"{real_root}/"):
            return os.path.relpath(path, real_root)
        return os.path.relpath(path, self.root)

    def locate(self, path: str) -> Path:
        """Returns where Geness finds a file that a command knows by this path."""
        named = Path(os.path.normpath(self.root / path))
        if named.is_relative_to(self.root):
            return self.folder / named.relative_to(self.root)
        return named

    def has(self, path: str) -> bool:
        return os.path.isfile(self.locate(path))

    def read(self, path: str) -> str:
        """Returns a file's text, or an empty string if it is missing or too large to be source."""
        file = self.locate(path)
        if not os.path.isfile(file) or file.stat().st_size >= _LARGEST_SOURCE:
            return ""
        return file.read_text("utf-8-sig", errors="replace")

    def find(self, ending: str) -> str | None:
        """Returns the one file whose path is or ends in `ending`, since a runner may have run in a subfolder."""
        if self.has(ending):
            return ending
        candidates = [path for path in self.named(posixpath.basename(ending)) if path.endswith(f"/{ending}")]
        if len(candidates) != 1:
            return None
        return candidates[0]

    def named(self, name: str) -> list[str]:
        """Returns the paths of all files that have this name."""
        return self._paths_by_name.get(name, [])

    @cached_property
    def folders(self) -> dict[str, list[str]]:
        """The names of the files in each folder that may hold source. The root is the empty string."""
        found = {}
        for parent, subfolders, names in os.walk(self.folder):
            folder = os.path.relpath(parent, self.folder)
            if folder == ".":
                folder = ""
            subfolders[:] = sorted(name for name in subfolders if _may_hold_source(folder, name))
            found[folder] = sorted(names)
        return found

    @cached_property
    def _paths_by_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for folder, names in self.folders.items():
            for name in names:
                paths[name].append(posixpath.join(folder, name))
        return paths


def _may_hold_source(parent: str, name: str) -> bool:
    if name.startswith("."):
        return False
    # Below `src`, a folder such as `build` is a package like any other.
    return name not in _FOLDERS_WITHOUT_SOURCE or ("src" in parent.split("/") and name != "node_modules")
