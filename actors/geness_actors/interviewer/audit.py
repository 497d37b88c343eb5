"""The three-lane audit of a ledger's revision."""

import re
from collections.abc import Callable, Mapping

from geness_actors.interviewer.gaps import asked_before, with_questions
from geness_protocols.interview import LANES, Audit, Lane, Ledger, Question, Topic
from geness_protocols.literal_answers import command_in, globs_in
from geness_protocols.replies import LaneFinding, LaneReply

_MOST_FINDINGS = 5
_UNEXPLAINED = LaneFinding(
    severity="HIGH",
    topic="goal",
    text="The closer doesn't find this ready to build. What is missing?",
    recommended=None,
)
_VAGUE = re.compile(r"\b(tbd|todo|somehow|not sure|don't know|dunno|idk)\b|모르겠|미정|아무거나|^\W+$", re.I)
_LITERAL: dict[Topic, tuple[Callable[[str], object], str]] = {
    "scope": (globs_in, "No model reads the scope, so it needs paths alone. Which, with commas between them?"),
    "verification": (command_in, "No model reads the check, so it needs a command. Which, as you would type it?"),
}


def recorded(ledger: Ledger, lanes: Mapping[Lane, LaneReply], by: str) -> Ledger:
    """HIGH findings block, and so does whatever keeps the closer from passing. A missing lane is no audit."""
    if set(lanes) != set(LANES):
        return ledger
    for lane in LANES:
        objects = lane == "closer" and not lanes[lane].passed
        findings = lanes[lane].findings or ((_UNEXPLAINED,) if objects else ())
        unsettled = (f for f in findings if not (old := asked_before(ledger, f.text)) or old.status == "open")
        gravest = sorted(unsettled, key=lambda finding: finding.severity != "HIGH")[:_MOST_FINDINGS]
        questions = (Question(**dict(f), lane=lane, blocking=objects or f.severity == "HIGH") for f in gravest)
        ledger = with_questions(ledger, questions)
    return ledger.replace(audit=Audit(revision=ledger.revision, by=by))


def _said(ledger: Ledger, topic: Topic) -> str:
    return " ".join(entry.statement for entry in ledger.requirements if entry.topic == topic)


def plain_restatement(ledger: Ledger) -> str:
    def plainest(topic: Topic) -> str:
        exact = (e.text for e in ledger.requirements if e.topic == topic and _LITERAL[topic][0](e.text))
        return next(exact, _said(ledger, topic).rstrip(". "))

    goal, scope, proof = _said(ledger, "goal").rstrip(". "), plainest("scope"), plainest("verification")
    return f"{goal}, changing only {scope}, proved by {proof}."


def by_code(ledger: Ledger, literal: bool) -> dict[Lane, LaneReply]:
    """What the three lanes can see with no model: undecided answers, clashes, and unbounded scope.

    `literal` says that the contract will take the answers word for word.
    """
    paths = [set(re.findall(r"[\w.*-]*/[\w./*-]*|[\w-]+\.\w+", _said(ledger, t))) for t in ("scope", "non_goals")]
    found: dict[Lane, list[LaneFinding]] = {lane: [] for lane in LANES}
    for entry in ledger.requirements:
        if _VAGUE.search(entry.statement):
            text = f'{entry.id} leaves it open ("{entry.statement}"). What is the decision?'
            found["closer"].append(LaneFinding(severity="HIGH", topic=entry.topic, text=text, recommended=None))
    for topic, (read, text) in _LITERAL.items() if literal else ():
        answers = [entry.text for entry in ledger.requirements if entry.topic == topic]
        if not any(map(read, answers)) and all(finding.topic != topic for finding in found["closer"]):
            found["closer"].append(LaneFinding(severity="HIGH", topic=topic, text=text, recommended=None))
    for path in sorted(paths[0] & paths[1]):
        text = f"{path} is both in scope and left out. Which holds?"
        found["contrarian"].append(LaneFinding(severity="HIGH", topic="contradiction", text=text, recommended=None))
    if _said(ledger, "scope") in ("**", ".", "*"):
        text = "Every file may change. Is there a part that must stay as it is?"
        found["gap-hunter"].append(LaneFinding(severity="LOW", topic="scope", text=text, recommended=None))
    return {lane: LaneReply(passed=not findings, findings=tuple(findings)) for lane, findings in found.items()}
