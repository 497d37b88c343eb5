"""Follows each edited test from before the change to after it, across a rename or a move to another file."""

from dataclasses import dataclass

from geness_protocols.proof.changes import Change, TestEdit, TestShape, key_of_test
from geness_protocols.proof.check import Test
from geness_protocols.proof.policy import Policy


@dataclass(frozen=True)
class TestPair:
    """A test that existed before the change, and what became of it. `after` is None if it was removed."""

    __test__ = False

    change: Change
    edit: TestEdit
    before: TestShape
    after: TestShape | None

    @property
    def line(self) -> int:
        return (self.after or self.before).first_line

    @property
    def key(self) -> str:
        return key_of_test(self.change.path, self.edit.title, self.after)

    @property
    def keeps_its_assertions(self) -> bool:
        return self.after is not None and set(self.before.assertions) <= set(self.after.assertions)

    def is_reported_as(self, test: Test) -> bool:
        return test.is_declared_as(self.change.path, self.edit.name)


def test_pairs(policy: Policy, changes: tuple[Change, ...]) -> list[TestPair]:
    """Pairs each changed or removed test with its successor. One new test succeeds at most one old test."""
    new_tests = []
    for change in changes:
        for edit in change.tests:
            if edit.before is None and edit.after and not change.settled:
                new_tests.append(edit.after)
    renamed = renamed_names(changes)
    pairs = []
    for change in changes:
        for edit in change.tests:
            if edit.before is None or change.settled:
                continue
            after = edit.after
            if after is None:
                after = _take_successor(edit.before, new_tests, renamed, policy.is_editable(change.path))
            pairs.append(TestPair(change, edit, edit.before, after))
    return pairs


def renamed_names(changes: tuple[Change, ...]) -> frozenset[str]:
    """Returns the names that the source gained or lost, which its tests may follow."""
    names: set[str] = set()
    for change in changes:
        names.update(change.changed_names)
    return frozenset(names)


def _take_successor(
    old: TestShape, candidates: list[TestShape], renamed: frozenset[str], is_editable: bool
) -> TestShape | None:
    found = [new for new in candidates if new.form == old.form]
    if not found:
        found = [new for new in candidates if _is_renamed(old, new, renamed)]
    if not found and is_editable:
        found = [new for new in candidates if new.assertions and has_same_subject(old, new, renamed)]
    if not found:
        return None
    candidates.remove(found[0])
    return found[0]


def _is_renamed(old: TestShape, new: TestShape, renamed: frozenset[str]) -> bool:
    """Whether the new test keeps all of the old one's assertions, or else its values and what it calls."""
    if old.assertions and set(old.assertions) <= set(new.assertions):
        return True
    if old.assertions and not new.assertions:
        return False
    calls_the_same = set(old.calls) - renamed <= set(new.calls)
    return bool(old.calls) and calls_the_same and _shares_most_values(old, new)


def has_same_subject(old: TestShape, new: TestShape, renamed: frozenset[str]) -> bool:
    """Whether the new version still calls something that the old one did, or uses its values, or follows a rename."""
    if not old.calls or set(old.calls) & set(new.calls):
        return True
    return bool(renamed & {*old.calls, *new.calls}) or _shares_most_values(old, new)


def _shares_most_values(old: TestShape, new: TestShape) -> bool:
    shared = set(old.literals) & set(new.literals)
    return 2 * len(shared) > len(old.literals)
