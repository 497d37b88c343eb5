"""The formats in which `gee trace` prints a task's journal."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import orjson

from geness.documents.escaping import label
from geness.reports.answer import RoutedSentenceData
from geness.supervisor.replay import Entry
from geness_protocols import events
from geness_protocols.task import messages

TraceFormat = Literal["text", "jsonl", "mermaid"]

_LONGEST_NOTE = 70


class StoryLine(NamedTuple):
    """One event. `prefix` has its sequence number, its time and its actor, and ends in a space."""

    prefix: str
    text: str


def _is_a(record: dict[str, Any], kind: type) -> bool:
    """Whether a journal entry or event is of this class. The journal stores the name of each one's class."""
    return bool(record["type"] == kind.__name__)


def _describe_route(routed: RoutedSentenceData) -> str:
    said = f'"{" ".join(routed["sentence"].split())}"'
    if routed["chosen"]:
        return f"the user chose {routed['intent']} for {said}"
    if routed["intent"] is None:
        return f"{said} could mean {' or '.join(routed['candidates'])}"
    if routed["matched"]:
        return f"{said} means {routed['intent']} (by: {', '.join(routed['matched'])})"
    return f"{said} means {routed['intent']}"


def _routes_after(seq: int, routes: Sequence[RoutedSentenceData]) -> list[RoutedSentenceData]:
    return [routed for routed in routes if routed["after_seq"] == seq]


def _route_lines(seq: int, routes: Sequence[RoutedSentenceData]) -> Iterator[StoryLine]:
    for routed in _routes_after(seq, routes):
        yield StoryLine(f"{'':>3} {routed['at'][11:19]} {'router':<13} ", _describe_route(routed))


def story(entries: list[Entry], routes: Sequence[RoutedSentenceData] = ()) -> Iterator[StoryLine]:
    yield from _route_lines(0, routes)
    for entry in entries:
        time_of_day = entry["at"][11:19]
        prefix = f"{entry['seq']:>3} {time_of_day} {entry['to']:<13} "
        for event in entry["events"]:
            # A run also resumes its task between its own steps, which is not worth a line.
            routine = _is_a(event, events.TaskResumed) and not _is_a(entry, messages.StartRun)
            if event["told"] and not routine:
                yield StoryLine(prefix, " ".join(event["told"].split()))
        yield from _route_lines(entry["seq"], routes)


def _mermaid_routes(seq: int, routes: Sequence[RoutedSentenceData]) -> Iterator[str]:
    for routed in _routes_after(seq, routes):
        yield f"  user->>router: {label(_describe_route(routed), _LONGEST_NOTE)}"


def _mermaid_lines(entries: list[Entry], routes: Sequence[RoutedSentenceData]) -> Iterator[str]:
    yield "sequenceDiagram"
    yield from _mermaid_routes(0, routes)
    for entry in entries:
        actor = entry["to"]
        is_effect_result = "op" in entry["message"]
        sender = "supervisor" if is_effect_result or _is_a(entry, messages.ClaimLease) else "user"
        yield f"  {sender}->>{actor}: {entry['type']}"
        for event in entry["events"]:
            if event["told"]:
                yield f"  Note over {actor}: {label(event['told'], _LONGEST_NOTE)}"
        if entry["effect"]:
            yield f"  {actor}-->>supervisor: {entry['effect']['do']}"
        yield from _mermaid_routes(entry["seq"], routes)


def format_trace(entries: list[Entry], routes: Sequence[RoutedSentenceData], form: TraceFormat) -> str:
    match form:
        case "text":
            return "\n".join(line.prefix + line.text for line in story(entries, routes))
        case "jsonl":
            return "\n".join(orjson.dumps(entry).decode() for entry in entries)
        case "mermaid":
            return "\n".join(_mermaid_lines(entries, routes))
