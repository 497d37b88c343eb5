"""Chooses one small change for each line, to find out whether the tests notice it."""

import re
from collections.abc import Collection, Iterator
from enum import IntEnum

from geness.languages.base import Mutations
from geness.languages.facts import Mutation
from geness.languages.syntax import (
    Assignment,
    Binary,
    Call,
    ComparisonChain,
    Entry,
    Function,
    If,
    Import,
    Index,
    Inert,
    Loop,
    Node,
    Return,
    Scalar,
    Statement,
    Switch,
    Throw,
    Unary,
    dotted_path,
    names_in,
    unwrap,
)
from geness.languages.values import Values
from geness_protocols.wording import tr

# A comparison is inverted rather than moved by one, because a moved boundary often computes the same result.
_INVERSES = {
    "==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">=": "<", ">": "<=", "<=": ">",
    "is": "is not", "is not": "is", "in": "not in", "not in": "in",
}  # fmt: skip
_ARITHMETIC = {"+": "-", "-": "+", "*": "+", "/": "*", "//": "*", "%": "*"}
_LOGICAL = {"and": "or", "or": "and", "&&": "||", "||": "&&"}
_UPDATES = {"+=": "-=", "-=": "+=", "*=": "+=", "/=": "*="}
_BOOLEANS = {b"true": b"false", b"false": b"true", b"True": b"False", b"False": b"True"}


class _Rank(IntEnum):
    """The kinds of change, with the most telling first."""

    COMPARISON = 1
    CONDITION = 2
    OPERATOR = 3
    BOOLEAN = 4
    NUMBER = 5
    RETURNED_VALUE = 6
    STRING = 7
    CALL = 8


_Candidate = tuple[_Rank, Node, bytes]


def choose_mutations(language: Mutations, root: Node, lines: Collection[int]) -> tuple[Mutation, ...]:
    mutator = _Mutator(language, root)
    wanted = set(lines)
    best: dict[int, _Candidate] = {}
    for node in mutator.eligible_nodes():
        if wanted.isdisjoint(range(node.line, node.last_line + 1)):
            continue
        for candidate in mutator.candidates(node):
            rank, target, _ = candidate
            line = target.line
            if line in wanted and target.last_line == line and (line not in best or rank < best[line][0]):
                best[line] = candidate
    return tuple(_describe(*best[line]) for line in sorted(best))


def _describe(rank: _Rank, target: Node, replacement: bytes) -> Mutation:
    if rank is _Rank.CALL:
        description = tr("removed `{code}`", code=target.text)
    else:
        description = tr(
            "changed `{old}` to `{new}`", old=target.text, new=replacement.decode(errors="backslashreplace")
        )
    return Mutation(target.line, target.start, target.end, replacement, description)


def _is_result(string: Node) -> bool:
    """Whether a string is returned or stored. One that is passed to a function is often a message or a name."""
    for ancestor in string.ancestors():
        match ancestor.shape:
            case Call(receiver) if receiver is None or not receiver.contains(string):
                return False
            case Index():
                return False
            case Return() | Assignment() | Function():
                return True
    return False


def _is_about_loading(condition: Node) -> bool:
    return not names_in(condition).isdisjoint({"__name__", "TYPE_CHECKING"})


class _Mutator:
    def __init__(self, language: Mutations, root: Node) -> None:
        self._language = language
        self._root = root
        self._values = Values(root)
        self._is_typed = language.number_types is not None

    def eligible_nodes(self) -> Iterator[Node]:
        excluded = set(self._language.test_code(self._root))
        for test in self._language.find_tests(self._root):
            excluded.update(test.nodes)
        pending = [self._root]
        while pending:
            node = pending.pop()
            if node in excluded or self._has_no_effect_on_results(node):
                continue
            yield node
            match node.shape:
                case Switch(Node(), cases):
                    # A changed label or key could repeat another one, which doesn't compile.
                    excluded.update(label for case in cases for label in case.labels)
                case Entry(Node() as key):
                    excluded.add(key)
                case If(condition) if _is_about_loading(condition):
                    excluded.add(condition)
            pending += reversed(node.named)

    def _has_no_effect_on_results(self, node: Node) -> bool:
        language = self._language
        match node.shape:
            case Inert() | Import() | Throw():
                return True
            case Statement(expression) if isinstance(unwrap(expression).shape, Call | Throw):
                return self._has_no_effect_on_results(unwrap(expression))
            case Call():
                path = dotted_path(node)
                if language.is_output(path) or language.is_error(path) or language.is_successful_exit(node):
                    return True
            case Assignment(target) if dotted_path(target)[-1] in ("msg", "message", "__all__", "__version__"):
                return True
        check = language.check(node)
        return check is not None and (check.claim != "other" or bool(check.subjects))

    def candidates(self, node: Node) -> Iterator[_Candidate]:
        language = self._language
        match node.shape:
            case Binary() as binary if language.can_mutate(node):
                yield from self._change_operator(node, binary)
            case ComparisonChain(tokens) if tokens[0].type in _INVERSES:
                yield _Rank.COMPARISON, tokens[0], _INVERSES[tokens[0].type].encode()
            case If(condition) if language.can_mutate(condition) and not _is_about_loading(condition):
                yield _Rank.CONDITION, condition, language.negation % condition.content
            case Scalar() if language.can_mutate(node):
                yield from self._change_scalar(node, node.shape)
            case Assignment(target, Node() as value, declares=False):
                token = node.get("operator")
                if token is not None and token.type in _UPDATES and self._allows_arithmetic(target, value):
                    yield _Rank.OPERATOR, token, _UPDATES[token.type].encode()
            case Return(Node() as value):
                yield from self._change_result(node, value)
            case Function(body=body, result_type=Node()) if language.returns_last_expression and body.named:
                last = body.named[-1]
                if isinstance(last.shape, Call | Index | Binary | Unary) or not last.children:
                    yield from self._change_result(last, last)
            case Statement(expression) if isinstance(unwrap(expression).shape, Call) and language.can_mutate(node):
                yield _Rank.CALL, node, language.disabled_statement.replace(b"%s", node.content)

    def _change_operator(self, node: Node, binary: Binary) -> Iterator[_Candidate]:
        symbol = binary.token.type
        if binary.operator in _INVERSES and (symbol != "in" or self._language.negation.startswith(b"not")):
            yield _Rank.COMPARISON, binary.token, _INVERSES[symbol].encode()
        elif symbol in _LOGICAL:
            yield _Rank.OPERATOR, binary.token, _LOGICAL[symbol].encode()
        elif symbol in _ARITHMETIC and self._allows_arithmetic(binary.left, binary.right):
            if self._is_typed and self._values.fold(node) is not None:
                # A compiler rejects a constant that overflows its type.
                return
            replacement = _ARITHMETIC[symbol].encode()
            # The spaces keep `a+-b` from becoming `a--b`.
            if binary.token.end == binary.right.start:
                replacement = b" %s " % replacement
            yield _Rank.OPERATOR, binary.token, replacement

    def _allows_arithmetic(self, left: Node, right: Node) -> bool:
        if not self._is_typed:
            return not any(isinstance(self._values.fold(side), str) for side in (left, right))
        if self._language.mixes_operand_types:
            return self._is_number(left) and self._is_number(right)
        return self._is_number(left) or self._is_number(right)

    def _is_number(self, node: Node) -> bool:
        if isinstance(node.shape, Binary) and node.shape.operator in _ARITHMETIC:
            return self._allows_arithmetic(node.shape.left, node.shape.right)
        if isinstance(self._values.fold(node), int | float):
            return True
        return self._values.scopes.declared_type(node) in (self._language.number_types or ())

    def _change_scalar(self, node: Node, scalar: Scalar) -> Iterator[_Candidate]:
        content = node.content
        parent = node.parent.shape if node.parent is not None else None
        if isinstance(parent, Loop):
            return
        if content in _BOOLEANS:
            yield _Rank.BOOLEAN, node, _BOOLEANS[content]
        elif isinstance(scalar.value, int | float):
            digits = re.match(rb"(?:0|[1-9][0-9_]{0,30})(?![0-9xXoObB])", content)
            if digits is not None and not (self._is_typed and isinstance(parent, Index)):
                whole = int(digits[0].replace(b"_", b""))
                # A smaller number still fits its type, and one that is not zero can still be a divisor.
                changed = whole - 1 if whole > 1 else whole + 1
                yield _Rank.NUMBER, node, b"%d%s" % (changed, content[digits.end() :])
        elif isinstance(scalar.value, str) and _is_result(node) and scalar.tag != "char":
            quote = re.match(rb"""[a-zA-Z]*#*(?:\"\"\"|'''|["'`])""", content)
            if quote is not None and not (self._is_typed and scalar.tag):
                yield _Rank.STRING, node, content[: quote.end()] + b"XX" + content[quote.end() :]

    def _change_result(self, node: Node, value: Node) -> Iterator[_Candidate]:
        language = self._language
        if isinstance(value.shape, Scalar) or self._has_no_effect_on_results(value):
            return
        if language.null is not None:
            if value.content != language.null:
                yield _Rank.RETURNED_VALUE, value, language.null
            return
        function = self._values.scopes.enclosing(node).shape
        if not isinstance(function, Function) or function.result_type is None:
            return
        result_type = function.result_type.text.lstrip(": ")
        if result_type in ("bool", "boolean"):
            yield _Rank.RETURNED_VALUE, value, language.negation % value.content
        elif result_type in (language.number_types or ()) and self._values.fold(value) is None:
            one = b"1.0" if result_type in ("f32", "f64") else b"1"
            yield _Rank.RETURNED_VALUE, value, b"(%s) + %s" % (value.content, one)
