"""The conversation at a terminal, which asks one question or decision at a time and leads from stage to stage."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from geness.cli import prompts
from geness.cli.context import CliContext
from geness.cli.observing import ask_observation
from geness.commands.agree import approvals, interviews, stages
from geness.commands.agree.interviews import AnswerAction
from geness.commands.build import run_control
from geness.commands.everyday import short_path
from geness.commands.inspect import status
from geness.commands.session import Caller
from geness.problem import STOPPED
from geness.reports import render
from geness.reports.answer import Answer, InterviewData, QuestionData, TaskData, is_error
from geness.reports.approval_screens import QUESTIONS
from geness.reports.next_step import TaskCommand, command_of
from geness.reports.style import styled, wrapped
from geness_protocols.wording import tr, tr_noop

if TYPE_CHECKING:
    from geness_protocols.task.lifecycle import PendingKind


class _Offer(NamedTuple):
    question: str
    use_case: Callable[[Caller, str | None], Answer]


_OFFERS = {
    TaskCommand.CONTRACT: _Offer(tr_noop("Draft the contract now?"), stages.contract),
    TaskCommand.PLAN: _Offer(tr_noop("Run preflight and plan now?"), stages.plan),
    TaskCommand.IMPL: _Offer(tr_noop("Start the worker now?"), run_control.resume),
}
# A no rejects these decisions. Any other decision simply goes on waiting.
_REJECTED_BY_NO = ("answers", "proposal", "restatement")
# The screens of these decisions say by themselves what they are about.
_SHOWN_WITHOUT_TASK = (*_REJECTED_BY_NO, "contract", "plan")
_SLASH_COMMANDS: dict[str, AnswerAction] = {"/defer": "defer", "/dismiss": "dismiss"}


class _Declined(Exception):
    """The user said no. The screen already shows where things stand, so only the `outcome` is still to be printed."""

    def __init__(self, outcome: Answer) -> None:
        self.outcome = outcome


def _outcome_of(answer: Answer) -> Answer:
    return {
        "decision": answer["decision"],
        "code": answer["code"],
        "reasons": answer["reasons"],
        "next": answer["next"],
    }


def _left_waiting(answer: Answer) -> Answer:
    """Returns the outcome of a decision that the user did not approve, with the ways to go on."""
    task = answer.get("task")
    choices = tr("Approve it later with `gee approve`, or turn it down with `gee reject`.")
    if task and task["blocker"]:
        choices = task["blocker"]["action"]
    reasons = [tr("Nothing was approved, so the task goes on waiting."), choices]
    return {**_outcome_of(answer), "reasons": reasons, "next": None}


def _idle_task(answer: Answer) -> TaskData | None:
    """Returns the answer's task if the conversation can go on with it."""
    task = answer.get("task")
    if not task or task["doing"]:
        return None
    if is_error(answer) or answer["code"] in ("STALE_DIGEST", "WRITER_ACTIVE"):
        return None
    return task


def _parse_reply(reply: str) -> tuple[AnswerAction, str]:
    first_word, _, rest = reply.partition(" ")
    if first_word in _SLASH_COMMANDS:
        return _SLASH_COMMANDS[first_word], rest
    return "answer", reply


class InteractiveSession:
    """With `run` set to False, it offers no next stage, and doesn't start a plan that the user approves.

    With `amends`, a user who doesn't approve the contract is asked what should change in it.
    """

    def __init__(self, cli: CliContext, run: bool, amends: bool = False) -> None:
        self._amends = amends
        self._cli = cli
        self._run = run
        self._has_explained_keys = False
        self._has_agreed = False

    def continue_from(self, answer: Answer) -> Answer:
        """Returns the answer that the conversation ends with. Each of the user's replies is stored at once."""
        while task := _idle_task(answer):
            try:
                following = self._take_turn(answer, task)
            except _Declined as declined:
                return declined.outcome
            except KeyboardInterrupt:
                print("\n")
                current = self._cli.query(status.status, task["id"])
                return {**current, "decision": "HOLD", "code": "NOT_COMPLETED", "reasons": [tr(STOPPED)]}
            if following is None:
                break
            answer = following
        return answer

    def _take_turn(self, answer: Answer, task: TaskData) -> Answer | None:
        """Asks the user one thing and returns the resulting answer, or returns None if there is nothing to ask."""
        pending = answer.get("pending")
        if pending:
            return self._ask_decision(answer, task["id"])

        interview = answer.get("interview")
        if interview and interview["question"] and not task["blocker"]:
            return self._ask_question(interview, interview["question"], task["id"])

        command = command_of(answer["next"])
        may_offer = self._run and answer["decision"] == "CLEAR" and task["state"] != "REOPENED"
        if may_offer and command in _OFFERS:
            return self._offer_stage(answer, _OFFERS[command], task["id"])
        return None

    def _offer_stage(self, answer: Answer, offer: _Offer, task_id: str) -> Answer:
        if self._has_agreed:  # A yes to one stage's result is a yes to going on.
            return self._cli.change(offer.use_case, task_id)
        print(render.screen(answer, before_prompt=True), end="\n\n")
        if not prompts.confirm(tr(offer.question), default=True):
            raise _Declined(_outcome_of(answer))
        print()
        return self._cli.change(offer.use_case, task_id)

    def _ask_question(self, interview: InterviewData, question: QuestionData, task_id: str) -> Answer:
        if not self._has_explained_keys:
            print(styled(tr("Enter takes the recommendation. Ctrl-C stops, and loses nothing."), "dim"), end="\n\n")
            self._has_explained_keys = True
        print(*render.question_lines(interview), sep="\n")
        if not question["essential"]:
            print(styled(wrapped(tr("Or /defer, or /dismiss."), 6), "dim"))

        while True:
            reply = prompts.ask(">") or question["recommended"] or ""
            action, text = _parse_reply(reply)
            answer = self._cli.change(interviews.answer, task_id, question["id"], text, action)
            if answer["code"] not in ("BAD_INPUT", "INTERVIEW_OPEN"):
                print()
                return answer
            print(wrapped(" ".join(answer["reasons"]), 2))

    def _ask_decision(self, answer: Answer, task_id: str) -> Answer:
        if "details" not in answer:
            answer = self._cli.change(approvals.show_pending, task_id)
        pending = answer.get("pending")
        if not pending or "details" not in answer:
            return {**answer, "pending": None}

        kind = pending["kind"]
        if kind == "observation":
            print(render.screen(answer, before_prompt=True), end="\n\n")
            observed = ask_observation(self._cli, task_id, pending["subject"] or "")
            if observed is None:
                raise _Declined(_outcome_of(answer))
            return observed
        agreed = _show_and_confirm(answer, kind)
        if not agreed and kind == "restatement":
            own_words = prompts.ask(tr("Say it in your own words, or Enter to go through the answers:"))
            if own_words:
                return self._cli.change(interviews.answer, task_id, "restatement", own_words)
        if not agreed and kind == "contract" and self._amends:
            change = prompts.ask(tr("Say what should change, or Enter to leave it waiting:"))
            if change:
                return self._cli.change(short_path.amend, task_id, change)
        print()
        self._has_agreed = agreed
        if agreed:
            return self._cli.with_users_yes().change(approvals.approve, task_id, pending["digest"], self._run)
        if kind in _REJECTED_BY_NO:
            return self._cli.change(approvals.reject, task_id)
        raise _Declined(_left_waiting(answer))


def _show_and_confirm(answer: Answer, kind: "PendingKind") -> bool:
    task = answer.get("task")
    if kind in _SHOWN_WITHOUT_TASK:
        answer = {**answer, "task": None}
    whole = render.screen(answer, before_prompt=True)
    folded = render.screen(answer, before_prompt=True, folds=True)
    print(folded, end="\n\n")
    if task and task["blocker"]:
        print(wrapped(task["blocker"]["reason"]), end="\n\n")
    if folded != whole:
        agreed = prompts.confirm_or_unfold(tr(QUESTIONS[kind]))
        if agreed is not None:
            return agreed
        print(f"\n{whole}", end="\n\n")
    return prompts.confirm(tr(QUESTIONS[kind]))
