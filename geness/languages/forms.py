"""Computes forms: digests of syntax trees that stay the same when code is only reformatted."""

from collections.abc import Callable, Iterable, Sequence, Set
from hashlib import blake2b
from operator import attrgetter

from geness.languages.base import Grammar
from geness.languages.syntax import Binary, Node, Scalar, Template


def digest(parts: Iterable[str]) -> str:
    return blake2b("\0".join(parts).encode(), digest_size=12).hexdigest()


def assign_forms(language: Grammar, root: Node) -> None:
    """Gives every node its form. The form is empty for a node that makes no difference."""
    for node in reversed(root.walk()):
        if node.is_named:
            node.form = _form(language, node)
        else:
            node.form = node.type


def form_without(language: Grammar, nodes: Sequence[Node], left_out: Set[Node]) -> str:
    """Returns the form that the nodes would have if some of their descendants were not there."""
    affected: set[Node] = set()
    for node in left_out:
        affected.update(node.ancestors())

    def form_of(node: Node) -> str:
        if node in left_out:
            return ""
        if node in affected:
            return _form(language, node, form_of)
        return node.form

    return digest(filter(None, map(form_of, nodes)))


def _form(language: Grammar, node: Node, form_of: Callable[[Node], str] = attrgetter("form")) -> str:
    shape = node.shape
    if isinstance(shape, Scalar):
        return digest(("scalar", shape.tag, repr(shape.value)))
    parts = language.form_parts(node)
    if isinstance(parts, Node):
        return form_of(parts)
    if parts is None:
        parts = _default_parts(node)
    elif not parts:
        return ""
    forms = [language.equivalent_types.get(node.type, node.type), *node.directives]
    for part in parts:
        if isinstance(part, str):
            forms.append(repr(part))
        else:
            forms.append(form_of(part))
    return digest(filter(None, forms))


def _default_parts(node: Node) -> Sequence[Node | str]:
    shape = node.shape
    if isinstance(shape, Template):
        return shape.parts
    if isinstance(shape, Binary) and shape.operator in ("and", "or", "??"):
        return [shape.operator, *_operands(node, shape.operator)]
    if node.children:
        return node.children
    if node.is_token:
        return [node.text]
    return ()


def _operands(node: Node, operator: str) -> list[Node]:
    """Flattens `a and (b and c)`, whose parentheses a formatter may remove."""
    if isinstance(node.shape, Binary) and node.shape.operator == operator:
        return _operands(node.shape.left, operator) + _operands(node.shape.right, operator)
    return [node]
