"""The journal's entries, and deciding them again with no side effect."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from geness.supervisor.actor_pool import RULES
from geness_protocols import events, messages
from geness_protocols.decision import RULES_VERSION, Decision, settle
from geness_protocols.effects import Effect
from geness_protocols.messages import Message
from geness_protocols.task import Task

Entry = dict[str, Any]


def entry(seq: int, message: Message, decision: Decision) -> Entry:
    """It carries its own telling, so that it can be read whatever becomes of the rules."""
    return {
        "seq": seq,
        "at": message.at,
        "rules": RULES_VERSION,
        "to": message.recipient,
        "type": type(message).__name__,
        "message": message.model_dump(mode="json"),
        "events": [
            {"type": type(e).__name__, "told": e.describe(), "data": e.model_dump(mode="json")} for e in decision.events
        ],
        "effect": decision.effect and decision.effect.model_dump(mode="json"),
    }


def _decided(recorded: Entry) -> Decision:
    """In today's types, where a field that is newer than the entry has its default."""
    told = tuple(getattr(events, event["type"]).model_validate(event["data"]) for event in recorded["events"])
    return Decision(told, _effects().validate_python(recorded["effect"]))


@cache
def _effects() -> TypeAdapter[Effect | None]:
    return TypeAdapter(Effect | None)


def first_difference(task_id: str, entries: Iterable[Entry]) -> str | None:
    task = Task(id=task_id)
    for recorded in entries:
        where = f"#{recorded['seq']} {recorded['type']}"
        try:
            message = getattr(messages, recorded["type"]).model_validate(recorded["message"])
            decided = _decided(recorded)
        except (AttributeError, ValueError):
            return f"{where} is not a valid entry."
        decision = RULES[message.recipient](task, message)
        if not isinstance(decision, Decision):
            return f"{where} is now refused: {' '.join(decision.reasons)}"
        if _decided(again := entry(task.seq + 1, message, decision)) != decided:
            was, now = (", ".join(event["type"] for event in each["events"]) for each in (recorded, again))
            return f"{where} gave {was or 'no event'}, and now gives {'other values' if was == now else now or 'none'}."
        task = settle(task, message, decision)
    return None
