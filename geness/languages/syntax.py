"""A syntax tree in terms that all languages share.

A `Node` mirrors a node of the grammar. Its `shape` says what the node is in common terms, such as a call or an `if`,
so that the analyses need no knowledge of any one grammar. A node that no analysis cares about has no shape.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass


class Source:
    """The bytes of a file, and its nodes in the order in which they start."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.line_starts = [0, *(newline.end() for newline in re.finditer(b"\n", content))]
        self.nodes: list[Node] = []
        self.comments: list[Node] = []


class Node:
    __slots__ = (
        "children", "directives", "end", "field", "form", "index", "is_named", "is_token", "last_index", "parent",
        "shape", "source", "start", "type",
    )  # fmt: skip

    def __init__(self, source: Source, node_type: str, field: str | None, start: int, end: int, is_named: bool) -> None:
        self.source = source
        self.type = node_type
        self.field = field
        self.start = start
        self.end = end
        self.is_named = is_named
        # A token has no parts. Other nodes can be without children too, if all they hold is punctuation and comments.
        self.is_token = True
        self.parent: Node | None = None
        self.children: list[Node] = []
        # The comments directly inside the node that have an effect, such as `//go:build`.
        self.directives: tuple[str, ...] = ()
        self.shape: Shape | None = None
        self.form = ""
        # Where the node and its last descendant are in `source.nodes`.
        self.index = 0
        self.last_index = 0

    @property
    def content(self) -> bytes:
        return self.source.content[self.start : self.end]

    @property
    def text(self) -> str:
        return self.content.decode(errors="backslashreplace").replace("\r\n", "\n")

    @property
    def line(self) -> int:
        return bisect_right(self.source.line_starts, self.start)

    @property
    def last_line(self) -> int:
        return bisect_right(self.source.line_starts, max(self.start, self.end - 1))

    @property
    def named(self) -> list[Node]:
        """The children that are not keywords or punctuation."""
        return [child for child in self.children if child.is_named]

    @property
    def first(self) -> Node | None:
        return next(iter(self.named), None)

    def get(self, field: str) -> Node | None:
        for child in self.children:
            if child.field == field:
                return child
        return None

    def __getitem__(self, field: str) -> Node:
        """Returns a child that the grammar requires."""
        child = self.get(field)
        if child is None:
            raise KeyError(field)
        return child

    def get_all(self, field: str) -> list[Node]:
        return [child for child in self.children if child.field == field]

    def of_type(self, *types: str) -> list[Node]:
        return [child for child in self.children if child.type in types]

    def walk(self) -> list[Node]:
        """Returns the node and all its descendants."""
        return self.source.nodes[self.index : self.last_index + 1]

    def ancestors(self) -> Iterator[Node]:
        ancestor = self.parent
        while ancestor is not None:
            yield ancestor
            ancestor = ancestor.parent

    def contains(self, other: Node) -> bool:
        return self.index <= other.index <= self.last_index

    def next_sibling(self) -> Node | None:
        if self.parent is None or self.last_index == self.parent.last_index:
            return None
        return self.source.nodes[self.last_index + 1]


@dataclass(slots=True)
class Scalar:
    """A string, number, boolean or null. `tag` tells apart equal values of different types, as in 5 and 5L."""

    value: str | int | float | bool | None
    tag: str = ""


@dataclass(slots=True)
class Template:
    """A string with expressions in it."""

    parts: Sequence[str | Node]


@dataclass(slots=True)
class Name:
    text: str


@dataclass(slots=True)
class Member:
    owner: Node
    name: str


@dataclass(slots=True)
class Index:
    owner: Node
    key: Node


@dataclass(slots=True)
class Call:
    """A call of `receiver.name` or `name`. If the callee has no name, then it is the receiver."""

    receiver: Node | None
    name: str
    arguments: Sequence[Node]
    constructs: bool = False

    @property
    def positional(self) -> list[Node]:
        return [argument for argument in self.arguments if not isinstance(argument.shape, NamedValue)]

    def keyword(self, name: str) -> Node | None:
        for argument in self.arguments:
            if isinstance(argument.shape, NamedValue) and argument.shape.name == name:
                return argument.shape.value
        return None


@dataclass(slots=True)
class NamedValue:
    """A keyword argument, or a field in a struct literal."""

    name: str
    value: Node


@dataclass(slots=True)
class Container:
    items: Sequence[Node]


@dataclass(slots=True)
class Entry:
    """An entry of a map literal. Its key is a string where the language lets a bare name stand for one."""

    key: Node | str
    value: Node


@dataclass(slots=True)
class Unary:
    operator: str
    operand: Node


@dataclass(slots=True)
class Binary:
    """`operator` is spelled as in Python, with `is` and `===` as `==`. `token` is the operator in the source."""

    operator: str
    token: Node
    left: Node
    right: Node


@dataclass(slots=True)
class ComparisonChain:
    tokens: Sequence[Node]
    operands: Sequence[Node]


@dataclass(slots=True)
class Wrapper:
    """An expression that has the value of the one inside it, such as a cast or an `await`."""

    inner: Node


@dataclass(slots=True)
class Statement:
    """An expression whose value is discarded."""

    expression: Node


@dataclass(slots=True)
class Assignment:
    """`declares` is false if it changes a variable that exists already."""

    target: Node
    value: Node | None
    declares: bool


@dataclass(slots=True)
class Block:
    statements: Sequence[Node]


@dataclass(slots=True)
class If:
    """An `if` statement or a conditional expression."""

    condition: Node
    consequence: Node
    alternative: Node | None


@dataclass(slots=True)
class Case:
    """One case of a `Switch`. The default case has no labels."""

    node: Node
    labels: Sequence[Node]
    body: Sequence[Node]
    guard: Node | None = None


@dataclass(slots=True)
class Switch:
    """If it has no subject, then the labels of its cases are conditions."""

    subject: Node | None
    cases: Sequence[Case]
    falls_through: bool = False
    is_exhaustive: bool = False


@dataclass(slots=True)
class Loop:
    body: Node
    condition: Node | None = None
    target: Node | None = None
    items: Node | None = None


@dataclass(slots=True)
class Try:
    """`failure_handler` is the first of the handlers that would catch a failed assertion."""

    body: Node
    handlers: Sequence[Node]
    failure_handler: Node | None


@dataclass(slots=True)
class Return:
    value: Node | None


@dataclass(slots=True)
class Jump:
    """A `break` or `continue`."""

    is_break: bool


@dataclass(slots=True)
class Throw:
    value: Node | None


@dataclass(slots=True)
class Function:
    """`name` is empty for a function expression. `is_registered` says that it may run without being named again."""

    name: str
    parameters: Node | None
    body: Node
    result_type: Node | None = None
    is_registered: bool = False


@dataclass(slots=True)
class Class:
    """A class, or anything else that groups members under a name."""

    name: str


@dataclass(slots=True)
class Import:
    names: Sequence[str]


@dataclass(slots=True)
class Inert:
    """A type, an annotation or a docstring, which takes no part in what the program computes."""


Shape = (
    Scalar | Template | Name | Member | Index | Call | NamedValue | Container | Entry | Unary | Binary
    | ComparisonChain | Wrapper | Statement | Assignment | Block | If | Switch | Loop | Try | Return | Jump | Throw
    | Function | Class | Import | Inert
)  # fmt: skip

_COMMON_OPERATORS = {"&&": "and", "||": "or", "!": "not", "===": "==", "!==": "!=", "is": "==", "is not": "!="}


def binary(token: Node, left: Node, right: Node) -> Binary:
    return Binary(_COMMON_OPERATORS.get(token.type, token.type), token, left, right)


def unary(node: Node) -> Unary:
    """Reads a node that consists of an operator and its operand."""
    operator = node.children[0].type
    return Unary(_COMMON_OPERATORS.get(operator, operator), node.children[-1])


def call(callee: Node, arguments: Sequence[Node], constructs: bool = False) -> Call:
    match unwrap(callee).shape:
        case Name(text):
            return Call(None, text, arguments, constructs)
        case Member(owner, name):
            return Call(owner, name, arguments, constructs)
    return Call(callee, "", arguments, constructs)


def unwrap(node: Node) -> Node:
    while isinstance(node.shape, Wrapper):
        node = node.shape.inner
    return node


def dotted_path(node: Node | None) -> tuple[str, ...]:
    """Returns the names in a chain such as `a.b(1).c`. A part that has no name, like a literal, is an empty string."""
    names = []
    while node is not None:
        match node.shape:
            case Member(owner, name):
                names.append(name)
                node = owner
            case Call(receiver, name):
                if name:
                    names.append(name)
                node = receiver
            case Wrapper(inner):
                node = inner
            case Name(text):
                names.append(text)
                node = None
            case _:
                names.append("")
                node = None
    return tuple(reversed(names))


def chained_calls(node: Node | None) -> list[Call]:
    """Returns the calls in a chain such as `a(1).b.c(2)`, from left to right."""
    calls = []
    while node is not None:
        match node.shape:
            case Call(receiver):
                calls.append(node.shape)
                node = receiver
            case Member(inner) | Wrapper(inner):
                node = inner
            case _:
                node = None
    return calls[::-1]


def is_end_of_chain(node: Node) -> bool:
    """Whether no member of the node's value is used directly."""
    if node.parent is None:
        return True
    match node.parent.shape:
        case Member(owner) | Call(owner):
            return owner is not node
    return True


def names_in(node: Node) -> set[str]:
    """Returns the names of the variables, members and functions that the node mentions."""
    names = set()
    for part in node.walk():
        match part.shape:
            case Name(name) | Member(_, name) | Call(_, name):
                names.add(name)
    return names


def string_value(node: Node | None) -> str | None:
    if node is not None and isinstance(node.shape, Scalar) and isinstance(node.shape.value, str):
        return node.shape.value
    return None


def is_scalar(node: Node | None, value: int | bool | None) -> bool:
    """Whether the node is a literal with exactly this value, so that `0` is not `false`."""
    if node is None or not isinstance(node.shape, Scalar):
        return False
    return node.shape.value == value and type(node.shape.value) is type(value)


def function_name(node: Node) -> str:
    """Returns the name that a function is declared with or assigned to, or an empty string."""
    if isinstance(node.shape, Function) and node.shape.name:
        return node.shape.name
    if node.parent is not None:
        match node.parent.shape:
            case Assignment(target, value) if value is node:
                return dotted_path(target)[-1]
            case Entry(str(key)):
                return key
    return ""


def only_returns_true(function: Function) -> bool:
    body = function.body
    while isinstance(body.shape, Block):
        statements = [statement for statement in body.shape.statements if not isinstance(statement.shape, Inert)]
        if not statements:
            return False
        body = statements[0]
    if isinstance(body.shape, Statement):
        body = body.shape.expression
    if isinstance(body.shape, Return):
        return is_scalar(body.shape.value, True)
    return is_scalar(body, True)
