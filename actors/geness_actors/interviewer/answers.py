"""How an answer enters the ledger, is refined, and is confirmed or superseded."""

import re

from geness_actors.interviewer.gaps import next_id, with_changed, with_fact
from geness_protocols.decision import refuse
from geness_protocols.interview import Entry, Ledger, Question, Refinement, Topic
from geness_protocols.lifecycle import Code, Refusal
from geness_protocols.messages import Answer
from geness_protocols.replies import BriefReply

_EMPTY = re.compile(r"""[\s\[\]{}()"'`,\u200b\ufeff]*|null""")


def record(ledger: Ledger, answer: Answer) -> Ledger | Refusal:
    if answer.action == "answer" and _EMPTY.fullmatch(answer.text.strip()):
        return refuse(Code.BAD_INPUT, "An empty answer decides nothing. Say it in words.")
    if answer.subject == "restatement" and answer.action == "answer":
        edited = ledger.replace(restatement=answer.text.strip(), restated_by_user=True)
        return ledger if edited.restatement == ledger.restatement else edited.replace(revision=ledger.revision + 1)
    entry = ledger.entry(answer.subject)
    question = ledger.question(entry.question or "" if entry else answer.subject)
    if question is None:
        known = ", ".join(q.id for q in ledger.questions if q.status == "open") or "none"
        return refuse(Code.BAD_INPUT, f"{answer.subject} is no question, finding or decision. Open: {known}.")
    if answer.action != "answer":
        return _set_aside(ledger, question, answer)
    if answer.provenance != "from-user":
        return _cited(ledger, question, answer)
    return _decided(ledger, question, answer)


def _set_aside(ledger: Ledger, question: Question, answer: Answer) -> Ledger | Refusal:
    if question.essential:
        return refuse(Code.INTERVIEW_OPEN, f'{question.id} needs an answer, if only "nothing" or "as today".')
    if question.status == "answered":
        return refuse(Code.BAD_INPUT, f"{question.id} is answered. Answer it again to change the decision.")
    if answer.action == "dismiss":
        return with_changed(ledger, question.id, status="dismissed")
    impact = answer.text or "It stays undecided, and outside the contract."
    return with_changed(ledger, question.id, status="deferred", owner=answer.owner, impact=impact)


def _cited(ledger: Ledger, question: Question, answer: Answer) -> Ledger | Refusal:
    if not answer.source or (answer.provenance == "from-code" and not answer.source_found):
        wanted = "`path: literal`, with a literal that is in the file" if answer.provenance == "from-code" else "one"
        return refuse(Code.BAD_INPUT, f"An answer {answer.provenance} needs a source: {wanted}.")
    if ledger.user_due:
        return refuse(Code.INTERVIEW_OPEN, "Three answers in a row were not the user's. Ask the user this one.")
    return with_fact(ledger, answer.text, answer.provenance, answer.source, question)


def _decided(ledger: Ledger, question: Question, answer: Answer) -> Ledger:
    """A user's decision. It supersedes an earlier one for the same question, which stays in the ledger."""
    text = answer.text.strip()
    standing = (e for e in ledger.entries if e.question == question.id and e.status in ("locked", "proposed"))
    old = next(standing, None)
    if old and old.text == text:
        return ledger
    decision = Entry(
        id=next_id("D", ledger.entries),
        topic=question.topic,
        text=text,
        provenance="from-user",
        question=question.id,
        status="proposed" if answer.relayed else "locked",
        supersedes=old.id if old else None,
        relayed=answer.relayed,
    )
    entries = (*(e.replace(status="superseded") if e is old else e for e in ledger.entries), decision)
    ledger = with_changed(ledger, question.id, status="answered").replace(entries=entries, non_user_streak=0)
    return _revised(ledger, question.topic).replace(turns=(*ledger.turns, question.topic), hosted=answer.relayed)


def _revised(ledger: Ledger, topic: Topic) -> Ledger:
    kept = ledger.restated_by_user and topic != "goal"
    restatement = ledger.restatement if kept else None
    return ledger.replace(revision=ledger.revision + 1, restatement=restatement, restated_by_user=kept)


def refined(ledger: Ledger, reply: BriefReply) -> Ledger:
    """A model's wording of the newest answer counts only once the user confirms it."""
    newest = ledger.requirements[-1] if ledger.requirements else None
    for wording in reply.refinements:
        if newest and wording.entry == newest.id and not newest.refinement and wording.decision.strip():
            refinement = Refinement(**wording.model_dump(exclude={"entry"}))
            proposed = newest.replace(refinement=refinement, status="proposed")
            entries = tuple(proposed if entry.id == newest.id else entry for entry in ledger.entries)
            ledger = ledger.replace(entries=entries, revision=ledger.revision + 1)
    if reply.restatement and reply.restatement.strip() and not ledger.restated_by_user:
        ledger = ledger.replace(restatement=reply.restatement.strip(), revision=ledger.revision + 1)
    return ledger


def confirmed(ledger: Ledger) -> Ledger:
    entries = tuple(e.replace(status="locked") if e.status == "proposed" else e for e in ledger.entries)
    return ledger.replace(entries=entries, revision=ledger.revision + 1)


def declined(ledger: Ledger) -> Ledger:
    """The user's own words stand without the refinement. Words that a model relayed are asked again."""
    for entry in ledger.unconfirmed:
        fate = entry.replace(status="withdrawn" if entry.relayed else "locked", refinement=None)
        ledger = ledger.replace(entries=tuple(fate if old.id == entry.id else old for old in ledger.entries))
        if entry.relayed and entry.question:
            ledger = with_changed(ledger, entry.question, status="open")
    return ledger.replace(revision=ledger.revision + 1, restatement=None, restated_by_user=False)
