"""Writes data as YAML."""

import re
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.representer import RoundTripRepresenter

from geness.documents.yaml.syntax_errors import has_special_space_at_an_end

# These characters would hide or reorder the text that a reviewer reads.
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069]")
_UNLIMITED_WIDTH = 1 << 20
_LONGEST_ONE_LINER = 90


class _Representer(RoundTripRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        """Makes a repeated value be written out each time, and not as an alias."""
        return True

    def represent_text(self, text: str) -> Any:
        # Only double quotes allow the escapes that `dumped` puts in place of invisible characters.
        if _INVISIBLE.search(text) or has_special_space_at_an_end(text):
            return self.represent_scalar("tag:yaml.org,2002:str", text, style='"')
        return self.represent_scalar("tag:yaml.org,2002:str", text)


_Representer.add_representer(str, _Representer.represent_text)


def dump_yaml(data: Any, flow: bool = False) -> str:
    """Returns the data as indented YAML or, with `flow`, as YAML in brackets and braces."""
    yaml = YAML()
    yaml.Representer = _Representer
    yaml.width = _UNLIMITED_WIDTH
    yaml.default_flow_style = flow
    yaml.indent(mapping=2, sequence=4, offset=2)
    stream = StringIO()
    yaml.dump(data, stream)
    return _INVISIBLE.sub(_unicode_escape, stream.getvalue())


def on_one_line(value: dict[str, Any] | list[Any]) -> Any:
    """Returns an equal value that is written in braces or brackets."""
    marked = CommentedMap(value) if isinstance(value, dict) else CommentedSeq(value)
    marked.fa.set_flow_style()
    return marked


def compact(data: dict[str, Any]) -> dict[str, Any]:
    """Returns equal data in which each short list of words, and each short mapping with one key, takes one line."""
    return {key: _compact_value(value) for key, value in data.items()}


def _compact_value(value: Any) -> Any:
    is_short = len(str(value)) <= _LONGEST_ONE_LINER
    if isinstance(value, dict):
        # People edit commands, and inside braces a comma would end one.
        holds_one_list = len(value) == 1 and all(isinstance(item, list) for item in value.values())
        return on_one_line(value) if is_short and holds_one_list else compact(value)
    if not isinstance(value, list):
        return value
    if is_short and all(isinstance(item, str) and " " not in item for item in value):
        return on_one_line(value)
    return [compact(item) if isinstance(item, dict) else item for item in value]


def _unicode_escape(character: re.Match[str]) -> str:
    return f"\\u{ord(character[0]):04X}"


def dump_inline(value: Any) -> str:
    """Returns a value on one line, quoted so that it can also stand inside brackets or braces."""
    wrapped = dump_yaml({"key": value}, flow=True).strip()
    inline = wrapped.removeprefix("{key:").removesuffix("}").strip()
    return inline or "null"
