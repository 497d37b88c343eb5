"""Finds where each value and each comment stands in a YAML text."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from ruamel.yaml import YAML
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent, MappingStartEvent, NodeEvent

_OPTIONAL_COLON = re.compile(r"(?:[ \t]*:)?")
_COMMENT = re.compile("#.*")


@dataclass
class Span:
    """The place of one value. The children of a mapping are its keys and values in turn."""

    start: int
    end: int
    kind: Literal["scalar", "list", "mapping"] = "scalar"
    flow: bool = False  # Whether a list or mapping is written in brackets or braces.
    text: str = ""
    children: list["Span"] = field(default_factory=list)

    @property
    def keys(self) -> list["Span"]:
        return self.children[::2]

    @property
    def values(self) -> list["Span"]:
        return self.children[1::2]


class YamlLayout:
    """A valid YAML text that ends with a newline, and the span of its `root` value."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._scalars: list[Span] = []
        self.root = self._parse()
        # With every scalar blanked out, any `#` that is left begins a comment.
        self._without_scalars = self._blank_scalars()

    def comments(self, start: int = 0, end: int | None = None) -> list[str]:
        return _COMMENT.findall(self._without_scalars[start:end])

    def line_start(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def next_line_start(self, position: int) -> int:
        return self.text.index("\n", position) + 1

    def indentation_to(self, position: int) -> str:
        """Returns the spaces that reach the column of a position."""
        return " " * (position - self.line_start(position))

    def dash_before(self, item: Span) -> int:
        """Returns the position of the `-` that begins an item of an indented list."""
        punctuation = _COMMENT.sub(_blanks, self._without_scalars[: item.start])
        return punctuation.rindex("-")

    def _parse(self) -> Span:
        document = Span(0, 0)
        open_spans = [document]
        for event in YAML(typ="safe", pure=True).parse(self.text):
            current = open_spans[-1]
            if isinstance(event, CollectionStartEvent):
                collection = _collection_span(event)
                current.children.append(collection)
                open_spans.append(collection)
            elif isinstance(event, CollectionEndEvent):
                if current.flow:
                    current.end = event.end_mark.index
                else:
                    current.end = current.children[-1].end
                open_spans.pop()
            elif isinstance(event, NodeEvent):
                scalar = self._scalar_span(event, current)
                current.children.append(scalar)
                self._scalars.append(scalar)
        if not document.children:
            return Span(0, 0)
        return document.children[0]

    def _scalar_span(self, event: Any, parent: Span) -> Span:
        """Returns the span of a scalar or an alias."""
        start = event.start_mark.index
        written = self.text[start : event.end_mark.index].rstrip()
        if not written and parent.children:
            # The parser may place an empty value at the next token. It belongs just after its key's colon.
            colon = _OPTIONAL_COLON.match(self.text, parent.children[-1].end)
            if colon is not None:
                return Span(colon.end(), colon.end())
        return Span(start, start + len(written), text=getattr(event, "value", ""))

    def _blank_scalars(self) -> str:
        characters = list(self.text)
        for scalar in self._scalars:
            characters[scalar.start : scalar.end] = re.sub(".", " ", self.text[scalar.start : scalar.end])
        return "".join(characters)


def _collection_span(event: Any) -> Span:
    start = event.start_mark.index
    flow = bool(event.flow_style)
    if isinstance(event, MappingStartEvent):
        return Span(start, start, "mapping", flow)
    return Span(start, start, "list", flow)


def _blanks(match: re.Match[str]) -> str:
    return " " * len(match[0])
