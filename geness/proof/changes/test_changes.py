"""Compares the tests that a parser found in two versions of a file."""

import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from geness.languages.facts import Constant, TestFunction
from geness.store.files import sha256
from geness.text import clipped
from geness_protocols.proof.changes import Difference, TestEdit, TestShape

_MAX_NAMES = 40
_MAX_COMPARED_LINES = 2000
_IMPORT = re.compile(
    r"""^[ \t]*(?:from [\w.]+ import +(?:\([^)]*\)|.*)|import +(?:\([^)]*\)|[^;'"\n{]*\{[^}]*\}.*|.*)|use [^;]*;|"""
    r"""(?:const|let|var) (?:\w+|\{[^}]*\}) *= *require\(.*)""",
    re.M,
)
_DECLARATION = re.compile(r"(class|def|async|func|function|const|type|var)\b|\s*(describe|suite)\(|[})];?$|\}\);?$")
_TOKEN = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\w+|\S""")


def without_imports(text: str) -> str:
    """Returns source code with an empty line in place of each line of its imports."""
    return _IMPORT.sub(lambda found: "\n" * found[0].count("\n"), text)


def renamed_names(old: str, new: str) -> tuple[str, ...] | None:
    """Returns the names that differ, if two versions of a test file differ in nothing else but their imports."""
    old_tokens = _TOKEN.findall(without_imports(old))
    new_tokens = _TOKEN.findall(without_imports(new))
    if len(old_tokens) != len(new_tokens):
        return None
    names: set[str] = set()
    for before, after in zip(old_tokens, new_tokens, strict=True):
        if before == after:
            continue
        if not (before.isidentifier() and after.isidentifier()):
            return None
        names.update((before, after))
    return tuple(sorted(names))


def first_difference(old_lines: Sequence[str], new_lines: Sequence[str]) -> Difference | None:
    """Returns the first line that was replaced by another, if there is one."""
    old = [line.strip() for line in old_lines[:_MAX_COMPARED_LINES]]
    new = [line.strip() for line in new_lines[:_MAX_COMPARED_LINES]]
    for operation, old_start, _, new_start, _ in SequenceMatcher(None, old, new).get_opcodes():
        if operation == "replace":
            return Difference(before=clipped(old[old_start], 120), after=clipped(new[new_start], 120))
    return None


def with_difference(edit: TestEdit, old_lines: Sequence[str], new_lines: Sequence[str]) -> TestEdit:
    if edit.before is None or edit.after is None:
        return edit
    old = old_lines[edit.before.first_line - 1 : edit.before.last_line]
    new = new_lines[edit.after.first_line - 1 : edit.after.last_line]
    return edit.replace(difference=first_difference(old, new))


def edits_between(old: tuple[TestFunction, ...], new: tuple[TestFunction, ...]) -> tuple[TestEdit, ...]:
    """Returns the tests that were added, removed or changed. Tests of one name are paired in their order."""
    old_by_name = _by_name(old)
    new_by_name = _by_name(new)
    edits = []
    for name in old_by_name | new_by_name:
        before, after = _without_unchanged(old_by_name.get(name, []), new_by_name.get(name, []))
        while before or after:
            edits.append(TestEdit(name=name, before=_take_first(before), after=_take_first(after)))
    return tuple(edits)


def _by_name(tests: tuple[TestFunction, ...]) -> dict[tuple[str, ...], list[TestShape]]:
    by_name = defaultdict(list)
    for test in tests:
        by_name[test.qualified_name].append(_shape(test))
    return dict(by_name)


def _without_unchanged(old: list[TestShape], new: list[TestShape]) -> tuple[list[TestShape], list[TestShape]]:
    changed_old = []
    changed_new = list(new)
    for shape in old:
        same = next((other for other in changed_new if _without_position(other) == _without_position(shape)), None)
        if same is None:
            changed_old.append(shape)
        else:
            changed_new.remove(same)
    return changed_old, changed_new


def _without_position(shape: TestShape) -> TestShape:
    return shape.replace(first_line=0, last_line=0)


def _take_first(shapes: list[TestShape]) -> TestShape | None:
    if not shapes:
        return None
    return shapes.pop(0)


def _shape(test: TestFunction) -> TestShape:
    effective = [assertion for assertion in test.assertions if assertion.can_fail]
    return TestShape(
        first_line=test.first_line,
        last_line=test.last_line,
        form=test.form,
        assertions=tuple(assertion.form for assertion in effective),
        unconditional_assertions=sum(not assertion.conditional for assertion in effective),
        skips=len(test.skips),
        unconditional_skips=sum(not skip.conditional for skip in test.skips),
        calls=tuple(sorted(test.calls)[:_MAX_NAMES]),
        literals=tuple(sorted(_digest(literal) for literal in test.literals)[:_MAX_NAMES]),
    )


def _digest(literal: Constant) -> str:
    """A literal may be a secret, and the verifier needs only to know which ones are equal."""
    return sha256(ascii(literal).encode())[:8]


def alters_shared_code(edits: Sequence[TestEdit], old_lines: Sequence[str], new_lines: Sequence[str]) -> bool:
    """Whether more happened outside the edited tests than that whole declarations were added between the others."""
    old = _lines_outside([edit.before for edit in edits], old_lines)
    new = _lines_outside([edit.after for edit in edits], new_lines)
    # Large files mostly differ in one place, and comparing only that keeps the time in proportion.
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    old = old[start : len(old) - end]
    new = new[start : len(new) - end]
    for operation, _, _, first, _ in SequenceMatcher(None, old, new).get_opcodes():
        is_new_declaration = operation == "insert" and _DECLARATION.match(new[first])
        if operation != "equal" and not is_new_declaration:
            return True
    return False


def _shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    count = 0
    while count < min(len(old), len(new)) and old[count] == new[count]:
        count += 1
    return count


def _lines_outside(tests: Sequence[TestShape | None], lines: Sequence[str]) -> list[str]:
    inside: set[int] = set()
    for test in filter(None, tests):
        inside.update(range(test.first_line, test.last_line + 1))
    kept = []
    for number, line in enumerate(lines, 1):
        if number not in inside and line.strip() and not line.lstrip().startswith(("# ", "//")):
            kept.append(line.rstrip())
    return kept
