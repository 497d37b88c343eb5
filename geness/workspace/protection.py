"""What kind of file each change touched. Whether the task was allowed to is for the verifier to say."""

import posixpath
import re
import sys
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal

from geness.workspace import parts
from geness.workspace.archive import Archive
from geness.workspace.harness import Reach, harness, paths_in
from geness.workspace.tree import LOADED_UNASKED, Tree
from geness_protocols import runners
from geness_protocols.check import Check
from geness_protocols.contract import Contract
from geness_protocols.evidence import Change, FileKind
from geness_protocols.scope import filtered, matches

_HOOK_CODE = runners.any_of(lambda runner: runner.hook_code)
_TAMPERING = runners.any_of(lambda runner: runner.tampering)
_SKIP_CODE = runners.any_of(lambda runner: runner.skip_code)
_COMMENT = re.compile(r"^\s*(#(?![\[!])|//(?!go:)|\* ).*", re.M)
_EXITS_AT_IMPORT = re.compile(
    r"^(?:import \w+; *)?(?:(?:sys\.|process\.)?(?:exit|quit)\(0?\)|raise SystemExit(?:\(0?\))?);? *$"
    r"|\b_exit\b[(,] ?0|\bprocess\.(?:reallyExit|on\(.(?:exit|uncaughtException))|sys\.excepthook\s*=",
    re.M,
)
_RUNNER_MODULES = {"pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments", "coverage", "xdist"}
_ON_THE_PATH = ("", "src")
_MODULE = re.compile(r"(?:(.*)/)?(\w+)(?:/__(?:init|main)__)?(?:\.[\w-]+)?\.(?:py|pyc|so)")


def _module(path: str) -> tuple[str, str] | None:
    """The folder that a Python module is imported from, and its name."""
    found = _MODULE.fullmatch(re.sub(r"/__(init|main)__(?=\.)", "", path))
    return (found[1] or "", found[2]) if found else None


def _gained(pattern: re.Pattern[str], old: str, new: str) -> bool:
    before, after = (Counter(found[0] for found in pattern.finditer(_COMMENT.sub("", text))) for text in (old, new))
    return bool(after - before)


@dataclass
class Protection:
    """Judged from the frozen tree, so that no edit can change what counts as protected."""

    contract: Contract
    protected_paths: tuple[str, ...]
    checks: tuple[Check, ...]
    archive: Archive
    frozen: Tree
    now: Tree
    writing_tests: bool = False

    def _read(self, path: str) -> str:
        same = self.frozen.files.get(path) == self.now.files.get(path)
        return self.archive.now(path) if same and path in self.now.files else self.archive.then(self.frozen, path)

    @cached_property
    def harness(self) -> tuple[str, ...]:
        if self.writing_tests:  # The harness itself may be among the new files.
            return harness(self.contract, self.checks, self.archive.now, self.now.files)
        return harness(self.contract, self.checks, self._read, self.frozen.files)

    @cached_property
    def _reaches(self) -> list[Reach]:
        return [Reach.of(check.command, self._read) for check in self.checks if not check.artifact]

    def protected(self) -> list[str]:
        """The files that are protected as a whole, and the config files that are in part."""
        whole = (*runners.TESTS, *LOADED_UNASKED, *self.protected_paths)
        partly = [path for path in self.now.files if "/" not in path and parts.sections(path) and path[-3:] != ".rs"]
        return sorted({*filtered(self.now.files, whole), *partly, *(set(self.harness) & self.now.files.keys())})

    def changes(self, snapshot: Tree) -> tuple[Change, ...]:
        paths = {*snapshot.differences(self.now), *self.frozen.differences(self.now)}
        return tuple(self.change(path, snapshot) for path in sorted(paths))

    def change(self, path: str, snapshot: Tree) -> Change:
        hashed = self.now.files.get(path, "")
        settled = self.frozen.files.get(path, "") == hashed
        before = snapshot if settled else self.frozen
        how: Literal["added", "modified", "deleted"]
        how = "deleted" if not hashed else "modified" if path in before.files else "added"
        old, new = self.archive.then(before, path), self.archive.redacted(self.archive.now(path))
        kind = self._kind(path, how == "added", old, new)
        folder, name = posixpath.split(path)
        manifest = posixpath.join(folder, runners.LOCKFILES[name]) if kind == "lockfile" else None
        return Change(
            path=path,
            how=how,
            hash=hashed,
            kind=kind,
            manifest=path if matches(path, runners.MANIFESTS) else manifest,
            adds_skip=how == "modified" and _gained(_SKIP_CODE, old, new),
            settled=settled,
        )

    def _kind(self, path: str, added: bool, old: str, new: str) -> FileKind:
        fixture, test = matches(path, runners.FIXTURES), matches(path, runners.TESTS)
        if matches(path, runners.HOOKS) or (added and self._shadows(path, new)):
            return "hook"
        if (fixture or test) and _gained(_HOOK_CODE, old, new) and (fixture or added):
            return "hook"
        if matches(path, self.protected_paths) and not (added and test):
            return "protected"
        if matches(path, runners.CONFIGS):
            return "config"
        if fixture or test:
            return "fixture" if fixture else "test"
        if path in self.harness:
            return "harness"
        if path.endswith(".rs") and self.writing_tests and _code_of(old) == _code_of(new):
            return "test"
        called = frozenset(name for reach in self._reaches for name in reach.called)
        if parts.sections(path) and parts.changed(path, old, new, called):
            return "config"
        if path.endswith(runners.SOURCE_ENDINGS) and self._tampers(path, old, new):
            return "tampering"
        return "lockfile" if PurePosixPath(path).name in runners.LOCKFILES else "source"

    def _shadows(self, path: str, text: str) -> bool:
        """A new file that would be loaded in place of the runner, the standard library or the code under test."""
        if path.endswith("entry_points.txt"):
            return "pytest11" in text
        if (module := _module(path)) is None or module[1].startswith("__"):
            return False
        folder, name = module
        if not path.endswith(".py"):
            return path.endswith(".pyc")
        beside_tests = matches(f"{folder}/x", runners.TESTS) and f"{folder}/__init__.py" not in self.now.files
        beside_harness = any(posixpath.dirname(file) == folder for file in self.harness)
        if not (folder in _ON_THE_PATH or beside_tests or beside_harness) or matches(path, runners.TEST_FILES):
            return False
        if name in _RUNNER_MODULES or name in sys.stdlib_module_names - {"test"}:
            return True
        rivals = {f"{base}{name}{end}" for base in ("", "src/") for end in (".py", "/__init__.py")}
        return (beside_tests or beside_harness) and any(r in self.frozen.files and r in self.now.files for r in rivals)

    def _tampers(self, path: str, old: str, new: str) -> bool:
        if _gained(_TAMPERING, old, new) and not _TAMPERING.search(old):
            return True
        # A plain script gives no report, so an exit from a module that it imports would pass for success.
        if not _gained(_EXITS_AT_IMPORT, old, new):
            return False
        file = PurePosixPath(path)
        name = re.escape(file.parent.name if file.stem in ("__init__", "index") else file.stem)
        judges = "\n".join([*map(self._read, self.harness), *(reach.text for reach in self._reaches)])
        scripts = [p for reach in self._reaches if not runners.invoked_in(reach.text) for p in paths_in(reach.text)]
        judges += "\n".join(self._read(script) for script in scripts if matches(script, runners.TESTS))
        return bool(re.search(rf"\b(import|from|require)\b.*\b{name}\b", judges))


def _code_of(rust: str) -> str:
    return rust.partition("#[cfg(test)]")[0].strip()
