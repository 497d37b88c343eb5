"""The questions of an interview: the built-in ones, and how others may join them."""

import re
from collections.abc import Iterable

from geness_protocols.interview import Entry, Fact, Ledger, Provenance, Question, Topic
from geness_protocols.replies import BriefReply, Gap

# These bound what a model can add. They never close an interview.
MOST_BLOCKING = 17
MOST_QUESTIONS = 80

_BUILT_IN: dict[Topic, tuple[str, str | None]] = {
    "goal": ("What will be true when this is done?", None),
    "scope": ("Which files or folders may change? Name paths or globs.", None),
    "failure": ("What should happen on bad input or in an edge case?", "Keep today's behaviour for those."),
    "verification": ("Which command fails today and will pass when this is done?", None),
    "non_goals": ("What is deliberately left out?", "Anything that the goal doesn't need."),
}


def opening_ledger(topic: str, facts: tuple[Fact, ...], hosted: bool) -> Ledger:
    ledger = Ledger(topic=topic, hosted=hosted)
    for fact in facts:
        ledger = with_fact(ledger, fact.text, "from-code", f"{fact.path}: {fact.quote}")
    suggested = {fact.suggests: fact.suggestion for fact in reversed(facts)} | {"goal": topic}
    essentials = (
        Question(topic=kind, text=text, recommended=suggested.get(kind, usual), essential=True)
        for kind, (text, usual) in _BUILT_IN.items()
    )
    return with_questions(ledger, essentials)


def next_id(prefix: str, taken: Iterable[Entry | Question]) -> str:
    return f"{prefix}-{sum(item.id.startswith(prefix) for item in taken) + 1:03}"


def _gist(text: str) -> str:
    return re.sub(r"\W+", "", text.casefold())


def asked_before(ledger: Ledger, text: str) -> Question | None:
    return next((old for old in ledger.questions if _gist(old.text) == _gist(text)), None)


def with_questions(ledger: Ledger, questions: Iterable[Question]) -> Ledger:
    """Adds those that were never asked. An open one may come to block, and a closed one doesn't return."""
    for question in questions:
        old = asked_before(ledger, question.text)
        if old is None:
            numbered = question.replace(id=next_id("F" if question.lane else "Q", ledger.questions))
            ledger = ledger.replace(questions=(*ledger.questions, numbered))
        elif old.status == "open" and question.blocking:
            ledger = with_changed(ledger, old.id, blocking=True, severity=question.severity or old.severity)
    return ledger


def with_changed(ledger: Ledger, name: str, **changes: object) -> Ledger:
    return ledger.replace(questions=tuple(q.replace(**changes) if q.id == name else q for q in ledger.questions))


def with_gaps(ledger: Ledger, gaps: tuple[Gap, ...]) -> Ledger:
    """A contradiction always blocks. Other gaps past the bound are kept as optional."""
    for gap in gaps[: max(0, MOST_QUESTIONS - len(ledger.questions))]:
        room = sum(question.blocking and not question.lane for question in ledger.questions) < MOST_BLOCKING
        blocking = gap.topic == "contradiction" or (gap.blocking and room)
        ledger = with_questions(ledger, [Question(**dict(gap) | {"blocking": blocking})])
    return ledger


def with_objection(ledger: Ledger, note: str | None) -> Ledger:
    text = f'What is wrong or missing in "{ledger.restatement}"?'
    question = Question(id=next_id("Q", ledger.questions), topic="outputs", text=text, recommended=note)
    return ledger.replace(questions=(*ledger.questions, question), restated_by_user=False)


def with_fact(ledger: Ledger, text: str, provenance: Provenance, source: str, asked: Question | None = None) -> Ledger:
    """A fact settles a question of fact. For a question of intent it is only a recommendation."""
    if all(_gist(text) != _gist(old.text) for old in ledger.facts):
        topic = asked.topic if asked else "assumptions"
        name = next_id("K", ledger.entries)
        fact = Entry(id=name, topic=topic, text=text, provenance=provenance, source=source)
        ledger = ledger.replace(entries=(*ledger.entries, fact), revision=ledger.revision + 1)
    if asked is None or asked.status != "open":
        return ledger
    if asked.factual and not ledger.user_due:
        return with_changed(ledger, asked.id, status="answered").replace(non_user_streak=ledger.non_user_streak + 1)
    return with_changed(ledger, asked.id, recommended=text)


def advised(ledger: Ledger, reply: BriefReply) -> Ledger:
    """The ledger with the brief role's facts, recommendations and questions."""
    for fact in reply.facts:
        asked = ledger.question(fact.answers or "")
        ledger = with_fact(ledger, fact.text, "from-code", f"{fact.path}: {fact.quote}", asked)
    for advice in reply.recommendations:
        ledger = with_changed(ledger, advice.question, recommended=advice.answer)
    return with_gaps(ledger, reply.questions)
