"""A gettext catalog that also translates a message whose fields are already filled in.

A message id numbers its fields, as in `Step {0}`. A translation copies a field as it is, unless it asks otherwise:

- `{0:t}` is another of Geness's messages, and is translated too.
- `{0:d}` is a number. A text with anything else in that place is not this message.

A path, a command or a user's words are therefore never translated when they stand in a field.
"""

import gettext
import os
from collections.abc import Iterator, Sequence
from string import Formatter
from typing import NamedTuple

LOCALE_FOLDER = os.path.join(os.path.dirname(__file__), "locale")
DOMAIN = "geness"

# What stands between two messages that were joined. The full stop belongs to the first of them.
_SEPARATORS = (". ", "; ", ": ", ", ", " · ")
_QUOTES = '`"'
_MAX_PARTS_OF_A_MESSAGE = 12
_MAX_TEXT_LENGTH = 4000
_SHORTEST_SENTENCE = 20
_SHORTEST_STATEMENT = 11
_MAX_WORDS_OF_A_PATH = 4


class _Translation(NamedTuple):
    """`matched` counts the characters that the catalog knew. Of several readings of a text, the highest count wins."""

    text: str
    matched: int


class Catalog(gettext.GNUTranslations):
    _catalog: dict[str, str]

    @classmethod
    def load(cls, language: str) -> "Catalog":
        with open(os.path.join(LOCALE_FOLDER, language, "LC_MESSAGES", f"{DOMAIN}.mo"), "rb") as file:
            return cls(file)

    def lookup(self, message: str) -> str:
        if not message:
            return message  # The empty id holds the catalog's header.
        return self.gettext(message)

    def format(self, template: str, fields: Sequence[str]) -> str:
        pieces = []
        for literal, field, spec in _pieces(self.gettext(template)):
            pieces.append(literal)
            if field is not None and spec == "t":
                pieces.append(self.translate(fields[field]))
            elif field is not None:
                pieces.append(fields[field])
        return "".join(pieces)

    def translate(self, text: str) -> str:
        if len(text) > _MAX_TEXT_LENGTH:
            return text
        return _Search(self, text).best(text).text

    def translate_sentence(self, text: str) -> str:
        if len(text) > _MAX_TEXT_LENGTH:
            return text
        found = _Search(self, text).as_one_message(text)
        if found.matched < _SHORTEST_SENTENCE:
            return text
        return found.text

    def templates_within(self, text: str) -> Iterator[str]:
        """Yields the message ids with fields that could be in the text. It is quick, and may yield too many."""
        for message in self._catalog:
            if "{0}" not in message:
                continue
            before, _, after = message.partition("{0}")
            if before.partition("{")[0] in text and after.partition("{")[0].partition("}")[0] in text:
                yield message


class _Search:
    """Finds the reading of one text, as messages and what joins them, that leaves the least of it untranslated."""

    def __init__(self, catalog: Catalog, text: str) -> None:
        self._catalog = catalog
        self._templates = {template: _literals(template) for template in catalog.templates_within(text)}
        self._known: dict[str, _Translation] = {}

    def best(self, text: str) -> _Translation:
        if text not in self._known:
            self._known[text] = self._as_joined_messages(text)
        return self._known[text]

    def _as_joined_messages(self, text: str) -> _Translation:
        parts = _parts(text)
        # Each entry is the best reading of the text from that part onwards.
        from_part = {len(parts): _Translation("", 0)}
        for first in reversed(range(len(parts))):
            readings = []
            for last in range(first, min(first + _MAX_PARTS_OF_A_MESSAGE, len(parts))):
                end = parts[last].stop
                message = self._as_part(text[parts[first].start : end], is_whole=end - parts[first].start == len(text))
                separator = text[end : parts[last + 1].start] if last + 1 < len(parts) else ""
                rest = from_part[last + 1]
                readings.append(_Translation(message.text + separator + rest.text, message.matched + rest.matched))
            from_part[first] = max(readings, key=lambda reading: reading.matched)
        return from_part[0]

    def _as_part(self, text: str, is_whole: bool) -> _Translation:
        if " " not in text and not is_whole:
            return _Translation(text, 0)  # A single word in a list is more likely a name than a message.
        best = self.as_one_message(text)
        # What is said of a file follows its path after only a space, as in `a.py is out of scope`.
        words = text.split(" ", _MAX_WORDS_OF_A_PATH)
        for count in range(1, len(words)):
            statement = self.as_one_message(" ".join(words[count:]))
            if words[count].islower() and statement.matched > max(best.matched, _SHORTEST_STATEMENT):
                path = " ".join(words[:count]).removesuffix(":")
                best = _Translation(f"{path}: {statement.text}", statement.matched)
        if text.endswith(".") and not text.endswith(".."):
            clause = self._as_part(text[:-1], is_whole=False)
            if clause.matched > best.matched:
                best = _Translation(f"{clause.text}.", clause.matched)
        return best

    def as_one_message(self, text: str) -> _Translation:
        best = _Translation(self._catalog.lookup(text), len(text))
        if best.text != text:
            return best
        best = _Translation(text, 0)
        for template, literals in self._templates.items():
            fields = _fields(literals, text)
            if fields is None:
                continue
            candidate = self._fill(template, fields)
            if candidate and candidate.matched > best.matched:
                best = candidate
        return best

    def _fill(self, template: str, fields: list[str]) -> _Translation | None:
        pieces = []
        matched = sum(len(literal) for literal in self._templates[template])
        for literal, field, spec in _pieces(self._catalog.gettext(template)):
            pieces.append(literal)
            if field is None:
                continue
            value = _Translation(fields[field], 0)
            if spec == "d" and not value.text.replace(",", "").replace(".", "").isdecimal():
                return None
            if spec == "t":
                value = self.best(value.text)
            pieces.append(value.text)
            matched += value.matched
        return _Translation("".join(pieces), matched)


def _pieces(template: str) -> Iterator[tuple[str, int | None, str | None]]:
    """Yields each literal text of a template, with the number and the spec of the field that follows it."""
    for literal, field, spec, _ in Formatter().parse(template):
        yield literal, int(field) if field else None, spec


def _literals(template: str) -> list[str]:
    """Returns the texts before, between and after a template's fields."""
    literals = [""]
    for literal, field, _ in _pieces(template):
        literals[-1] += literal
        if field is not None:
            literals.append("")
    return literals


def _fields(literals: list[str], text: str) -> list[str] | None:
    """Returns what stands between the literals in the text, or None if the text doesn't have their form."""
    first, *middle, last = literals
    if len(text) < len(first) + len(last) or not text.startswith(first) or not text.endswith(last):
        return None
    rest = text[len(first) : len(text) - len(last)]
    fields = []
    for literal in middle:
        field = ""
        if literal:
            field, found, rest = rest.partition(literal)
            if not found:
                return None
        fields.append(field)
    return [*fields, rest]


def _parts(text: str) -> list[range]:
    """Returns the stretches of the text between its separators. Nothing in quotes or backticks is split."""
    parts = []
    start = 0
    open_quote = None
    for position, character in enumerate(text):
        if character == open_quote:
            open_quote = None
        elif open_quote is None and character in _QUOTES and character in text[position + 1 :]:
            open_quote = character
        elif open_quote is None and position >= start and text.startswith(_SEPARATORS, position):
            end = position + 1 if character == "." else position
            parts.append(range(start, end))
            start = text.index(" ", position + 1) + 1
    return [*parts, range(start, len(text))]
