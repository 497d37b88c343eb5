"""YAML that Geness writes, and edits to a user's YAML that leave their comments, layout and spelling alone."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent, MappingStartEvent, NodeEvent

Splice = tuple[int, int, str]

_COLON = re.compile(r"[ \t]*:|")
_UNSEEN = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069]")


def _text(representer: Any, text: str) -> Any:
    """Only double quotes can spell out a character that would hide or reorder what a reviewer reads."""
    return representer.represent_scalar("tag:yaml.org,2002:str", text, style='"' if _UNSEEN.search(text) else None)


def dumped(data: Any, flow: bool = False) -> str:
    yaml, stream = YAML(), StringIO()
    yaml.width, yaml.default_flow_style = 1 << 20, flow
    yaml.representer.ignore_aliases = lambda _: True
    yaml.representer.add_representer(str, _text)
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(data, stream)
    return _UNSEEN.sub(lambda found: f"\\u{ord(found[0]):04X}", stream.getvalue())


def _inline(value: Any) -> str:
    return dumped({"k": value}, flow=True).strip()[len("{k:") : -1].strip() or "null"


@dataclass
class _Span:
    """Where a value stands in the text. A mapping's parts are its keys and values in turn."""

    start: int
    end: int
    kind: type = str
    flow: bool = False
    text: str = ""
    parts: list["_Span"] = field(default_factory=list)


class _Source:
    def __init__(self, text: str) -> None:
        self.text = text = text if text.endswith("\n") or not text else text + "\n"
        self._bare = list(text)  # With every scalar blanked, so that any `#` left begins a comment.
        stack = [_Span(0, 0)]
        for event in YAML(typ="safe", pure=True).parse(text):
            if isinstance(event, CollectionEndEvent):
                span = stack.pop()
                span.end = event.end_mark.index if span.flow else span.parts[-1].end
            elif isinstance(event, NodeEvent):
                stack[-1].parts.append(span := self._span(event, stack[-1]))
                stack += [span] * isinstance(event, CollectionStartEvent)
        self.root = next(iter(stack[0].parts), _Span(0, 0))

    def _span(self, event: Any, parent: _Span) -> _Span:
        start, written = event.start_mark.index, self.text[event.start_mark.index : event.end_mark.index].rstrip()
        if isinstance(event, CollectionStartEvent):
            return _Span(start, start, dict if isinstance(event, MappingStartEvent) else list, bool(event.flow_style))
        if not written and parent.parts and (colon := _COLON.match(self.text, parent.parts[-1].end)):
            return _Span(colon.end(), colon.end())
        self._bare[start : start + len(written)] = re.sub(".", " ", written)
        return _Span(start, start + len(written), text=getattr(event, "value", ""))

    def comments(self, start: int = 0, end: int | None = None) -> list[str]:
        return re.findall("#.*", "".join(self._bare[start:end]))

    def _line(self, index: int) -> int:
        return self.text.rfind("\n", 0, index) + 1

    def _indent(self, index: int) -> str:
        return " " * (index - self._line(index))

    def _replaced(self, start: int, end: int, text: str) -> Iterator[Splice]:
        """A comment within what goes is moved to the line above."""
        line = self._line(start)
        lead, rest = self.text[line:start], self.text[end : self.text.index("\n", end) + 1]
        margin = lead[: len(lead) - len(lead.lstrip())]
        yield line, line, "".join(f"{margin}{comment}\n" for comment in self.comments(start, end))
        yield (start, end, text) if (lead + text + rest).strip() else (line, end + len(rest), "")

    def _appended(self, span: _Span, data: Any, column: int) -> Splice:
        if span.flow:
            end = span.parts[-1].end if span.parts else span.end - 1
            return end, end, ", " * bool(span.parts) + _inline(data)[1:-1]
        end, lines = self.text.index("\n", span.end) + 1, dumped({"k": data}).partition("\n")[2]
        return end, end, textwrap.indent(textwrap.dedent(lines), self._indent(column))

    def splices(self, span: _Span, old: Any, new: Any) -> Iterator[Splice] | None:
        """None where the value can only be replaced whole."""
        if old == new:
            return iter(())
        if span.kind is dict and isinstance(old, dict) and isinstance(new, dict) and new:
            return None if span.flow and old.keys() - new else self._of_mapping(span, old, new)
        if not (span.kind is list and isinstance(old, list) and isinstance(new, list) and new):
            return None
        kept = [item for item in old if item in new]
        return self._of_list(span, old, new) if len(new) >= len(old) or (kept == new and not span.flow) else None

    def _of_mapping(self, span: _Span, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Splice]:
        names = span.parts[::2]
        added = {
            key: new[key] for key in new if all(key != name.text for name in names) and new[key] != old.get(key, ...)
        }
        first = names[0].start if names else span.start
        if "id" in added and names:
            yield first, first, f"id: {_inline(added.pop('id'))}" + (", " if span.flow else f"\n{self._indent(first)}")
        for name, value in zip(names, span.parts[1::2], strict=True):
            if name.text in old and name.text not in new:
                yield from self._replaced(name.start, value.end, "")
            elif (inner := self.splices(value, old.get(name.text), new.get(name.text))) is not None:
                yield from inner
            else:
                yield from self._replaced(name.end, value.end, f": {_inline(new[name.text])}")
        if added:
            yield self._appended(span, added, first)

    def _of_list(self, span: _Span, old: list[Any], new: list[Any]) -> Iterator[Splice]:
        for index, (item, was) in enumerate(zip(span.parts, old, strict=True)):
            if len(new) < len(old):
                yield from () if was in new else self._replaced(self._dash(item), item.end, "")
            else:
                inner = self.splices(item, was, new[index])
                yield from inner or self._replaced(item.start, item.end, _inline(new[index]))
        if new[len(old) :]:
            yield self._appended(span, new[len(old) :], 0 if span.flow else self._dash(span.parts[0]))

    def _dash(self, item: _Span) -> int:
        before = re.sub("#.*", lambda comment: " " * len(comment[0]), "".join(self._bare[: item.start]))
        return before.rindex("-")


def rewritten(text: str, data: dict[str, Any]) -> str:
    """`data`, under the comments of `text`."""
    return "".join(f"{comment}\n" for comment in _Source(text).comments()) + dumped(data)


def patched(text: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    """`text`, which means `old`, changed only where `new` differs. An edit under an anchor reaches its aliases too."""
    source = _Source(text)
    splices = source.splices(source.root, old, new)
    if splices is None:
        return rewritten(text, new)
    pieces, position = [], 0
    for start, end, put in sorted(splices, key=lambda splice: splice[:2]):
        pieces += [source.text[position:start], put]
        position = max(position, end)
    return "".join([*pieces, source.text[position:]])
