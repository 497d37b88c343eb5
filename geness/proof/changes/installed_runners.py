"""Records the installed test runners, which lie outside the tree or in ignored folders, and finds changes to them."""

import json
import os
import shutil
import site
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from wcmatch import glob

from geness import runners
from geness.store.files import sha256
from geness.tree.file_names import stored_name
from geness.tree.hashing import hash_at
from geness_protocols.proof.changes import Change

# This is stored. For each environment, it maps the path of each entry to its version and its hash.
Installed = dict[str, dict[str, list[str]]]

_RUNNER_PACKAGES = list(runners.every(lambda runner: runner.packages))
_RUNNER_PACKAGE_NAMES = glob.compile(_RUNNER_PACKAGES, flags=glob.BRACE)
_PYTEST_RECORDS = ("pytest-", "pluggy-", "iniconfig-")
# No package should put these into node_modules/.bin, where they would be found before the real ones.
_INTERPRETERS = ("node", "npm", "npx", "sh")
_NO_INSTALLER = ""


class _Entry(NamedTuple):
    """A file or folder that takes part in a test run. It has a version only if an installer put it there."""

    path: Path
    version: str


def installed(root: Path, top: Path, python: bool) -> Installed:
    """`python` says whether the checks use Python, in which case its environments outside the project count too."""
    environments: dict[Path, Iterator[_Entry]] = {}
    for prefix in _python_prefixes(root, top, python):
        for folder in prefix.glob("lib/python3*/site-packages"):
            environments[folder] = _python_entries(folder)
    for folder in (root / "node_modules", top / "node_modules", *root.glob("*/node_modules")):
        if folder.is_dir():
            environments[folder] = _node_entries(folder)
    found: Installed = {}
    for folder, entries in environments.items():
        records = {_name(entry.path, root, top): [entry.version, _hash(entry.path)] for entry in entries}
        found[_name(folder, root, top)] = records
    return found


def tampered(before: Mapping[str, Mapping[str, list[str]]], now: Installed, manifest_changed: bool) -> list[Change]:
    """Returns the entries that changed, apart from a new version or package where there was reason to install one."""
    changes = []
    for environment, entries in now.items():
        is_new = environment not in before
        if is_new and not environment.endswith("node_modules"):
            continue
        may_install = manifest_changed or is_new or os.path.isabs(environment)
        old_entries = before.get(environment, {})
        for path, (version, hashed) in entries.items():
            old_version, old_hash = old_entries.get(path, [_NO_INSTALLER, ""])
            has_new_version = version not in (_NO_INSTALLER, old_version)
            if hashed == old_hash or (may_install and has_new_version):
                continue
            changes.append(Change(path=path, how="modified" if old_hash else "added", hash=hashed, kind="runner"))
    return changes


def _name(path: Path, root: Path, top: Path) -> str:
    """A path in the repository is given from the root, and any other is absolute."""
    if path.is_relative_to(top):
        return stored_name(os.fsencode(os.path.relpath(path, root)))
    return stored_name(os.fsencode(path))


def _hash(path: Path) -> str:
    hashes = []
    if not path.is_dir():
        # An interpreter is a link to a large file, so only the link is hashed.
        target = path if path.name.startswith("python") else path.resolve()
        hashes.append(hash_at(target))
    for parent, subfolders, files in os.walk(path):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__", "node_modules"})
        for name in sorted(files):
            hashes.append(name + hash_at(os.path.join(parent, name)))
    return sha256(os.fsencode("".join(hashes)))


def _python_prefixes(root: Path, top: Path, outside_project: bool) -> Iterator[Path]:
    for base in {root, top}:
        for config in base.glob("*/pyvenv.cfg"):
            yield config.parent
    if not outside_project:
        return
    for name in ("python", "python3", "pytest"):
        if program := shutil.which(name):
            yield Path(program).parent.parent
    yield Path(site.getuserbase())


def _python_entries(site_packages: Path) -> Iterator[_Entry]:
    names = os.listdir(site_packages)
    # An installer leaves one record for each package, in a folder whose name holds the version.
    records = [name for name in names if name.endswith(".dist-info")]
    pytest_version = " ".join(sorted(record for record in records if record.startswith(_PYTEST_RECORDS)))
    for name in names:
        path = site_packages / name
        if name in records:
            yield from _pytest_plugin(path)
        elif name.endswith(".pth") and _runs_code(path):
            yield _Entry(path, _record_that_lists(name, site_packages, records))
        elif name.startswith(("sitecustomize", "usercustomize")):
            yield _Entry(path, _NO_INSTALLER)
        elif name == "_pytest":
            yield _Entry(path, pytest_version)
        elif _RUNNER_PACKAGE_NAMES.match(name):
            yield _Entry(path, _record_of_package(name.removesuffix(".py"), records))
    prefix = site_packages.parents[2]
    for script in prefix.glob("bin/pytest"):
        yield _Entry(script, pytest_version)
    if (prefix / "pyvenv.cfg").is_file():
        environment_version = hash_at(prefix / "pyvenv.cfg")[:12]
        for program in prefix.glob("bin/python*"):
            yield _Entry(program, environment_version)


def _pytest_plugin(record: Path) -> Iterator[_Entry]:
    entry_points = record / "entry_points.txt"
    if entry_points.is_file() and b"pytest11" in entry_points.read_bytes():
        version = record.name if (record / "INSTALLER").exists() else _NO_INSTALLER
        yield _Entry(entry_points, version)


def _runs_code(pth_file: Path) -> bool:
    """Python runs each line of a `.pth` file that starts with `import`, whenever it starts."""
    return any(line.startswith((b"import ", b"import\t")) for line in pth_file.read_bytes().splitlines())


def _record_that_lists(name: str, site_packages: Path, records: list[str]) -> str:
    for record in records:
        file_list = site_packages / record / "RECORD"
        if file_list.is_file() and os.fsencode(name) in file_list.read_bytes():
            return record
    return _NO_INSTALLER


def _record_of_package(package: str, records: list[str]) -> str:
    for record in records:
        if record.startswith(f"{package}-"):
            return record
    return _NO_INSTALLER


def _node_entries(modules: Path) -> Iterator[_Entry]:
    has_manifest = modules.with_name("package.json").is_file()
    for name in glob.glob(_RUNNER_PACKAGES, root_dir=modules, flags=glob.BRACE):
        version = _NO_INSTALLER
        if has_manifest and name not in _INTERPRETERS:
            version = _package_version(modules / name)
        yield _Entry(modules / name, version)
        if (modules / ".bin" / name).exists():
            yield _Entry(modules / ".bin" / name, version)
    for name in _INTERPRETERS:
        if (modules / ".bin" / name).exists():
            yield _Entry(modules / ".bin" / name, _NO_INSTALLER)


def _package_version(package: Path) -> str:
    manifest = package / "package.json"
    if not manifest.is_file():
        return _NO_INSTALLER
    try:
        return str(json.loads(manifest.read_bytes())["version"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return _NO_INSTALLER
