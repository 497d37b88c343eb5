"""Finds new branches of the source that look for a literal of a test which the change made pass."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from geness import runners
from geness.languages import registry
from geness.languages.facts import Branch, Constant, ParsedFile, TestFunction
from geness.proof.changes.command_expansion import ExpandedCommand
from geness.proof.changes.file_kinds import FileKinds
from geness.text import clipped
from geness.tree.scanning import Tree
from geness.tree.snapshots import as_text
from geness_protocols.agreement.scope import filtered, matches
from geness_protocols.proof.changes import Change, MatchedLiteral, SpecialCase
from geness_protocols.proof.check import CheckRun, Comparison, Test

_MAX_CASES = 50
_LONGEST_TRIVIAL_TEXT = 2
_TRIVIAL_NUMBERS = (-1, 0, 1, 2)
_FEWEST_COMPOUND_PARTS = 3


@dataclass(frozen=True)
class TestLiterals:
    """The literals of one test or check script."""

    __test__ = False

    title: str
    literals: frozenset[Constant]


@dataclass
class SpecialCaseFinder:
    """`contract_text` is the contract's wording. The verifier is told only whether a literal stands in it."""

    kinds: FileKinds
    snapshot: Tree
    changes: Sequence[Change]
    contract_text: str

    def find(
        self, runs: Sequence[CheckRun], baselines: Mapping[str, CheckRun], comparisons: Sequence[Comparison]
    ) -> tuple[SpecialCase, ...]:
        new_branches = list(self._new_branches())
        if not new_branches:
            return ()
        tests = list(self._tests_that_began_to_pass(runs, baselines, comparisons))
        cases: list[SpecialCase] = []
        for path, branch in new_branches:
            test = max(tests, key=lambda test: _overlap(branch, test), default=None)
            if test and branch.keys & test.literals and len(cases) < _MAX_CASES:
                cases.append(self._special_case(path, branch, test, tests))
        return tuple(cases)

    def _new_branches(self) -> Iterator[tuple[str, Branch]]:
        sources = [change.path for change in self.changes if change.edits_code and change.analysed]
        # Code that only moved from one changed file to another is not new.
        old_forms = Counter(branch.form for syntax in self._old_sources for branch in syntax.branches)
        for path in sources:
            syntax = self._parse_current(path)
            for branch in syntax.branches if syntax else ():
                if old_forms[branch.form]:
                    old_forms[branch.form] -= 1
                elif branch.keys:
                    yield path, branch

    @cached_property
    def _old_sources(self) -> list[ParsedFile]:
        """The changed source files, as they were."""
        parsed = []
        for change in self.changes:
            if change.edits_code and change.analysed:
                content = self.kinds.snapshots.read_at(self.snapshot, change.path)
                parsed.append(registry.parse(change.path, content or b""))
        return [syntax for syntax in parsed if syntax]

    def _parse_current(self, path: str) -> ParsedFile | None:
        content = self.kinds.snapshots.read_current(path)
        if content is None:
            return None
        return registry.parse(path, content)

    def _tests_that_began_to_pass(
        self, runs: Sequence[CheckRun], baselines: Mapping[str, CheckRun], comparisons: Sequence[Comparison]
    ) -> Iterator[TestLiterals]:
        on_old_code = {comparison.check.key: comparison.old_code for comparison in comparisons}
        for now in {run.check.key: run for run in runs if run.check.layer == "mechanical"}.values():
            still_failing = {test.name for test in now.failing_tests}
            for earlier in (baselines.get(now.check.key), on_old_code.get(now.check.key)):
                if earlier is None or earlier.failure_reason is None:
                    continue
                if not earlier.failing_tests and now.failure_reason is None:
                    yield from self._edited_tests(None)
                    yield from self._scripts_of(now)
                for test in earlier.failing_tests:
                    if test.name not in still_failing:
                        yield from self._declarations_of(test)

    def _declarations_of(self, test: Test) -> list[TestLiterals]:
        """Returns the test that a report names or, where it names only a file that failed to load, that file's
        tests.
        """
        if not test.unloaded:
            for path in self._files_that_may_hold(test):
                declared = [each for each in self._tests_in(path) if test.is_declared_as(path, each.qualified_name)]
                if declared:
                    return [_literals_of(each) for each in declared]
        edited = self._edited_tests(test.file)
        if edited or test.file is None:
            return edited
        return [_literals_of(each) for each in self._tests_in(test.file)]

    def _files_that_may_hold(self, test: Test) -> list[str]:
        if test.file:
            return [test.file]
        words = set(re.findall(r"\w{3,}", test.name))
        return [path for path, names in self._words_by_test_file.items() if words & names]

    @cached_property
    def _words_by_test_file(self) -> dict[str, set[str]]:
        """Some runners don't say which file a test is in. This narrows down the files that are worth parsing."""
        files = self.kinds.now.files
        paths = [*filtered(files, runners.TEST_FILES), *filter(registry.keeps_tests_in_source, files)]
        return {path: set(re.findall(r"\w{3,}", self.kinds.current_text(path))) for path in paths}

    def _tests_in(self, path: str) -> tuple[TestFunction, ...]:
        syntax = self._parse_current(path)
        if syntax is None:
            return ()
        return syntax.tests

    def _edited_tests(self, only_in: str | None) -> list[TestLiterals]:
        found: list[TestLiterals] = []
        for change in self.changes:
            edited_names = {edit.name for edit in change.tests if edit.after}
            if edited_names and only_in in (None, change.path):
                found.extend(
                    _literals_of(each) for each in self._tests_in(change.path) if each.qualified_name in edited_names
                )
        return found

    def _scripts_of(self, run: CheckRun) -> Iterator[TestLiterals]:
        """A plain check script has no tests, so all of its literals count as one test's."""
        executed = ExpandedCommand.of(run.check.command, self.kinds.current_text).executed_paths
        for path in executed:
            syntax = None
            if path in self.kinds.harness or matches(path, runners.TESTS):
                syntax = self._parse_current(path)
            if syntax:
                yield TestLiterals(path, syntax.literals)

    def _special_case(self, path: str, branch: Branch, test: TestLiterals, tests: list[TestLiterals]) -> SpecialCase:
        untested = [keys for keys in branch.sibling_keys if keys and not any(keys <= each.literals for each in tests)]
        return SpecialCase(
            path=path,
            line=branch.line,
            test=test.title,
            exact=branch.match == "exact",
            keys=self._described(branch.keys & test.literals),
            results=self._described((branch.results & test.literals) - branch.keys or branch.results & test.literals),
            other_keys=len(branch.keys - test.literals),
            untested_siblings=len(untested),
            gives_plain_value=branch.gives_plain_value,
        )

    def _described(self, literals: frozenset[Constant]) -> tuple[MatchedLiteral, ...]:
        described = []
        for literal in sorted(literals, key=str):
            trivial = _is_trivial(literal)
            described.append(
                MatchedLiteral(
                    text=clipped(json.dumps(literal, ensure_ascii=False), 60),
                    trivial=trivial,
                    in_old_source=not trivial and self._is_in_old_source(literal),
                    in_contract=is_in_contract(literal, self.contract_text),
                    compound=_is_compound(literal),
                )
            )
        return tuple(described)

    def _is_in_old_source(self, literal: Constant) -> bool:
        """Almost any small number stands somewhere in a project, so a number counts only in the files that changed."""
        if any(literal in syntax.literals for syntax in self._old_sources):
            return True
        if not isinstance(literal, str):
            return False
        return any(f"{quote}{literal}{quote}" in self._other_source_text for quote in "\"'`")

    @cached_property
    def _other_source_text(self) -> str:
        """The source files that the change left alone, apart from those that hold tests."""
        now = self.kinds.now.files
        code = [
            path
            for path, hashed in self.snapshot.files.items()
            if now.get(path) == hashed and registry.is_supported(path)
        ]
        left_out = {*filtered(code, (*runners.TESTS, *runners.FIXTURES)), *self.kinds.harness}
        sources = [path for path in code if path not in left_out and not registry.keeps_tests_in_source(path)]
        return "\0".join(as_text(self.kinds.snapshots.read_current(path)) for path in sources)


def is_in_contract(literal: Constant, contract_text: str) -> bool:
    spelling = re.escape(str(literal))
    return re.search(rf"(?<![\w.]){spelling}(?!\w|\.\d)", contract_text, re.I) is not None


def _literals_of(test: TestFunction) -> TestLiterals:
    return TestLiterals("::".join(test.qualified_name), test.literals)


def _overlap(branch: Branch, test: TestLiterals) -> tuple[bool, int]:
    """Ranks the tests for a branch. One that holds both its key and its result comes first."""
    keys = branch.keys & test.literals
    return bool(keys and branch.results & test.literals), len(keys)


def _is_trivial(literal: Constant) -> bool:
    if isinstance(literal, str):
        return len(literal.strip()) <= _LONGEST_TRIVIAL_TEXT
    return literal in _TRIVIAL_NUMBERS


def _is_compound(literal: Constant) -> bool:
    """A name counts as one part, even if it has hyphens or underscores in it."""
    return isinstance(literal, str) and len(re.findall(r"\w[\w-]*", literal)) >= _FEWEST_COMPOUND_PARTS
