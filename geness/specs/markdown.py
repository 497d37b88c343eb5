"""Parses Markdown into sections, paragraphs and lists. Comments are dropped, and code is never read as structure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?:[\w-]+:.*\n)(?:.*\n)*?---[ \t]*\n")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_CHECKBOX = re.compile(r"\[([ xX])\]\*? +")
# CommonMark doesn't end bold text between punctuation and a letter, as in `**조건:**잔액`, though its writer meant to.
_UNPARSED_BOLD = re.compile(r"\*\*([^\s*/][^*/]{0,80})\*\*")


BlockKind = Literal["paragraph", "numbered", "bullet", "header", "row", "code"]


@dataclass
class Block:
    """A paragraph, a list item with all that is nested in it, a table's row, or a piece of code."""

    kind: BlockKind
    line: int
    text: str = ""
    # The text without its code and the targets of its links, for finding markers that count only outside code.
    prose: str = ""
    # How many bold phrases it has, such as the three of Given, When and Then.
    bold_phrases: int = 0
    # The number that a numbered item was written with.
    number: str = ""
    has_checkbox: bool = False
    is_ticked: bool = False

    @property
    def is_item(self) -> bool:
        return self.kind in ("numbered", "bullet")


@dataclass(eq=False)
class Section:
    """A heading with its own blocks and the sections below it. The whole document is a section of level 0."""

    title: str
    level: int
    line: int
    blocks: list[Block] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)
    parent: "Section | None" = None

    def walk(self) -> Iterator["Section"]:
        """Yields this section and all below it, in the order of the document."""
        yield self
        for child in self.children:
            yield from child.walk()

    def all_blocks(self) -> Iterator[Block]:
        for section in self.walk():
            yield from section.blocks


def parse(text: str) -> Section:
    # Plain spaces replace those that word processors and input methods insert, which would hide a heading or an item.
    text = text.replace("\N{NO-BREAK SPACE}", " ").replace("\N{IDEOGRAPHIC SPACE}", " ")
    text = _FRONT_MATTER.sub(_as_blank_lines, text)
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    document = Section(title="", level=0, line=1)
    current = document
    for node in SyntaxTreeNode(tokens).children:
        if node.type != "heading":
            current.blocks.extend(_blocks(node))
            continue
        level = int(node.tag.removeprefix("h"))
        while current.level >= level and current.parent:
            current = current.parent
        heading = _block("paragraph", node)
        section = Section(heading.text, level, heading.line, parent=current)
        current.children.append(section)
        current = section
    return document


def _as_blank_lines(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def _blocks(node: SyntaxTreeNode) -> list[Block]:
    match node.type:
        case "ordered_list":
            blocks = [_item("numbered", item) for item in node.children]
        case "bullet_list":
            blocks = [_item("bullet", item) for item in node.children]
        case "table":
            header, *rows = [part for part in node.walk() if part.type == "tr"]
            blocks = [_block("header", header)] + [_block("row", row) for row in rows]
        case "fence" | "code_block":
            blocks = [_block("code", node)]
        case _:
            blocks = [_block("paragraph", node)]
    return [block for block in blocks if block.text]


def _item(kind: BlockKind, node: SyntaxTreeNode) -> Block:
    item = _block(kind, node)
    item.number = node.info
    checkbox = _CHECKBOX.match(item.text)
    if checkbox:
        item.text = item.text[checkbox.end() :]
        item.has_checkbox = True
        item.is_ticked = checkbox[1] != " "
    return item


def _block(kind: BlockKind, node: SyntaxTreeNode) -> Block:
    first_line, _ = node.map or (0, 0)
    bold_phrases = 0
    for part in node.walk():
        if part.type == "strong":
            bold_phrases += 1
        elif part.type == "text":
            bold_phrases += len(_UNPARSED_BOLD.findall(part.content))
    text = _text(node, with_code=True).strip()
    prose = _text(node, with_code=False).strip()
    return Block(kind, first_line + 1, text, prose, bold_phrases)


def _text(node: SyntaxTreeNode, with_code: bool) -> str:
    """Returns a node's words as its writer typed them, without the asterisks of bold text."""
    parts = [_text(child, with_code) for child in node.children]
    inner = "".join(parts)
    match node.type:
        case "fence" | "code_block" | "code_inline" if not with_code:
            return ""
        case "fence" | "code_block":
            return node.content.rstrip("\n")
        case "code_inline":
            return f"{node.markup}{node.content}{node.markup}"
        case "text":
            return _UNPARSED_BOLD.sub(r"\1", node.content)
        case "html_block" | "html_inline":
            return _COMMENT.sub("", node.content).strip()
        case "softbreak" | "hardbreak":
            return "\n"
        case "em" | "strong" if node.markup != "**":
            return f"{node.markup}{inner}{node.markup}"  # It may be a name such as __init__, or a glob.
        case "link" if inner != node.attrs["href"] and with_code:
            return f"{inner} ({node.attrs['href']})"
        case "tr":
            return " | ".join(parts)
        case "bullet_list" | "ordered_list":
            return "\n".join(f"- {part}" for part in parts)
        case "list_item" | "blockquote" | "table" | "thead" | "tbody":
            return "\n".join(filter(None, parts))
    return inner
