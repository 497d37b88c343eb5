"""Compares the tests that a parser found in two versions of a file."""

from collections import defaultdict

from geness.languages.facts import Constant, TestFunction
from geness.store.files import sha256
from geness_protocols.proof.changes import TestEdit, TestShape

_MAX_NAMES = 40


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
