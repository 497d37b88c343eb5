"""Which tests each scenario needs. None stands for all of them, and is the answer wherever there is any doubt.

A selection must never change a verdict. It rests on one fact: a test that runs no changed line, and whose own file and
set-up are unchanged, does the same on both versions of the code.
"""

import ast
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from geness import runners
from geness.proof.changes.erasing import parse_python
from geness.proof.changes.file_kinds import FileKinds
from geness.proof.lab import Trial
from geness.proof.session import CheckSession
from geness.runners.base import Selection
from geness.runners.cases import Case
from geness.tree.snapshots import as_text
from geness_protocols.agreement.scope import filtered
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import Test

# A changed file whose tests are likely to take longer than this has only some of them run again.
_LONGEST_WHOLE_FILE_MILLISECONDS = 2000
_PATCHES_FOR_GOOD = re.compile(
    r"(?<![.\w])setattr\(|sys\.(modules|path)|os\.environ\[|\.start\(\)|^func (init|TestMain)\("
)


def of_cases(cases: Iterable[Case]) -> Selection | None:
    files = set()
    tests = set()
    for case in cases:
        if case.file is None:
            return None
        if case.unloaded:
            files.add(case.file)
        else:
            tests.add((case.file, case.name))
    return Selection(frozenset(files), frozenset(tests))


@dataclass(frozen=True)
class Selector:
    """Selects for one check. `reach` holds the tests that ran changed code in its `result`, if that is known."""

    result: Trial
    changes: Sequence[Change]
    kinds: FileKinds
    reach: Selection | None

    def for_old_tests(self) -> Selection | None:
        """The changed test files, unless a change could affect the tests in other files."""
        edits = [change for change in self.changes if change.is_laid_back]
        if not self._has_named_tests or not all(map(self._stays_in_its_file, edits)):
            return None
        return self._unless_all(self._in_files([edit for edit in edits if edit.how != "added"]))

    def for_detection(self, session: CheckSession) -> list[Selection | None]:
        """What to try on the old code, in turn: the tests that are likely to detect the change, and then the others."""
        edits = [change for change in self.changes if change.edits_tests and change.how != "deleted"]
        report = self.result.run.tests
        turned_green = {test.name for test in report.turned_green} if report else set()
        mended = of_cases(case for case in self.result.cases if case.name in turned_green)
        if mended is None or not self._has_named_tests or any(change.is_test_setup for change in self.changes):
            return [None]
        likely = self._unless_all(self._in_files(edits) | mended)
        if likely is None:
            return [None]
        # A task's baseline has tried the unchanged tests on the old code already, unless what they share has changed.
        are_others_tried = not session.takes_baselines and self.for_old_tests() is not None
        if likely and (are_others_tried or session.policy.refactoring):
            return [likely]
        others = None if self.reach is None else self._unless_all(self.reach | likely)
        return [likely, others] if likely and others != likely else [others]

    def for_baseline(self) -> Selection | None:
        """The tests whose earlier result a rule may ask for, and the list of those that the change could have lost."""
        run = self.result.run
        of_old_tests = self.for_old_tests()
        not_passing = of_cases(case for case in self.result.cases if case.status != "passed")
        is_explained = not (run.fails_outside_its_report or run.below_coverage or self.result.written)
        if of_old_tests is None or not_passing is None or not is_explained or (run.tests and run.tests.stopped_early):
            return None
        reported = set(self._cases_by_file)
        listed = set(filtered(self.kinds.frozen.files, runners.TEST_FILES)) | reported
        if self.reach is not None:
            reaching = self.reach.files | {file for file, _ in self.reach.tests}
            listed -= reported - reaching - {change.path for change in self.changes}
        return of_old_tests | not_passing | Selection(listed=frozenset(listed))

    @property
    def _has_named_tests(self) -> bool:
        cases = self.result.cases
        return bool(cases) and self.result.run.ran and all(case.file for case in cases)

    @cached_property
    def _cases_by_file(self) -> dict[str, list[Case]]:
        by_file: dict[str, list[Case]] = {}
        for case in self.result.cases:
            if case.file and not case.unloaded:
                by_file.setdefault(case.file, []).append(case)
        return by_file

    def _unless_all(self, selection: Selection) -> Selection | None:
        if selection.files >= {case.file for case in self.result.cases}:
            return None
        return selection

    def _in_files(self, edits: Sequence[Change]) -> Selection:
        files = set()
        tests: set[tuple[str, str]] = set()
        for edit in edits:
            cases = self._cases_by_file.get(edit.path, [])
            milliseconds = self.result.run.milliseconds * len(cases) / len(self.result.cases)
            single_tests = None
            if milliseconds > _LONGEST_WHOLE_FILE_MILLISECONDS:
                single_tests = self._single_tests(edit, cases)
            if single_tests is None:
                files.add(edit.path)
            else:
                tests.update(single_tests)
        return Selection(frozenset(files), frozenset(tests))

    def _single_tests(self, edit: Change, cases: list[Case]) -> set[tuple[str, str]] | None:
        """Returns the edited tests of a file and those that run changed code, if nothing else in it was altered."""
        if not edit.tests or edit.alters_shared_code:
            return None
        chosen: set[tuple[str, str]] = set()
        for test in edit.tests:
            found = [
                case for case in cases if Test(name=case.name, file=case.file).is_declared_as(edit.path, test.name)
            ]
            if not found:
                return None
            chosen.update((edit.path, case.name) for case in found)
        if self.reach:
            chosen.update(test for test in self.reach.tests if test[0] == edit.path)
        return chosen

    def _stays_in_its_file(self, edit: Change) -> bool:
        if edit.kind not in ("test", "source") or edit.runner_hooks:
            return False
        if not edit.path.endswith(runners.SOURCE_ENDINGS):
            return edit.how == "added" or edit.declares_tests  # No old test reads new data.
        if not edit.analysed or not edit.declares_tests or self._reaches_other_tests(edit):
            return False
        return not (edit.alters_shared_code and self._may_be_used_by_others(edit.path))

    def _texts(self, edit: Change) -> tuple[str, str]:
        return as_text(self.kinds.snapshots.read_at(self.kinds.frozen, edit.path)), self.kinds.current_text(edit.path)

    def _may_be_used_by_others(self, path: str) -> bool:
        if path.endswith((".go", ".rs", ".java")):
            return True  # The files of a package see each other's helpers without naming the file.
        name = re.escape(posixpath.basename(path).rpartition(".")[0])
        mention = re.compile(rf"(import |from |require\().*\b{name}\b")
        return any(mention.search(self.kinds.current_text(other)) for other in self._cases_by_file.keys() - {path})

    def _reaches_other_tests(self, edit: Change) -> bool:
        """Whether new code may patch something for good, where all test files share one process."""
        if not edit.path.endswith((".py", ".go")):
            return False
        old, new = self._texts(edit)
        new_lines = Counter(new.splitlines()) - Counter(old.splitlines())
        if any(_PATCHES_FOR_GOOD.search(line) for line in new_lines):
            return True
        return edit.path.endswith(".py") and bool(_lasting_statements(new) - _lasting_statements(old))


def _lasting_statements(text: str) -> set[str]:
    """Returns the statements of a module that do something when it is loaded, or that assign to what it imports."""
    module = parse_python(text.encode())
    if module is None:
        return {text}
    lasting: list[ast.AST] = []
    for statement in module.body:
        is_call = isinstance(statement, ast.Expr) and not isinstance(statement.value, ast.Constant)
        if is_call or isinstance(statement, ast.With | ast.For | ast.While):
            lasting.append(statement)
    imported = {
        (node.asname or node.name).partition(".")[0] for node in ast.walk(module) if isinstance(node, ast.alias)
    }
    for node in ast.walk(module):
        is_assigned_to = isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
        if is_assigned_to and re.split(r"\W", ast.unparse(node))[0] in imported:
            lasting.append(node)
    return set(map(ast.dump, lasting))
