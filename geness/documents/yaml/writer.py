"""Writes data as YAML."""

import re
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import RoundTripRepresenter

from geness.documents.yaml.syntax_errors import has_special_space_at_an_end

# These characters would hide or reorder the text that a reviewer reads.
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069]")
_UNLIMITED_WIDTH = 1 << 20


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


def _unicode_escape(character: re.Match[str]) -> str:
    return f"\\u{ord(character[0]):04X}"


def dump_inline(value: Any) -> str:
    """Returns a value on one line, quoted so that it can also stand inside brackets or braces."""
    wrapped = dump_yaml({"key": value}, flow=True).strip()
    inline = wrapped.removeprefix("{key:").removesuffix("}").strip()
    return inline or "null"
