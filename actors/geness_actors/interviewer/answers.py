"""How an answer enters the ledger, and how it is refined, confirmed or superseded."""

import re
import shlex

from geness_actors.interviewer.gaps import add_fact, next_id, update_question
from geness_protocols.agreement.interview import Entry, Ledger, Question, Refinement, Topic
from geness_protocols.agreement.literal_answers import is_non_answer
from geness_protocols.replies import BriefReply, LaneReply
from geness_protocols.task.decision import refuse
from geness_protocols.task.lifecycle import Code, Refusal
from geness_protocols.task.messages import Answer
from geness_protocols.wording import tr, tr_noop

# The subject of an answer that rewrites the restatement.
RESTATEMENT = "restatement"

# Blank text, and the ways in which a model or a script writes an empty value.
_EMPTY = re.compile(r"""[\s\[\]{}()"'`,\u200b\ufeff]*|null""")

_WHAT_TO_NAME: dict[Topic, str] = {
    "scope": tr_noop(
        "{id} needs the files or folders that may change, such as `src/, tests/`, or `**` for all of them."
    ),
    "verification": tr_noop("{id} needs the command that will show that the work is done, such as `npm test`."),
}


def record(ledger: Ledger, answer: Answer) -> Ledger | Refusal:
    text = answer.text.strip()
    if answer.action == "answer" and _EMPTY.fullmatch(text):
        return refuse(Code.BAD_INPUT, tr("An empty answer decides nothing. Say it in words."))
    if answer.action == "answer" and answer.subject == RESTATEMENT:
        return _record_restatement(ledger, text)

    question = find_question(ledger, answer.subject)
    if question is None:
        return _refuse_unknown_subject(ledger, answer.subject)
    if answer.action != "answer":
        return _defer_or_dismiss(ledger, question, answer)
    if answer.provenance != "from-user":
        return _record_fact(ledger, question, answer)
    if _asks_for_paths_or_command(ledger, question) and is_non_answer(text):
        return _ask_again(question)
    return _record_decision(ledger, question, answer)


def _record_restatement(ledger: Ledger, text: str) -> Ledger:
    if text == ledger.restatement:
        return ledger
    return ledger.replace(restatement=text, restated_by_user=True, revision=ledger.revision + 1)


def find_question(ledger: Ledger, subject: str) -> Question | None:
    """Returns the question with this id, or the question that the decision with this id answered."""
    entry = ledger.entry(subject)
    if entry and entry.question:
        return ledger.question(entry.question)
    return ledger.question(subject)


def _refuse_unknown_subject(ledger: Ledger, subject: str) -> Refusal:
    open_ids = [question.id for question in ledger.questions if question.status == "open"]
    listing = ", ".join(open_ids) or "none"
    return refuse(
        Code.BAD_INPUT,
        tr("{subject} is not a question, a finding or a decision. Open: {listing}.", subject=subject, listing=listing),
    )


def _asks_for_paths_or_command(ledger: Ledger, question: Question) -> bool:
    """Only Geness's own questions are known to. A model's question on the same topic may well expect "yes"."""
    return question.topic in _WHAT_TO_NAME and not ledger.is_free_form(question)


def _ask_again(question: Question) -> Refusal:
    reason = tr(_WHAT_TO_NAME[question.topic], id=question.id)
    if not question.recommended:
        return refuse(Code.BAD_INPUT, reason, next=f'gee answer {question.id} "..."')
    suggestion = tr("Geness suggests this answer: {recommended}", recommended=question.recommended)
    command = shlex.join(["gee", "answer", question.id, question.recommended])
    return refuse(Code.BAD_INPUT, reason, suggestion, next=command)


def _defer_or_dismiss(ledger: Ledger, question: Question, answer: Answer) -> Ledger | Refusal:
    if question.essential:
        return refuse(
            Code.INTERVIEW_OPEN,
            tr('{question} needs an answer, if only "nothing" or "as today".', question=question.id),
        )
    if question.status == "answered":
        return refuse(
            Code.BAD_INPUT, tr("{question} is answered. Answer it again to change the decision.", question=question.id)
        )
    if answer.action == "dismiss":
        return update_question(ledger, question.id, status="dismissed")
    impact = answer.text or tr("It stays undecided, and outside the contract.")
    return update_question(ledger, question.id, status="deferred", owner=answer.owner, impact=impact)


def _record_fact(ledger: Ledger, question: Question, answer: Answer) -> Ledger | Refusal:
    if answer.provenance == "from-code" and not (answer.source and answer.source_found):
        reason = tr("An answer from-code needs a source: `path: literal`, with a literal that is in the file.")
        return refuse(Code.BAD_INPUT, reason)
    if not answer.source:
        return refuse(
            Code.BAD_INPUT,
            tr("An answer {provenance} needs a source. Say where it was found.", provenance=answer.provenance),
        )
    if ledger.user_due:
        return refuse(Code.INTERVIEW_OPEN, tr("Three answers in a row were not the user's. Ask the user this one."))
    return add_fact(ledger, answer.text, answer.provenance, answer.source, question)


def _current_decision(ledger: Ledger, question: Question) -> Entry | None:
    for entry in ledger.entries:
        if entry.question == question.id and entry.status in ("locked", "proposed"):
            return entry
    return None


def _update_entry(ledger: Ledger, entry_id: str, **changes: object) -> Ledger:
    entries = []
    for entry in ledger.entries:
        if entry.id == entry_id:
            entry = entry.replace(**changes)
        entries.append(entry)
    return ledger.replace(entries=tuple(entries))


def _record_decision(ledger: Ledger, question: Question, answer: Answer) -> Ledger:
    """Adds a user's decision. An earlier decision on the same question stays in the ledger as superseded."""
    text = answer.text.strip()
    previous = _current_decision(ledger, question)
    if previous and previous.text == text and answer.refinement in (None, previous.refinement):
        return ledger

    decision_id = next_id("D", ledger.entries)
    decision = Entry(id=decision_id, topic=question.topic, text=text, provenance="from-user", question=question.id)
    if answer.relayed or answer.refinement:
        decision = decision.replace(status="proposed", relayed=answer.relayed, refinement=answer.refinement)
    if previous:
        decision = decision.replace(supersedes=previous.id)
        ledger = _update_entry(ledger, previous.id, status="superseded")

    # A new decision outdates the restatement. One that the user wrote is kept, unless the goal itself changes.
    if question.topic == "goal" or not ledger.restated_by_user:
        ledger = ledger.replace(restatement=None, restated_by_user=False)

    ledger = update_question(ledger, question.id, status="answered")
    return ledger.replace(
        entries=(*ledger.entries, decision),
        turns=(*ledger.turns, question.topic),
        revision=ledger.revision + 1,
        non_user_streak=0,
        hosted=answer.relayed,
    )


def propose_refinements(ledger: Ledger, reply: BriefReply | LaneReply) -> Ledger:
    """Adds a model's wording of the decisions, and its restatement. The user must confirm both."""
    for wording in reply.refinements:
        entry = ledger.entry(wording.entry)
        if entry in ledger.requirements and entry and not entry.refinement and wording.decision.strip():
            refinement = Refinement(**wording.model_dump(exclude={"entry"}))
            ledger = _update_entry(ledger, entry.id, refinement=refinement, status="proposed", relayed=False)
            ledger = ledger.replace(revision=ledger.revision + 1)

    restatement = (reply.restatement or "").strip()
    if restatement and not ledger.restated_by_user:
        ledger = ledger.replace(restatement=restatement, revision=ledger.revision + 1)
    return ledger


def with_assumed_answers(ledger: Ledger) -> Ledger:
    """Returns the ledger in which each assumed answer is a decision."""
    for question in ledger.assumed:
        name = next_id("D", ledger.entries)
        text = question.recommended or ""
        decision = Entry(id=name, topic=question.topic, text=text, provenance="from-user", question=question.id)
        ledger = update_question(ledger, question.id, status="answered").replace(entries=(*ledger.entries, decision))
    return ledger


def confirm_proposed(ledger: Ledger) -> Ledger:
    for entry in ledger.unconfirmed:
        ledger = _update_entry(ledger, entry.id, status="locked")
    return ledger.replace(revision=ledger.revision + 1)


def decline_proposed(ledger: Ledger) -> Ledger:
    """Keeps the user's own words without their refinement. If a model relayed the words, the question is reopened."""
    for entry in ledger.unconfirmed:
        if entry.relayed:
            ledger = _update_entry(ledger, entry.id, status="withdrawn", refinement=None)
            if entry.question:
                ledger = update_question(ledger, entry.question, status="open")
        else:
            ledger = _update_entry(ledger, entry.id, status="locked", refinement=None)
    return ledger.replace(revision=ledger.revision + 1, restatement=None, restated_by_user=False)
