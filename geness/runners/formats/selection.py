"""The file that tells Geness's scripts inside a runner which tests to run. GENESS_SELECTION names it.

It is JSON with the `files`, `tests` (by file) and `listed` of a selection, the `roots` from which their paths start,
and the folder `marks`. A runner that leaves out a test creates a file with its own name in that folder.
"""

import json
import os
from collections import defaultdict
from pathlib import Path

from geness.runners.base import Invocation


def ask(invocation: Invocation, environment: dict[str, str]) -> None:
    selection = invocation.selection
    if selection is None:
        environment.pop("GENESS_SELECTION", None)
        return
    tests = defaultdict(list)
    for file, name in sorted(selection.tests):
        tests[file].append(name)
    marks = marks_folder(invocation.scratch)
    marks.mkdir(exist_ok=True)
    for earlier_mark in marks.iterdir():
        earlier_mark.unlink()
    root = invocation.project.root
    content = {
        "roots": [os.path.realpath(root), str(root)],
        "files": sorted(selection.files),
        "tests": tests,
        "listed": sorted(selection.listed),
        "marks": str(marks),
    }
    path = invocation.scratch / "selection.json"
    path.write_text(json.dumps(content))
    environment["GENESS_SELECTION"] = str(path)


def marks_folder(scratch: Path) -> Path:
    return scratch / "partial-runs"


def was_followed(scratch: Path) -> bool:
    """Whether some runner left out a test."""
    return any(marks_folder(scratch).glob("*"))
