"""What a language must provide. To add one, implement `Language` in a new module and list it in `registry`.

The members that have a value or a body here are defaults.
"""

import re
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Literal, Protocol

from geness.languages.facts import Constant
from geness.languages.syntax import Block, Call, Function, Node, Return, Shape, Statement, Try, Wrapper

_HELPER_NAME = re.compile(r"_*(?:[aA]ssert|[cC]heck|[vV]erify|[eE]xpect)(?:$|[_A-Z0-9])|\w+_assert(?:$|_)")
_LOG_LEVELS = frozenset("trace debug info warn warning error exception critical log fine severe".split())
_LOGGER_NAME = re.compile(r"(?:^|_)(?:log|logs|logger|logging)$|Log(?:ger)?$|^LOG(?:GER)?$")


@dataclass(frozen=True)
class Claim:
    """What an assertion claims about its subjects.

    `true` has one subject and `equal` has two. `other` is any other claim, and with no subjects it is taken to be
    able to fail. `failure` fails whenever it is reached.
    """

    claim: Literal["true", "equal", "other", "failure"]
    subjects: Sequence[Node] = ()
    messages: Sequence[Node] = ()


@dataclass(frozen=True)
class SkipMarker:
    """Skips a test if `condition` has the value `skips_when`, or always if there is no condition."""

    node: Node
    condition: Node | None = None
    skips_when: bool = True
    # True if it depends on something that is not an expression, such as the platform or an installed package.
    depends_on_environment: bool = False


@dataclass(frozen=True)
class TestDeclaration:
    __test__ = False

    qualified_name: tuple[str, ...]
    # The nodes that make up the declaration with its markers, in the order of the source.
    nodes: Sequence[Node]
    name: Node | None
    body: Node | None
    skips: Sequence[SkipMarker] = ()
    # Parameter lists, tables and fixtures, whose literals count as the test's own.
    inputs: Sequence[Node] = ()
    # The bodies of the functions that run before the test, and can skip it.
    setup: Sequence[Node] = ()
    # Markers and comments that act as assertions, such as `#[should_panic]`.
    expectations: Sequence[Node] = ()
    # Inputs that are no literals themselves, such as the cells of a row that is written as one string.
    values: Set[Constant] = frozenset()


class Grammar(Protocol):
    """How a file becomes a tree of nodes, and which trees are the same code."""

    extensions: tuple[str, ...]
    comment_types: Set[str] = frozenset({"comment"})
    # Nodes whose children are not read, nodes that stand for their only child, and nodes whose punctuation matters.
    leaf_types: Set[str] = frozenset()
    transparent_types: Set[str] = frozenset({"parenthesized_expression"})
    punctuated_types: Set[str] = frozenset()
    # Nodes that the grammar leaves as plain tokens, and that `embedded_source` makes readable.
    embedding_types: Set[str] = frozenset()
    # Nodes of different types that are the same code, each mapped to one of those types.
    equivalent_types: Mapping[str, str] = {}

    def grammar(self, extension: str) -> object:
        """Imports the tree-sitter grammar and returns its `language()`."""

    def shape(self, node: Node) -> Shape | None:
        """Says what a named node is. Its children have their shapes already."""

    def embedded_source(self, content: bytes) -> tuple[bytes, int] | None:
        """Returns a program that holds `content` as one node of the same length, and the offset of that node."""
        return None

    def acting_comments(self, comments: Sequence[Node]) -> Iterable[Node]:
        """Picks the comments that a compiler or a test runner acts on."""
        return ()

    def form_parts(self, node: Node) -> Node | Sequence[Node | str] | None:
        """Undoes what a formatter may do to a node.

        Returns another node whose form it shares, or the parts that stand for its children, or None to use them as
        they are. A node with no parts is left out of its parent's form.
        """
        return None


class TestLayout(Protocol):
    """Where the tests are in a file."""

    keeps_tests_in_source: bool = False

    def find_tests(self, root: Node) -> Iterable[TestDeclaration]: ...

    def holds_only_tests(self, path: str) -> bool:
        """Whether every function in a file is test code, although the language keeps tests in source files."""
        return False

    def test_code(self, root: Node) -> Sequence[Node]:
        """Returns the parts of a source file that are compiled only for tests."""
        return ()

    def splice_tests(self, code: Node, tests: Node) -> bytes | None:
        """Returns the code of one file with the tests of another."""
        return None

    def module_declarations(self, path: str, root: Node, other: Node, files: Sequence[str]) -> bytes:
        """Returns the statements through which a file makes some files part of the program, unless `other` has them."""
        return b""

    def offered_fixtures(self, root: Node) -> frozenset[str] | None:
        """Returns the names of a file's functions, if loading it does nothing but offer them as fixtures."""
        return None


class Messages(Protocol):
    """Which calls only say something to a person."""

    def is_output(self, path: Sequence[str]) -> bool:
        """Whether a call prints or logs."""

    def is_error(self, path: Sequence[str]) -> bool:
        """Whether a call builds an error, so that its strings are a message."""
        return path[-1].endswith(("Error", "Exception", "Warning"))


class Assertions(Grammar, Messages, Protocol):
    """What the body of a test claims, and when it is skipped."""

    def check(self, node: Node) -> Claim | None:
        """Recognises an assertion of the language or of a well-known library."""

    def is_assertion_helper(self, node: Node, call: Call) -> bool:
        """Whether a function that is defined in another file can be taken to assert something."""
        if not _HELPER_NAME.match(call.name):
            return False
        # In `assert verify(token)`, the function is the code under test and returns its answer.
        user = next(ancestor for ancestor in node.ancestors() if not isinstance(ancestor.shape, Wrapper))
        return isinstance(user.shape, Statement | Return | Function | Block) or user.type == "with_item"

    def implied_try(self, node: Node) -> Try | None:
        """Recognises a call that catches failures as a `try` statement does."""
        return None

    def is_own_method(self, call: Call) -> bool:
        """Whether the receiver of a call is the object that holds the test."""
        return call.receiver is not None and call.receiver.content in (b"self", b"cls", b"this")

    def skip(self, node: Node) -> SkipMarker | None:
        """Recognises a call that skips the test that is running."""
        return None

    def is_runner_call(self, path: Sequence[str]) -> bool:
        """Whether a call belongs to the test runner or its assertion library."""
        return False

    def titles(self, node: Node) -> Sequence[Node]:
        """Returns the children of a node that only label a subtest or a case, or give a reason."""
        return ()


class Comparisons(Messages, Protocol):
    """The functions and nodes through which code can single out an input."""

    # Functions that compare for equality or membership, and those that test a prefix, a pattern or the like.
    exact_comparisons: Set[str] = frozenset()
    range_comparisons: Set[str] = frozenset()
    # Functions that match their first argument with a pattern, and the types of the nodes that stand for a range.
    pattern_comparisons: Set[str] = frozenset()
    range_types: Set[str] = frozenset()
    # Functions whose arguments are the keys and values of a table, in turn.
    table_builders: Set[str] = frozenset()


class RunnerAccess(Protocol):
    """How code can notice or steer the test runner."""

    def runner_reference(self, node: Node) -> str | None:
        """Describes the node if it detects or alters a test run."""

    def runner_hook(self, node: Node) -> str | None:
        """Describes the node if it takes over how tests are collected, run or reported."""


class Exits(Protocol):
    """How code can end the process with success, and when that code runs."""

    # The names that a condition uses to find out whether the file is the main program.
    main_program_names: Set[str] = frozenset()
    # The functions that run only in the main program, and those that run when the file is loaded.
    main_functions: Set[str] = frozenset()
    load_functions: Set[str] = frozenset()

    def is_successful_exit(self, node: Node) -> bool: ...

    def exit_handlers(self, node: Node) -> Sequence[Node]:
        """Returns the functions that the node registers to run when the process ends."""
        return ()

    def forces_success(self, node: Node) -> bool:
        """Whether the node can turn a later failure of the process into success."""
        return False


class Mutations(TestLayout, Assertions, Exits, Protocol):
    """Which changes still compile. Tests, assertions, messages and exits are never mutated."""

    # The names of the numeric types, or None if a program runs without having its types checked.
    number_types: Set[str] | None = None
    # Whether an operator can have a number on one side and something else, such as a string, on the other.
    mixes_operand_types: bool = True
    returns_last_expression: bool = False
    # Templates in which `%s` is the original code.
    negation: bytes = b"!(%s)"
    disabled_statement: bytes = b"if (false) { %s }"
    # What a function can return instead of any value, if there is such a thing.
    null: bytes | None = None

    def can_mutate(self, node: Node) -> bool:
        """Whether the program still compiles if this condition is inverted or this value is changed."""
        return True


class Language(Mutations, Comparisons, RunnerAccess, Protocol):
    """All of the parts above. Each analysis asks only for the part that it needs."""


def is_logging(path: Sequence[str]) -> bool:
    """Whether a call looks like `logger.info(...)`."""
    level = path[-1].lower().removesuffix("f")
    if level not in _LOG_LEVELS and path[-1].lower() not in _LOG_LEVELS:
        return False
    return any(_LOGGER_NAME.search(name) for name in path[:-1])


def is_runner_variable(text: str, names: Set[str]) -> bool:
    """Whether a string is the name of an environment variable that a test runner or Geness sets."""
    return text in names or text in ("GENESS_JUNIT", "GENESS_NODE_REPORT", "GENESS_ROLE", "GENESS_FAMILY")
