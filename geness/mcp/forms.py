"""The MCP forms on which a user decides.

Every form has a required field, because a host may accept an empty form by itself. A known host clips a long message,
so there the text goes into fields of a size that the host shows in full.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Literal, assert_never

from mcp.server.mcpserver import (
    AcceptedElicitation,
    CancelledElicitation,
    Context,
    DeclinedElicitation,
    Elicit,
    ElicitationResult,
)
from pydantic import ConfigDict, Field, create_model

from geness.reports.style import shown_label
from geness.text import visible, width
from geness_protocols.wording import tr, tr_noop

# A label and a text. A row with an empty label continues the one before it.
Row = tuple[str, str]
# The definitions of a pydantic model's fields, by name.
Fields = dict[str, Any]

# Why a form that was sent brought no result.
REFUSED = tr_noop("The host refused to show the form.")
INVALID_REPLY = tr_noop("The form came back with no decision, so the host may not have shown it.")

_MAX_LINES = 200
_MAX_LABEL_LENGTH = 12
_CONTINUATION_LABEL = "·"
_INDENT = "  "


@dataclass(frozen=True)
class Question:
    """A decision in Geness's own words. `subject` ties an answer to it, and is a digest or a lesson's id."""

    title: str
    subject: str
    rows: list[Row]
    task: str = ""
    kind: str = ""
    criterion: str = ""


@dataclass(frozen=True)
class _Section:
    label: str
    texts: list[str]


def form(context: Context, asked: Question | None) -> Elicit[Any] | None:
    """Returns the form for a question, or None if the client can't show all of it."""
    capabilities = context.client_capabilities
    if asked is None or capabilities is None or capabilities.elicitation is None:
        return None
    client = context.session.client_params
    if client is None:
        return form_for_client("", asked)
    return form_for_client(client.client_info.name, asked)


def form_for_client(client_name: str, asked: Question) -> Elicit[Any] | None:
    # The server imports this module at start-up, and its list of tools shouldn't wait for the hosts' modules.
    from geness.agents import hosts
    from geness.agents.host import PagedForm, ScrollingForm

    # The subject is part of the message, because MCP accepts an answer only for the very form that it was given to.
    sections = _sections(asked)
    title = asked.title
    decision_fields = _decision_fields(asked)
    layout = hosts.form_layout(client_name)
    match layout:
        case None:
            message = "\n".join([title, *_labelled_lines(sections), asked.subject])
            return _elicit(message, decision_fields)
        case ScrollingForm(line_width):
            text_fields = _line_fields(sections, line_width)
        case PagedForm(line_width, page_height):
            text_fields = _page_fields(sections, line_width, page_height)
        case _:
            assert_never(layout)
    if text_fields is None:
        return None
    return _elicit(f"{title}\n{asked.subject}", text_fields | decision_fields)


def _decision_fields(asked: Question) -> Fields:
    """The choices are the same in every language, since clients send them back. A translated title explains them."""
    if asked.kind == "observation":
        return {
            "decision": (Literal["fail", "pass"], Field(title=tr("You found"))),
            "note": (str, Field(title=tr("You saw"))),
        }
    return {"decision": (Literal["not now", "approve"], Field(title=tr("Decision")))}


def why_unanswered(result: ElicitationResult[Any]) -> str | None:
    """Returns a sentence for the reply that says why a form brought no decision, or None if it brought one.

    A host that refuses to show a form gives the same answer as a user who dismisses it.
    """
    match result:
        case DeclinedElicitation():
            return tr("The form was declined, by the user or by a host that refused to show it.")
        case CancelledElicitation():
            return tr("The form was cancelled, by the user or by a host that couldn't show it.")
        case AcceptedElicitation(data=None):
            return tr("No form was shown, because this client has no forms or the text is too long for them.")
    return None


def _elicit(message: str, fields: Fields) -> Elicit[Any]:
    config = ConfigDict(json_schema_extra=_remove_title)
    return Elicit(message, create_model("Decision", __config__=config, **fields))


def _remove_title(schema: dict[str, Any]) -> None:
    """MCP defines no `title` at the root of a form's schema, and a strict client refuses a form that has one."""
    schema.pop("title", None)


def _sections(asked: Question) -> list[_Section]:
    """Groups the rows under their labels."""
    sections: list[_Section] = []
    for label, text in asked.rows:
        if label or not sections:
            sections.append(_Section(visible(label), []))
        sections[-1].texts.append(visible(text))
    return [_Section(shown_label(section.label), section.texts) for section in sections]


def _labelled_lines(sections: list[_Section]) -> list[str]:
    lines = []
    for section in sections:
        prefix = f"{section.label}: " if section.label else _INDENT
        for text in section.texts:
            lines.append(prefix + text)
            prefix = _INDENT
    return lines


def _line_fields(sections: list[_Section], line_width: int) -> Fields | None:
    """Puts two lines in each field: one as its only, preselected value, and one as its description."""
    fields: Fields = {}
    for section in sections:
        lines = []
        for text in section.texts:
            lines += _wrap(text, line_width, _quoted_width)
        title = section.label[:_MAX_LABEL_LENGTH] or _CONTINUATION_LABEL
        for first, second in zip_longest(lines[::2], lines[1::2]):
            fields[_field_name(len(fields))] = (Literal[first], Field(first, title=title, description=second))
            title = _CONTINUATION_LABEL
    if len(fields) * 2 > _MAX_LINES:
        return None
    return fields


def _page_fields(sections: list[_Section], line_width: int, page_height: int) -> Fields | None:
    """Puts a page in each field's description. The fields are required, so no page can be skipped."""
    lines = []
    for line in _labelled_lines(sections):
        first, *rest = _wrap(line, line_width - len(_INDENT), width)
        lines.append(first)
        lines += [_INDENT + piece for piece in rest]
    if len(lines) > _MAX_LINES:
        return None

    pages = [lines[start : start + page_height] for start in range(0, len(lines), page_height)]
    fields: Fields = {}
    for number, page in enumerate(pages, 1):
        field = Field(
            title=tr("Page {number} of {count}", number=number, count=len(pages)), description="\n".join(page)
        )
        fields[_field_name(number)] = (Literal["continue"], field)
    return fields


def _field_name(number: int) -> str:
    """Returns a name that sorts by its number and before `decision`, for a host that orders fields by name."""
    return f"content{number:03}"


def _quoted_width(text: str) -> int:
    return width(json.dumps(text, ensure_ascii=False))


def _wrap(text: str, line_width: int, measure: Callable[[str], int]) -> list[str]:
    """Splits a text into lines of at most `line_width` cells, after a space if possible, and drops nothing."""
    lines = []
    line = ""
    for character in text:
        while measure(line + character) > line_width:
            cut = line.rfind(" ", len(line) // 2) + 1 or len(line)
            lines.append(line[:cut])
            line = line[cut:]
        line += character
    lines.append(line or " ")
    return lines
