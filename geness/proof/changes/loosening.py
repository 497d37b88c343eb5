"""Finds what a change does to its dependencies, and where it asks less of a linter or a type checker."""

import re
from collections import Counter
from pathlib import PurePosixPath

from geness import runners
from geness.proof.changes.config_sections import changed_settings
from geness.proof.changes.file_kinds import FileVersions
from geness.tree.diffs import added_lines
from geness.tree.snapshots import as_text
from geness_protocols.agreement.scope import matches
from geness_protocols.proof.changes import Site

_SUPPRESSION = re.compile(
    r"# ?(?:(?:ruff|flake8): ?)?noqa|# ?(?:type|pyright|ty|pyrefly): ?ignore|# ?pylint: ?disable|# ?mypy: ?[\w-]+|"
    r"# ?nosec|eslint-disable[\w-]*|oxlint-disable[\w-]*|biome-ignore|@ts-(?:ignore|nocheck|expect-error)|// ?nolint|"
    r"#!?\[allow|@SuppressWarnings"
)
_LINTERS = "ruff,flake8,pylint,mypy,pyright,basedpyright,eslint,oxlint,biome,golangci,clippy"
_LINT_CONFIGS = (f"**/{{,.}}{{{_LINTERS}}}{{,rc,config,ignore}}{{,.*}}", "**/tsconfig*.json")
_LINT_SECTIONS = (
    *(f"tool.{name}" for name in _LINTERS.split(",")),
    *("flake8", "mypy*", "pylint*", "eslintConfig", "eslintIgnore", "xo", "lints", "workspace.lints"),
)
_SHARED_CONFIGS = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Cargo.toml")
_DEPENDENCY_KEY = re.compile(r"depend|require|override|resolution|patch|sources|constraint", re.I)


def suppressions(file: FileVersions) -> tuple[Site, ...]:
    old = as_text(file.old)
    new = as_text(file.new)
    if PurePosixPath(file.path).name in _SHARED_CONFIGS:
        keys = changed_settings(file.path, old, new, _LINT_SECTIONS)
        return tuple(Site(line=0, description=key) for key in keys)
    if matches(file.path, _LINT_CONFIGS) and not file.path.endswith((".py", ".md")):
        return (Site(line=0, description=PurePosixPath(file.path).name),)
    if not file.path.endswith(runners.SOURCE_ENDINGS):
        return ()
    gained = Counter(_SUPPRESSION.findall(new)) - Counter(_SUPPRESSION.findall(old))
    if not gained:
        return ()
    lines = new.split("\n")
    sites = []
    for number in added_lines(old.encode(), new.encode()):
        found = _SUPPRESSION.search(lines[number - 1])
        if found and found[0] in gained:
            sites.append(Site(line=number, description=found[0]))
    return tuple(sites)


def changes_dependencies(file: FileVersions) -> bool:
    name = PurePosixPath(file.path).name
    if name in runners.LOCKFILES:
        return True
    if not matches(file.path, runners.MANIFESTS):
        return False
    if name not in _SHARED_CONFIGS:
        return True
    return any(_DEPENDENCY_KEY.search(key) for key in changed_settings(file.path, as_text(file.old), as_text(file.new)))
