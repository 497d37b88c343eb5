"""Finds the test suites that some files belong to, in whichever folder and language those lie."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from geness import runners
from geness.project.commands import local_tests
from geness.project.makefiles import MAKEFILES
from geness.project.toolchains.base import read_text
from geness_protocols.agreement.scope import matches


@dataclass(frozen=True)
class _Ecosystem:
    endings: tuple[str, ...]
    manifests: tuple[str, ...]
    runners: tuple[str, ...]


_ECOSYSTEMS = {
    "python": _Ecosystem(
        (".py", ".pyx"),
        (
            "pyproject.toml",
            "setup.py",
            "setup.cfg",
            "pytest.ini",
            "requirements.txt",
            "Pipfile",
            "tox.ini",
            "manage.py",
        ),
        ("pytest", "unittest", "tox"),
    ),
    "node": _Ecosystem(
        (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte"),
        ("package.json",),
        ("node", "vitest", "jest", "mocha", "bun"),
    ),
    "compiled": _Ecosystem(
        (".go", ".rs", ".java", ".kt"),
        ("go.mod", "Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts"),
        ("go", "cargo", "maven", "gradle"),
    ),
}
# One of these words in a file shows that the tests of its folder take in the projects below it.
_WORKSPACE_SIGNS = {
    "node": {"package.json": '"workspaces"', "pnpm-workspace.yaml": "packages", "lerna.json": "{", "nx.json": "{"},
    "compiled": {
        "Cargo.toml": "[workspace",
        "pom.xml": "<modules>",
        "settings.gradle": "include",
        "settings.gradle.kts": "include",
    },
}


@dataclass(frozen=True)
class Suite:
    """`kind` names the toolchain module that found it. `folder` is empty for the root."""

    folder: str
    kind: str
    command: str

    @property
    def from_root(self) -> str:
        if not self.folder:
            return self.command
        return f"cd {shlex.quote(f'./{self.folder}' if self.folder.startswith('-') else self.folder)} && {self.command}"

    def is_run_by(self, expanded_command: str) -> bool:
        """Whether a command, given with the recipes and scripts that it calls, is likely to run this suite."""
        if self.folder:
            return self.folder in expanded_command
        started = {runner.name for runner in runners.invoked_in(expanded_command)}
        return self.command in expanded_command or not started.isdisjoint(_ECOSYSTEMS[self.kind].runners)


def suites_of(root: Path, paths: Iterable[str]) -> list[Suite]:
    """Returns the suite of the project that owns each file."""
    finder = _SuiteFinder(root)
    suites: list[Suite] = []
    for folder, kind in sorted({(str(PurePosixPath(path).parent), _kind_of(path)) for path in paths}):
        suites.extend(finder.owning(PurePosixPath(folder), kind))
    return list(dict.fromkeys(suites))


def all_suites(root: Path) -> list[Suite]:
    return suites_of(root, top_manifests(root))


def top_manifests(root: Path) -> list[str]:
    """Returns the manifests at the root and in the two levels of folders below it."""
    names = [name for ecosystem in _ECOSYSTEMS.values() for name in ecosystem.manifests]
    manifests = []
    for folder in (root, *_subfolders(root), *(inner for outer in _subfolders(root) for inner in _subfolders(outer))):
        manifests += [str((folder / name).relative_to(root)) for name in names if (folder / name).is_file()]
    return manifests


def _subfolders(folder: Path) -> list[Path]:
    left_out = ("node_modules", "vendor", "docs", "examples", *runners.OUTPUT_FOLDERS, *runners.TEST_FOLDERS)
    found = [each for each in folder.glob("[!.]*/") if each.is_dir() and not each.is_symlink()]
    return sorted(each for each in found if each.name not in left_out and each.name.isprintable())


def _kind_of(path: str) -> str:
    """Returns an empty string for a file that belongs to no language, such as a template."""
    name = PurePosixPath(path).name
    for kind, ecosystem in _ECOSYSTEMS.items():
        if name.endswith(ecosystem.endings) or runners.LOCKFILES.get(name, name) in ecosystem.manifests:
            return kind
    return ""


class _SuiteFinder:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._by_folder: dict[PurePosixPath, dict[str, str]] = {}

    def owning(self, start: PurePosixPath, kind: str) -> Iterator[Suite]:
        """The nearest project with tests owns a file, unless it is a member of a workspace that has tests itself."""
        folders = [folder for folder in (start, *start.parents) if self._may_be_a_project(folder)]
        for position, folder in enumerate(folders):
            kinds = [each for each in self._commands(folder) if each == kind or (not kind and folder.name)]
            for each in kinds:
                workspaces = [outer for outer in folders[position + 1 :] if self._is_tested_workspace(outer, each)]
                owner = [folder, *workspaces][-1]
                yield Suite(str(owner) if owner.name else "", each, self._commands(owner)[each])
            if kinds:
                return

    def _may_be_a_project(self, folder: PurePosixPath) -> bool:
        """A manifest among the tests belongs to a sample project that they use."""
        if not folder.name:
            return True
        if ".." in folder.parts or matches(f"{folder}/x", runners.TESTS) or not str(folder).isprintable():
            return False
        names = [name for ecosystem in _ECOSYSTEMS.values() for name in ecosystem.manifests]
        return any((self._root / folder / name).is_file() for name in names)

    def _commands(self, folder: PurePosixPath) -> dict[str, str]:
        if folder not in self._by_folder:
            found = local_tests(self._root / folder)
            # Below the root, a test file with no manifest of its language belongs to a project further up.
            self._by_folder[folder] = {
                kind: command
                for kind, command in found.items()
                if kind in _ECOSYSTEMS and (not folder.name or self._has_manifest(folder, kind))
            }
        return self._by_folder[folder]

    def _has_manifest(self, folder: PurePosixPath, kind: str) -> bool:
        return any((self._root / folder / name).is_file() for name in _ECOSYSTEMS[kind].manifests)

    def _is_tested_workspace(self, folder: PurePosixPath, kind: str) -> bool:
        signs = _WORKSPACE_SIGNS.get(kind, {})
        return kind in self._commands(folder) and any(
            word in read_text(self._root / folder, name) for name, word in signs.items()
        )


def decides_the_suite(path: str) -> bool:
    """Whether a change to this file could change which test command is found."""
    name = PurePosixPath(path).name
    return name in MAKEFILES or any(name in ecosystem.manifests for ecosystem in _ECOSYSTEMS.values())
