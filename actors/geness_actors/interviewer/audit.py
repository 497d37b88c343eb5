"""The audit that each revision of a ledger must pass before its interview can close.

It has three lanes. The closer looks for what is undecided, the contrarian for contradictions, and the gap hunter
for what nobody has asked.
"""

import re
from collections.abc import Mapping

from geness_actors.interviewer import answers
from geness_actors.interviewer.gaps import add_question, find_same_question
from geness_protocols.agreement.interview import CODE_AUDITOR, LANES, Audit, Lane, Ledger, Question, Severity, Topic
from geness_protocols.agreement.literal_answers import command_in, globs_in
from geness_protocols.replies import LaneFinding, LaneReply
from geness_protocols.task.messages import Answer
from geness_protocols.wording import ENGLISH, speaking, tr, tr_noop

_MAX_REMARKS_PER_LANE = 5
_VAGUE = re.compile(r"\b(tbd|todo|somehow|not sure|don't know|dunno|idk)\b|모르겠|미정|아무거나|^\W+$", re.I)
_PATH = re.compile(r"[\w.*-]*/[\w./*-]*|[\w-]+\.\w+")
_EVERY_FILE = ("**", ".", "*")
_ASK_FOR_LITERAL_ANSWER: dict[Topic, str] = {
    "scope": tr_noop("No model reads the scope, so it needs paths alone. Which, with commas between them?"),
    "verification": tr_noop("No model reads the check, so it needs a command. Which, as you would type it?"),
}


def record(ledger: Ledger, lanes: Mapping[Lane, LaneReply], auditor: str, english: Mapping[str, str] = {}) -> Ledger:
    """Adds an audit's findings to the ledger. An audit that lacks a lane which was due does not count.

    `english` has the English wording of translated findings, by which they are known in any language.
    """
    if not set(lanes) >= set(ledger.lanes_due):
        return ledger
    for lane in LANES:
        if lane in lanes:
            ledger = _add_findings(ledger, lane, lanes[lane], english)
    if "closer" in lanes and not ledger.blockers:
        ledger = answers.propose_refinements(ledger, lanes["closer"])
    return ledger.replace(audit=Audit(revision=ledger.revision, by=auditor))


def lanes_concerned(ledger: Ledger, answer: Answer) -> tuple[Lane, ...]:
    """Returns the lanes that may find something new once this answer is in the ledger."""
    question = answers.find_question(ledger, answer.subject)
    if answer.action != "answer":
        return ()
    if question is None or question.topic == "goal":
        return LANES
    if question.status == "open" and answer.text.strip() == question.recommended and not answer.refinement:
        return ()  # The auditors have seen that answer, or gave it themselves.
    if question.lane and question.status == "open":
        return (question.lane,)
    return ("closer", "contrarian")


def carried_over(before: Ledger, after: Ledger, outdated: tuple[Lane, ...]) -> Ledger:
    """Lets a model's audit stand for the next revision too, apart from the `outdated` lanes."""
    audit = before.audit
    if audit is None or audit.by == CODE_AUDITOR or after.revision == before.revision:
        return after
    due = tuple(lane for lane in LANES if lane in outdated or lane in before.lanes_due)
    return after.replace(audit=audit.replace(revision=after.revision, outdated=due))


def _add_findings(ledger: Ledger, lane: Lane, reply: LaneReply, english: Mapping[str, str]) -> Ledger:
    """A HIGH finding blocks the interview, and so does every finding of a closer that did not pass it."""
    closer_objects = lane == "closer" and not reply.passed
    findings = list(reply.findings)
    if closer_objects and not findings:
        findings.append(_finding("goal", tr("The audit doesn't find this ready to build. What is missing?")))

    findings = [finding for finding in findings if not _was_settled(ledger, english.get(finding.text, finding.text))]
    findings.sort(key=lambda finding: finding.severity != "HIGH")
    for position, finding in enumerate(findings):
        blocking = closer_objects or finding.severity == "HIGH"
        if blocking or position < _MAX_REMARKS_PER_LANE:
            question = Question(**dict(finding), lane=lane, blocking=blocking, english=english.get(finding.text, ""))
            ledger = add_question(ledger, question)
    return ledger


def _was_settled(ledger: Ledger, text: str) -> bool:
    earlier = find_same_question(ledger, text)
    return earlier is not None and earlier.status != "open"


def _finding(topic: Topic, text: str, severity: Severity = "HIGH") -> LaneFinding:
    return LaneFinding(severity=severity, topic=topic, text=text, recommended=None)


def _statements(ledger: Ledger, topic: Topic) -> str:
    return " ".join(entry.statement for entry in ledger.requirements if entry.topic == topic)


def _literal_answer(ledger: Ledger, topic: Topic) -> str | None:
    """Returns the first answer on the scope that lists paths, or the first on verification that is a command."""
    for entry in ledger.requirements:
        if entry.topic == topic == "scope" and globs_in(entry.text):
            return entry.text
        if entry.topic == topic == "verification" and command_in(entry.text):
            return entry.text
    return None


def plain_restatement(ledger: Ledger) -> str:
    """Restates the task in one sentence, in the user's own words."""
    if ledger.from_spec:
        return _restatement_of_spec(ledger)
    goal = _statements(ledger, "goal").rstrip(". ")
    if ledger.assumed:
        return f"{goal}."  # The screen lists the other answers below it.
    scope = _literal_answer(ledger, "scope") or _statements(ledger, "scope").rstrip(". ")
    proof = _literal_answer(ledger, "verification") or _statements(ledger, "verification").rstrip(". ")
    return tr("{goal}, changing only {scope}, proved by {proof}.", goal=goal, scope=scope, proof=proof)


def _restatement_of_spec(ledger: Ledger) -> str:
    decided = "; ".join(entry.statement.rstrip(". ") for entry in ledger.requirements)
    if not decided:
        return tr("{topic}, as its spec describes it, with the open points left undecided.", topic=ledger.topic)
    return tr(
        "{topic}, as its spec describes it, with these decisions: {decided}.", topic=ledger.topic, decided=decided
    )


def record_without_model(ledger: Ledger, answers_are_literal: bool) -> Ledger:
    lanes = _audit_without_model(ledger, answers_are_literal)
    with speaking(ENGLISH):
        in_english = _audit_without_model(ledger, answers_are_literal)
    english = {}
    for lane, reply in lanes.items():
        for finding, original in zip(reply.findings, in_english[lane].findings, strict=True):
            if finding != original:
                english[finding.text] = original.text
    return record(ledger, lanes, CODE_AUDITOR, english)


def _audit_without_model(ledger: Ledger, answers_are_literal: bool) -> dict[Lane, LaneReply]:
    """Finds what code can find. `answers_are_literal` says that the contract will take the answers word for word."""
    ledger = answers.with_assumed_answers(ledger)
    undecided = _find_vague_answers(ledger)
    if answers_are_literal:
        vague_topics = {finding.topic for finding in undecided}
        for topic, text in _ASK_FOR_LITERAL_ANSWER.items():
            if topic not in vague_topics and _literal_answer(ledger, topic) is None:
                undecided.append(_finding(topic, tr(text)))
    return {
        "closer": _lane_reply(undecided),
        "contrarian": _lane_reply(_find_contradictions(ledger)),
        "gap-hunter": _lane_reply(_find_unbounded_scope(ledger)),
    }


def _lane_reply(findings: list[LaneFinding]) -> LaneReply:
    return LaneReply(passed=not findings, findings=tuple(findings))


def _find_vague_answers(ledger: Ledger) -> list[LaneFinding]:
    findings = []
    for entry in ledger.requirements:
        names_every_file = entry.topic == "scope" and entry.statement in _EVERY_FILE
        if _VAGUE.search(entry.statement) and not names_every_file:
            text = tr(
                '{entry} leaves it open ("{statement}"). What is the decision?',
                entry=entry.id,
                statement=entry.statement,
            )
            findings.append(_finding(entry.topic, text))
    return findings


def _find_contradictions(ledger: Ledger) -> list[LaneFinding]:
    in_scope = set(_PATH.findall(_statements(ledger, "scope")))
    left_out = set(_PATH.findall(_statements(ledger, "non_goals")))
    findings = []
    for path in sorted(in_scope & left_out):
        findings.append(_finding("contradiction", tr("{path} is both in scope and left out. Which holds?", path=path)))
    return findings


def _find_unbounded_scope(ledger: Ledger) -> list[LaneFinding]:
    if _statements(ledger, "scope") not in _EVERY_FILE:
        return []
    return [_finding("scope", tr("Every file may change. Is there a part that must stay as it is?"), severity="LOW")]
