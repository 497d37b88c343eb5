"""The built-in questions of an interview, and how further questions and facts are added."""

import re
from collections.abc import Iterable

from geness_protocols.agreement.interview import Entry, Fact, Ledger, Provenance, Question, Topic
from geness_protocols.replies import BriefReply, Gap
from geness_protocols.task.state import Opening
from geness_protocols.wording import tr, tr_noop

_ESSENTIAL_QUESTIONS: dict[Topic, str] = {
    "goal": tr_noop("What will be true when this is done?"),
    "scope": tr_noop("Which files or folders may change? Name paths or globs."),
    "failure": tr_noop("What should happen on bad input or in an edge case?"),
    "verification": tr_noop("Which command fails today and will pass when this is done?"),
    "non_goals": tr_noop("What is deliberately left out?"),
}
_DEFAULT_RECOMMENDATIONS: dict[Topic, str] = {
    "failure": tr_noop("Keep today's behaviour for those."),
    "non_goals": tr_noop("Anything that the goal doesn't need."),
}


def new_ledger(opening: Opening, facts: tuple[Fact, ...], hosted: bool) -> Ledger:
    """Returns a ledger with the repository's facts, the essential questions, and an imported spec's open points."""
    imported = opening.imported
    from_spec = imported is not None and bool(imported.requirements and imported.open_points)
    ledger = _with_facts(Ledger(topic=opening.title, hosted=hosted, from_spec=from_spec), facts)
    if not from_spec:
        for topic, text in _ESSENTIAL_QUESTIONS.items():
            recommended = _recommend(topic, opening.title, facts)
            is_detected = any(fact.suggests == topic and fact.is_sure for fact in facts)
            question = Question(topic=topic, text=tr(text), recommended=recommended, essential=True)
            ledger = add_question(ledger, question.replace(blocking=not is_detected))
    if imported:
        for point in imported.open_points:
            ledger = add_question(ledger, Question(topic="assumptions", text=point.text))
    return ledger


def drafters_ledger(title: str, facts: tuple[Fact, ...], questions: tuple[Gap, ...]) -> Ledger:
    """Returns a ledger with the repository's facts, and no questions but the drafter's."""
    ledger = _with_facts(Ledger(topic=title, for_drafter=True), facts)
    return add_gaps(ledger, questions)


def _with_facts(ledger: Ledger, facts: tuple[Fact, ...]) -> Ledger:
    for fact in facts:
        ledger = add_fact(ledger, fact.text, "from-code", f"{fact.path}: {fact.quote}")
    return ledger


def _recommend(topic: Topic, title: str, facts: tuple[Fact, ...]) -> str | None:
    if topic == "goal":
        return title
    for fact in facts:
        if fact.suggests == topic:
            return fact.suggestion
    return tr(_DEFAULT_RECOMMENDATIONS[topic]) if topic in _DEFAULT_RECOMMENDATIONS else None


def next_id(prefix: str, existing: Iterable[Entry | Question]) -> str:
    count = sum(item.id.startswith(prefix) for item in existing)
    return f"{prefix}-{count + 1:03}"


def _comparable(text: str) -> str:
    """Returns the text without case, spaces or punctuation."""
    return re.sub(r"\W+", "", text.casefold())


def find_same_question(ledger: Ledger, text: str) -> Question | None:
    wanted = _comparable(text)
    for question in ledger.questions:
        if _comparable(question.english or question.text) == wanted:
            return question
    return None


def add_question(ledger: Ledger, question: Question) -> Ledger:
    """Adds a question that was never asked. Asking an open one again can make it block, and a closed one stays so."""
    earlier = find_same_question(ledger, question.english or question.text)
    if earlier is None:
        prefix = "F" if question.lane else "Q"
        numbered = question.replace(id=next_id(prefix, ledger.questions))
        return ledger.replace(questions=(*ledger.questions, numbered))
    if earlier.status == "open" and question.blocking:
        return update_question(ledger, earlier.id, blocking=True, severity=question.severity or earlier.severity)
    return ledger


def update_question(ledger: Ledger, question_id: str, **changes: object) -> Ledger:
    questions = []
    for question in ledger.questions:
        if question.id == question_id:
            question = question.replace(**changes)
        questions.append(question)
    return ledger.replace(questions=tuple(questions))


def add_gaps(ledger: Ledger, gaps: tuple[Gap, ...]) -> Ledger:
    """Adds a model's questions. A contradiction always blocks."""
    for gap in gaps:
        blocking = gap.blocking or gap.topic == "contradiction"
        ledger = add_question(ledger, Question(**dict(gap)).replace(blocking=blocking))
    return ledger


def ask_about_restatement(ledger: Ledger, note: str | None) -> Ledger:
    """Asks what is wrong with a restatement that the user rejected, and recommends their note as the answer."""
    text = tr('What is wrong or missing in "{restatement}"?', restatement=ledger.restatement)
    question = Question(id=next_id("Q", ledger.questions), topic="outputs", text=text, recommended=note)
    return ledger.replace(questions=(*ledger.questions, question), restated_by_user=False)


def ask_after_all(ledger: Ledger) -> Ledger:
    """Asks the questions whose answers were assumed, since one of those may be what the user disagrees with."""
    for question in ledger.assumed:
        ledger = update_question(ledger, question.id, blocking=True)
    return ledger


def add_fact(
    ledger: Ledger, text: str, provenance: Provenance, source: str, question: Question | None = None
) -> Ledger:
    """Adds a fact. It settles a question of fact, but only recommends an answer to a question of intent."""
    known_facts = {_comparable(fact.text) for fact in ledger.facts}
    if _comparable(text) not in known_facts:
        topic: Topic = question.topic if question else "assumptions"
        fact = Entry(id=next_id("K", ledger.entries), topic=topic, text=text, provenance=provenance, source=source)
        ledger = ledger.replace(entries=(*ledger.entries, fact), revision=ledger.revision + 1)

    if question is None or question.status != "open":
        return ledger
    if question.factual and not ledger.user_due:
        ledger = update_question(ledger, question.id, status="answered")
        return ledger.replace(non_user_streak=ledger.non_user_streak + 1)
    if question in ledger.assumed:
        return ledger  # A fact is a statement, and can't stand in for the paths or the command that are assumed.
    return update_question(ledger, question.id, recommended=text)


def add_advice(ledger: Ledger, reply: BriefReply) -> Ledger:
    """Adds the brief role's facts, recommendations and questions."""
    for fact in reply.facts:
        question = ledger.question(fact.answers or "")
        ledger = add_fact(ledger, fact.text, "from-code", f"{fact.path}: {fact.quote}", question)
    # The user is always asked about failures, either by the built-in question or by a more exact one of the role's.
    assumable: set[Topic] = {"scope", "verification", "non_goals"}
    if any(gap.blocking and gap.topic == "failure" for gap in reply.questions):
        assumable.add("failure")
    for recommendation in reply.recommendations:
        question = ledger.question(recommendation.question)
        if question is None or question.status != "open":
            continue
        ledger = update_question(ledger, question.id, recommended=recommendation.answer)
        if question.essential and question.topic in assumable:
            ledger = update_question(ledger, question.id, blocking=False).replace(revision=ledger.revision + 1)
    return add_gaps(ledger, reply.questions)
