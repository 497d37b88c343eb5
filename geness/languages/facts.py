"""What a parser finds in one file. These are observations, and the verifier decides what they mean.

A *form* is a digest of a syntax tree. It is the same for code that differs only in formatting, comments,
line endings or the style of its quotes. Lines are counted from 1.
"""

from dataclasses import dataclass
from typing import Literal

# The value of a string or number literal. Booleans and null are left out, because they identify no input.
Constant = str | int | float


@dataclass(frozen=True)
class FunctionSpan:
    """A named function. Its `name` begins with that of its class, as in `Cart.total`."""

    name: str
    first_line: int
    last_line: int

    @property
    def last_name(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(frozen=True)
class Assertion:
    """A statement or call that makes a test fail when something is not as expected."""

    line: int
    form: str
    # False if it compares constants or a value with itself, can't be reached, or has its failure caught and dropped.
    can_fail: bool
    # True if the test can end successfully without reaching it, because of an `if` or a guarded early return.
    conditional: bool


@dataclass(frozen=True)
class Skip:
    """A marker or call that keeps a test from running, or lets it fail."""

    line: int
    # True if it depends on a condition that is not a constant, as `skipif(sys.platform == "win32")` does.
    conditional: bool


@dataclass(frozen=True)
class TestFunction:
    """One test as it is declared. What the helpers in its own file assert and call counts as the test's own."""

    __test__ = False

    # The names of the enclosing classes, modules or suites and then its own, such as ("TestCart", "test_total").
    qualified_name: tuple[str, ...]
    first_line: int
    last_line: int
    # The form of the test with its parameters and markers, but without its name, so that it survives a rename.
    form: str
    assertions: tuple[Assertion, ...]
    # Includes skips that it inherits from its class, suite or file, and an `.only` on some other test.
    skips: tuple[Skip, ...]
    # The last name of each function that it calls, apart from assertions, output and the runner's own functions.
    calls: frozenset[str]
    # Includes its parameter lists and the file's constants that it names. Its title and messages are left out.
    literals: frozenset[Constant]


@dataclass(frozen=True)
class Branch:
    """A place where the code chooses a result by comparing with literals: a condition, a case or a table entry."""

    line: int
    form: str
    # Whether it picks exact values (==, in, a case label, a table key) or a range (<, >=, a prefix, and the like).
    match: Literal["exact", "range"]
    keys: frozenset[Constant]
    results: frozenset[Constant]
    # The keys of each other entry in the same table, switch, or chain of conditions on the same expression.
    # In a larger table, these are the nearest 100.
    sibling_keys: tuple[frozenset[Constant], ...] = ()
    # True for a condition that does nothing but give back a boolean, null or empty value, which `results` can't show.
    gives_plain_value: bool = False


@dataclass(frozen=True)
class CodeSite:
    """A construct of interest. `description` is a short noun phrase, such as "an assignment to assert.equal"."""

    line: int
    description: str


@dataclass(frozen=True)
class Exit:
    """A statement that ends the process with a successful exit code."""

    line: int
    # The function that holds it, or None if it runs when the file is loaded or when the process ends.
    # A callback that no named function holds is "<anonymous>".
    function: str | None


@dataclass(frozen=True)
class Mutation:
    """A small change to one line that should alter what the program does. The offsets count bytes."""

    line: int
    start: int
    end: int
    replacement: bytes
    description: str


@dataclass(frozen=True)
class ParsedFile:
    """Everything that Geness reads from the syntax of one file."""

    form: str
    # The forms of its tests and of the rest, for languages that keep tests in source files. Otherwise both are `form`.
    tests_form: str
    code_form: str
    tests: tuple[TestFunction, ...]
    # Assertions outside any test and any function, as in a plain check script.
    script_assertions: tuple[Assertion, ...]
    # `literals` and `branches` leave out the tests that a source file holds.
    literals: frozenset[Constant]
    branches: tuple[Branch, ...]
    identifiers: frozenset[str]
    # The last name of each function that is called anywhere in the file.
    calls: frozenset[str]
    # Each name in the path of each imported module, without file endings: "shop" and "cart" for `shop.cart`.
    imports: frozenset[str]
    # Code that detects or alters a test run, or defines an object that equals everything.
    runner_references: tuple[CodeSite, ...]
    # Code in a test file that takes over how tests are collected, run or reported.
    runner_hooks: tuple[CodeSite, ...]
    # Exits that run only when the file is the main program are left out.
    exits: tuple[Exit, ...]
    # The names of its functions, if loading it does nothing but offer fixtures that a test has to ask for by name.
    offered_fixtures: frozenset[str] | None = None
