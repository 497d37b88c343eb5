"""Chooses the inputs for one function: the tests' own calls, and calls that differ from those in one or two places.

A generated value always has the type of the value that it replaces.
"""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, zip_longest
from typing import Any, Literal

from geness.languages.facts import Constant
from geness.proof.behavior.functions import Literals
from geness.proof.behavior.records import Call, Plain, key_of, leaves

_MOST_BASES = 16
_MOST_LITERALS = 24
_LARGE = 40
_HUGE = 1_000_003


@dataclass(frozen=True)
class Input:
    """A recorded call, with new values for some of its slots. Both are known by their positions."""

    call: int
    edits: tuple[tuple[int, Plain], ...] = ()
    # A `near` value is as like the test's as a different value can be. A `literal` is one that the function spells.
    kind: Literal["tested", "near", "literal", "far"] = "tested"


@lru_cache(maxsize=64)
def _folded(literals: frozenset[Constant]) -> tuple[set[str], str]:
    words = {literal.strip().casefold() for literal in literals if isinstance(literal, str)}
    return words, "\0".join(words)


def is_spelled(value: Plain, literals: frozenset[Constant]) -> bool:
    """Whether some literal spells out a value or a part of it, in any case."""
    for leaf in leaves(value):
        if isinstance(leaf, str):
            word = leaf.strip().casefold()
            words, text = _folded(literals)
            if word in words or (len(word) > 2 and word in text):
                return True
        elif not isinstance(leaf, bool) and leaf is not None and (leaf in literals or str(leaf) in literals):
            return True
    return False


def ranked(calls: Sequence[Call], literals: Literals) -> list[Call]:
    """Puts first the calls whose arguments the change spells out. Next come the latest, since new tests come last."""
    telling = frozenset(islice((value for value in literals.new if value in literals.added), 200)) - {0, 1, ""}
    latest_first = calls[::-1]
    return sorted(latest_first, key=lambda call: -sum(is_spelled(slot.value, telling) for slot in call.slots))


def choose_inputs(calls: Sequence[Call], literals: Literals, most: int, seed: str) -> list[Input]:
    """Returns the inputs in the order of their worth, since the time may not last for all. `calls` are `ranked`."""
    generator = random.Random(seed)
    leading = list(range(min(len(calls), _MOST_BASES // 2)))
    others = range(len(leading), len(calls))
    bases = leading + generator.sample(others, min(len(others), _MOST_BASES - len(leading)))
    tested_values: dict[str, list[Plain]] = defaultdict(list)
    for call in calls:
        for slot in call.slots:
            tested_values[slot.name].append(slot.value)

    close = [each for base in bases for each in _close_inputs(base, calls[base], literals, is_leading=base < 4)]
    by_base = [_far_inputs(base, calls[base], literals, tested_values, generator) for base in bases]
    far = [each for row in zip_longest(*by_base) for each in row if each]
    # These come last, since they are the likeliest to use up the time or the memory.
    huge = [each for base in bases[:2] for each in _huge_inputs(base, calls[base])][: most // 20]

    large = [each for base in bases[:4] for each in _large_inputs(base, calls[base], literals)]
    generated = _distinct([*close[: most * 2 // 3], *large, *far], calls)[: most - len(huge)]
    tested = [Input(index) for index in range(len(calls))]
    early = len(generated) // 4
    return [*tested[: len(leading)], *generated[:early], *tested[len(leading) :], *generated[early:], *huge]


def _close_inputs(base: int, call: Call, literals: Literals, is_leading: bool) -> Iterator[Input]:
    for index, slot in enumerate(call.slots):
        for value in near(slot.value)[: 1 if slot.is_default else None]:
            yield Input(base, ((index, value),), "near")
    for index, slot in enumerate(call.slots):
        if is_leading and is_spelled(slot.value, literals.added):
            yield from _literal_inputs(base, index, slot.value, literals)


def _literal_inputs(base: int, index: int, value: Plain, literals: Literals) -> Iterator[Input]:
    alike = [literal for literal in literals.new if _is_alike(value, literal)]
    for literal in alike[:_MOST_LITERALS]:
        yield Input(base, ((index, type(value)(literal)),), "literal")
        if not isinstance(literal, str):
            yield Input(base, ((index, type(value)(literal + 1)),), "far")
            yield Input(base, ((index, type(value)(literal - 1)),), "far")


def _far_inputs(
    base: int, call: Call, literals: Literals, tested_values: dict[str, list[Plain]], generator: random.Random
) -> list[Input]:
    inputs: list[Input] = []
    for index, slot in enumerate(call.slots):
        if slot.is_private:
            continue
        inputs.extend(_literal_inputs(base, index, slot.value, literals))
        # Another test's value of another type may make sense only beside that test's other arguments.
        others = [value for value in tested_values[slot.name][:40] if _type_of(value) == _type_of(slot.value)]
        values = [*far(slot.value, literals.new[:_MOST_LITERALS], generator), *others[:6]]
        inputs.extend(Input(base, ((index, value),), "far") for value in values)
    generator.shuffle(inputs)
    for one, other in zip(inputs[::4], inputs[1::4], strict=False):
        if one.edits[0][0] < other.edits[0][0]:
            inputs.append(Input(base, one.edits + other.edits, "far"))
    return inputs


def _large_inputs(base: int, call: Call, literals: Literals) -> Iterator[Input]:
    """A new limit shows only when every argument is past it, such as both a count and the list that it counts in."""
    limits = [each for each in literals.new if each in literals.added and isinstance(each, int) and 2 < each <= 1000]
    for size in [*limits[:2], _LARGE]:
        edits = []
        for index, slot in enumerate(call.slots):
            if not slot.is_private and not slot.is_default and _grown(slot.value, size + 1) != slot.value:
                edits.append((index, _grown(slot.value, size + 1)))
        for chosen in [edits, *([edit] for edit in edits)] if edits else ():
            yield Input(base, tuple(chosen), "far")


def _grown(value: Plain, size: int) -> Plain:
    match value:
        case bool():
            return value
        case int() | float():
            return type(value)(size)
        case str() | list() if value:
            return value * (size // len(value) + 1)
        case {"range": _}:
            return {"range": size + 1}
    return value


def _huge_inputs(base: int, call: Call) -> Iterator[Input]:
    for index, slot in enumerate(call.slots):
        if type(slot.value) in (int, float) and not slot.is_private:
            yield Input(base, ((index, type(slot.value)(_HUGE)),), "far")


def _distinct(inputs: list[Input], calls: Sequence[Call]) -> list[Input]:
    kept: dict[str, Input] = {}
    for each in inputs:
        slots = calls[each.call].slots
        if all(key_of(value) != key_of(slots[index].value) for index, value in each.edits):
            kept.setdefault(key_of([each.call, each.edits]), each)
    return list(kept.values())


def _type_of(value: Plain) -> object:
    return tuple(value) if isinstance(value, dict) else type(value)


def _is_alike(value: Plain, literal: Constant) -> bool:
    if type(value) is float:
        return not isinstance(literal, str)
    return type(value) is type(literal)


def near(value: Plain) -> list[Plain]:
    """Returns the values that any rule, as opposed to a special case, would treat as it treats this one."""
    match value:
        case bool():
            return [not value]
        case int():
            return [value + 1, value - 1, value + 2, value - 2]
        case float() if math.isfinite(value):
            return [value + 1, value - 1, round(value + 0.01, 9), round(value - 0.01, 9)]
        case str():
            return _near_strings(value)
        case [*items]:
            lists = []
            for index in sorted({0, len(items) // 2, len(items) - 1}) if items else ():
                lists += [_replaced(items, index, item) for item in near(items[index])[:1]]
            return [*lists, items + items[-1:], items[-1:] + items] if items else []
        case {"dict": [*pairs]}:
            return _varied_dicts(pairs, lambda item: near(item)[:2])[:5]
        case dict():
            return _varied_content(value, near)
    return []


def _near_strings(text: str) -> list[str]:
    """A letter becomes another letter and a digit another digit, so that the text keeps its format."""
    places = [index for index, character in enumerate(text) if character.isalnum()]
    if not places:
        return [text + "a", "a" + text]
    strings = []
    for index in sorted({places[0], places[len(places) // 2], places[-1]}):
        strings.append(text[:index] + _next_character(text[index]) + text[index + 1 :])
    for index in (places[0], places[-1]):
        strings.append(text[:index] + text[index] + text[index:])
    # This one keeps a symmetry, such as that of a palindrome.
    strings.append(text.replace(text[places[0]], _next_character(text[places[0]])))
    return strings


def _next_character(character: str) -> str:
    return {"z": "y", "Z": "Y", "9": "8"}.get(character, chr(ord(character) + 1))


def far(value: Plain, literals: Sequence[Constant], generator: random.Random) -> list[Plain]:
    match value:
        case bool():
            return [not value]
        case int():
            spread = [generator.randint(0, 3 * abs(value) + 60) for _ in range(40)]
            return [0, 1, -1, 2, -value, value * 2, value * 10, value // 2, 100, 1000, *spread]
        case float() if math.isfinite(value):
            spread_floats = [round(generator.uniform(0, 3 * min(abs(value), 1e99) + 2), 2) for _ in range(30)]
            return [0.0, 1.0, -1.0, 0.5, -value, value * 2, value * 10, value / 2, *spread_floats]
        case str():
            return _far_strings(value, [each for each in literals if isinstance(each, str)], generator)
        case [*items] if items:
            lists = [[], items[:1], items[1:], items[:-1], items[::-1], items * 2, generator.sample(items, len(items))]
            for index in generator.choices(range(len(items)), k=3):
                options = far(items[index], literals, generator)
                lists += [_replaced(items, index, item) for item in generator.sample(options, min(len(options), 4))]
            return lists
        case {"dict": [*pairs]}:
            return _varied_dicts(pairs, lambda item: far(item, literals, generator)[:4])
        case dict():
            return _varied_content(value, lambda content: far(content, literals, generator))
    return []


def _far_strings(text: str, literals: list[str], generator: random.Random) -> list[str]:
    strings = ["", " ", text[:1], text[1:], text[:-1], text[: len(text) // 2], text * 2, text[::-1]]
    strings += [text.upper(), text.lower(), text.title(), f" {text}", f"{text} ", f"{text}\n", f"{text}é", f"{text}1"]
    for literal in [each for each in literals if len(each) <= 12][:6]:
        cut = generator.randint(0, len(text))
        strings += [literal + text, text + literal, text[:cut] + literal + text[cut:]]
    for index in generator.sample(range(len(text)), min(len(text), 4)):
        strings.append(text[:index] + text[index + 1 :])
        strings.append(text[:index] + generator.choice(" -_./,0A") + text[index:])
    return strings


def _varied_content(tagged: dict[str, Plain], vary: Callable[[Plain], list[Plain]]) -> list[Plain]:
    ((tag, content),) = tagged.items()
    return [{tag: each} for each in vary(content) if _fits(tag, content, each)]


def _fits(tag: str, content: Plain, varied: Plain) -> bool:
    """A tuple of mixed types is a record, whose length and order are part of its type."""
    if tag != "tuple" or len(set(map(_type_of, content))) <= 1:
        return True
    return list(map(_type_of, content)) == list(map(_type_of, varied))


def _varied_dicts(pairs: list[Any], vary: Callable[[Plain], list[Plain]]) -> list[Plain]:
    dicts = []
    for index, (key, item) in enumerate(pairs[:6]):
        dicts += [{"dict": _replaced(pairs, index, [key, each])} for each in vary(item)]
    return dicts


def _replaced(items: list[Plain], index: int, item: Plain) -> list[Plain]:
    return [*items[:index], item, *items[index + 1 :]]
