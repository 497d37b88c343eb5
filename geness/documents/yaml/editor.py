"""Changes values in a user's YAML, and leaves their comments, layout and spelling alone."""

import textwrap
from typing import Any, NamedTuple

from geness.documents.yaml.layout import Span, YamlLayout
from geness.documents.yaml.writer import dump_inline, dump_yaml


class _Edit(NamedTuple):
    """Puts `text` in place of the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


def patch_yaml(text: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    """Returns `text`, whose data is `old`, changed only where `new` differs.

    An edit under an anchor changes its aliases too, so the caller should check what the result means.
    """
    text = _with_final_newline(text)
    if old == new:
        return text
    layout = YamlLayout(text)
    edits = _Editor(layout).edit_in_place(layout.root, old, new)
    if edits is None:
        return rewrite_yaml(text, new)
    return _apply(edits, text)


def rewrite_yaml(text: str, data: dict[str, Any]) -> str:
    """Writes `data` afresh, below all the comments of `text`."""
    comments = YamlLayout(_with_final_newline(text)).comments()
    return "".join(f"{comment}\n" for comment in comments) + dump_yaml(data)


def _with_final_newline(text: str) -> str:
    if text and not text.endswith("\n"):
        return text + "\n"
    return text


def _apply(edits: list[_Edit], text: str) -> str:
    pieces = []
    position = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces.append(text[position : edit.start])
        pieces.append(edit.text)
        position = max(position, edit.end)
    pieces.append(text[position:])
    return "".join(pieces)


def _insertion(position: int, text: str) -> _Edit:
    return _Edit(position, position, text)


class _Editor:
    def __init__(self, layout: YamlLayout) -> None:
        self._layout = layout

    def edit_in_place(self, span: Span, old: Any, new: Any) -> list[_Edit] | None:
        """Returns the edits within a span that turn `old` into `new`, or None if it has to be replaced whole."""
        if old == new:
            return []
        if not new:
            return None
        if span.kind == "mapping" and isinstance(old, dict) and isinstance(new, dict):
            return self._edit_mapping(span, old, new)
        if span.kind == "list" and isinstance(old, list) and isinstance(new, list):
            if len(new) < len(old):
                return self._remove_items(span, old, new)
            return self._change_and_add_items(span, old, new)
        return None

    def _edit_mapping(self, span: Span, old: dict[str, Any], new: dict[str, Any]) -> list[_Edit] | None:
        removed_keys = old.keys() - new.keys()
        if span.flow and removed_keys:
            return None
        added = _entries_to_add(span, old, new)
        edits = []
        if "id" in added and span.keys:
            edits.append(self._prepend_id(span, added.pop("id")))
        for key, value in zip(span.keys, span.values, strict=True):
            if key.text in removed_keys:
                edits += self._replace(key.start, value.end, "")
                continue
            value_edits = self.edit_in_place(value, old.get(key.text), new.get(key.text))
            if value_edits is None:
                value_edits = self._replace(key.end, value.end, f": {dump_inline(new.get(key.text))}")
            edits += value_edits
        if added:
            edits.append(self._append(span, added))
        return edits

    def _prepend_id(self, span: Span, value: Any) -> _Edit:
        """An id reads best as the first key, while other new keys go last."""
        position = span.keys[0].start
        entry = f"id: {dump_inline(value)}"
        if span.flow:
            return _insertion(position, f"{entry}, ")
        return _insertion(position, f"{entry}\n{self._layout.indentation_to(position)}")

    def _remove_items(self, span: Span, old: list[Any], new: list[Any]) -> list[_Edit] | None:
        remaining = [item for item in old if item in new]
        if span.flow or remaining != new:
            return None
        edits = []
        for child, item in zip(span.children, old, strict=True):
            if item not in new:
                edits += self._replace(self._layout.dash_before(child), child.end, "")
        return edits

    def _change_and_add_items(self, span: Span, old: list[Any], new: list[Any]) -> list[_Edit]:
        edits = []
        for child, old_item, new_item in zip(span.children, old, new[: len(old)], strict=True):
            item_edits = self.edit_in_place(child, old_item, new_item)
            if item_edits is None:
                item_edits = self._replace(child.start, child.end, dump_inline(new_item))
            edits += item_edits
        added = new[len(old) :]
        if added:
            edits.append(self._append(span, added))
        return edits

    def _replace(self, start: int, end: int, text: str) -> list[_Edit]:
        """Comments in the replaced part move to the lines above it, and a line that is left blank is removed."""
        layout = self._layout
        line_start = layout.line_start(start)
        line_end = layout.next_line_start(end)
        before = layout.text[line_start:start]
        after = layout.text[end:line_end]
        indentation = before.removesuffix(before.lstrip())
        comments = "".join(f"{indentation}{comment}\n" for comment in layout.comments(start, end))
        moved_comments = _insertion(line_start, comments)
        if (before + text + after).strip():
            return [moved_comments, _Edit(start, end, text)]
        return [moved_comments, _Edit(line_start, line_end, "")]

    def _append(self, span: Span, entries: dict[str, Any] | list[Any]) -> _Edit:
        """Adds entries at the end of a mapping or a list."""
        if span.flow:
            without_brackets = dump_inline(entries)[1:-1]
            if span.children:
                return _insertion(span.children[-1].end, f", {without_brackets}")
            return _insertion(span.end - 1, without_brackets)
        first_entry = span.children[0].start
        if span.kind == "list":
            first_entry = self._layout.dash_before(span.children[0])
        # A list is laid out properly only when it is dumped under a key.
        _, _, nested_lines = dump_yaml({"key": entries}).partition("\n")
        lines = textwrap.indent(textwrap.dedent(nested_lines), self._layout.indentation_to(first_entry))
        return _insertion(self._layout.next_line_start(span.end), lines)


def _entries_to_add(span: Span, old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """A value that is already implied, as a default or through a merge key, does not need to be written."""
    written_keys = {key.text for key in span.keys}
    added = {}
    for key, value in new.items():
        is_implied = key in old and old[key] == value
        if key not in written_keys and not is_implied:
            added[key] = value
    return added
