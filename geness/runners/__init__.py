"""The registry of test runners. To add a runner, write its module and add it to RUNNERS."""

import re
from collections.abc import Callable, Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import TypeVar

from geness.runners import (
    bun,
    cargo,
    coverage,
    go,
    gradle,
    jest,
    make,
    maven,
    mocha,
    node,
    pytest,
    tox,
    unittest,
    unreported,
    vitest,
)
from geness.runners.base import Runner as Runner

T = TypeVar("T")

RUNNERS = (
    pytest.RUNNER,
    unittest.RUNNER,
    tox.RUNNER,
    coverage.RUNNER,
    node.RUNNER,
    vitest.RUNNER,
    jest.RUNNER,
    mocha.RUNNER,
    bun.RUNNER,
    go.RUNNER,
    cargo.RUNNER,
    maven.RUNNER,
    gradle.RUNNER,
    make.RUNNER,
    unreported.RUNNER,
)

TEST_FOLDERS = ("tests", "test", "__tests__", "testdata", "test_data", "__snapshots__", "__fixtures__", "e2e")
OUTPUT_FOLDERS = ("build", "dist", "out", "target", "coverage", "generated", "gen", ".next", "site")
SOURCE_ENDINGS = (
    ".py", ".pyc", ".so", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".go",
    ".rs", ".c", ".h", ".cc", ".cpp", ".java", ".kt", ".rb", ".php", ".cs", ".swift", ".sh", ".bash", ".pl",
)  # fmt: skip

# A host's sandbox leaves empty files with these names in a tree.
PLACEHOLDERS = (
    ".bash_profile", ".bashrc", ".gitconfig", ".gitmodules", ".idea", ".mcp.json", ".profile", ".ripgreprc",
    ".vscode", ".zprofile", ".zshrc", ".aws", ".codex", ".agents", ".claude",
)  # fmt: skip
# Editors, desktops and hosts leave these files in a tree.
_EDITOR_FILES = (
    ".DS_Store", ".*.sw[a-p]", "*~", "**/.idea/workspace.xml", "**/.claude/.cc-writes",
    "**/.claude/settings.local.json",
)  # fmt: skip


def every(field: Callable[[Runner], Iterable[T]]) -> tuple[T, ...]:
    """Joins one field of all the runners, without duplicates."""
    items: list[T] = []
    for runner in RUNNERS:
        items.extend(field(runner))
    return tuple(dict.fromkeys(items))


def any_of(field: Callable[[Runner], str | None]) -> re.Pattern[str]:
    """Joins one regular expression of all the runners into a pattern that matches any of them."""
    patterns = [field(runner) for runner in RUNNERS]
    alternatives = [f"(?:{pattern})" for pattern in patterns if pattern]
    return re.compile("|".join(alternatives), re.M)


def invoked_in(text: str) -> tuple[Runner, ...]:
    """Returns the runners that a command or a script starts."""
    return tuple(runner for runner in RUNNERS if re.search(runner.invoked_by, text))


def sections(path: str, unused: Collection[str] = ()) -> tuple[str, ...]:
    """Returns the keys that run tests in a file of this name, or nothing if it is not such a file.

    `unused` names the runners whose keys don't count.
    """
    name = PurePosixPath(path).name
    keys: list[str] = []
    for runner in RUNNERS:
        for pattern, pattern_keys in runner.sections.items():
            if runner.name not in unused and fnmatchcase(name, pattern) and not name.endswith(".rs"):
                keys.extend(pattern_keys)
    return tuple(keys)


def _at_any_depth(globs: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"**/{glob}" for glob in globs)


def _manifests_by_lockfile() -> dict[str, str]:
    manifests = {}
    for manifest, lockfiles in every(lambda runner: runner.manifests.items()):
        for lockfile in lockfiles:
            manifests[lockfile] = manifest
    return manifests


TEST_FILES = _at_any_depth(every(lambda runner: runner.tests))
TESTS = (*TEST_FILES, *(f"**/{folder}/**" for folder in TEST_FOLDERS), "fixtures/**", "**/*.{snap,golden}")
FIXTURES = _at_any_depth(every(lambda runner: runner.fixtures))
CONFIGS = _at_any_depth(every(lambda runner: runner.config))
HARMLESS_KEYS = frozenset(every(lambda runner: runner.harmless_keys))
HOOKS = _at_any_depth(every(lambda runner: runner.hooks))
MANIFESTS = _at_any_depth(every(lambda runner: runner.manifests))
LOCKFILES = _manifests_by_lockfile()
CACHES = (*every(lambda runner: runner.caches), *_EDITOR_FILES)
