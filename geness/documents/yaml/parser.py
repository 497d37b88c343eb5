"""Parses YAML into plain data, in which every scalar is the text that was typed, or None.

It refuses YAML that is very large, and valid YAML in which part of a text would be dropped without notice.
"""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer, MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

from geness.documents.yaml.syntax_errors import explain_syntax_error, has_special_space_at_an_end
from geness_protocols.wording import tr, tr_noop

KeyPath = tuple[str | int, ...]

MAX_CHARACTERS = 200_000
MAX_DEPTH = 20
MAX_VALUES = 20_000
MAX_ENTRIES = 1000  # In one list or mapping.

_TOO_LONG = tr_noop("the YAML is longer than the limit of {characters:,} characters")
_TOO_DEEP = tr_noop("the YAML is nested deeper than the limit of {depth}")
_TOO_MANY_ENTRIES = tr_noop("what begins here passes the limit of {entries:,} keys or list items")
_TOO_LARGE_EXPANDED = tr_noop(
    "with its aliases spelled out, this passes the limit of {values:,} values or {characters:,} characters"
)

_LOCAL_TAG = re.compile("!(?!!)")
_ISSUE_NUMBER_COMMENT = re.compile(r":?[ \t]+(#\d+)")
_NOT_A_CHARACTER = re.compile("[\0\ud800-\udfff]")
_MERGE_KEY = "<<"


class InvalidYaml(Exception):
    """`line` counts from 0."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line
        self.cause = cause


class ParsedYaml(NamedTuple):
    """The data, and the line, from 0, of each key and list item in it."""

    data: dict[str, Any]
    lines: dict[KeyPath, int]


def parse_yaml(text: str) -> ParsedYaml:
    """Parses a YAML mapping, or raises `InvalidYaml`. The caller may change the data that it gets."""
    if len(text) > MAX_CHARACTERS:
        raise InvalidYaml(0, tr(_TOO_LONG, characters=MAX_CHARACTERS))
    root = _compose(text)
    if root is None:
        return ParsedYaml({}, {})
    converter = _NodeConverter(text)
    data = converter.convert(root, ())
    if not isinstance(data, dict | None):
        raise InvalidYaml(0, tr("expected lines of the form `key: value`"))
    return ParsedYaml(data or {}, converter.lines)


class _LimitedComposer(Composer):
    """Stops at an overlong list or mapping, since parsing all of a large file takes seconds."""

    def __init__(self, loader: Any = None) -> None:
        super().__init__(loader)
        self.warn_double_anchors = False  # YAML allows an anchor's name to be used again.

    def compose_node(self, parent: Any, index: Any) -> Any:
        if parent is not None and len(parent.value) >= MAX_ENTRIES:
            raise InvalidYaml(parent.start_mark.line, tr(_TOO_MANY_ENTRIES, entries=MAX_ENTRIES))
        return super().compose_node(parent, index)


@lru_cache(maxsize=32)
def _compose(text: str) -> Node | None:
    """Returns the tree of nodes. It is cached because this is the slow step, and a command reads a text many times."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer = _LimitedComposer
    yaml.max_depth = MAX_DEPTH + 1
    try:
        root: Node | None = yaml.compose(text)
    except MaxDepthExceededError as error:
        raise InvalidYaml(error.problem_mark.line, tr(_TOO_DEEP, depth=MAX_DEPTH)) from None
    except MarkedYAMLError as error:
        line, cause = explain_syntax_error(error, text)
        raise InvalidYaml(line, cause) from None
    except ReaderError as error:
        raise InvalidYaml(text.count("\n", 0, error.position), tr("remove the control character")) from None
    except (YAMLError, ValueError, KeyError, AssertionError, OverflowError) as error:
        raise InvalidYaml(0, tr("this is not YAML ({error})", error=error)) from None
    return root


class _NodeConverter:
    """Turns nodes into data. Aliases are expanded here, so the limits on depth and size are checked here too."""

    def __init__(self, text: str) -> None:
        self.lines: dict[KeyPath, int] = {}
        self._text = text
        self._character_count = 0

    def convert(self, node: Node, path: KeyPath) -> Any:
        line = self.lines.setdefault(path, node.start_mark.line)
        if len(path) > MAX_DEPTH:
            raise InvalidYaml(line, tr(_TOO_DEEP, depth=MAX_DEPTH))
        if len(self.lines) > MAX_VALUES:
            raise InvalidYaml(line, tr(_TOO_LARGE_EXPANDED, values=MAX_VALUES, characters=MAX_CHARACTERS))
        if self._starts_with_tag(node):
            # YAML takes the `!` of `! grep x` for a tag and drops it, which would reverse the check.
            raise InvalidYaml(line, tr("put a text that starts with ! in quotes"))
        if isinstance(node, MappingNode):
            return self._convert_mapping(node, path)
        if isinstance(node, ScalarNode):
            text = self._scalar_text(node, line)
            if str(node.tag).endswith(":null"):
                return None
            return text
        return self._convert_list(node, path)

    def _starts_with_tag(self, node: Node) -> bool:
        is_empty = node.end_mark.index <= node.start_mark.index
        if is_empty:
            return False
        return _LOCAL_TAG.match(self._text, node.start_mark.index) is not None

    def _scalar_text(self, node: ScalarNode, line: int) -> str:
        self._character_count += len(node.value)
        if self._character_count > MAX_CHARACTERS:
            raise InvalidYaml(line, tr(_TOO_LARGE_EXPANDED, values=MAX_VALUES, characters=MAX_CHARACTERS))
        if _NOT_A_CHARACTER.search(node.value):
            raise InvalidYaml(line, tr("remove the escape that stands for no character"))
        is_unquoted = not node.style
        if is_unquoted:
            self._refuse_dropped_words(node)
        return str(node.value)

    def _refuse_dropped_words(self, node: ScalarNode) -> None:
        """Refuses `Fix issue #42` and `&mut is rejected`, which YAML reads as `Fix issue` and `is rejected`."""
        comment = _ISSUE_NUMBER_COMMENT.match(self._text, node.end_mark.index)
        if comment is not None:
            cause = tr(
                "YAML drops `{comment}` as a comment. Put the text in quotes, or a space after the #",
                comment=comment[1],
            )
            raise InvalidYaml(node.end_mark.line, cause)
        if node.anchor is not None and f"*{node.anchor}" not in self._text:
            cause = tr(
                "YAML drops `&{anchor}` as an anchor, and no alias uses it. Put the text in quotes", anchor=node.anchor
            )
            raise InvalidYaml(node.start_mark.line, cause)

    def _convert_list(self, node: Node, path: KeyPath) -> list[Any]:
        items = []
        for index, item in enumerate(node.value):
            is_unquoted_text = isinstance(item, ScalarNode) and not item.style
            if is_unquoted_text and has_special_space_at_an_end(item.value):
                # YAML keeps such a space, so a pasted path in `forbidden_scope` would match nothing.
                cause = tr("an item starts or ends with a special space. Remove it, or put the item in quotes")
                raise InvalidYaml(item.start_mark.line, cause)
            items.append(self.convert(item, (*path, index)))
        return items

    def _convert_mapping(self, node: MappingNode, path: KeyPath) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for key_node, value_node in node.value:
            line = key_node.start_mark.line
            if not isinstance(key_node, ScalarNode):
                raise InvalidYaml(line, tr("put a text that starts with { in quotes"))
            key = self._scalar_text(key_node, line)
            if key in data:
                raise InvalidYaml(line, tr("duplicate key `{key}`. Keep one of the two", key=key))
            self.lines[(*path, key)] = line
            data[key] = self.convert(value_node, (*path, key))
        if isinstance(data.get(_MERGE_KEY), dict):
            inherited: dict[str, Any] = data.pop(_MERGE_KEY)
            return inherited | data
        return data
