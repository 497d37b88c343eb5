"""Finds the questions that a spec leaves open."""

import re
from collections.abc import Iterator

from geness.specs.markdown import Block, Section
from geness.specs.reading import folded, one_line
from geness.text import clipped

_BRACKETED = re.compile(r"[\[【](?P<label>[^\[\]【】:：]{2,40})(?:[:：]\s*(?P<question>[^\[\]【】]*))?[\]】]")
_MARKER_WORDS = re.compile(
    r"clarif|aclara|esclarec|klärung|уточн|^TBD$|^OPEN QUESTION$"
    r"|澄清|釐清|待确认|待確認|要確認|明確化|명확화|확인 ?필요",
    re.IGNORECASE,
)
# Spec Kit's first template explains the marker with this example, and many specs still hold that explanation.
_TEMPLATE_EXAMPLE = "specific question"
_OPEN_QUESTIONS_HEADING = re.compile(
    r"open (questions|points|issues)|offene fragen|questions ouvertes|preguntas abiertas|questões em aberto"
    r"|미해결|미결|열린 질문|未解決|未決|未解决|开放问题|待解决|待定问题",
    re.IGNORECASE,
)
_LONGEST_QUOTATION = 400


def in_block(block: Block) -> Iterator[str]:
    """Yields a question for each marker such as `[NEEDS CLARIFICATION: how long?]`, with the text around it."""
    for match in _BRACKETED.finditer(block.prose):
        question = one_line(match["question"] or "")
        is_question = folded(question).endswith("?")
        is_marker = _MARKER_WORDS.search(match["label"]) or (is_question and match["label"].isupper())
        # Without a question, it may be a word in brackets, or a checklist's "No [NEEDS CLARIFICATION] remains".
        is_only_mentioned = not question and (block.has_checkbox or match["label"].islower())
        if is_marker and not is_only_mentioned and question != _TEMPLATE_EXAMPLE:
            yield _with_context(block, match["label"], question)


def _with_context(block: Block, label: str, question: str) -> str:
    """Quotes the text around a marker, since a question such as "how long?" means nothing alone."""
    asked = question
    pieces = []
    position = 0
    for match in _BRACKETED.finditer(block.text):
        if match["label"] != label:
            continue
        pieces.append(block.text[position : match.start()])
        position = match.end()
        # The block's prose lacks its code, so the question is taken again from the full text.
        if one_line(re.sub(r"`+[^`]*`+", "", match["question"] or "")) == question:
            asked = one_line(match["question"] or "")
    pieces.append(block.text[position:])
    context = clipped(one_line("…".join(pieces)), _LONGEST_QUOTATION)
    if not any(map(str.isalnum, context)):
        return asked or "A point is marked as unclear. What is the decision?"
    return f'''{asked or "This is marked as unclear. What is the decision?"} (in "{context}")'''


def listed_in(section: Section) -> Iterator[str]:
    """Yields the questions under a heading such as `Open Questions`. One with more text after it has its answer."""
    if not _OPEN_QUESTIONS_HEADING.search(section.title):
        return
    for block in section.blocks:
        if block.is_item and not block.is_ticked and folded(block.text).endswith("?"):
            yield one_line(block.text)
