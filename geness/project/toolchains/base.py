"""What every toolchain module returns, and the ways of reading a project that they share."""

import os
import shutil
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from geness import runners
from geness_protocols.agreement.scope import matches

_LARGEST_FILE = 5_000_000
_MAX_FOLDERS = 500
_SKIPPED_FOLDERS = ("node_modules", "__pycache__", "site-packages", "vendor", *runners.OUTPUT_FOLDERS)


@dataclass(frozen=True)
class Toolchain:
    """The commands that one manifest gives a project. They work in a clean clone once `prepare` has run."""

    manifest: str
    language: str | None = None
    prepare: str | None = None
    test: str | None = None
    lint: str | None = None
    type_check: str | None = None
    build: str | None = None
    # What to run in place of `test` where `prepare` may not have run. None means that `test` is still the best choice.
    test_without_prepare: str | None = None
    # False if there is no manifest or setting for the tests, and only their files were found.
    declared: bool = True


def read_text(root: Path, path: str) -> str:
    """Returns an empty string for a file that is missing, unreadable, huge or outside the project."""
    file = root / path
    if not os.path.isfile(file) or not os.access(file, os.R_OK):
        return ""
    if not file.resolve().is_relative_to(root.resolve()) or file.stat().st_size >= _LARGEST_FILE:
        return ""
    return file.read_text("utf-8-sig", errors="replace")


def read_toml(root: Path, path: str) -> Mapping[str, object]:
    try:
        return tomllib.loads(read_text(root, path))
    except (ValueError, RecursionError):
        return {}


def table(data: object, *keys: str) -> Mapping[str, object]:
    """Returns the table under some nested keys, or an empty one if the manifest has anything else there."""
    for key in keys:
        if not isinstance(data, Mapping):
            return {}
        data = data.get(key)
    if isinstance(data, Mapping):
        return data
    return {}


def first_file(root: Path, *names: str) -> str | None:
    for name in names:
        if (root / name).is_file():
            return name
    return None


def is_installed(program: str) -> bool:
    return shutil.which(program) is not None


def find_test_files(root: Path, endings: tuple[str, ...]) -> list[str]:
    """Returns the test files with these endings, looking at a bounded number of the project's own folders."""
    found = []
    for folder, subfolders, names in islice(os.walk(root), _MAX_FOLDERS):
        if "pyvenv.cfg" in names:
            subfolders.clear()
        subfolders[:] = sorted(name for name in subfolders if name not in _SKIPPED_FOLDERS and name[0] != ".")
        for name in sorted(names):
            if name.endswith(endings) and name.isprintable() and matches(name, runners.TEST_FILES):
                found.append(os.path.relpath(os.path.join(folder, name), root))
    return [path for path in found if path.isprintable()]
