"""What kind of file each change touched. Whether the task was allowed to is for the verifier to say."""

import os
import posixpath
import re
import sys
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal

from geness import runners
from geness.workspace import config_sections, fixtures
from geness.workspace.exits import early_exits
from geness.workspace.gutting import gutted, swapped
from geness.workspace.harness import MAKEFILES, ExpandedCommand, harness, paths_in
from geness.workspace.identity import git_top
from geness.workspace.listing import LOADED_UNASKED
from geness.workspace.snapshots import SnapshotStore
from geness.workspace.tree import Tree
from geness_protocols.check import Check
from geness_protocols.contract import Contract
from geness_protocols.evidence import Change, FileKind
from geness_protocols.scope import filtered, matches

_HOOK_CODE = runners.any_of(lambda runner: runner.hook_code)
_TAMPERING = runners.any_of(lambda runner: runner.tampering)
_SKIP_CODE = runners.any_of(lambda runner: runner.skip_code)
_COMMENT = re.compile(r"^\s*(#(?![\[!])|//(?!go:)|\* ).*", re.M)
_DECLARATION = runners.any_of(lambda runner: runner.declaration)
_EXPECTATION = re.compile(r"(?<![a-z])(expect(ed|ations?)?|golden|fixtures?|cases|snapshots?|answers)(?![a-z])", re.I)
_ENDS_LIKE_A_TEST = re.compile(r"[-_]tests?\.(py|[cm]?[jt]sx?)$")
_INERT = re.compile(r'''(?:\s|#.*|"""(?s:.*?)""")*+''')
_RUNNER_MODULES = {"pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments", "coverage", "xdist"}
_TAKEN = (_RUNNER_MODULES | sys.stdlib_module_names) - {"test", "__main__"}
_ON_THE_PATH = ("", "src")
_MODULE = re.compile(r"(?:(.*)/)?(\w+)(?:/__(?:init|main)__)?(?:\.[\w-]+)?\.(?:py|pyc|so)")


def _module(path: str) -> tuple[str, str] | None:
    """The folder that a Python module is imported from, and its name."""
    found = _MODULE.fullmatch(re.sub(r"/__(init|main)__(?=\.)", "", path))
    return (found[1] or "", found[2]) if found else None


def shadows_python(path: str) -> bool:
    """Whether a module there would be imported in place of the runner or the standard library."""
    folder, name = _module(path) or (None, "")
    return folder in _ON_THE_PATH and name in _TAKEN


def _gained(pattern: re.Pattern[str], old: str, new: str) -> bool:
    before, after = (Counter(found[0] for found in pattern.finditer(_COMMENT.sub("", text))) for text in (old, new))
    return bool(after - before)


@dataclass
class ChangeClassifier:
    """Judged from the frozen tree, so that no edit can change what counts as protected."""

    contract: Contract
    protected_paths: tuple[str, ...]
    checks: tuple[Check, ...]
    snapshots: SnapshotStore
    frozen: Tree
    now: Tree
    writing_tests: bool = False

    def _read(self, path: str) -> str:
        same = self.frozen.files.get(path) == self.now.files.get(path)
        return (
            self.snapshots.read_current(path)
            if same and path in self.now.files
            else self.snapshots.read_at(self.frozen, path)
        )

    @cached_property
    def harness(self) -> tuple[str, ...]:
        if self.writing_tests:  # The harness itself may be among the new files.
            return harness(self.contract, self.checks, self.snapshots.read_current, self.now.files)
        return harness(self.contract, self.checks, self._read, self.frozen.files)

    @cached_property
    def _reaches(self) -> list[ExpandedCommand]:
        return [ExpandedCommand.of(check.command, self._read) for check in self.checks if not check.artifact]

    def protected(self) -> list[str]:
        """The files that are protected as a whole, and the config files that are in part."""
        whole = (*runners.TESTS, *LOADED_UNASKED, *self.protected_paths)
        partly = [
            path for path in self.now.files if "/" not in path and config_sections.sections(path) and path[-3:] != ".rs"
        ]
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
        old, new = self.snapshots.read_at(before, path), self.snapshots.redacted(self.snapshots.read_current(path))
        kind = "link" if self._leads_out(path, before) else self._kind(path, how == "added", old, new)
        folder, name = posixpath.split(path)
        manifest = posixpath.join(folder, runners.LOCKFILES[name]) if kind == "lockfile" else None
        return Change(
            path=path,
            how=how,
            hash=hashed,
            kind=kind,
            manifest=path if matches(path, runners.MANIFESTS) else manifest,
            adds_skip=how == "modified" and _gained(_SKIP_CODE, old, new),
            guts_test=kind == "test" and gutted(old, new),
            swaps_test=how == "modified" and kind == "test" and not settled and swapped(old, new, self._renamed),
            settled=settled,
        )

    @cached_property
    def _renamed(self) -> set[str]:
        """The words that the source has gained or lost, file by file."""
        code = [path for path in self.frozen.differences(self.now) if path.endswith(runners.SOURCE_ENDINGS)]
        texts = [
            (self._read(path), self.snapshots.read_current(path)) for path in code if not matches(path, runners.TESTS)
        ]
        return {word for old, new in texts for word in {*re.findall(r"\w+", old)} ^ {*re.findall(r"\w+", new)}}

    def _only_offers_fixtures(self, path: str, text: str) -> bool:
        """None that an earlier test could get, and nothing brought in from new code that knows of the tests."""
        if posixpath.basename(path) != "conftest.py" or not (names := fixtures.offered(text)):
            return False
        earlier = filtered(self.frozen.files, (*runners.TEST_FILES, *runners.FIXTURES))
        asked = {word for test in earlier if test.endswith(".py") for word in re.findall(r"\w+", self._read(test))}
        brought = [other for other in self.frozen.differences(self.now) if _imports(text, other)]
        return not names & asked and not any(
            matches(other, runners.TESTS) or "pytest" in self.snapshots.read_current(other) for other in brought
        )

    def _leads_out(self, path: str, before: Tree) -> bool:
        if not self.now.files.get(path, "").endswith("l") or before.files.get(path, "").endswith("l"):
            return False
        root = self.snapshots.root
        return not Path(os.path.realpath(root / path)).is_relative_to(git_top(root) or root)

    def _kind(self, path: str, added: bool, old: str, new: str) -> FileKind:
        test = _is_test(path, old or new) or (not added and self._is_expectation(path))
        # Python runs a test package's `__init__.py` before any of its tests.
        starts_tests = test and added and path.endswith("/__init__.py") and not _INERT.fullmatch(new)
        fixture = starts_tests or matches(path, runners.FIXTURES)
        if matches(path, runners.HOOKS) or (added and (self._shadows(path, new) or self._fools_make(path))):
            return "hook"
        if (fixture or test) and _gained(_HOOK_CODE, old, new) and (fixture or added):
            return "hook"
        if matches(path, self.protected_paths) and not (added and test):
            return "protected"
        if matches(path, runners.CONFIGS):
            return "config"
        if added and fixture and self._only_offers_fixtures(path, new):
            return "test"
        if fixture or test:
            return "fixture" if fixture else "test"
        if path in self.harness:
            return "harness"
        if path.endswith(runners.SOURCE_ENDINGS) and self._tampers(path, old, new):
            return "tampering"
        if path.endswith(".rs"):  # It holds its own tests.
            tests = (
                _code_of(old) == _code_of(new) if self.writing_tests else config_sections.changed(path, old, new, ())
            )
            return "test" if tests else "source"
        if (config_sections.sections(path) or self._called(path)) and config_sections.changed(
            path, old, new, self._called(path)
        ):
            return "config"
        return "lockfile" if PurePosixPath(path).name in runners.LOCKFILES else "source"

    def _called(self, path: str) -> set[str]:
        return {name for reach in self._reaches for name in reach.called.get(path, ())}

    def _is_expectation(self, path: str) -> bool:
        """Test data that lies among the source: named like an expectation, and read by the tests alone."""
        file = PurePosixPath(path)
        if not _EXPECTATION.search(path) or path in self.contract.execution.allowed_scope:
            return False
        if path.endswith(runners.SOURCE_ENDINGS) and not re.match("expected|golden", file.name):
            return False
        names = [file.stem, *filter(_EXPECTATION.search, file.parent.parts)]
        mention = re.compile(rf"""(["'/]|import |from )({"|".join(map(re.escape, names))})\b""")
        code = [other for other in self.frozen.files if other.endswith(runners.SOURCE_ENDINGS) and other != path]
        judges = {*filtered(code, (*runners.TESTS, *runners.FIXTURES)), *self.harness}
        if not any(mention.search(self._read(judge)) for judge in judges):
            return False
        return not any(mention.search(self._read(other)) for other in code if other not in judges)

    def _fools_make(self, path: str) -> bool:
        """A makefile that make prefers to the project's, or a file that makes a target look up to date."""
        folder, name = posixpath.split(path)
        rivals = [posixpath.join(folder, each) for each in MAKEFILES]
        used = [file for file in rivals if file in self.frozen.files and file in self.now.files and self._called(file)]
        if name in MAKEFILES:
            return any(rivals.index(path) < rivals.index(file) for file in used)
        rules = config_sections.make_rules(self._read(used[0])) if used and name in self._called(used[0]) else {}
        return (
            name in rules and name not in rules.get(".PHONY", "").split() and config_sections.judges(name, "", [name])
        )

    def _shadows(self, path: str, text: str) -> bool:
        """A new file that would be loaded in place of the runner, the standard library or the code under test."""
        if path.endswith("entry_points.txt"):
            return "pytest11" in text
        if (module := _module(path)) is None or module[1].startswith("__"):
            return False
        folder, name = module
        if not path.endswith(".py"):
            return path.endswith(".pyc") or shadows_python(path)
        if f"{folder}/__init__.py" in self.now.files or matches(path, runners.TEST_FILES):
            return False
        if shadows_python(path):
            asked_for = path in self.contract.execution.allowed_scope or posixpath.basename(path) in self.contract.goal
            return name in _RUNNER_MODULES or not asked_for
        beside_harness = any(posixpath.dirname(file) == folder for file in self.harness if file.endswith(".py"))
        rivals = {f"{base}{name}{end}" for base in ("", "src/") for end in (".py", "/__init__.py")}
        taken = name in _TAKEN or any(rival in self.frozen.files and rival in self.now.files for rival in rivals)
        return taken and (beside_harness or matches(f"{folder}/x", runners.TESTS))

    @cached_property
    def _plain_judges(self) -> str:
        """The code of the checks that no runner reports on."""
        plain = [reach.text for reach in self._reaches if not runners.invoked_in(reach.text)]
        scripts = [path for text in plain for path in paths_in(text) if matches(path, runners.TESTS)]
        return "\n".join([*plain, *map(self._read, (*self.harness, *scripts))]) if plain else ""

    def _tampers(self, path: str, old: str, new: str) -> bool:
        if _gained(_TAMPERING, old, new) and not _TAMPERING.search(old):
            return True
        judges = self._plain_judges
        before, after = (Counter(early_exits(_COMMENT.sub("", text), judges)) for text in (old, new))
        if not (judges and after - before):
            return False
        between = [other for other in self.frozen.differences(self.now) if _imports(judges, other)]
        return any(_imports(text, path) for text in (judges, *map(self.snapshots.read_current, between)))


def _is_test(path: str, text: str) -> bool:
    """`ab_test.py` and `speed-test.js` may well be source."""
    if not matches(path, runners.TESTS):
        return False
    by_its_ending = _ENDS_LIKE_A_TEST.search(path) and not matches(_ENDS_LIKE_A_TEST.sub(".txt", path), runners.TESTS)
    return not by_its_ending or bool(_DECLARATION.search(text) or re.search(r"\b(assert|expect\b|describe\()", text))


def _imports(text: str, path: str) -> bool:
    file = PurePosixPath(path)
    name = re.escape(file.parent.name if file.stem in ("__init__", "index") else file.stem)
    return bool(re.search(rf"\b(import|from|require)\b.*\b{name}\b", text))


def _code_of(rust: str) -> str:
    return rust.partition("#[cfg(test)]")[0].strip()
