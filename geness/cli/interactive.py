"""The conversation at a terminal: one question or decision at a time, from any stage to the next."""

from geness.cli import render
from geness.cli.context import CliContext, UseCase, agrees, ask
from geness.documents.approval_screens import QUESTIONS
from geness.service import approvals, run_control, stages, status
from geness.service.answers import Answer, exit_code, guarded

_OFFERS: dict[str, tuple[str, UseCase]] = {
    "contract": ("Draft the contract now?", stages.contract),
    "plan": ("Run preflight and plan now?", stages.plan),
    "impl": ("Start the worker now?", run_control.resume),
}
# For these a no is itself a decision. Any other simply goes on waiting.
_DECIDED_BY_NO = ("answers", "proposal", "restatement")
_SET_ASIDE = {"/defer": "defer", "/dismiss": "dismiss"}


class _Declined(Exception):
    """The user leaves things as the screen already shows them."""


def _is_open(answer: Answer) -> bool:
    idle = answer.get("task") and not answer["task"]["doing"]
    return bool(idle) and exit_code(answer) < 2 and answer["code"] not in ("STALE_DIGEST", "WRITER_ACTIVE")


class InteractiveSession:
    def __init__(self, cli: CliContext, run: bool) -> None:
        self._cli, self._run, self._greeted = cli, run, False

    def follow(self, answer: Answer) -> Answer:
        """The answer that the conversation ends on. Every reply is stored as it is given."""
        try:
            while _is_open(answer) and (after := self._turn(answer, answer["task"]["id"])):
                answer = after
        except _Declined:
            return {key: answer[key] for key in ("decision", "code", "reasons", "next")}
        except KeyboardInterrupt:
            print("\n")
            stopped = guarded(lambda: status.status(self._cli.root, answer["task"]["id"]))
            return stopped | {"decision": "HOLD", "code": "NOT_COMPLETED", "reasons": ["Stopped. Nothing is lost."]}
        return answer

    def _turn(self, answer: Answer, task: str) -> Answer | None:
        waiting, step = answer.get("pending"), (answer["next"] or " ").split(" ")[1]
        if waiting and waiting["kind"] != "observation":
            return self._decide(answer, task)
        if (answer.get("interview") or {}).get("question") and not answer["task"]["blocker"]:
            return self._interview(answer["interview"], task)
        if answer["decision"] == "CLEAR" and step in _OFFERS and self._run and answer["task"]["state"] != "REOPENED":
            print(render.text(answer, closing=False), end="\n\n")
            if agrees(_OFFERS[step][0], usually=True):
                print()
                return self._cli.call(_OFFERS[step][1], task)
            raise _Declined
        return None

    def _interview(self, interview: dict[str, dict[str, str]], task: str) -> Answer:
        asked = interview["question"]
        if not self._greeted:
            print(render.paint("Enter takes the recommendation. Ctrl-C stops, and loses nothing.\n", "dim"))
            self._greeted = True
        print(*render.question(interview), sep="\n")
        if not asked["essential"]:
            print(render.paint("      Or /defer, or /dismiss.", "dim"))
        while True:
            said = ask("> ") or asked["recommended"] or ""
            word, _, rest = said.partition(" ")
            action, text = (_SET_ASIDE[word], rest) if word in _SET_ASIDE else ("answer", said)
            after = self._answer(task, asked["id"], text, action)
            if after["code"] not in ("BAD_INPUT", "INTERVIEW_OPEN"):
                print()
                return after
            print(render.wrapped(" ".join(after["reasons"]), 2))

    def _answer(self, task: str, subject: str, text: str, action: str = "answer") -> Answer:
        return self._cli.call(lambda caller, name: stages.answer(caller, name, subject, text, action), task)

    def _decide(self, answer: Answer, task: str) -> Answer:
        shown = answer if "details" in answer else self._cli.call(approvals.question, task)
        if not shown.get("pending") or "details" not in shown:
            return shown | {"pending": None}
        kind, digest = shown["pending"]["kind"], shown["pending"]["digest"]
        blocker = shown["task"]["blocker"]
        print(render.text(shown | ({"task": None} if kind in _DECIDED_BY_NO else {}), closing=False), end="\n\n")
        print(*([render.wrapped(blocker["reason"]), ""] if blocker else []), sep="\n", end="\n" * bool(blocker))
        yes = agrees(QUESTIONS[kind])
        if not yes and kind == "restatement" and (own := ask("Say it in your own words, or Enter to add a question: ")):
            return self._answer(task, "restatement", own)
        print()
        if yes:
            return self._cli.call(
                lambda caller, name: approvals.approve(caller, name, digest, self._run), task, agreed=True
            )
        if kind in _DECIDED_BY_NO:
            return self._cli.call(approvals.reject, task)
        raise _Declined
