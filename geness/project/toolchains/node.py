"""JavaScript and TypeScript projects."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from geness.project.shell_syntax import parse_shell
from geness.project.toolchains.base import Toolchain, find_test_files, first_file, is_installed, read_text, table
from geness.tree.repository import git_top


@dataclass(frozen=True)
class _Manager:
    name: str
    lockfiles: tuple[str, ...]
    locked_install: str
    install: str
    test: str
    execute: str


_NPM_LOCKFILES = ("package-lock.json", "npm-shrinkwrap.json")
_NPM = _Manager("npm", _NPM_LOCKFILES, "npm ci", "npm install --no-package-lock", "npm test", "npx")
_MANAGERS = (
    _Manager("pnpm", ("pnpm-lock.yaml",), "pnpm install --frozen-lockfile", "pnpm install", "pnpm test", "pnpm exec"),
    _Manager("yarn", ("yarn.lock",), "yarn install --frozen-lockfile", "yarn install", "yarn test", "yarn run"),
    # `bun test` would start Bun's own runner instead of the project's script.
    _Manager("bun", ("bun.lock", "bun.lockb"), "bun install --frozen-lockfile", "bun install", "bun run test", "bunx"),
    _NPM,
)
_RUNNER_COMMANDS = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha"}
_MAX_SAMPLED_TESTS = 20
_PLAIN_JS = (".js", ".mjs", ".cjs")


def detect(root: Path) -> Toolchain | None:
    package = _read_package(root)
    if package is None:
        if _has_tests_for_bun(root):
            return Toolchain("bunfig.toml", test="bun test", declared=False)
        if test_files := find_test_files(root, _PLAIN_JS):
            return Toolchain(test_files[0], test="node --test", declared=False)
        return None
    manager = _manager(root, package)
    type_check = _script(package, manager, "typecheck", "type-check", "check-types")
    if type_check is None and "typescript" in _dependencies(package) and (root / "tsconfig.json").is_file():
        type_check = f"{manager.execute} tsc --noEmit"
    return Toolchain(
        manifest="package.json",
        language="JavaScript or TypeScript",
        prepare=_prepare(root, package, manager),
        test=_test(root, package, manager),
        lint=_script(package, manager, "lint"),
        type_check=type_check,
        build=_script(package, manager, "build"),
    )


def local_test(root: Path, toolchain: Toolchain) -> str | None:
    """npm can run the scripts of a project whose own package manager is missing."""
    for command in (toolchain.test, _test(root, _read_package(root) or {}, _NPM)):
        if command is not None and is_installed(command.split()[0]):
            return command
    return None


def _read_package(root: Path) -> Mapping[str, object] | None:
    try:
        return table(json.loads(read_text(root, "package.json")))
    except (ValueError, RecursionError):
        return None


def _dependencies(package: Mapping[str, object]) -> set[str]:
    return {*table(package, "dependencies"), *table(package, "devDependencies")}


def _workspace_folders(root: Path) -> list[Path]:
    """A package in a monorepo has its lockfile in a folder above it."""
    top = git_top(root) or root
    return [folder for folder in (root, *root.parents) if folder.is_relative_to(top)]


def _manager(root: Path, package: Mapping[str, object]) -> _Manager:
    declared = str(package.get("packageManager", "")).partition("@")[0]
    for manager in _MANAGERS:
        if manager.name == declared:
            return manager
    for folder in _workspace_folders(root):
        for manager in _MANAGERS:
            if first_file(folder, *manager.lockfiles):
                return manager
    return _NPM


def _prepare(root: Path, package: Mapping[str, object], manager: _Manager) -> str | None:
    for folder in _workspace_folders(root):
        # npm uses a lockfile from above only for a declared workspace, and `npm ci` fails without one.
        if not first_file(folder, *manager.lockfiles) or (manager is _NPM and folder != root):
            continue
        if manager.name == "yarn" and "__metadata:" in read_text(folder, "yarn.lock"):
            return "yarn install --immutable"
        return manager.locked_install
    if _dependencies(package) or "workspaces" in package:
        return manager.install
    return None


def _test(root: Path, package: Mapping[str, object], manager: _Manager) -> str | None:
    script = parse_shell(str(table(package, "scripts").get("test", "")))
    # `npm init` writes a script that only prints an error and exits.
    if any(command.program not in ("echo", "exit") for command in script.commands):
        return manager.test
    for runner, command in _RUNNER_COMMANDS.items():
        if runner in _dependencies(package):
            return f"{manager.execute} {command}"
    if _has_tests_for_bun(root):
        return "bun test"
    if find_test_files(root, _PLAIN_JS):
        return "node --test"
    return None


def _has_tests_for_bun(root: Path) -> bool:
    test_files = find_test_files(root, (*_PLAIN_JS, ".ts", ".tsx", ".jsx"))
    return any("bun:test" in read_text(root, path) for path in test_files[:_MAX_SAMPLED_TESTS])


def _script(package: Mapping[str, object], manager: _Manager, *names: str) -> str | None:
    for name in names:
        if name in table(package, "scripts"):
            return f"{manager.name} run {name}"
    return None
