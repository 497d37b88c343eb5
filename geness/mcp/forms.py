"""The forms on which a user decides. Each has a required field, because a host may accept an empty form by itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Literal

from mcp.server.mcpserver import Context, Elicit
from pydantic import Field, create_model

from geness.text import visible, width

_APPROVAL: dict[str, Any] = {"decision": (Literal["not now", "approve"], Field(title="Decision"))}
_SIGHTING: dict[str, Any] = {
    "decision": (Literal["fail", "pass"], Field(title="You found")),
    "note": (str, Field(title="You saw")),
}
# Claude Code shows four lines of a form's message, and one of each field's value and description.
_CLIPPING_CLIENT = "claude-code"
_FIELD_CELLS = 52
_MOST_FIELDS = 100


@dataclass(frozen=True)
class Question:
    """A decision in Geness's own words. `subject` ties an answer to it, and is a digest or a lesson's id."""

    title: str
    subject: str
    rows: list[tuple[str, str]]
    task: str = ""
    kind: str = ""
    criterion: str = ""


def _pieces(text: str) -> Iterator[str]:
    """Short enough to be shown whole."""
    while width(text) > _FIELD_CELLS:
        room = next(size for size in range(_FIELD_CELLS, 0, -1) if width(text[:size]) <= _FIELD_CELLS)
        cut = text.rfind(" ", room // 2, room) + 1 or room
        yield text[:cut]
        text = text[cut:]
    yield text or " "


def _as_fields(rows: list[tuple[str, str]]) -> dict[str, Any]:
    """Each two lines as a choice of one value, which is already made."""
    groups: list[tuple[str, list[str]]] = []
    for label, text in rows:
        groups += [(label or "·", [])] if label or not groups else []
        groups[-1][1].extend(_pieces(text))
    fields = [
        (Literal[line], Field(line, title="·" if number else label[:12], description=more))
        for label, lines in groups
        for number, (line, more) in enumerate(zip_longest(lines[::2], lines[1::2]))
    ]
    return {f"shown{number}": field for number, field in enumerate(fields)}


def form(context: Context, asked: Question | None) -> Elicit[Any] | None:
    """None where the host can't show the whole question, which leaves it to the user's terminal."""
    if asked is None or not context.client_capabilities or context.client_capabilities.elicitation is None:
        return None
    rows = [(visible(label), visible(text)) for label, text in asked.rows]
    choice = _SIGHTING if asked.kind == "observation" else _APPROVAL
    client = context.session.client_params
    if client is None or client.client_info.name != _CLIPPING_CLIENT:
        lines = (f"{f'{label}:' if label else ' '} {text}" for label, text in rows)
        return Elicit("\n".join([asked.title, *lines, asked.subject]), create_model("Decision", **choice))
    fields = _as_fields(rows)
    whole = Elicit(f"{asked.title}\n{asked.subject}", create_model("Decision", **fields, **choice))
    return whole if len(fields) <= _MOST_FIELDS else None
