"""What the scripts that run inside a check's Python share. They import a copy of it as `geness_shared`.

That Python belongs to the project and may be old, so these scripts use only the standard library, and change nothing
until the program itself imports the module that they watch.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class _ImportWatcher:
    def __init__(self, name: str, patch: Callable[[Any], None]) -> None:
        self._name = name
        self._patch = patch

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._name:
            return None
        later_finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path) for finder in later_finders if hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, specs), None)
        if spec is None or not hasattr(spec.loader, "exec_module"):
            return None
        execute = spec.loader.exec_module

        def execute_and_patch(module: Any) -> None:
            execute(module)
            if module.__name__ == name:  # One loader may serve many modules.
                self._patch(module)

        spec.loader.exec_module = execute_and_patch
        return spec


def after_import(name: str, patch: Callable[[Any], None]) -> None:
    """Calls `patch` with a module as soon as the program has imported it."""
    sys.meta_path.insert(0, _ImportWatcher(name, patch))


def append_records(file: str, records: list[dict[str, Any]]) -> None:
    """Appends lines of JSON in one write, since parallel workers share the file."""
    import json

    with open(file, "ab", buffering=0) as report:
        report.write("".join(json.dumps(record) + "\n" for record in records).encode())


class Selection:
    """The tests that this run is limited to. formats/selection.py writes the file and describes it."""

    def __init__(self, data: dict[str, Any], runner: str) -> None:
        self.files: set[str] = set(data["files"])
        self.tests: dict[str, list[str]] = data["tests"]
        self.listed: set[str] = set(data["listed"])
        self.needed = self.files | self.listed | set(self.tests)
        self._roots: list[str] = data["roots"]
        self._marks: str = data["marks"]
        self._mark = os.path.join(self._marks, runner)

    @classmethod
    def load(cls, runner: str) -> Selection | None:
        import json

        if "GENESS_SELECTION" not in os.environ:
            return None
        with open(os.environ["GENESS_SELECTION"], encoding="utf-8") as file:
            return cls(json.load(file), runner)

    def relative(self, path: object) -> str | None:
        """Returns a file's path from the project's root, or None if it lies outside."""
        absolute = os.path.abspath(str(path))
        for root in self._roots:
            if absolute.startswith(root + os.sep):
                return absolute[len(root) + 1 :]
        return None

    def needs(self, path: object) -> bool:
        """Whether a file must be loaded. One outside the project may be an installed copy of a selected file."""
        file = self.relative(path)
        return file is None or file in self.needed

    def mark_as_partial(self) -> None:
        with open(self._mark, "a"):
            pass

    def is_partial(self) -> bool:
        """Whether any runner of this command has left out tests so far."""
        return bool(os.listdir(self._marks))
