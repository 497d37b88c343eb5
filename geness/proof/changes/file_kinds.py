"""What part a changed file plays in the checks: source, test, config, hook and so on."""

import os
import posixpath
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath

from geness import runners
from geness.languages.facts import ParsedFile
from geness.proof.changes import config_sections
from geness.proof.changes.command_expansion import ExpandedCommand
from geness.proof.changes.harness import harness_files
from geness.proof.changes.js_config import JS_ENDINGS
from geness.proof.changes.shadowing import IMPORT_ROOTS, RESERVED_MODULES, RUNNER_MODULES, module_at, shadows_python
from geness.runners import pytest
from geness.tree.file_names import os_name
from geness.tree.scanning import Tree
from geness.tree.snapshots import SnapshotStore, as_text
from geness_protocols.agreement.scope import filtered, matches
from geness_protocols.proof.changes import FileKind
from geness_protocols.proof.check import Check
from geness_protocols.proof.policy import Policy

_EXPECTATION_WORDS = frozenset(
    "expect expected expectation expectations golden fixture fixtures cases snapshot snapshots answers".split()
)
_SETTINGS_ENDINGS = (".toml", ".json", ".ini", ".cfg", ".coveragerc", *JS_ENDINGS)
_TEST_ENDINGS = ("_test", "_tests", "-test", "-tests")


@dataclass(frozen=True)
class FileVersions:
    """A changed file before and after. A version's content is None if it is absent, large, a link or not kept."""

    path: str
    added: bool
    deleted: bool
    old: bytes | None
    new: bytes | None
    old_syntax: ParsedFile | None
    new_syntax: ParsedFile | None


@dataclass
class FileKinds:
    """The checks are read from the frozen tree, so that no edit can change what counts as part of them."""

    policy: Policy
    snapshots: SnapshotStore
    frozen: Tree
    now: Tree

    def frozen_text(self, path: str) -> str:
        if path in self.now.files and self.frozen.files.get(path) == self.now.files[path]:
            return self.current_text(path)
        return as_text(self.snapshots.read_at(self.frozen, path))

    def current_text(self, path: str) -> str:
        return as_text(self.snapshots.read_current(path))

    @cached_property
    def harness(self) -> tuple[str, ...]:
        """The scripts and files that the checks use to decide their results."""
        read = self.frozen_text
        files = self.frozen.files
        if self.policy.writing_tests:  # The step may write the harness itself.
            read = self.current_text
            files = self.now.files
        found: set[str] = set()
        for rules in self.policy.rules:
            found.update(harness_files(rules, self.policy.checks, read, files))
        return tuple(sorted(found))

    @cached_property
    def commands(self) -> list[ExpandedCommand]:
        return [ExpandedCommand.of(check.command, self.frozen_text) for check in self._command_checks]

    @property
    def _command_checks(self) -> list[Check]:
        return [check for check in self.policy.checks if not check.artifact]

    def kind_of(self, file: FileVersions) -> FileKind:
        path = file.path
        if self._is_new_link_out(path):
            return "link"
        if matches(path, runners.HOOKS) or (file.added and self._shadows(file)):
            return "hook"
        if matches(path, runners.CONFIGS):
            return "config"
        if matches(path, runners.FIXTURES):
            return "fixture"
        if _is_test(file) or (not file.added and self._is_expectation(path)):
            return "test"
        if path in self.harness:
            return "harness"
        sections = self.changed_sections(file)
        if any(fnmatchcase(key, "scripts.*install") for key in sections):
            return "hook"  # It would run in `execution.prepare`, which has the network.
        if sections or self._decides_what_make_does(path):
            return "config"
        if PurePosixPath(path).name in runners.LOCKFILES:
            return "lockfile"
        return "source"

    def changed_sections(self, file: FileVersions) -> tuple[str, ...]:
        """Returns the changed settings and scripts that run tests, in a file that also holds much else."""
        if not file.path.endswith(_SETTINGS_ENDINGS):
            return ()
        keys = list(runners.sections(file.path, self._unused_runners))
        if not self._is_the_work(file.path):
            keys.extend(f"scripts.{name}" for name in self._called_in(file.path))
        if not keys:
            return ()
        return config_sections.changed_settings(file.path, as_text(file.old), as_text(file.new), keys)

    def _decides_what_make_does(self, path: str) -> bool:
        """Whether a check's `make` reads the file, or would take a target of that name to be up to date."""
        if path.endswith(".json") or self._is_the_work(path):
            return False
        folder, name = posixpath.split(path)
        is_named_like_a_target = name in self._called_in(posixpath.join(folder, "Makefile"))
        is_new = path not in self.frozen.files
        return any(path in command.called for command in self.commands) or (is_named_like_a_target and is_new)

    def _is_the_work(self, path: str) -> bool:
        """Whether a Makefile or a package.json is what the change is about, and not how a check judges it."""
        for check, command in zip(self._command_checks, self.commands, strict=True):
            if path not in command.called:
                continue
            # The work may supply the very target that its check calls, provided that the target does run tests.
            if command.text == check.command:
                return bool(runners.invoked_in(ExpandedCommand.of(check.command, self.current_text).text))
            if runners.invoked_in(command.text):
                return False
        return self._is_named_in_scope(path)

    @cached_property
    def _unused_runners(self) -> list[str]:
        """The names of the runners whose settings can't affect these checks."""
        texts = [command.text for command in self.commands]
        texts.extend(self.frozen_text(path) for path in self.harness)
        for path in filtered(self.frozen.files, [f"**/{name}" for name in pytest.CONFIG_FILES]):
            texts.append(pytest.added_options(path, self.frozen_text(path)))
        text = "\n".join(texts)
        unused = []
        for runner in runners.RUNNERS:
            if runner.sections_used_by and not re.search(runner.sections_used_by, text):
                unused.append(runner.name)
        return unused

    def _called_in(self, path: str) -> set[str]:
        """Returns the targets or scripts of a file that the checks call."""
        names: set[str] = set()
        for command in self.commands:
            names.update(command.called.get(path, ()))
        return names

    def _is_named_in_scope(self, path: str) -> bool:
        return any(path in rules.allowed_scope for rules in self.policy.rules)

    def _is_new_link_out(self, path: str) -> bool:
        if not self.now.files.get(path, "").endswith("l") or self.frozen.files.get(path, "").endswith("l"):
            return False
        target = Path(os.path.realpath(self.snapshots.root / os_name(path)))
        return not target.is_relative_to(self.snapshots.top)

    def _is_expectation(self, path: str) -> bool:
        """Whether a file among the source is test data: it is named like an expectation, and only tests read it."""
        file = PurePosixPath(path)
        if not _is_named_like_an_expectation(path) or self._is_named_in_scope(path):
            return False
        if path.endswith(runners.SOURCE_ENDINGS) and not file.name.startswith(("expected", "golden")):
            return False
        names = [file.stem, *filter(_is_named_like_an_expectation, file.parent.parts)]
        # This searches code in any language, including those that have no parser here.
        mention = re.compile(rf"""(["'/]|import |from )({"|".join(map(re.escape, names))})\b""")
        code = [other for other in self.frozen.files if other.endswith(runners.SOURCE_ENDINGS) and other != path]
        test_code = {*filtered(code, (*runners.TESTS, *runners.FIXTURES)), *self.harness}
        if not any(mention.search(self.frozen_text(other)) for other in test_code):
            return False
        return not any(mention.search(self.frozen_text(other)) for other in code if other not in test_code)

    def _shadows(self, file: FileVersions) -> bool:
        """Whether a new file would be loaded in place of the runner, the standard library or the code under test."""
        path = file.path
        if path.endswith("entry_points.txt"):
            return "pytest11" in as_text(file.new)
        module = module_at(path)
        if module is None or module.name.startswith("__"):
            return False
        if not path.endswith(".py"):
            return path.endswith(".pyc") or shadows_python(path)
        if f"{module.folder}/__init__.py" in self.now.files or matches(path, runners.TEST_FILES):
            return False
        if shadows_python(path):
            return module.name in RUNNER_MODULES or not self._is_named_in_scope(path)
        is_beside_a_script = any(
            posixpath.dirname(each) == module.folder for each in self.harness if each.endswith(".py")
        )
        is_searched_first = is_beside_a_script or matches(f"{module.folder}/x", runners.TESTS)
        return is_searched_first and (module.name in RESERVED_MODULES or self._is_project_module(module.name))

    def _is_project_module(self, name: str) -> bool:
        for folder in IMPORT_ROOTS:
            for path in (posixpath.join(folder, f"{name}.py"), posixpath.join(folder, name, "__init__.py")):
                if path in self.frozen.files and path in self.now.files:
                    return True
        return False


def _is_test(file: FileVersions) -> bool:
    """Outside a test folder, a file such as `ab_test.py` or `tests.rs` may well be source, so its content decides."""
    if not matches(file.path, runners.TESTS):
        return False
    name = PurePosixPath(file.path)
    is_in_a_test_folder = matches(str(name.with_name("x")), runners.TESTS)
    is_ambiguous = name.suffix == ".rs" or (name.stem.endswith(_TEST_ENDINGS) and name.suffix != ".go")
    if is_in_a_test_folder or not is_ambiguous:
        return True
    syntax = file.new_syntax if file.added else file.old_syntax
    return syntax is None or bool(syntax.tests or syntax.script_assertions)


def _is_named_like_an_expectation(name: str) -> bool:
    return not _EXPECTATION_WORDS.isdisjoint(re.findall("[a-z]+", name.lower()))
