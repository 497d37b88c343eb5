"""The list of languages, and the functions through which the rest of Geness reads source files."""

import posixpath
from collections.abc import Collection, Sequence
from functools import lru_cache

from geness.languages.analysis import analyse
from geness.languages.base import Language
from geness.languages.facts import FunctionSpan, Mutation, ParsedFile
from geness.languages.go import Go
from geness.languages.java import Java
from geness.languages.javascript import JavaScript, TypeScript
from geness.languages.mutating import choose_mutations
from geness.languages.python import Python
from geness.languages.rust import Rust
from geness.languages.syntax import Class, Function, Node, function_name

LANGUAGES: tuple[Language, ...] = (Python(), JavaScript(), TypeScript(), Go(), Rust(), Java())

MAX_FILE_BYTES = 1_000_000

# A grammar also accepts some code that no compiler does, and its tree can then lack a part that is always expected.
_UNREADABLE = (RecursionError, LookupError)
_BY_EXTENSION = {extension: language for language in LANGUAGES for extension in language.extensions}


def is_supported(path: str) -> bool:
    return _extension(path) in _BY_EXTENSION


def keeps_tests_in_source(path: str) -> bool:
    language = _BY_EXTENSION.get(_extension(path))
    return language is not None and language.keeps_tests_in_source


def parse(path: str, content: bytes) -> ParsedFile | None:
    """Returns the facts about a file.

    Returns None if its language is unknown, or if it has a syntax error, is larger than `MAX_FILE_BYTES`, or is
    nested too deeply.
    """
    if not is_supported(path) or len(content) > MAX_FILE_BYTES:
        return None
    extension = _extension(path)
    return _parse(extension, content, _BY_EXTENSION[extension].holds_only_tests(path))


@lru_cache(maxsize=64)
def functions(path: str, content: bytes) -> tuple[FunctionSpan, ...]:
    """Returns the named functions of a file, each before those inside it."""
    root = _read_tree(_extension(path), content)
    found = []
    for node in root.walk() if root else ():
        name = function_name(node) if isinstance(node.shape, Function) else None
        if name:
            classes = [each.shape.name for each in node.ancestors() if isinstance(each.shape, Class)]
            found.append(FunctionSpan(".".join(filter(None, [*reversed(classes), name])), node.line, node.last_line))
    return tuple(found)


def splice_tests(path: str, code_from: bytes, tests_from: bytes) -> bytes | None:
    """Returns the code of one version of a file with the tests of another, or None if they can't be combined."""
    if not keeps_tests_in_source(path):
        return None
    extension = _extension(path)
    code = _read_tree(extension, code_from)
    tests = _read_tree(extension, tests_from)
    if code is None or tests is None:
        return None
    spliced = _BY_EXTENSION[extension].splice_tests(code, tests)
    if spliced is None or _read_tree(extension, spliced) is None:
        return None
    return spliced


def module_declarations(path: str, content: bytes, other_version: bytes, files: Sequence[str]) -> bytes:
    """Returns the statements that make some files part of the program, and that another version of a file lacks."""
    extension = _extension(path)
    root = _read_tree(extension, content)
    other = _read_tree(extension, other_version)
    if root is None or other is None:
        return b""
    return _BY_EXTENSION[extension].module_declarations(path, root, other, files)


def mutations(path: str, content: bytes, lines: Collection[int]) -> tuple[Mutation, ...]:
    """Returns at most one change for each of the lines, in the order of the lines."""
    extension = _extension(path)
    root = _read_tree(extension, content)
    if root is None:
        return ()
    try:
        return choose_mutations(_BY_EXTENSION[extension], root, lines)
    except _UNREADABLE:
        return ()


@lru_cache(maxsize=32)
def _parse(extension: str, content: bytes, holds_only_tests: bool) -> ParsedFile | None:
    root = _read_tree(extension, content)
    if root is None:
        return None
    try:
        return analyse(_BY_EXTENSION[extension], root, holds_only_tests)
    except _UNREADABLE:
        return None


def _read_tree(extension: str, content: bytes) -> Node | None:
    if extension not in _BY_EXTENSION or len(content) > MAX_FILE_BYTES:
        return None
    # Importing tree-sitter takes time, and most commands never read a source file.
    from geness.languages.parsing import parse_tree

    try:
        return parse_tree(_BY_EXTENSION[extension], extension, content)
    except _UNREADABLE:
        return None


def _extension(path: str) -> str:
    return posixpath.splitext(path)[1]
