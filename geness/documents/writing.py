"""YAML that Geness writes, and edits to a user's YAML that leave their comments and spelling alone."""

from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode


def _yaml() -> Any:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def _node(data: Any) -> Node:
    node: Node = _yaml().representer.represent_data(data)
    return node


def _text(node: Node) -> str:
    stream = StringIO()
    _yaml().serialize(node, stream)
    return stream.getvalue()


def _merged(node: Node, old: Any, new: Any) -> Node:
    if old == new:
        return node
    if isinstance(node, MappingNode) and isinstance(old, dict) and isinstance(new, dict):
        written = {name.value for name, _ in node.value}
        kept = [(name, value) for name, value in node.value if name.value in new or name.value not in old]
        kept = [(name, _merged(value, old.get(name.value), new.get(name.value))) for name, value in kept]
        added = [(_node(key), _node(new[key])) for key in new if key not in written and new[key] != old.get(key)]
        node.value = kept + added
        return node
    if isinstance(node, SequenceNode) and isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        node.value = [_merged(*items) for items in zip(node.value, old, new, strict=False)]
        return node
    return _node(new)


def dumped(data: dict[str, Any]) -> str:
    return _text(_node(data))


def patched(text: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    """`text`, which means `old`, changed only where `new` differs."""
    node = _yaml().compose(text)
    return _text(_merged(node, old, new)) if isinstance(node, MappingNode) else text + dumped(new)
