"""The router, which decides without a model what command an English or Korean sentence means."""

import re
import unicodedata
from typing import NamedTuple

from geness_protocols.task import router_words as words
from geness_protocols.task.router_words import INTENTS

__all__ = ["INTENTS", "Route", "is_clear_request", "route"]

_MAX_CHARACTERS = 2000
_SUBJECT_WORDS_OF_A_CLEAR_REQUEST = 4
# A number, a quotation, a flag, or a name from the code.
_CONCRETE_DETAIL = re.compile(r"""\d|[`"]|\s--\w|\w[_./]\w|\w\(|[a-z][A-Z]""")

# In "approve the plan", the plan is only what the verb acts on.
_VERB_INTENTS = {"approve", "reject", "reopen", "impl", "resume", "status"}
_OBJECT_INTENTS = {"brief", "plan", "contract"}
# The verbs of these intents also describe features, as in "set up CI".
_EVERYDAY_INTENTS = {"setup", "impl", "verify", "done", "reopen", "resume"}
# These intents answer a question better than the task's status does.
_REPORT_INTENTS = {"tasks", "lessons", "config", "trace", "handoff"}
# These only show something, so a sentence that asks for a change doesn't mean them.
_SHOWING_INTENTS = {"tasks", "lessons", "config", "trace", "status"}

# The name of each intent that a sentence mentions, with the words that mention it.
Mentions = dict[str, re.Match[str]]


class Route(NamedTuple):
    """`intent` is None unless exactly one fits. `request` marks a sentence that describes new work."""

    intent: str | None
    candidates: tuple[str, ...] = ()
    matched: tuple[str, ...] = ()
    request: bool = False


_UNCLEAR = Route(None, ("status", "brief"))


def route(sentence: str) -> Route:
    text = _without_task_description(_normalize(sentence))
    if words.NEGATED_SENTENCE.search(text):
        return _UNCLEAR

    mentions = _mentioned_intents(text)
    subject = _subject_words(text)
    work = words.WORK.search(text) or words.WISH.search(text)
    if subject and work:
        return _route_new_work(text, work, mentions)
    if words.NEGATIVE_WORD.search(text):
        return _UNCLEAR
    if words.STOP.search(text) and mentions.keys().isdisjoint({"pause", "cancel"}):
        return _route_stop(subject)
    if not mentions:
        return Route(None, ("brief", "status"), request=bool(subject))

    question = words.STATE_QUESTION.search(text)
    if question and mentions.keys().isdisjoint(_REPORT_INTENTS):
        return Route("status", ("status",), (question[0].strip(),))
    return _route_command(text, mentions, subject)


def is_clear_request(sentence: str) -> bool:
    """Whether a sentence asks for new work in enough detail that a contract can be drafted with no interview."""
    found = route(sentence)
    if not found.request or found.intent not in ("brief", "contract"):
        return False
    text = _normalize(sentence)
    if words.SMALL_WORK.search(text):
        return True
    if not words.WORK.search(text):
        return False
    return bool(_CONCRETE_DETAIL.search(sentence)) or len(_subject_words(text)) >= _SUBJECT_WORDS_OF_A_CLEAR_REQUEST


def _normalize(sentence: str) -> str:
    """Returns the sentence in lower case, without punctuation or a leading `gee`."""
    text = unicodedata.normalize("NFKC", sentence[:_MAX_CHARACTERS])
    text = text.casefold().replace("’", "'")
    text = re.sub(r"^\s*/?gee[: ]|[?!.,~]", " ", text)
    return " ".join(text.split())


def _without_task_description(text: str) -> str:
    """Drops words such as "where it stopped", if the rest of the sentence asks to resume, and for no new work."""
    if words.WORK.search(text):
        return text
    rest = " ".join(words.STOPPED_TASK.sub(" ", text).split())
    cued, hinted = _find_mentions(rest)
    if "resume" in cued or "resume" in hinted:
        return rest
    return text


def _find_mentions(text: str) -> tuple[Mentions, Mentions]:
    """Returns the intents whose cues are in the text, and those whose hints are."""
    cued = {}
    hinted = {}
    for intent in INTENTS:
        if cue := intent.cues.search(text):
            cued[intent.name] = cue
        if hint := intent.hints.search(text):
            hinted[intent.name] = hint
    # In "split this into tasks", the name of one command is part of a phrase for another.
    return {name: cue for name, cue in cued.items() if not _lies_within_another(cue, cued)}, hinted


def _lies_within_another(cue: re.Match[str], cued: Mentions) -> bool:
    longer = [other for other in cued.values() if len(other[0]) > len(cue[0])]
    return any(other.start() <= cue.start() < other.end() for other in longer)


def _mentioned_intents(text: str) -> Mentions:
    cued, hinted = _find_mentions(text)
    joins_commands = words.CONJUNCTION.search(words.FALSE_CONJUNCTION.sub("", text))
    if joins_commands:
        return hinted | cued
    if cued.keys() == {"plan"} and "impl" in hinted and words.EXECUTE_THE_PLAN.search(text):
        return {"impl": hinted["impl"]}

    mentions = cued or hinted
    if mentions.keys().isdisjoint(_VERB_INTENTS):
        return mentions
    return {name: mention for name, mention in mentions.items() if name not in _OBJECT_INTENTS}


def _subject_words(text: str) -> list[str]:
    """Returns the words that the router doesn't know. They name the thing that the sentence is about."""
    known_patterns = [f"{intent.cues.pattern}|{intent.hints.pattern}" for intent in INTENTS]
    known_patterns += [words.WORK.pattern, words.WISH.pattern, words.STOP.pattern]
    for pattern in known_patterns:
        with_korean_ending = f"(?:{pattern})[가-힣]*"
        text = re.sub(with_korean_ending, " ", text)
    text = words.FILLER.sub(" ", text)
    return re.findall(r"\w+", text)


def _is_main_verb(text: str, mention: re.Match[str], work: re.Match[str]) -> bool:
    """Whether a command word stands where the sentence has its verb, which is first in English and last in Korean."""
    if mention[0].isascii() and work[0].isascii():
        text_before = text[: mention.start()]
        return mention.start() < work.start() and not _subject_words(text_before)
    return mention.start() > work.start() and not words.WORK.search(text, mention.start())


def _route_new_work(text: str, work: re.Match[str], mentions: Mentions) -> Route:
    """Routes a request for work, unless a command word may be its main verb, as in "verify the login fix"."""
    intent = "brief"
    matched = work[0]
    if small_work := words.SMALL_WORK.search(text):
        intent = "contract"
        matched = small_work[0]

    is_only_a_wish = not words.WORK.match(work[0])
    other_intents = []
    for name, mention in mentions.items():
        if name != intent and (is_only_a_wish or _is_main_verb(text, mention, work)):
            other_intents.append(name)
    return _choose([*other_intents, intent], (matched,), request=True)


def _route_stop(subject: list[str]) -> Route:
    candidates = ["pause", "cancel"]
    if subject:
        candidates.append("brief")
    return _choose(candidates, ("stop",), request=bool(subject))


def _route_command(text: str, mentions: Mentions, subject: list[str]) -> Route:
    """Routes a command. Words that it doesn't account for may describe new work, as in "dark mode in the settings"."""
    tolerated_words = 1
    if mentions.keys() & _EVERYDAY_INTENTS:
        tolerated_words = 0
    may_be_new_work = len(subject) > tolerated_words or _has_a_verb_of_its_own(text, mentions, subject)

    candidates = list(mentions)
    if may_be_new_work and "brief" not in candidates:
        candidates.append("brief")
    matched = tuple(mention[0] for mention in mentions.values())
    return _choose(candidates, matched, request=may_be_new_work)


def _has_a_verb_of_its_own(text: str, mentions: Mentions, subject: list[str]) -> bool:
    """Whether a command's name is only what the sentence acts on, as in "merge the tasks" or "delete the history"."""
    if words.WORK.search(text) and mentions.keys() <= _SHOWING_INTENTS:
        return True
    # The verb comes first in English, and last in Korean.
    said = text.removeprefix("please ").split()
    return any(word == (said[0] if word.isascii() else said[-1]) for word in subject)


def _choose(candidates: list[str], matched: tuple[str, ...], request: bool) -> Route:
    if len(candidates) == 1:
        return Route(candidates[0], tuple(candidates), matched, request)
    return Route(None, tuple(candidates), matched, request)
