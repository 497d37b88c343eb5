"""Keeps a text from users or models from being read as Markdown, as Mermaid, or as part of a prompt's instructions."""

import json
import re

from pydantic import BaseModel

from geness.text import clipped, visible

# GitHub looks for these after it has parsed the Markdown, so a backslash does not stop them. A code span does.
_GITHUB_SYNTAX = re.compile(
    r"""
      @[a-z0-9]                                             # a mention or an email address
    | \#\d | gh-\d                                          # an issue or a pull request
    | :// | www\.                                           # a bare URL
    | (?<!:) : (?: \d?[a-z][a-z0-9_-]* | [+-]1 | 100 | 1234 ) :  # an emoji
    """,
    re.VERBOSE | re.IGNORECASE,
)
# A backtick would end a code span, and a pipe would end a table's cell, so neither counts as part of a word.
_WORD = re.compile(r"[^ `|]+")
_OPENING_PUNCTUATION = "(\"'"
_CLOSING_PUNCTUATION = ".,;!?)\"'"

_INLINE_SYNTAX = re.compile(
    r"""
      [\\`*\[\]<>|~]
    | & (?= \#?\w+; )     # an entity
    | _++ (?! [^\W_] )    # underscores that could end an emphasis, unlike those in snake_case or _private
    """,
    re.VERBOSE,
)
_BLOCK_SYNTAX = re.compile(
    r"""
      ^ \#+ (?= [ ] | $ )             # a heading
    | (?<= [ ] ) \#+ $                # the optional end of a heading
    | ^ [-+] (?= [ ] | $ )            # a bullet
    | ^ [-=:] (?= [-=: ]* $ )         # a rule, or a line that makes the one above it a heading or a table
    """,
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^(\d{1,9})([.)])(?= |$)")
# The spaces around it keep it apart from the code spans that `prose` makes.
_QUOTED_CODE = re.compile(r"(?<!\S)`([^`]+)`(?=[.,;:]?(?: |$))")
_MERMAID_SYNTAX = re.compile(r'[#"<>`;&%]')


def prose(text: object) -> str:
    """Returns one line of Markdown that GitHub shows as this very text. Only what would be syntax is escaped."""
    line = _one_line(text)
    could_hold_math = line.count("$") > 1
    pieces = []
    position = 0
    for match in _WORD.finditer(line):
        word = match[0]
        if _GITHUB_SYNTAX.search(word) or (could_hold_math and "$" in word):
            start = match.end() - len(word.lstrip(_OPENING_PUNCTUATION))
            end = match.start() + len(word.rstrip(_CLOSING_PUNCTUATION))
            pieces.append(_escape_inline(line[position:start]))
            pieces.append(code(line[start:end]))
            position = end
    pieces.append(_escape_inline(line[position:]))
    return _escape_block("".join(pieces))


def sentence(text: object) -> str:
    """Returns what `prose` does, but shows a part in backticks, such as a command, as code."""
    pieces = _QUOTED_CODE.split(_one_line(text))
    shown = []
    for index, piece in enumerate(pieces):
        if index % 2:
            shown.append(code(piece))
        else:
            shown.append(piece.replace(piece.strip(), prose(piece), 1))
    return "".join(shown)


def _escape_inline(text: str) -> str:
    return _INLINE_SYNTAX.sub(_with_backslashes, text)


def _escape_block(line: str) -> str:
    line = _BLOCK_SYNTAX.sub(_with_backslashes, line)
    return _LIST_NUMBER.sub(r"\1\\\2", line)


def _with_backslashes(syntax: re.Match[str]) -> str:
    return "".join(f"\\{character}" for character in syntax[0])


def code(text: object) -> str:
    """Returns a Markdown code span."""
    content = visible(str(text))
    fence = _backticks_around(content, minimum=1)
    if "`" in content:
        return f"{fence} {content} {fence}"
    return f"{fence}{content}{fence}"


def cell(text: object) -> str:
    """Returns a code span that can stand in a table's cell."""
    return code(text).replace("|", r"\|")


def block(text: str, language: str = "") -> str:
    """Returns a fenced code block."""
    content = visible(text, keep="\n\t").rstrip("\n")
    fence = _backticks_around(content, minimum=3)
    return f"{fence}{language}\n{content}\n{fence}"


def _backticks_around(content: str, minimum: int) -> str:
    """Returns a run of backticks that is longer than any in the content."""
    longest_run = max((len(run) for run in re.findall("`+", content)), default=0)
    return "`" * max(minimum, longest_run + 1)


def label(text: object, most: int = 48) -> str:
    """Returns the text of a node in a Mermaid diagram, shortened to `most` characters."""
    shortened = clipped(_one_line(text), most)
    return _MERMAID_SYNTAX.sub(_mermaid_entity, shortened)


def _mermaid_entity(character: re.Match[str]) -> str:
    return f"#{ord(character[0])};"


def data(value: object) -> str:
    """Returns a JSON code block, which is how a prompt quotes anything that is not an instruction."""
    return block(json.dumps(value, ensure_ascii=False, default=_to_json), "json")


def _to_json(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_defaults=True)
    return str(value)


def _one_line(text: object) -> str:
    return visible(" ".join(str(text).split()))
