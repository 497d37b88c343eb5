"""Separates the YAML of a contract or plan from the prose around it.

Geness writes the YAML as front matter, between two `---` lines. It also reads a file that is only YAML, and one that
has the YAML in a Markdown code block, as it is when it was copied from a chat or an issue.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from geness.problem import bad_input
from geness_protocols.wording import tr

_DELIMITER = re.compile(r"---[ \t]*")
# An indented fence belongs to a YAML block string, so only one at the start of a line counts.
_CODE_FENCE = re.compile(r"(?P<marker>`{3,}|~{3,})[ \t]*(?P<language>[^`\s]*)[^`]*")
_DOCUMENT_LANGUAGES = ("yaml", "yml", "json", "markdown", "md")


class DocumentParts(NamedTuple):
    yaml: str
    prose: str
    lines_before_yaml: int


class _CodeBlock(NamedTuple):
    """`opening` and `closing` are the indexes of the lines that hold its fences."""

    language: str
    opening: int
    closing: int


def join_document(yaml: str, prose: str) -> str:
    return f"---\n{yaml}---\n{prose}"


def split_document(text: str, name: str) -> DocumentParts:
    """Returns the YAML and everything else. Errors call the file `name`."""
    lines = text.split("\n")
    first = _first_filled_line(lines)
    if first is None:
        raise bad_input(tr("{name}:1: the file is empty. It needs YAML between two `---` lines.", name=name))
    if _DELIMITER.fullmatch(lines[first]):
        closing = _find_delimiter(lines, first + 1)
        if closing is None:
            raise bad_input(
                tr(
                    "{name}:{first}: the front matter that opens here has no closing `---` line. Add one where the"
                    " YAML ends.",
                    name=name,
                    first=first + 1,
                )
            )
        return _split_at(lines, first, closing)

    block = _choose_code_block(_code_blocks(lines, name), name)
    delimiter = _find_delimiter(lines, 0)
    if delimiter is not None and (block is None or delimiter < block.opening):
        # Either side of that line could be the YAML, and a wrong guess would drop part of a contract.
        raise bad_input(
            tr(
                "{name}:{first}: the file must open with a `---` line, since line {delimiter} is one. Put the YAML"
                " between two such lines, at the top.",
                name=name,
                first=first + 1,
                delimiter=delimiter + 1,
            )
        )
    if block is not None:
        return _split_code_block(lines, block)
    return DocumentParts(yaml=text.removesuffix("\n") + "\n", prose="", lines_before_yaml=0)


def _first_filled_line(lines: Sequence[str]) -> int | None:
    for index, line in enumerate(lines):
        if line.strip():
            return index
    return None


def _find_delimiter(lines: Sequence[str], start: int) -> int | None:
    for index in range(start, len(lines)):
        if _DELIMITER.fullmatch(lines[index]):
            return index
    return None


def _as_text(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _split_at(lines: Sequence[str], opening: int, closing: int) -> DocumentParts:
    yaml = _as_text(lines[opening + 1 : closing])
    prose = "\n".join(lines[closing + 1 :])
    return DocumentParts(yaml, prose, lines_before_yaml=opening + 1)


def _code_blocks(lines: Sequence[str], name: str) -> list[_CodeBlock]:
    blocks = []
    index = 0
    while index < len(lines):
        fence = _CODE_FENCE.fullmatch(lines[index])
        if fence is not None:
            closing = _find_closing_fence(lines, index, fence["marker"])
            if closing is None:
                raise bad_input(
                    tr(
                        "{name}:{index}: the Markdown fence that opens here is never closed. Add a line of {marker}"
                        " where the block ends, or remove this line.",
                        name=name,
                        index=index + 1,
                        marker=fence["marker"],
                    )
                )
            blocks.append(_CodeBlock(fence["language"].lower(), index, closing))
            index = closing
        index += 1
    return blocks


def _find_closing_fence(lines: Sequence[str], opening: int, marker: str) -> int | None:
    """A pasted document may have code blocks in its own prose, so a fence that names a language opens an inner one."""
    depth = 1
    for index in range(opening + 1, len(lines)):
        fence = _CODE_FENCE.fullmatch(lines[index])
        if fence is None or not fence["marker"].startswith(marker):
            continue
        if fence["language"]:
            depth += 1
        else:
            depth -= 1
        if depth == 0:
            return index
    return None


def _choose_code_block(blocks: Sequence[_CodeBlock], name: str) -> _CodeBlock | None:
    candidates = [block for block in blocks if block.language in _DOCUMENT_LANGUAGES]
    if not candidates:
        candidates = [block for block in blocks if not block.language]
    if not candidates:
        return None
    if len(candidates) > 1:
        first_line = candidates[0].opening + 1
        second_line = candidates[1].opening + 1
        raise bad_input(
            tr(
                "{name}:{second_line}: this code block and the one at line {first_line} could each hold the YAML. Keep"
                " only the one that you mean.",
                name=name,
                second_line=second_line,
                first_line=first_line,
            )
        )
    return candidates[0]


def _split_code_block(lines: Sequence[str], block: _CodeBlock) -> DocumentParts:
    """The block holds either YAML or a whole document. The text around the block joins the prose."""
    body = lines[block.opening + 1 : block.closing]
    yaml_start = 0
    yaml_end = len(body)
    first = _first_filled_line(body)
    if first is not None and _DELIMITER.fullmatch(body[first]):
        yaml_start = first + 1
        yaml_end = _find_delimiter(body, yaml_start) or len(body)
    before = _as_text(lines[: block.opening])
    inner_prose = _as_text(body[yaml_end + 1 :])
    after = "\n".join(lines[block.closing + 1 :])
    return DocumentParts(
        yaml=_as_text(body[yaml_start:yaml_end]),
        prose=before + inner_prose + after,
        lines_before_yaml=block.opening + 1 + yaml_start,
    )
