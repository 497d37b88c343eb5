"""YAML as people write it. Every scalar stays the text that was typed, and every error names its line."""

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

from geness.problem import Problem, bad_input
from geness.store.migrations import refuse_newer
from geness_protocols.value import normal

M = TypeVar("M", bound=BaseModel)
Key = tuple[str | int, ...]

MOST_BYTES = 1 << 20
MOST_YAML = 200_000
MOST_DEPTH = 20
MOST_VALUES = 50_000

_FENCE = re.compile(r"^---[ \t]*$\n?", re.M)
_HINTS = {
    "'\\t'": "Indent with spaces, not tabs",
    "mapping values are not allowed": "Check the indentation, and put a text that holds `: ` in quotes",
    "alias": "Put a text that starts with * in quotes",
    "cannot start any token": "Put the text in quotes",
    "escape": "Put a text with backslashes in single quotes",
}
_EXPECTED = {
    "string_type": "should be text. Put it in quotes if it starts with [ or {, or holds `: `",
    "tuple_type": "should be a list, such as [a, b]",
    "model_type": "should hold keys, such as `command: ...`, each on an indented line",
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
class Sheet:
    """Some YAML, with the line of each of its keys."""

    name: str
    offset: int = 0
    data: dict[str, Any] = field(default_factory=dict)
    lines: dict[Key, int] = field(default_factory=dict)

    @classmethod
    def of_yaml(cls, text: str, name: str, offset: int = 0) -> "Sheet":
        sheet = cls(name, offset)
        node = sheet._composed(text)
        data = sheet._value(node, ()) if node else None
        if not isinstance(data, dict | None):
            raise sheet._error(0, "expected lines of the form `key: value`")
        sheet.data = data or {}
        refuse_newer(name, sheet.data.get("schema_version"))
        return sheet

    @classmethod
    def of_document(cls, text: str, name: str) -> "Sheet":
        front, _, offset = split(text, name)
        return cls.of_yaml(front, name, offset)

    def _error(self, line: int, cause: str) -> Problem:
        return bad_input(f"{self.name}:{self.offset + line + 1}: {cause}.")

    def _composed(self, text: str) -> Node | None:
        if len(text) > MOST_YAML:
            raise self._error(0, f"the YAML is longer than the limit of {MOST_YAML:,} characters")
        try:
            node: Node | None = YAML(typ="safe", pure=True).compose(text)
        except MarkedYAMLError as error:
            cause = error.problem or error.context or "this is not YAML"
            hints = [hint for sign, hint in _HINTS.items() if sign in f"{error.context} {cause}"]
            mark = error.context_mark if "end of stream" in cause or "expected ':'" in cause else error.problem_mark
            raise self._error(mark.line if mark else 0, ". ".join([cause, *hints[:1]])) from None
        except ReaderError as error:
            raise self._error(text.count("\n", 0, error.position), "remove the control character") from None
        except RecursionError:
            raise self._error(0, f"the YAML is nested deeper than the limit of {MOST_DEPTH}") from None
        except (YAMLError, ValueError, AssertionError, OverflowError) as error:
            raise self._error(0, f"this is not YAML ({error})") from None
        return node

    def _value(self, node: Node, key: Key) -> Any:
        line = self.lines.setdefault(key, node.start_mark.line)
        if len(key) > MOST_DEPTH:
            raise self._error(line, f"the YAML is nested deeper than the limit of {MOST_DEPTH}")
        if len(self.lines) > MOST_VALUES:
            raise self._error(
                line, f"with its aliases spelled out, the YAML passes the limit of {MOST_VALUES:,} values"
            )
        if str(node.tag).startswith("!"):
            raise self._error(line, "put a text that starts with ! in quotes")
        if isinstance(node, ScalarNode):
            if re.search("[\0\ud800-\udfff]", node.value):
                raise self._error(line, "remove the escape that stands for no character")
            return None if str(node.tag).endswith(":null") else node.value
        if isinstance(node, MappingNode):
            return self._mapping(node, key)
        return [self._value(item, (*key, index)) for index, item in enumerate(node.value)]

    def _mapping(self, node: MappingNode, key: Key) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for name, value in node.value:
            if not isinstance(name, ScalarNode):
                raise self._error(name.start_mark.line, "put a text that starts with { in quotes")
            if name.value in data:
                raise self._error(name.start_mark.line, f"duplicate key `{name.value}`. Keep one of the two")
            self.lines[(*key, name.value)] = name.start_mark.line
            data[name.value] = self._value(value, (*key, name.value))
        merged = data.pop("<<") if isinstance(data.get("<<"), dict) else {}
        return dict(merged) | data

    def model(self, kind: type[M], ignored: tuple[str, ...] = (), **defaults: Any) -> M:
        given = {key: value for key, value in self.data.items() if key not in ignored and value is not None}
        try:
            return kind.model_validate(defaults | given)
        except ValidationError as invalid:
            errors = sorted(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
            raise bad_input(*list(dict.fromkeys(self._explained(kind, error) for error in errors))[:5]) from None

    def _explained(self, kind: type[BaseModel], error: Mapping[str, Any]) -> str:
        where = tuple(part for part in error["loc"] if "[" not in str(part))
        known = next(where[:depth] for depth in range(len(where), -1, -1) if not depth or where[:depth] in self.lines)
        label = ".".join(str(part + 1) if isinstance(part, int) else part for part in where)
        if error["type"] == "extra_forbidden":
            cause = f"unknown key `{where[-1]}`. {_nearest(kind, where)}"
        else:
            said = error["msg"].removeprefix("Value error, ").removeprefix("Input ").removeprefix("Tuple ")
            cause = f"{label} {_EXPECTED.get(error['type'], said)}."
        return f"{self.name}:{self.offset + self.lines.get(known, 0) + 1}: {cause}"


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models(inner)


def _nearest(kind: type[BaseModel], where: Key) -> str:
    for part in where[:-1]:
        if part in kind.model_fields:
            kind = next(_models(kind.model_fields[str(part)].annotation), kind)
    nested = {
        inner: f"{outer}.{inner}"
        for outer, info in kind.model_fields.items()
        for model in _models(info.annotation)
        for inner in model.model_fields
    }
    keys = nested | {name: name for name in kind.model_fields}
    close = difflib.get_close_matches(str(where[-1]), keys, n=1, cutoff=0.55)
    return f"Did you mean `{keys[close[0]]}`?" if close else f"The keys here are {', '.join(kind.model_fields)}."
