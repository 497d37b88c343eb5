"""Explains a YAML syntax error, and suggests how to correct it."""

import re

from ruamel.yaml.error import MarkedYAMLError

from geness.text import clipped
from geness_protocols.wording import tr, tr_noop

SPECIAL_SPACE = re.compile("[\u00a0\u2000-\u200b\u3000]")

# Characters that come with pasted text, and that the parser's own message does not point to.
_HINTS_BY_NEARBY_TEXT = {
    re.compile("```"): tr_noop("Remove the Markdown fence"),
    SPECIAL_SPACE: tr_noop("Replace the special space on this line or the one above with a plain one"),
    re.compile("："): tr_noop("Replace the full-width colon on this line or the one above with a plain one"),
}
# The parser has no error codes, so its errors are told apart by their words.
_HINTS_BY_MESSAGE = {
    "'\\t'": tr_noop("Indent with spaces, not tabs"),
    "mapping values are not allowed": tr_noop(
        "Check the indentation and the `key: ` above, and quote a text that holds `: `"
    ),
    "alias": tr_noop("Put a text that starts with * in quotes"),
    "cannot start any token": tr_noop("Put the text in quotes"),
    "sequence entries": tr_noop("Begin a list on a line of its own, and put a text that starts with - in quotes"),
    "expected <block end>": tr_noop("Check the indentation, and quote all of a text that starts with [, { or a quote"),
    "expected ',' or": tr_noop("Close the bracket, and put an item that holds a bracket or a brace in quotes"),
    "expected ':'": tr_noop("Write `key: value`, with a space after the colon"),
    "another document": tr_noop("Remove this `---` line"),
    "quoted scalar found unexpected": tr_noop("Close the quote"),
    "escape": tr_noop("Put a text with backslashes in single quotes"),
}


def has_special_space_at_an_end(text: str) -> bool:
    return SPECIAL_SPACE.search(text[:1] + text[-1:]) is not None


def explain_syntax_error(error: MarkedYAMLError, text: str) -> tuple[int, str]:
    """Returns the index of the line to look at, and the cause followed by a hint if there is one."""
    message = error.problem or error.context or tr("this is not YAML")
    cause = clipped(message, 100).removeprefix("but ")
    line = _line_of(error, cause)
    hint = _hint_from_text(text, line) or _hint_from_message(f"{error.context} {cause}")
    if hint is None:
        return line, cause
    return line, f"{cause}. {tr(hint)}"


def _line_of(error: MarkedYAMLError, cause: str) -> int:
    mark = error.problem_mark
    if "end of stream" in cause or "expected ':'" in cause:
        # The parser notices these late. The mistake is where the unfinished part began.
        mark = error.context_mark
    if mark is None:
        return 0
    return int(mark.line)


def _hint_from_text(text: str, line: int) -> str | None:
    nearby_lines = text.split("\n")[max(0, line - 1) : line + 1]
    nearby_text = "\n".join(nearby_lines)
    for pattern, hint in _HINTS_BY_NEARBY_TEXT.items():
        if pattern.search(nearby_text):
            return hint
    return None


def _hint_from_message(message: str) -> str | None:
    for words, hint in _HINTS_BY_MESSAGE.items():
        if words in message:
            return hint
    return None
