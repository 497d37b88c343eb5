"""Parses shell code into its simple commands and words. Nothing is run, and variables are left as they are written."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_WORD_NODES = ("word", "number", "string", "raw_string", "ansi_c_string", "concatenation")
_SUBSHELL_NODES = ("subshell", "command_substitution", "process_substitution")
_ESCAPE = re.compile(r"\\(?:\n|(.))")
_ESCAPE_IN_QUOTES = re.compile(r'\\(?:\n|([$`"\\]))')
_LEADING_EXPANSION = re.compile(r"(\$\w+|\$\{.*\}|\$\(.*\)|`.*`)(?:/|$)")


@dataclass(frozen=True)
class Location:
    """Where shell code runs. Both folders are given from the project's root."""

    folder: str = "."
    script_folder: str = "."

    def resolve(self, word: str) -> str:
        """Returns the path from the root that a word names. A leading variable is taken to stand for the root."""
        expansion = _LEADING_EXPANSION.match(word)
        if expansion is None:
            return posixpath.normpath(posixpath.join(self.folder, word))
        rest = word[expansion.end() :]
        if "dirname" in expansion[1]:
            return posixpath.normpath(posixpath.join(self.script_folder, rest))
        if "PWD" in expansion[1].upper():
            return posixpath.normpath(posixpath.join(self.folder, rest))
        return posixpath.normpath(rest)

    def candidates(self, word: str) -> list[str]:
        """Returns every path from the root that a word could name, since a variable's value is not known."""
        paths = [self.resolve(word), Location().resolve(word)]
        if expansion := _LEADING_EXPANSION.match(word):
            paths.append(Location(self.script_folder).resolve(word[expansion.end() :]))
        return paths

    def inside(self, folder: str) -> "Location":
        return Location(self.resolve(folder), self.script_folder)


ROOT = Location()


@dataclass(frozen=True)
class SimpleCommand:
    """A program with its arguments, without their quotes."""

    words: tuple[str, ...]
    location: Location = ROOT
    assignments: tuple[str, ...] = ()
    here_document: str | None = None
    reads_file: bool = False
    writes_file: bool = False

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0])


@dataclass
class ShellScript:
    commands: list[SimpleCommand] = field(default_factory=list)
    # Every word, including those of assignments, loops and redirections.
    words: list[tuple[str, Location]] = field(default_factory=list)
    # Whether a condition looks at the output of a command, as in `[ "$(tool)" = 5 ]`.
    tests_output: bool = False


@dataclass
class _Shell:
    """One shell process. A `cd` in a subshell does not affect its parent."""

    location: Location


@cache
def _language() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


@lru_cache(maxsize=512)
def parse_shell(code: str, location: Location = ROOT) -> ShellScript:
    """Parses as much as is valid. The result is shared between callers, who must not change it."""
    from tree_sitter import Parser

    root = Parser(_language()).parse(code.replace("\r\n", "\n").encode(errors="replace")).root_node
    script = ShellScript()
    pending = [(root, _Shell(location))]
    while pending:
        node, shell = pending.pop()
        if node.type in _SUBSHELL_NODES:
            shell = _Shell(shell.location)
        if node.type in _WORD_NODES and not _is_part_of_word(node):
            script.words.append((_unquoted(node), shell.location))
        if _is_condition(node) and _holds_substitution(node):
            script.tests_output = True
        if node.type == "command" and _words(node):
            command = _simple_command(node, shell.location)
            script.commands.append(command)
            shell.location = _location_after(command)
        for child in reversed(node.named_children):
            pending.append((child, shell))
    return script


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _unquoted(node: "Node") -> str:
    text = _text(node)
    match node.type:
        case "word":
            return _ESCAPE.sub(r"\1", text)
        case "raw_string":
            return text[1:-1]
        case "ansi_c_string":
            return text[2:-1].replace("\\n", "\n")
        case "string":
            return _ESCAPE_IN_QUOTES.sub(r"\1", text[1:-1])
        case "concatenation" | "command_name" | "variable_assignment":
            return "".join(_unquoted(child) for child in node.children)
        case _:
            return text


def _is_part_of_word(node: "Node") -> bool:
    return node.parent is not None and node.parent.type == "concatenation"


def _words(command: "Node") -> tuple[str, ...]:
    nodes = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    return tuple(_unquoted(node) for node in nodes)


def _redirections(command: "Node") -> Iterator["Node"]:
    """The grammar attaches the redirections of the last command in a list or pipeline to the whole of it."""
    yield from command.children_by_field_name("redirect")
    node = command
    while node.parent is not None and node.parent.type in ("list", "pipeline") and node.next_named_sibling is None:
        node = node.parent
    if node.parent is not None and node.parent.type == "redirected_statement":
        yield from node.parent.children_by_field_name("redirect")


def _simple_command(node: "Node", location: Location) -> SimpleCommand:
    here_document = None
    operators = set()
    for redirection in _redirections(node):
        for part in redirection.children:
            operators.add(part.type)
            if part.type == "heredoc_body":
                here_document = _text(part)
    assignments = [_unquoted(child) for child in node.children if child.type == "variable_assignment"]
    return SimpleCommand(
        words=_words(node),
        location=location,
        assignments=tuple(assignments),
        here_document=here_document,
        reads_file="<" in operators,
        writes_file=not operators.isdisjoint((">", ">>", "&>")),
    )


def _location_after(command: SimpleCommand) -> Location:
    if command.program not in ("cd", "pushd", "popd"):
        return command.location
    folders = [word for word in command.words[1:] if not word.startswith("-")]
    if not folders:
        return Location(".", command.location.script_folder)
    return command.location.inside(folders[0])


def _is_condition(node: "Node") -> bool:
    return node.type == "test_command" or (node.type == "command" and _words(node)[:1] == ("test",))


def _holds_substitution(node: "Node") -> bool:
    pending = [node]
    while pending:
        current = pending.pop()
        if current.type == "command_substitution":
            return True
        pending.extend(current.named_children)
    return False
