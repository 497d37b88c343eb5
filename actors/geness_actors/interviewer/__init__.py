"""The interviewer keeps the ledger, picks the next gap, and holds the gate that closes an interview."""

from geness_actors.interviewer import audit, gaps
from geness_actors.interviewer.answers import confirmed, declined, record, refined
from geness_protocols.decision import Decision, Outcome, emit, out_of_turn, refuse
from geness_protocols.effects import AuditInterview, ConsultInterviewer
from geness_protocols.events import LedgerUpdated, TaskOpened
from geness_protocols.interview import Ledger
from geness_protocols.lifecycle import Code, Receipt, Refusal, State
from geness_protocols.messages import (
    Answer,
    Approve,
    BeginInterview,
    InterviewAudited,
    InterviewerReplied,
    Message,
    RaiseGap,
    Reject,
)
from geness_protocols.profile import Profile
from geness_protocols.task import Task


def decide(task: Task, message: Message) -> Outcome:
    if isinstance(message, BeginInterview) and message.opening and task.state == State.INITIALIZING:
        opened = gaps.opening_ledger(message.opening.title, message.facts, message.hosted)
        first = _carry_on(message.opening.profile, opened, "began the interview", consult=True)
        return first.after(TaskOpened(opening=message.opening))
    if task.position != State.INTERVIEWING or (task.ledger and task.ledger.closed):
        over = task.ledger is not None and task.ledger.closed
        reason = "The interview is closed. To change an answer: `gee reopen --to brief`."
        return refuse(Code.WRONG_STAGE, reason if over else f"Can't interview while the task is {task.state}.")
    ledger, profile = task.ledger, task.profile
    if isinstance(message, BeginInterview):
        unconsulted = ledger is None or isinstance(task.awaiting or task.suspended, ConsultInterviewer)
        ledger = ledger or gaps.opening_ledger(task.opening.title, message.facts, message.hosted)
        return _carry_on(profile, ledger.replace(hosted=message.hosted), "went on with the interview", unconsulted)
    return _converse(profile, ledger, message) if ledger else out_of_turn(task, "answer")


def _converse(profile: Profile, ledger: Ledger, message: Message) -> Outcome:
    match message:
        case Answer():
            return _answered(profile, ledger, message)
        case RaiseGap() if ledger.settled and ledger.audited:
            return refuse(Code.WRONG_STAGE, "The gate is clear, so nothing more is asked.")
        case RaiseGap(gap=gap):
            return _carry_on(profile, gaps.with_gaps(ledger, (gap,)), "noted a gap")
        case InterviewerReplied(reply=reply):
            return _carry_on(profile, refined(gaps.advised(ledger, reply), reply), "heard the brief role")
        case InterviewAudited(lanes=lanes):
            ledger = audit.recorded(ledger, lanes, by=profile.brief)
            return emit(LedgerUpdated(ledger=ledger, summary=f"audited: {len(ledger.blockers)} findings block"))
        case Approve(kind="answers"):
            return _carry_on(profile, confirmed(ledger), "the user confirmed the answers", receipt=message.receipt)
        case Approve():
            closed = ledger.replace(closed=True)
            return emit(LedgerUpdated(ledger=closed, summary="restatement approved", receipt=message.receipt))
        case Reject(kind="answers"):
            return _carry_on(profile, declined(ledger), "the user turned the wording down")
        case Reject(note=note):
            return _carry_on(profile, gaps.with_objection(ledger, note), "the user turned the restatement down")
    raise TypeError(message)


def _answered(profile: Profile, ledger: Ledger, answer: Answer) -> Outcome:
    after = record(ledger, answer)
    if isinstance(after, Refusal):
        return after
    if after == ledger:
        return Decision()
    asked = ledger.question(answer.subject)
    took_advice = asked is not None and answer.text == asked.recommended and bool(after.blockers)
    consult = answer.action == "answer" and answer.subject != "restatement" and not took_advice
    return _carry_on(profile, after, f"{answer.action} {answer.subject}: {answer.text}".rstrip(": "), consult)


def _carry_on(
    profile: Profile, ledger: Ledger, summary: str, consult: bool = False, receipt: Receipt | None = None
) -> Decision:
    """Store the ledger, then hear the brief role or, once nothing is open, have the ledger audited."""
    effect: ConsultInterviewer | AuditInterview | None = None
    if consult and profile.brief != "none" and not ledger.hosted:
        effect = ConsultInterviewer()
    elif ledger.settled and not ledger.audited:
        ledger = ledger.replace(restatement=ledger.restatement or audit.plain_restatement(ledger))
        if profile.brief == "none":
            ledger = audit.recorded(ledger, audit.by_code(ledger, literal=profile.contract == "none"), by="code")
        else:
            effect = AuditInterview()
    return emit(LedgerUpdated(ledger=ledger, summary=summary, receipt=receipt), then=effect)
