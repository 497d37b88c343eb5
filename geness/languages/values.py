"""Works out the values of constant expressions without running them."""

import math
import operator
from collections.abc import Callable
from typing import Any

from geness.languages.facts import Constant
from geness.languages.scopes import Scopes
from geness.languages.syntax import (
    Binary,
    ComparisonChain,
    Container,
    Entry,
    Member,
    Name,
    Node,
    Scalar,
    Unary,
    Wrapper,
    unwrap,
)

_MAX_NUMBER = 2**256
_MAX_EXPONENT = 256
_MAX_STRING_LENGTH = 10_000
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Values:
    def __init__(self, root: Node) -> None:
        self.scopes = Scopes(root)
        self._folded: dict[tuple[Node, bool], Constant | None] = {}

    def fold(self, node: Node, follows_names: bool = True) -> Constant | None:
        """Returns the value of a literal, of arithmetic on literals, or of a constant that is defined as either."""
        shape = node.shape
        if isinstance(shape, Scalar):
            return _normalise(shape.value)
        if not isinstance(shape, Wrapper | Unary | Binary | Name | Member):
            return None
        key = (node, follows_names)
        if key not in self._folded:
            self._folded[key] = self._compute(node, follows_names)
        return self._folded[key]

    def _compute(self, node: Node, follows_names: bool) -> Constant | None:
        match node.shape:
            case Wrapper(inner) | Unary("+" | "&", inner):
                return self.fold(inner, follows_names)
            case Unary("-", operand):
                value = self.fold(operand, follows_names)
                if isinstance(value, int | float):
                    return -value
            case Binary(symbol, _, left, right) if symbol in _ARITHMETIC:
                return _calculate(symbol, self.fold(left, follows_names), self.fold(right, follows_names))
            case Name() | Member() if follows_names:
                definition = self.scopes.definition(node)
                if definition is not None:
                    return self.fold(definition, follows_names=False)
        return None

    def own_literal(self, node: Node) -> Constant | None:
        """Returns the value that a node adds to a list of literals. The 5 in `-5` adds nothing."""
        if node.parent is not None and isinstance(node.parent.shape, Unary) and node.parent.shape.operator == "-":
            return None
        return self.fold(node, follows_names=isinstance(node.shape, Binary | Unary))

    def is_constant(self, node: Node) -> bool:
        """Whether an expression is made only of literals, and of local variables that hold one."""
        match node.shape:
            case Scalar():
                return True
            case Wrapper(inner) | Unary(_, inner) | Entry(str(), inner):
                return self.is_constant(inner)
            case Binary(_, _, left, right) | Entry(Node() as left, right):
                return self.is_constant(left) and self.is_constant(right)
            case Container(items) | ComparisonChain(_, items):
                return all(self.is_constant(item) for item in items)
        return self._local_scalar(node) is not None

    def truth(self, node: Node) -> bool | None:
        """Returns whether a condition always or never holds, or None if that depends on the run."""
        node = unwrap(node)
        match node.shape:
            case Scalar(value):
                return bool(value)
            case Container(items) if items:
                return True
            case Unary("not", operand):
                inner = self.truth(operand)
                if inner is not None:
                    return not inner
            case Binary("and" | "or") as logical:
                return self._logical_truth(logical)
            case Binary(symbol) as comparison if symbol in _COMPARISONS:
                return self._comparison_truth(comparison)
            case Name():
                definition = self.scopes.definition(node)
                if definition is not None and isinstance(definition.shape, Scalar):
                    return bool(definition.shape.value)
        return None

    def _local_scalar(self, node: Node) -> Scalar | None:
        if not self.scopes.is_local(node):
            return None
        definition = self.scopes.definition(node)
        if definition is not None and isinstance(definition.shape, Scalar):
            return definition.shape
        return None

    def _logical_truth(self, logical: Binary) -> bool | None:
        deciding = logical.operator == "or"
        sides = (self.truth(logical.left), self.truth(logical.right))
        if deciding in sides:
            return deciding
        if None not in sides:
            return not deciding
        if _are_opposites(logical.left, logical.right):
            return deciding
        return None

    def _comparison_truth(self, comparison: Binary) -> bool | None:
        if comparison.left.form == comparison.right.form:
            return comparison.operator in ("==", "<=", ">=")
        if not (self.is_constant(comparison.left) and self.is_constant(comparison.right)):
            return None
        left = self.fold(comparison.left)
        right = self.fold(comparison.right)
        if left is None or right is None or isinstance(left, str) != isinstance(right, str):
            return None
        return _COMPARISONS[comparison.operator](left, right)


def _are_opposites(one: Node, other: Node) -> bool:
    match one.shape, other.shape:
        case Binary() as first, Binary() as second:
            same_operands = (first.left.form, first.right.form) == (second.left.form, second.right.form)
            return same_operands and {first.operator, second.operator} == {"==", "!="}
        case _, Unary("not", operand):
            return operand.form == one.form
        case Unary("not", operand), _:
            return operand.form == other.form
    return False


def _calculate(symbol: str, left: Constant | None, right: Constant | None) -> Constant | None:
    if left is None or right is None:
        return None
    if isinstance(left, str) or isinstance(right, str):
        return _calculate_string(symbol, left, right)
    if symbol in ("**", "<<") and abs(right) > _MAX_EXPONENT:
        return None
    try:
        result = _ARITHMETIC[symbol](left, right)
    except (ArithmeticError, TypeError, ValueError):
        return None
    if isinstance(result, complex) or abs(result) > _MAX_NUMBER:
        return None
    return _normalise(result)


def _calculate_string(symbol: str, left: Constant, right: Constant) -> str | None:
    if symbol == "+":
        joined = f"{left}{right}"
        if len(joined) <= _MAX_STRING_LENGTH:
            return joined
    if symbol == "*" and isinstance(left, str) and isinstance(right, int):
        longest_count = _MAX_STRING_LENGTH // max(len(left), 1)
        if 0 <= right <= longest_count:
            return left * right
    return None


def _normalise(value: str | int | float | bool | None) -> Constant | None:
    if value is None or isinstance(value, bool):
        return None
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        if value.is_integer():
            return int(value)
    return value
