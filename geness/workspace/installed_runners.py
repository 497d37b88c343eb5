"""The installed test runners, which lie outside the tree or in folders that Git ignores."""

import os
import re
import shutil
import site
from collections.abc import Iterator, Mapping
from pathlib import Path

from wcmatch import glob

from geness import runners
from geness.store.files import sha256
from geness.workspace.hashing import hash_at
from geness_protocols.evidence import Change

# For each environment, each of its entries with a version and a hash. An entry with no version has no installer.
Installed = dict[str, dict[str, list[str]]]

_PACKAGES = list(runners.every(lambda runner: runner.packages))
_INTERPRETERS = ("node", "npm", "npx", "sh")


def _hash(path: Path) -> str:
    hashes = [hash_at(path if path.name.startswith("python") else path.resolve())] if not path.is_dir() else []
    for above, folders, files in os.walk(path):
        folders[:] = sorted(set(folders) - {"__pycache__", "node_modules"})
        hashes += [name + hash_at(os.path.join(above, name)) for name in sorted(files)]
    return sha256(os.fsencode("".join(hashes)))


def _python(packages: Path) -> Iterator[tuple[Path, str]]:
    names = os.listdir(packages)
    records = [name for name in names if name.endswith(".dist-info")]
    version = " ".join(sorted(glob.globfilter(records, ["pytest-*", "pluggy-*", "iniconfig-*"])))
    for name in names:
        path = packages / name
        if name in records:
            points = path / "entry_points.txt"
            if points.is_file() and b"pytest11" in points.read_bytes():
                yield points, name if (path / "INSTALLER").exists() else ""
        elif name.endswith(".pth") and re.search(rb"^import\s", path.read_bytes(), re.M):
            yield path, next((record for record in records if _lists(packages / record, name)), "")
        elif glob.globmatch(name, ["sitecustomize*", "usercustomize*"]):
            yield path, ""
        elif name == "_pytest" or glob.globmatch(name, _PACKAGES, flags=glob.BRACE):
            own = next((record for record in records if record.startswith(f"{name.removesuffix('.py')}-")), "")
            yield path, version if name == "_pytest" else own
    yield from ((script, version) for script in packages.parents[2].glob("bin/pytest"))
    if (config := packages.parents[2] / "pyvenv.cfg").is_file():
        yield from ((program, hash_at(config)[:12]) for program in config.parent.glob("bin/python*"))


def _lists(record: Path, name: str) -> bool:
    return (record / "RECORD").is_file() and name.encode() in (record / "RECORD").read_bytes()


def _node(modules: Path) -> Iterator[tuple[Path, str]]:
    installable = modules.with_name("package.json").is_file()
    for name in glob.glob(_PACKAGES, root_dir=modules, flags=glob.BRACE):
        manifest = modules / name / "package.json"
        found = re.search(rb'"version":\s*"([\w.+-]+)"', manifest.read_bytes()) if manifest.is_file() else None
        version = found[1].decode() if found and installable and name not in _INTERPRETERS else ""
        yield modules / name, version
        yield from ((program, version) for program in [modules / ".bin" / name] if program.exists())
    yield from ((modules / ".bin" / name, "") for name in _INTERPRETERS if (modules / ".bin" / name).exists())


def installed(root: Path, top: Path, python: bool) -> Installed:
    """`python` is whether the checks use it, and so whether environments outside the project matter."""
    prefixes = [config.parent for base in {root, top} for config in base.glob("*/pyvenv.cfg")]
    programs = [shutil.which(name) for name in ("python", "python3", "pytest")] if python else []
    prefixes += [Path(program).parent.parent for program in programs if program]
    prefixes += [Path(site.getuserbase())] if python else []
    found = {folder: _python(folder) for prefix in prefixes for folder in prefix.glob("lib/python3*/site-packages")}
    modules = [root / "node_modules", top / "node_modules", *root.glob("*/node_modules")]
    found |= {folder: _node(folder) for folder in modules if folder.is_dir()}

    def named(path: Path) -> str:
        return os.path.relpath(path, root) if path.is_relative_to(top) else str(path)

    return {named(env): {named(path): [version, _hash(path)] for path, version in found[env]} for env in found}


def tampered(before: Mapping[str, Mapping[str, list[str]]], now: Installed, manifest_changed: bool) -> list[Change]:
    """An installer's work is no tampering: a new version, or a new package, where there was reason to install."""
    changes = []
    for env, entries in now.items():
        if env not in before and not env.endswith("node_modules"):
            continue
        may_install = manifest_changed or os.path.isabs(env) or env not in before
        for path, (version, hashed) in entries.items():
            old_version, old_hash = before.get(env, {}).get(path, [None, None])
            if hashed != old_hash and not (may_install and version and version != old_version):
                changes.append(Change(path=path, how="modified" if old_hash else "added", hash=hashed, kind="runner"))
    return changes
