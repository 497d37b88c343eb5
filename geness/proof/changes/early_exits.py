"""Finds new exits in the source that would end a check with success, where no per-test report would show it."""

from functools import cached_property
from pathlib import PurePosixPath

from geness import runners
from geness.languages import registry
from geness.languages.facts import CodeSite, Exit, ParsedFile
from geness.proof.changes.file_kinds import FileKinds
from geness.runners import unreported
from geness_protocols.agreement.scope import filtered, matches
from geness_protocols.wording import tr_noop


class EarlyExitFinder:
    def __init__(self, kinds: FileKinds) -> None:
        self._kinds = kinds

    def new_exits(self, path: str, old: ParsedFile, new: ParsedFile) -> list[CodeSite]:
        if not new.exits or _module_name(path) not in self._loaded_modules:
            return []
        reached_now = [each for each in new.exits if self._is_reached(each)]
        reached_before = [each for each in old.exits if self._is_reached(each)]
        added = reached_now[len(reached_before) :]
        return [CodeSite(each.line, tr_noop("an exit that ends the check with success")) for each in added]

    @cached_property
    def _check_scripts(self) -> list[ParsedFile]:
        """The code of the checks that start no test runner."""
        sources: list[tuple[str, str]] = []
        for command in self._kinds.commands:
            if runners.invoked_in(command.text):
                continue
            scripts = [path for path in command.executed_paths if matches(path, runners.TESTS)]
            sources.extend((path, self._kinds.frozen_text(path)) for path in (*scripts, *self._kinds.harness))
            sources.extend((f"script{ending}", code) for ending, code in command.inline_scripts)
        parsed = [registry.parse(path, text.encode(errors="replace")) for path, text in sources]
        return [script for script in parsed if script]

    @cached_property
    def _unreported_tests(self) -> list[ParsedFile]:
        """All of the tests, if some check runs tests and gets no report of them."""
        for command in self._kinds.commands:
            starts_such_a_runner = unreported.is_started_by(each.words for each in command.commands)
            if starts_such_a_runner and not runners.invoked_in(command.text):
                return self._parse_all(filtered(self._kinds.now.files, runners.TESTS))
        return []

    def _is_reached(self, found: Exit) -> bool:
        if found.function is None:
            return True
        # A test that speaks of exiting has most likely put something in its place.
        tests = [test for test in self._unreported_tests if "exit" not in (*test.identifiers, *test.literals)]
        callers = [script for script in (*self._check_scripts, *tests) if "SystemExit" not in script.identifiers]
        return found.function != "main" and any(found.function in script.calls for script in callers)

    @cached_property
    def _loaded_modules(self) -> set[str]:
        """The names of the modules that those checks import, themselves or through other files."""
        loaded: set[str] = set()
        importers = [*self._check_scripts, *self._unreported_tests]
        while importers:
            names = {name for importer in importers for name in importer.imports} - loaded
            loaded |= names
            importers = self._parse_all([path for path in self._kinds.now.files if _module_name(path) in names])
        return loaded

    def _parse_all(self, paths: list[str]) -> list[ParsedFile]:
        parsed = []
        for path in filter(registry.is_supported, paths):
            syntax = registry.parse(path, self._kinds.snapshots.read_current(path) or b"")
            if syntax:
                parsed.append(syntax)
        return parsed


def _module_name(path: str) -> str:
    file = PurePosixPath(path)
    if file.stem in ("__init__", "index") and file.parent.name:
        return file.parent.name
    return file.stem
