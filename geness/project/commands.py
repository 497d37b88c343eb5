"""The commands with which a project is tested, linted and type-checked, as its manifests state them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Protocol

from geness.project.makefiles import MAKEFILES
from geness.project.toolchains import compiled, make, node, python
from geness.project.toolchains.base import Toolchain


@dataclass(frozen=True)
class ProjectCommands:
    """`test`, `lint` and `type_check` work in a clean clone once `prepare` has run, so recommend them only with it."""

    test: str | None = None
    lint: str | None = None
    type_check: str | None = None
    prepare: str | None = None


class ToolchainModule(Protocol):
    def detect(self, root: Path) -> Toolchain | None:
        """Returns None if the project is not of this kind."""

    def local_test(self, root: Path, toolchain: Toolchain) -> str | None:
        """Returns a test command that works with what is installed here, if there is one."""


_LOCKFILE_FLAGS = frozenset({"--frozen-lockfile", "--frozen", "--locked", "--immutable", "--deploy"})
# A Makefile comes first, because it is how a project says which of its tools to use.
_MODULES: dict[str, ToolchainModule] = {"make": make, "python": python, "node": node, "compiled": compiled}


def detect_toolchains(root: Path) -> list[Toolchain]:
    """Returns the project's toolchains, with the one to prefer first."""
    return [toolchain for _, toolchain in _detect(root)]


def detect_commands(root: Path) -> ProjectCommands:
    toolchains = detect_toolchains(root)
    test = _first(toolchain.test for toolchain in toolchains)
    lint = _first(toolchain.lint for toolchain in toolchains)
    type_check = _first(toolchain.type_check for toolchain in toolchains)
    prepare = _prepare(toolchains, {test, lint, type_check} - {None})
    return ProjectCommands(test=test, lint=lint, type_check=type_check, prepare=prepare)


def local_test(root: Path) -> str | None:
    """Returns a command that runs the tests on this machine as it is now. It does not belong in a contract."""
    with_tests = [(module, toolchain) for module, toolchain in _detect(root) if toolchain.test]
    command = _first(module.local_test(root, toolchain) for module, toolchain in with_tests)
    # If nothing is installed, the usual command at least fails with the name of what is missing.
    return command or _first(toolchain.test for _, toolchain in with_tests)


def local_tests(root: Path) -> dict[str, str]:
    """Returns such a command for each kind of toolchain that has tests here, however few, by its module's name."""
    commands = {}
    for kind, module in _MODULES.items():
        toolchain = module.detect(root)
        if toolchain and toolchain.test:
            commands[kind] = module.local_test(root, toolchain) or toolchain.test
    return commands


def without_prepare(root: Path, commands: Iterable[str]) -> list[str]:
    """Replaces each detected command that needs `prepare` with a form that works with what is installed here."""
    detected = detect_commands(root)
    forms = []
    for command in commands:
        if detected.prepare and command == detected.test:
            forms.append(local_test(root) or command)
        elif detected.prepare and command in (detected.lint, detected.type_check):
            forms.append(python.local_tool(root, command) or command)
        else:
            forms.append(command)
    return forms


def insists_on_lockfile(prepare: str) -> bool:
    """Whether an install command fails, or installs nothing new, when only the manifest has changed."""
    words = prepare.split()
    return not _LOCKFILE_FLAGS.isdisjoint(words) or ("npm", "ci") in pairwise(words)


def _detect(root: Path) -> list[tuple[ToolchainModule, Toolchain]]:
    declared = []
    guessed = []
    for module in _MODULES.values():
        toolchain = module.detect(root)
        if toolchain is None:
            continue
        if toolchain.declared:
            declared.append((module, toolchain))
        else:
            guessed.append((module, toolchain))
    # A stray test file in another language says nothing about a project that states how it is tested.
    if any(toolchain.test and toolchain.language for _, toolchain in declared):
        return declared
    return declared + guessed


def _first(commands: Iterable[str | None]) -> str | None:
    for command in commands:
        if command is not None:
            return command
    return None


def _prepare(toolchains: list[Toolchain], chosen: set[str | None]) -> str | None:
    """Joins the steps that the chosen commands need. A make target may use any of the project's manifests."""
    used = [each for each in toolchains if chosen & {each.test, each.lint, each.type_check}]
    if any(toolchain.manifest in MAKEFILES for toolchain in used):
        used = [toolchain for toolchain in toolchains if toolchain.declared or toolchain in used]
    steps = [toolchain.prepare for toolchain in used if toolchain.prepare]
    return " && ".join(steps) or None
