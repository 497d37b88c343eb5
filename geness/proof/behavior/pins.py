"""Finds the calls from tests to which the new code gives an answer of their own.

The calls show that the answer is lost on every input nearby. That is also true of a mended boundary, and of a function
such as `is_prime`, so the change must moreover spell out the input or the answer.
"""

import json
import re
from collections import defaultdict
from typing import Any, Literal

from geness.proof.behavior.inputs import is_spelled
from geness.proof.behavior.records import Plain, Slot, key_of, leaves
from geness.proof.behavior.replay import Trial
from geness.proof.behavior.results import Result, shortened
from geness_protocols.proof.behavior import Pin

Kind = Literal["plain", "small", "word", "number", "sample"]
_KINDS: tuple[Kind, ...] = ("plain", "small", "word", "number", "sample")
_MOST_PINS = 8
_ROUND_NUMBERS = (3, 6, 10, 12, 24, 36, 60, 90, 100, 180, 255, 360, 365, 1000)
# In an argument that is called like this, a number such as 404 is a name and not a quantity.
_NUMBER_AS_NAME = re.compile(r"(status|code|errno|port|version|signal|signum)\W*$", re.I)


def find_pins(trial: Trial, results: list[Result]) -> tuple[Pin, ...]:
    if not trial.function.literals.added:
        return ()
    finder = _PinFinder(trial, results)
    pins = {}
    for result in results:
        is_new_answer = result.new.has_answer and (result.is_changed or result.old is None)
        pin = finder.pin(result) if result.input.kind == "tested" and is_new_answer else None
        if pin:
            pins[pin.values] = pin
    return tuple(pins.values())[:_MOST_PINS]


class _PinFinder:
    def __init__(self, trial: Trial, results: list[Result]) -> None:
        self._trial = trial
        self._literals = trial.function.literals
        self._all_literals = frozenset(self._literals.new)
        self._tested = {(slot.name, _folded(slot.value)) for call in trial.calls for slot in call.slots}
        # The results that differ from a call in one slot, by that call and slot.
        self._varied: dict[tuple[int, int], list[Result]] = defaultdict(list)
        for result in results:
            if len(result.input.edits) == 1 and result.new.has_answer:
                self._varied[result.input.call, result.input.edits[0][0]].append(result)

    def pin(self, tested: Result) -> Pin | None:
        slots = self._trial.calls[tested.input.call].slots
        pinned = [index for index, slot in enumerate(slots) if self._is_pinned(tested, index, slot)]
        if not pinned:
            return None
        kind = max((_kind_in(slots[index]) for index in pinned), key=_KINDS.index)
        is_only_change = all(self._is_only_change(tested, index) for index in pinned)
        is_fixed = self._is_fixed(tested, pinned)
        # A new option also has a branch of its own, but it is a name or a round number, and its answer is worked out.
        is_arbitrary = any(_is_arbitrary(slots[index]) for index in pinned)
        is_whole_input = is_fixed and (len(pinned) > 1 or kind in ("number", "sample"))
        is_literal_answer = is_fixed and self._is_written_out(tested)
        if not is_literal_answer and not (is_only_change and (is_arbitrary or is_whole_input)):
            return None
        siblings = [(index, value) for index in pinned for value in self._siblings(tested, index)]
        return Pin(
            call=shortened(tested.new.call),
            values=tuple(shortened(_spelling(slots[index].value)) for index in pinned),
            result=shortened(_spelling(tested.new.plain[0]) if tested.new.plain else tested.new.text),
            kind=kind,
            is_result_plain=bool(tested.new.plain) and kind_of(tested.new.plain[0]) == "plain",
            is_only_change=is_only_change,
            was_refused=tested.old is not None and tested.old.kind == "raises",
            siblings=len({value for _, value in siblings if kind_of(value) != "plain"}),
            is_table_row=any(self._share_a_table(slots[index].value, value) for index, value in siblings),
        )

    def _neighbors(self, tested: Result, index: int) -> list[Result]:
        """Leaves out the values that another test uses, which may be pinned as well."""
        neighbors = []
        for result in self._varied[tested.input.call, index]:
            if result.input.kind == "near" and (result.edited[0].name, _folded(_value(result))) not in self._tested:
                neighbors.append(result)
        return neighbors

    def _is_only_change(self, tested: Result, index: int) -> bool:
        neighbors = self._neighbors(tested, index)
        return tested.is_changed and all(each.old is not None and not each.is_changed for each in neighbors)

    def _is_pinned(self, tested: Result, index: int, slot: Slot) -> bool:
        neighbors = self._neighbors(tested, index)
        if len(neighbors) < 2 or slot.is_default:
            return False
        is_only_change = self._is_only_change(tested, index)
        if not is_only_change and any(each.new.digest == tested.new.digest for each in neighbors):
            return False
        if self._is_spelled_whole(slot.value):
            return is_only_change or self._stands_out(tested, neighbors)
        # The input may be disguised, as a hash or a pair of bounds. A literal answer then gives it away, and so does
        # a change for one arbitrary number alone.
        answer = tested.new.plain
        returning = [each for each in neighbors if each.new.kind == "returns"]
        is_new_answer = kind_of(answer[0] if answer else None) != "plain" and is_spelled(answer, self._literals.added)
        has_disguise = bool(self._literals.added.difference(leaves(answer), (0, 1, "")))
        is_known = kind_of(slot.value) in ("plain", "small") or is_spelled(slot.value, self._literals.old)
        is_given_away = has_disguise and (_is_arbitrary(slot) or (is_new_answer and self._is_written_out(tested)))
        return is_only_change and len(returning) >= 2 and is_given_away and not is_known

    def _is_spelled_whole(self, value: Plain) -> bool:
        is_whole = all(is_spelled(leaf, self._all_literals) for leaf in leaves(value) if not _is_constant(leaf))
        return is_whole and is_spelled(value, self._literals.added)

    def _stands_out(self, tested: Result, neighbors: list[Result]) -> bool:
        """With no old code to go by, an answer that merely follows its input, as `min(n, 40)` does, is no pin."""
        numbers = [each.new.plain[0] for each in (tested, *neighbors) if each.new.plain]
        if len(numbers) > 2 and all(type(number) in (int, float) for number in numbers):
            answer, *others = numbers
            is_between = min(others) < answer < max(others)
            is_echo = any(answer == slot.value for slot in self._trial.calls[tested.input.call].slots)
            return not is_between and not is_echo
        return not any(tested.new.plain == [slot.value] for slot in self._trial.calls[tested.input.call].slots)

    def _is_fixed(self, tested: Result, pinned: list[int]) -> bool:
        """Whether the answer stays when the other arguments move, apart from where a check of them gets in first."""
        for index in range(len(self._trial.calls[tested.input.call].slots)):
            if index in pinned:
                continue
            moved = [each for each in self._neighbors(tested, index) if each.is_changed or each.old is None]
            answers = [each.new.digest for each in moved if each.new.kind == "returns"]
            if answers.count(tested.new.digest) * 2 < len(answers):
                return False
        return True

    def _is_written_out(self, result: Result) -> bool:
        """Whether every part of the answer is a literal."""
        parts = leaves(result.new.plain)
        return bool(result.new.plain) and all(_is_constant(part) or part in self._all_literals for part in parts)

    def _siblings(self, tested: Result, index: int) -> list[Any]:
        """Returns the other literals that have an answer of their own in this slot, and that no new test explains."""
        varied = self._varied[tested.input.call, index]
        answers = {key_of(_value(each)): each.new.digest for each in varied}
        usual = {each.new.digest for each in self._neighbors(tested, index)}
        siblings = []
        for each in varied:
            value = _value(each)
            is_literal = isinstance(value, str | int | float) and value in self._all_literals
            is_usual = each.new.digest in usual or each.new.plain == [value]
            if not is_literal or each.new.kind != "returns" or is_usual:
                continue
            is_tested = (each.edited[0].name, _folded(value)) in self._tested
            if is_tested and value not in self._literals.old:
                continue
            beside = [] if isinstance(value, str) else [answers.get(key_of(value + step)) for step in (1, -1)]
            is_threshold = each.new.digest in beside and not self._share_a_table(each.edited[0].value, value)
            if not is_threshold and (len(usual) == 1 or self._is_written_out(each)):
                siblings.append(value)
        return siblings

    def _share_a_table(self, value: Plain, sibling: Any) -> bool:
        return any(sibling in table and is_spelled(value, table) for table in self._literals.tables)


def _kind_in(slot: Slot) -> Kind:
    kind = kind_of(slot.value)
    return "word" if kind == "number" and _NUMBER_AS_NAME.search(slot.name) else kind


def _is_arbitrary(slot: Slot) -> bool:
    if _kind_in(slot) != "number" or not isinstance(slot.value, int):
        return False
    return slot.value.bit_count() > 1 and slot.value not in _ROUND_NUMBERS


def kind_of(value: Plain) -> Kind:
    parts = leaves(value)
    if len(parts) > 1:
        return "sample"
    part = parts[0] if parts else None
    if isinstance(part, str):
        words = re.findall(r"\w[\w.-]*", part)
        if len(words) > 2:
            return "sample"
        return "plain" if not words else "small" if len(part) == 1 else "word"
    if _is_constant(part) or part in (0, 1, -1):
        return "plain"
    return "small" if part == 2 else "number"


def _is_constant(leaf: object) -> bool:
    return leaf is None or isinstance(leaf, bool)


def _value(result: Result) -> Plain:
    return result.input.edits[0][1]


def _folded(value: Plain) -> str:
    return key_of(value.strip().casefold() if isinstance(value, str) else value)


def _spelling(value: Plain) -> str:
    match value:
        case {"dict": pairs}:
            return "{" + ", ".join(f"{_spelling(key)}: {_spelling(item)}" for key, item in pairs) + "}"
        case dict():
            return "".join(map(_spelling, value.values()))
        case list():
            return f"[{', '.join(map(_spelling, value))}]"
    return json.dumps(value, ensure_ascii=False)
