"""Reads settings from config files that are written in JavaScript or TypeScript, without running them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

JS_ENDINGS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")

_FORMATTING = ("comment", ",", ";", '"', "'")
_REFERENCES = ("identifier", "shorthand_property_identifier")
_DECLARATIONS = ("variable_declarator", "function_declaration")


@dataclass(frozen=True)
class Setting:
    """One property. Its tokens and strings include those of the variables and functions that it refers to."""

    name: str
    tokens: tuple[str, ...]
    strings: tuple[str, ...]


@cache
def _language() -> "Language":
    import tree_sitter_typescript
    from tree_sitter import Language

    return Language(tree_sitter_typescript.language_typescript())


def find_settings(code: str, names: Collection[str]) -> list[Setting]:
    """Returns every property with one of these names, at any depth, in the order of the file."""
    from tree_sitter import Parser

    root = Parser(_language()).parse(code.encode(errors="replace")).root_node
    declarations: dict[str, list[Node]] = {}
    for node in _walk(root):
        if node.type in _DECLARATIONS:
            declarations.setdefault(_text(node.child_by_field_name("name")), []).append(node)
    settings = []
    for node in _walk(root):
        name = _property_name(node)
        if name in names:
            settings.append(_setting(name, node, declarations))
    return settings


def _walk(root: "Node") -> Iterator["Node"]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.children))


def _text(node: "Node | None") -> str:
    if node is None or node.text is None:
        return ""
    return node.text.decode(errors="replace")


def _property_name(node: "Node") -> str:
    """Returns the name of the property that a node sets, or an empty string if it sets none."""
    match node.type:
        case "pair":
            return _text(node.child_by_field_name("key")).strip("[]\"'`")
        case "shorthand_property_identifier":
            return _text(node)
        case "method_definition":
            return _text(node.child_by_field_name("name"))
        case "assignment_expression":
            target = node.children[0]
            name = target.child_by_field_name("property") or target.child_by_field_name("index")
            return _text(name).strip("\"'`")
        case _:
            return ""


def _setting(name: str, start: "Node", declarations: dict[str, list["Node"]]) -> Setting:
    tokens = []
    strings = []
    followed = set()
    parts = [start]
    for part in parts:
        for node in _walk(part):
            if node.child_count or node.type in _FORMATTING:
                continue
            text = _text(node)
            tokens.append(text)
            if node.type == "string_fragment":
                strings.append(text)
            if node.type in _REFERENCES and text not in followed:
                followed.add(text)
                parts.extend(_separate_declarations(declarations.get(text, []), start))
    return Setting(name, tuple(tokens), tuple(strings))


def _separate_declarations(declarations: list["Node"], setting: "Node") -> Iterator["Node"]:
    """Leaves out a declaration that holds the setting itself, because that one is the whole config."""
    for declaration in declarations:
        if not declaration.start_byte <= setting.start_byte < declaration.end_byte:
            yield declaration
