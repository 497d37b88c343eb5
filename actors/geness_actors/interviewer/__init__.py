"""The interviewer keeps the ledger, picks the next question, and decides when an interview may close."""

from geness_actors.interviewer import answers, audit, gaps
from geness_protocols.agreement.interview import Ledger
from geness_protocols.agreement.profile import Profile
from geness_protocols.events import LedgerUpdated, TaskOpened
from geness_protocols.task.decision import Decision, Outcome, emit, out_of_turn, refuse
from geness_protocols.task.effects import AuditInterview, ConsultInterviewer, DraftContract
from geness_protocols.task.lifecycle import Code, Receipt, Refusal, State
from geness_protocols.task.messages import (
    Answer,
    Approve,
    BeginInterview,
    DrafterAsked,
    InterviewAudited,
    InterviewerReplied,
    Message,
    RaiseGap,
    Reject,
)
from geness_protocols.task.state import Task
from geness_protocols.wording import tr


def decide(task: Task, message: Message) -> Outcome:
    if isinstance(message, BeginInterview) and message.opening and task.state == State.INITIALIZING:
        ledger = gaps.new_ledger(message.opening, message.facts, message.hosted)
        decision = _store_and_continue(message.opening.profile, ledger, tr("began the interview"), consult_model=True)
        return decision.after(TaskOpened(opening=message.opening))
    if isinstance(message, DrafterAsked):
        return _ask_for_drafter(task, message)
    if task.ledger and task.ledger.closed:
        return refuse(Code.WRONG_STAGE, tr("The interview is closed. To change an answer: `gee reopen --to brief`."))
    if task.position != State.INTERVIEWING:
        return refuse(Code.WRONG_STAGE, tr("Can't interview while the task is {state}.", state=task.state))
    if isinstance(message, BeginInterview):
        return _resume(task, message)
    if task.ledger is None:
        return out_of_turn(task, "answer")
    return _update_ledger(task.profile, task.ledger, message)


def _ask_for_drafter(task: Task, message: DrafterAsked) -> Decision:
    if message.in_full:
        ledger = gaps.new_ledger(task.opening, message.facts, hosted=False)
        ledger = gaps.add_gaps(ledger, message.questions)
        return _store_and_continue(task.profile, ledger, tr("the drafter asked for an interview"), consult_model=True)
    ledger = gaps.drafters_ledger(task.opening.title, message.facts, message.questions)
    return _store_and_continue(task.profile, ledger, tr("the drafter has questions"))


def _resume(task: Task, message: BeginInterview) -> Decision:
    """Continues an interview. The brief role is consulted if it never was, or if its last call was interrupted."""
    if task.ledger is None:
        ledger = gaps.new_ledger(task.opening, message.facts, message.hosted)
        consult_model = True
    else:
        ledger = task.ledger.replace(hosted=message.hosted)
        consult_model = isinstance(task.awaiting or task.suspended, ConsultInterviewer)
    return _store_and_continue(task.profile, ledger, tr("went on with the interview"), consult_model=consult_model)


def _update_ledger(profile: Profile, ledger: Ledger, message: Message) -> Outcome:
    match message:
        case Answer():
            return _take_answer(profile, ledger, message)
        case RaiseGap() if ledger.awaits_approval:
            return refuse(Code.WRONG_STAGE, tr("The interview is ready for approval, so it takes no more questions."))
        case RaiseGap(gap=gap):
            ledger = gaps.add_gaps(ledger, (gap,))
            return _store_and_continue(profile, ledger, tr("noted a gap"))
        case InterviewerReplied(reply=reply):
            ledger = gaps.add_advice(ledger, reply)
            ledger = answers.propose_refinements(ledger, reply)
            return _store_and_continue(profile, ledger, tr("heard the brief role"))
        case InterviewAudited(lanes=lanes):
            ledger = audit.record(ledger, lanes, auditor=profile.brief)
            return emit(
                LedgerUpdated(ledger=ledger, summary=tr("audited: {count} findings block", count=len(ledger.blockers)))
            )
        case Approve(kind="answers"):
            ledger = audit.carried_over(ledger, answers.confirm_proposed(ledger), outdated=())
            return _store_and_continue(profile, ledger, tr("the user confirmed the answers"), receipt=message.receipt)
        case Approve():
            if ledger.unconfirmed:
                ledger = audit.carried_over(ledger, answers.confirm_proposed(ledger), outdated=())
            ledger = answers.with_assumed_answers(ledger).replace(closed=True)
            return emit(LedgerUpdated(ledger=ledger, summary=tr("restatement approved"), receipt=message.receipt))
        case Reject(kind="answers"):
            ledger = answers.decline_proposed(ledger)
            return _store_and_continue(profile, ledger, tr("the user turned the wording down"))
        case Reject(note=note):
            ledger = gaps.ask_after_all(gaps.ask_about_restatement(ledger, note))
            if ledger.unconfirmed:
                ledger = answers.decline_proposed(ledger)
            return _store_and_continue(profile, ledger, tr("the user turned the restatement down"))
    raise TypeError(message)


def _take_answer(profile: Profile, ledger: Ledger, answer: Answer) -> Outcome:
    updated = answers.record(ledger, answer)
    if isinstance(updated, Refusal):
        return updated
    if updated == ledger:
        return Decision()
    updated = audit.carried_over(ledger, updated, audit.lanes_concerned(ledger, answer))
    summary = f"{answer.action} {answer.subject}: {answer.text}".rstrip(": ")
    return _store_and_continue(profile, updated, summary, consult_model=_is_news_to_the_model(ledger, updated, answer))


def _is_news_to_the_model(before: Ledger, after: Ledger, answer: Answer) -> bool:
    """The audit reads every answer, so the role is asked again only when its questions may have become the wrong ones.

    That is so if the user replaces a decision, or if the questions have dwelt on one topic.
    """
    if answer.action != "answer" or not after.blockers:
        return False
    question = answers.find_question(before, answer.subject)
    return question is not None and (question.status == "answered" or after.review_due)


def _store_and_continue(
    profile: Profile, ledger: Ledger, summary: str, *, consult_model: bool = False, receipt: Receipt | None = None
) -> Decision:
    """Stores the ledger. It then consults the brief role or, once nothing is open, has the ledger audited."""
    if ledger.for_drafter:
        return _draft_once_answered(ledger, summary)
    has_model = profile.brief != "none"
    effect: ConsultInterviewer | AuditInterview | None = None
    if consult_model and has_model and not ledger.hosted:
        effect = ConsultInterviewer()
    elif ledger.settled:
        if not ledger.restatement:
            ledger = ledger.replace(restatement=audit.plain_restatement(ledger))
        if ledger.lanes_due and has_model:
            effect = AuditInterview(lanes=ledger.lanes_due)
        elif ledger.lanes_due:
            answers_are_literal = profile.contract == "none" and not ledger.from_spec
            ledger = audit.record_without_model(ledger, answers_are_literal)
    return emit(LedgerUpdated(ledger=ledger, summary=summary, receipt=receipt), then=effect)


def _draft_once_answered(ledger: Ledger, summary: str) -> Decision:
    """The answers need no approval of their own, because the contract's screen shows each of them."""
    if ledger.blockers:
        return emit(LedgerUpdated(ledger=ledger, summary=summary))
    ledger = answers.confirm_proposed(ledger).replace(closed=True, restatement=ledger.topic)
    return emit(LedgerUpdated(ledger=ledger, summary=summary), then=DraftContract())
