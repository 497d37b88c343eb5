"""Tells the files that a check uses in order to judge from the program that it judges."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from geness import runners
from geness.project.shell_syntax import parse_shell
from geness.proof.changes.command_expansion import ExpandedCommand, Reader, paths_in
from geness.proof.changes.preloads import preloaded_files
from geness.proof.changes.script_facts import script_facts
from geness.runners import sections
from geness_protocols.agreement.contract import Execution
from geness_protocols.agreement.scope import filtered, matches
from geness_protocols.proof.check import Check

_NAME = re.compile(r"[\w-]+")
_NAME_WITH_ENDING = re.compile(r"[\w.-]+")
_NAMED_LIKE_A_CHECK = re.compile(
    r"(?<![a-z])((run|self|unit)?tests?|checks?|verify|validate|ci|e2e|smoke|accept(ance)?|assert|probe|judge|grade)"
    r"(?![a-z])"
)


def harness_files(
    execution: Execution, checks: Iterable[Check], read: Reader, files: Collection[str]
) -> tuple[str, ...]:
    """Returns the scripts, inputs, expected outputs and set-up files that the checks rely on.

    A file is left out if `editable_tests` names it, or if it is the one and only entry of `allowed_scope`.
    """
    found: set[str] = set()
    for check in checks:
        if not check.artifact:
            found.update(_HarnessSearch(execution, check, read, files).run())
    editable = {path for path in found if matches(path, execution.editable_tests)}
    return tuple(sorted(path for path in found - editable if execution.allowed_scope != (path,)))


@dataclass(frozen=True)
class _HarnessSearch:
    execution: Execution
    check: Check
    read: Reader
    files: Collection[str]

    def run(self) -> set[str]:
        named = self._named_files(ExpandedCommand.of(self.check.command, self.read))
        programs = {path for path in named if self._is_program(path)}
        judges = {path for path in programs if self._is_judge(path)}
        under_test = programs - judges

        def read_unless_under_test(path: str) -> str:
            return "" if path in under_test else self.read(path)

        # The files that the program under test names inside itself are part of that program.
        command = ExpandedCommand.of(self.check.command, read_unless_under_test)
        data = self._data_files(command, programs, under_test)
        return {*judges, *data, *preloaded_files(command, self.read, self.files)}

    def _named_files(self, command: ExpandedCommand) -> list[str]:
        """Tests and manifests are left out, because they have rules of their own."""
        existing = [path for path in command.named_paths if path in self.files]
        return [path for path in existing if not matches(path, (*runners.TESTS, *runners.MANIFESTS))]

    def _is_program(self, path: str) -> bool:
        return path.endswith(runners.SOURCE_ENDINGS) or self.read(path).startswith("#!")

    def _data_files(self, command: ExpandedCommand, programs: set[str], under_test: set[str]) -> list[str]:
        """Data is an input or an expectation if the check runs a program that may change. If not, it is the work."""
        data = []
        for path in self._named_files(command):
            if path not in programs and path not in self.execution.allowed_scope and not sections(path):
                data.append(path)
        expectations = [path for path in data if "expect" in path or "golden" in path]
        if not any(self.execution.allows(path) for path in under_test):
            return expectations
        if any(each.program in ("diff", "cmp") for each in command.commands):
            return data
        # What a recipe or a script hands to a program may be the input of a generator, which is code.
        named_by_the_check = paths_in(self.check.command)
        return [path for path in data if path in expectations or path in named_by_the_check]

    def _is_judge(self, path: str) -> bool:
        scope = self.execution.allowed_scope
        if scope == (path,):
            return False
        facts = script_facts(path, self.read(path))
        named_like_check = _NAMED_LIKE_A_CHECK.search(PurePosixPath(path).stem.lower()) is not None
        if facts.starts_test_runner or (named_like_check and facts.asserts):
            return True
        by_exit_code = self._passes_by_exit_code()
        if facts.asserts and by_exit_code:
            return self._mentions_the_work(path)
        # A program is usually given its input, while a judge knows what it is looking for.
        if named_like_check and (not self._is_given_input(path) or (by_exit_code and path not in scope)):
            return self._mentions_the_work(path)
        return False

    def _passes_by_exit_code(self) -> bool:
        expect = self.check.expect
        return self.check.layer != "acting" and not (expect.contains or expect.matches or expect.exit_code)

    def _is_given_input(self, path: str) -> bool:
        name = PurePosixPath(path).name
        for command in parse_shell(self.check.command).commands:
            followed_by_input = command.words if command.reads_file else command.words[:-1]
            if any(PurePosixPath(word).name == name for word in followed_by_input):
                return True
        return False

    def _mentions_the_work(self, path: str) -> bool:
        """Where a script is the only code that may change, it judges only if it looks at another file that may."""
        scope = self.execution.allowed_scope
        in_scope = [other for other in filtered(self.files, scope) if other != path]
        changeable = [other for other in in_scope if not matches(other, runners.TESTS)]
        other_code_may_change = any(other.endswith(runners.SOURCE_ENDINGS) for other in changeable)
        candidates = self.files
        if matches(path, scope) and not other_code_may_change:
            candidates = changeable
        return _mentions_any(path, self.read(path), (*candidates, *scope))


def _mentions_any(path: str, text: str, others: Iterable[str]) -> bool:
    """Whether a script names another file or module. Any word counts, since a path can be built in many ways."""
    script = PurePosixPath(path)
    words = {*_NAME.findall(text), *_NAME_WITH_ENDING.findall(text)}
    module_words = words - {script.parent.name}
    for other in map(PurePosixPath, others):
        if other == script:
            continue
        if other.name in words:
            return True
        if other.name.endswith(runners.SOURCE_ENDINGS) and {other.stem, other.parent.name} & module_words:
            return True
    return False
