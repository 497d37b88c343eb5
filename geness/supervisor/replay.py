"""The journal's entries, and deciding them again with no side effect."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import orjson
from pydantic import TypeAdapter
from pydantic_core import to_json

from geness.supervisor.actor_pool import decide
from geness.translation import language_named
from geness_protocols import events
from geness_protocols.events import Event
from geness_protocols.task import messages
from geness_protocols.task.decision import RULES_VERSION, Decision, settle
from geness_protocols.task.effects import Effect
from geness_protocols.task.messages import Message
from geness_protocols.task.state import Task
from geness_protocols.value import Value
from geness_protocols.wording import current_language, speaking, tr

Entry = dict[str, Any]


def journal_entry(seq: int, message: Message, decision: Decision) -> bytes:
    """An entry holds the description of each event, so that it can be read whatever becomes of the rules."""
    effect = None
    if decision.effect:
        effect = _as_json(decision.effect)
    entry = {
        "seq": seq,
        "at": message.at,
        "rules": RULES_VERSION,
        "language": current_language().code,
        "to": message.recipient,
        "type": type(message).__name__,
        # `Journal.message_types` reads an entry only as far as this key.
        "message": _as_json(message),
        "events": [_event_record(event) for event in decision.events],
        "effect": effect,
    }
    return orjson.dumps(entry)


def _event_record(event: Event) -> dict[str, Any]:
    return {"type": type(event).__name__, "told": event.describe(), "data": _as_json(event)}


def _as_json(value: Value) -> orjson.Fragment:
    """Going straight to text takes far less memory than a dictionary for each of many changed files."""
    return orjson.Fragment(to_json(value))


def _recorded_decision(entry: Entry) -> Decision:
    """Reads a decision in today's types, where a field that is newer than the entry has its default."""
    recorded = [getattr(events, event["type"]).model_validate(event["data"]) for event in entry["events"]]
    return Decision(tuple(recorded), _effect_adapter().validate_python(entry["effect"]))


def _substance(decision: Decision, entry: Entry) -> object:
    """Returns what must be the same when an entry is decided again. Later rules may word a reason differently."""
    if entry["rules"] == RULES_VERSION:
        return decision
    values = [*decision.events, *filter(None, [decision.effect])]
    return [(type(value), _without_reasons(value.model_dump(mode="json"))) for value in values]


def _without_reasons(data: object) -> object:
    if isinstance(data, dict):
        return {key: _without_reasons(value) for key, value in data.items() if key != "reason"}
    if isinstance(data, list):
        return [_without_reasons(value) for value in data]
    return data


@cache
def _effect_adapter() -> TypeAdapter[Effect | None]:
    return TypeAdapter(Effect | None)


def _event_names(entry: Entry) -> str:
    return ", ".join(event["type"] for event in entry["events"])


def first_difference(task_id: str, entries: Iterable[Entry]) -> str | None:
    """Describes the first entry that today's rules decide differently, if there is one."""
    task = Task(id=task_id)
    for entry in entries:
        where = f"#{entry['seq']} {entry['type']}"
        try:
            message = getattr(messages, entry["type"]).model_validate(entry["message"])
            recorded = _recorded_decision(entry)
        except (AttributeError, ValueError):
            return tr("{where} is not a valid entry.", where=where)
        # A decision holds texts, so it is made again in its own language. Earlier releases wrote only English.
        language = language_named(entry.get("language", "en"))
        with speaking(language):
            decision = decide(task, message)
        if not isinstance(decision, Decision):
            return tr("{where} is now refused: {reasons}", where=where, reasons=" ".join(decision.reasons))
        again = orjson.loads(journal_entry(task.seq + 1, message, decision))
        if _substance(_recorded_decision(again), entry) != _substance(recorded, entry):
            then = _event_names(entry) or tr("no event")
            if _event_names(again) == _event_names(entry):
                return tr("{where} gave {then}, and now gives other values.", where=where, then=then)
            return tr(
                "{where} gave {then}, and now gives {event_names}.",
                where=where,
                then=then,
                event_names=_event_names(again) or "none",
            )
        with speaking(language):
            task = settle(task, message, decision)
    return None
