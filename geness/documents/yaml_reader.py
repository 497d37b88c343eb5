"""YAML as people write it. Every scalar stays the text that was typed, and every error names its line."""

import difflib
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

from geness.problem import Problem, bad_input
from geness.store.migrations import refuse_newer
from geness.text import clipped
from geness_protocols.value import normal

M = TypeVar("M", bound=BaseModel)
Key = tuple[str | int, ...]

MOST_BYTES = 1 << 20
MOST_YAML = 200_000
MOST_DEPTH = 20
MOST_VALUES = 20_000

_TOO_DEEP = f"the YAML is nested deeper than the limit of {MOST_DEPTH}"
_TOO_MUCH = f"with its aliases spelled out, this passes the limit of {MOST_VALUES:,} values or {MOST_YAML:,} characters"
_FENCE = re.compile(r"^---[ \t]*$\n?", re.M)
_MEMBER = re.compile(r"\[|^[A-Z]")
_ODD_SPACE = re.compile("[\u00a0\u2000-\u200b\u3000]")
_TAG = re.compile("!(?!!)")
_NUMBERED = re.compile(r":?[ \t]+(#\d+)")
_HINTS = {
    "'\\t'": "Indent with spaces, not tabs",
    "mapping values are not allowed": "Check the indentation and the `key: ` above, and quote a text that holds `: `",
    "alias": "Put a text that starts with * in quotes",
    "cannot start any token": "Put the text in quotes",
    "sequence entries": "Begin a list on a line of its own, and put a text that starts with - in quotes",
    "expected <block end>": "Check the indentation, and quote all of a text that starts with [, { or a quote",
    "expected ',' or": "Close the bracket, and put an item that holds a bracket or a brace in quotes",
    "expected ':'": "Write `key: value`, with a space after the colon",
    "another document": "Remove this `---` line",
    "quoted scalar found unexpected": "Close the quote",
    "escape": "Put a text with backslashes in single quotes",
}
_PASTED = {
    "```": "Remove the Markdown fence",
    _ODD_SPACE.pattern: "Replace the special space on this line or the one above with a plain one",
    "：": "Replace the full-width colon on this line or the one above with a plain one",
}
_EXPECTED = {
    "string_type": "should be text. Put it in quotes if it starts with [ or {, or holds `: `",
    "tuple_type": "should be a list, even of one: write [a, b], or begin each item with `- ` on a line of its own",
    "model_type": "should hold keys (KEYS), each on an indented line",
    "dict_type": "should hold keys, each on an indented line",
    "string_pattern_mismatch": "should be up to 40 letters, digits, - or _, such as AC-001",
    "bool_parsing": "should be true or false",
    "int_parsing": "should be a whole number",
    "missing": "is missing",
}


def read_text(path: Path, name: str) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise bad_input(f"{name} can't be read: {error.strerror}.") from None
    if len(data) > MOST_BYTES:
        raise bad_input(f"{name} is larger than the limit of 1 MiB. Move long material to a file of its own.")
    try:
        text = data.decode("utf-8-sig")
        if "\0" not in text:
            return normal(text)
        position = data.index(b"\0")
    except UnicodeDecodeError as error:
        position = error.start
    line = data.count(b"\n", 0, position) + 1
    raise bad_input(f"{name}:{line}: this is not UTF-8 text (it may be UTF-16 or a legacy encoding). Save it as UTF-8.")


def split(text: str, name: str) -> tuple[str, str, int]:
    """The front matter, the prose, and the line before the front matter's first."""
    if not text.strip():
        raise bad_input(f"{name}:1: the file is empty. It needs YAML between two `---` lines.")
    start = len(text) - len(text.lstrip())
    opening, line = _FENCE.match(text, start), text.count("\n", 0, start) + 1
    if opening is None:
        raise bad_input(f"{name}:{line}: the file must open with a `---` line, which begins its YAML front matter.")
    closing = _FENCE.search(text, opening.end())
    if closing is None:
        raise bad_input(f"{name}:{line}: the front matter that opens here has no closing `---` line.")
    return text[opening.end() : closing.start()], text[closing.end() :], line


@dataclass
class YamlDocument:
    """Some YAML, with the line of each of its keys."""

    name: str
    offset: int = 0
    data: dict[str, Any] = field(default_factory=dict)
    lines: dict[Key, int] = field(default_factory=dict)
    _text: str = ""
    _characters: int = 0

    @classmethod
    def of_yaml(cls, text: str, name: str, offset: int = 0) -> "YamlDocument":
        document = cls(name, offset, _text=text)
        node = document._composed(text)
        data = document._value(node, ()) if node else None
        if not isinstance(data, dict | None):
            raise document._error(0, "expected lines of the form `key: value`")
        document.data = data or {}
        if re.fullmatch("[0-9]{1,9}", version := str(document.data.get("schema_version"))):
            refuse_newer(name, version)
        return document

    @classmethod
    def of_document(cls, text: str, name: str) -> "YamlDocument":
        front, _, offset = split(text, name)
        return cls.of_yaml(front, name, offset)

    def _error(self, line: int, cause: str) -> Problem:
        return bad_input(f"{self.name}:{self.offset + line + 1}: {cause}.")

    def _composed(self, text: str) -> Node | None:
        if len(text) > MOST_YAML:
            raise self._error(0, f"the YAML is longer than the limit of {MOST_YAML:,} characters")
        yaml = YAML(typ="safe", pure=True)
        yaml.max_depth = MOST_DEPTH + 1
        try:
            with warnings.catch_warnings(action="ignore"):  # YAML allows an anchor's name to be used again.
                node: Node | None = yaml.compose(text)
        except MaxDepthExceededError as error:
            raise self._error(error.problem_mark.line, _TOO_DEEP) from None
        except MarkedYAMLError as error:
            cause = clipped(error.problem or error.context or "this is not YAML", 100).removeprefix("but ")
            hints = [hint for sign, hint in _HINTS.items() if sign in f"{error.context} {cause}"]
            mark = error.context_mark if "end of stream" in cause or "expected ':'" in cause else error.problem_mark
            line = mark.line if mark else 0
            nearby = "\n".join(text.split("\n")[max(0, line - 1) : line + 1])
            hints = [hint for sign, hint in _PASTED.items() if re.search(sign, nearby)] + hints
            raise self._error(line, ". ".join([cause, *hints[:1]])) from None
        except ReaderError as error:
            raise self._error(text.count("\n", 0, error.position), "remove the control character") from None
        except (YAMLError, ValueError, KeyError, AssertionError, OverflowError) as error:
            raise self._error(0, f"this is not YAML ({error})") from None
        return node

    def _value(self, node: Node, key: Key) -> Any:
        line = self.lines.setdefault(key, node.start_mark.line)
        if len(key) > MOST_DEPTH:
            raise self._error(line, _TOO_DEEP)
        if len(self.lines) > MOST_VALUES:
            raise self._error(line, _TOO_MUCH)
        # YAML takes the `!` of `! grep x` for a tag and drops it, which would turn the check around.
        if node.end_mark.index > node.start_mark.index and _TAG.match(self._text, node.start_mark.index):
            raise self._error(line, "put a text that starts with ! in quotes")
        if isinstance(node, ScalarNode):
            text = self._scalar(node, line)
            return None if str(node.tag).endswith(":null") else text
        if isinstance(node, MappingNode):
            return self._mapping(node, key)
        return [self._value(item, (*key, index)) for index, item in enumerate(node.value)]

    def _scalar(self, node: ScalarNode, line: int) -> str:
        self._characters += len(node.value)
        if self._characters > MOST_YAML:
            raise self._error(line, _TOO_MUCH)
        if re.search("[\0\ud800-\udfff]", node.value):
            raise self._error(line, "remove the escape that stands for no character")
        if not node.style and (cut := _NUMBERED.match(self._text, node.end_mark.index)):
            cause = f"YAML drops `{cut[1]}` as a comment. Put the text in quotes, or a space after the #"
            raise self._error(node.end_mark.line, cause)
        return str(node.value)

    def _mapping(self, node: MappingNode, key: Key) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for name, value in node.value:
            if not isinstance(name, ScalarNode):
                raise self._error(name.start_mark.line, "put a text that starts with { in quotes")
            if self._scalar(name, name.start_mark.line) in data:
                raise self._error(name.start_mark.line, f"duplicate key `{name.value}`. Keep one of the two")
            self.lines[(*key, name.value)] = name.start_mark.line
            data[name.value] = self._value(value, (*key, name.value))
        merged = data.pop("<<") if isinstance(data.get("<<"), dict) else {}
        return dict(merged) | data

    def model(self, kind: type[M], ignored: tuple[str, ...] = (), **defaults: Any) -> M:
        given = {key: value for key, value in self.data.items() if key not in ignored}
        try:
            return kind.model_validate(given | {key: defaults[key] for key in defaults if given.get(key) is None})
        except ValidationError as invalid:
            errors = sorted(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")[:20]
            raise bad_input(*list(dict.fromkeys(self._explained(kind, error) for error in errors))[:5]) from None

    def _explained(self, kind: type[BaseModel], error: Mapping[str, Any]) -> str:
        # Pydantic also names the member of a union that it tried, which is no key.
        *above, last = error["loc"] or ("",)
        where = tuple(part for part in above if not _MEMBER.search(str(part)))
        where += (last,) if error["type"] == "extra_forbidden" or not _MEMBER.search(str(last)) else ()
        known = next(where[:depth] for depth in range(len(where), -1, -1) if not depth or where[:depth] in self.lines)
        return f"{self.name}:{self.offset + self.lines.get(known, 0) + 1}: {_cause(kind, where, error)}"


def _cause(kind: type[BaseModel], where: Key, error: Mapping[str, Any]) -> str:
    if error["type"] == "extra_forbidden":
        return f"unknown key `{clipped(str(where[-1]), 60)}`. {_nearest(kind, where, error['input'] is None)}"
    label = ".".join(str(part + 1) if isinstance(part, int) else part for part in where)
    said = re.sub("^(Value error,|Input|Tuple|String) ", "", error["msg"]).replace(" after validation", "")
    if error["input"] is None and error["type"].endswith("_type"):
        return f"{label} is empty. Fill it in or remove it, and write the text null in quotes."
    keys = ", ".join(_model_at(kind, where).model_fields)
    return f"{label} {_EXPECTED[error['type']].replace('KEYS', keys) if error['type'] in _EXPECTED else said}."


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models(inner)


def _model_at(kind: type[BaseModel], where: Key) -> type[BaseModel]:
    for part in where:
        if part in kind.model_fields:
            kind = next(_models(kind.model_fields[str(part)].annotation), kind)
    return kind


def _paths(kind: type[BaseModel], above: str = "") -> Iterator[tuple[str, str]]:
    """Each key at any depth, with its whole path."""
    for name, info in kind.model_fields.items():
        yield name, above + name
        for model in _models(info.annotation):
            yield from _paths(model, f"{above}{name}.")


def _nearest(root: type[BaseModel], where: Key, valueless: bool) -> str:
    kind, typed = _model_at(root, where[:-1]), str(where[-1])[:100].lower()
    if _ODD_SPACE.search(typed):
        return "Indent with plain spaces."
    for keys in (_paths(kind), _paths(root)):
        if homes := [f"`{path}`" for name, path in keys if name == typed or path == typed]:
            return f"Did you mean {' or '.join(homes[:2])}?" + " Check the indentation." * (typed == where[-1])
    near = dict(reversed(list(_paths(kind)))) | {name: name for name in kind.model_fields}
    if close := difflib.get_close_matches(typed, near, n=1, cutoff=0.55):
        return f"Did you mean `{near[close[0]]}`?"
    quotes = "a comma" if valueless else "`: `"
    return f"The keys here are {', '.join(kind.model_fields)}. If it is part of a text with {quotes}, quote that text."
