"""Finds out which values are merely the names of a project's files or folders."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

_NAME = re.compile(r"\w[\w.-]{0,63}")
_NUMBER = re.compile(r"\d+")
# A name such as `k8s_v2` has a number or two in it. A random token has many.
_MAX_NUMBERS_IN_NAME = 2
_MAX_ENTRIES = 20_000
_GENERATED_FOLDERS = frozenset({"node_modules", "venv", "vendor", "target", "build", "dist", "__pycache__"})


def find_project_names(root: Path, values: Iterable[str]) -> set[str]:
    """Returns the values that name the project's folder or something in it, with or without its extension.

    The project is searched only if some value looks like a name, and only as far as its first 20,000 entries.
    """
    candidates = {value for value in values if _looks_like_name(value)}
    found: set[str] = set()
    if not candidates:
        return found
    for name in islice(_names_breadth_first(root), _MAX_ENTRIES):
        stem = name.partition(".")[0]
        found |= candidates & {name, stem}
        if found == candidates:
            break
    return found


def _looks_like_name(value: str) -> bool:
    if not _NAME.fullmatch(value):
        return False
    return len(_NUMBER.findall(value)) <= _MAX_NUMBERS_IN_NAME


def _names_breadth_first(root: Path) -> Iterator[str]:
    yield root.name
    folders = deque([str(root)])
    while folders:
        for entry in list_folder(folders.popleft()):
            if entry.name.startswith(".") or entry.name in _GENERATED_FOLDERS:
                continue
            yield entry.name
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)


def is_own_folder(entry: os.DirEntry[str]) -> bool:
    """Whether an entry is a folder that people write in, and not a tool."""
    is_a_tools = entry.name.startswith(".") or entry.name in _GENERATED_FOLDERS
    return not is_a_tools and entry.is_dir(follow_symlinks=False)


def list_folder(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []
