"""What each tool does, in terms of the service. The server loads this on the first call."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from geness.documents.approval_screens import QUESTIONS
from geness.mcp.forms import Question
from geness.problem import Problem, bad_input
from geness.process.capture import ends_of
from geness.service import approvals, lessons, run_control, setup, stages, status, task_queries
from geness.service.answers import Answer, guarded
from geness.service.session import Caller
from geness_protocols.lifecycle import Code
from geness_protocols.replies import Gap

LONGEST_WAIT = 45
_STAGE_WAIT = 20
_RUN_WAIT = 2


def serve(root: str, use_case: Callable[[Caller], Answer], patience: float = _STAGE_WAIT) -> Answer:
    def call() -> Answer:
        if not os.path.isabs(root):
            raise bad_input("`root` must be the absolute path of the project's folder.")
        return use_case(Caller(root, patience=patience, relaying=True))

    answer = guarded(call)
    return {key: value for key, value in answer.items() if value is not None or key in ("code", "next")}


@contextmanager
def _user_needed(reason: str) -> Iterator[None]:
    """Says why the decision still waits, where the cause is not that the host has no form."""
    try:
        yield
    except Problem as problem:
        if problem.code != Code.USER_APPROVAL_REQUIRED:
            raise
        raise Problem(problem.code, reason, next=problem.next, **problem.sections) from None


def look(caller: Caller, task: str | None, wait_seconds: int, show: str) -> Answer:
    match show:
        case "tasks":
            listed = status.tasks(caller.root)
            return listed | {"tasks": listed["tasks"][-10:]}
        case "details":
            return task_queries.verbose(caller.root, task)
        case "handoff":
            return task_queries.handoff(caller.root, task, "issue")
        case "":
            return status.status(caller.root, task, max(0, min(wait_seconds, LONGEST_WAIT)))
    found = task_queries.evidence(caller.root, show)
    return found | {"evidence": {"id": show}, "text": ends_of(found["text"], 4000)}


def prepare(caller: Caller, profile: str | None, create: bool) -> Answer:
    return setup.setup(caller.root, profile, create)


def brief(
    caller: Caller, task: str | None, topic: str | None, question: str | None, kind: str, recommended: str | None
) -> Answer:
    if question is None or not question.strip():
        return stages.brief(caller, topic, task)
    gap = {
        "topic": kind,
        "text": question,
        "recommended": recommended,
        "blocking": True,
        "factual": kind == "assumptions",
    }
    return stages.raise_gap(caller, task, Gap.model_validate(gap))


def answer(
    caller: Caller, task: str | None, ids: list[str], texts: list[str], action: str, source: str | None
) -> Answer:
    if not ids or (len(texts) != len(ids) and (texts or action not in ("defer", "dismiss"))):
        raise bad_input("Give one text for each id.")
    cited = action.startswith("from-")
    action, provenance = ("answer", action) if cited else (action, "from-user")
    for done, (subject, text) in enumerate(zip(ids, texts or [""] * len(ids), strict=True)):
        try:
            given = stages.answer(caller, task, subject, text, action, source, provenance)
        except Problem as problem:
            so_far = [f"Recorded: {', '.join(ids[:done])}. Not recorded: {', '.join(ids[done:])}."] if done else []
            raise Problem(problem.code, *problem.reasons, *so_far, next=problem.next, **problem.sections) from None
    return given


def contract(caller: Caller, task: str | None, text: str | None, request: str | None, adopt: str | None) -> Answer:
    if text is not None:
        fenced = text.lstrip().startswith("---")
        document, label = (text, "text") if fenced else (f"---\n{text}\n---\n", "text (with --- as line 1)")
        return stages.contract_from(caller, task or stages.interviewed(caller), document, label)
    if request and request.strip():
        return stages.short_contract(caller, request)
    return stages.adopt_advice(caller, task, adopt) if adopt else stages.contract(caller, task)


def plan(caller: Caller, task: str | None) -> Answer:
    return stages.plan(caller, task)


def run(caller: Caller, task: str | None, action: str, takeover: bool) -> Answer:
    try:
        if action == "impl":
            return run_control.resume(replace(caller, patience=_RUN_WAIT), task, takeover)
        return (run_control.verify if action == "verify" else run_control.done)(caller, task)
    except Problem as problem:
        if (
            problem.code == Code.WRITER_ACTIVE
            and (running_task := problem.sections.get("task"))
            and running_task["running"]
            and len(problem.reasons) == 1
        ):
            return status.status(caller.root, task)  # The call is a repeat, and its run is under way.
        raise


def control(caller: Caller, task: str | None, action: str, value: str | None) -> Answer:
    match action:
        case "pause":
            return run_control.pause(caller, task)
        case "cancel":
            return run_control.cancel(caller, task)
        case "reject":
            return approvals.reject(caller, task, value)
        case "reopen" if value in (None, "brief", "contract", "plan"):
            return run_control.reopen(
                caller, task, "brief" if value == "brief" else "plan" if value == "plan" else "contract"
            )
        case "profile":
            return run_control.reopen(caller, task, "contract", value or "auto")
        case "attempts" if (value or "").isdecimal() and 0 < int(value or "") <= 100:
            with _user_needed("Only the user can grant attempts. Call `approve` to ask them."):
                return run_control.resume(caller, task, attempts=int(value or ""))
        case "snapshot":
            with _user_needed("Only the user can grant a snapshot. Call `approve` to ask them."):
                return run_control.resume(caller, task, snapshot=True)
    raise bad_input("`value` is brief, contract or plan for reopen, and a number from 1 to 100 for attempts.")


def remember(caller: Caller, action: str, name: str, text: str | None) -> Answer:
    match action:
        case "search":
            return lessons.search(caller.root, text or "")
        case "list":
            return lessons.every(caller.root, most=8)
        case "show":
            return lessons.show(caller.root, name)
    if caller.channel is None:
        step = lessons.command_for(action, name, text)
        raise Problem(
            Code.USER_APPROVAL_REQUIRED, "Only the user can change a lesson, here or in their own terminal.", next=step
        )
    return lessons.curate(caller, name, action, text)


def question(root: str, task: str | None) -> Question | None:
    shown = serve(root, lambda caller: approvals.question(caller, task))
    if shown["decision"] != "CLEAR" or "details" not in shown:
        return None
    waiting, diff = shown["pending"], [("", line) for line in shown.get("text", "").splitlines()]
    rows = [*(row for row in shown["details"] if row[0] != "Digest"), *diff]
    kind, criterion = waiting["kind"], waiting.get("subject", "")
    return Question(QUESTIONS[kind], waiting["digest"], rows, shown["task"]["id"], kind, criterion)


def lesson_question(root: str, action: str, name: str, text: str | None) -> Question | None:
    found = serve(root, lambda caller: lessons.show(caller.root, name)).get("lessons")
    if not found:
        return None
    rows = [("Lesson", found[0]["actual_rule"]), *([("With", text)] if text else [])]
    return Question(f"{action.capitalize()} this lesson?", found[0]["id"], rows)


def approve(caller: Caller, task: str | None, asked: Question | None, form: dict[str, str]) -> Answer:
    """`form` is what the user filled in, and is empty if the host showed them nothing."""
    agreed, decision = replace(caller, channel="elicitation"), form.get("decision")
    if asked and decision in ("pass", "fail"):
        return approvals.observe(agreed, asked.task, asked.criterion, decision == "pass", form["note"])
    if asked and decision == "approve":
        patience = _RUN_WAIT if asked.kind == "plan" else caller.patience
        return approvals.approve(replace(agreed, patience=patience), asked.task, asked.subject)
    if decision == "not now":
        with _user_needed("The user said not now. Ask what they want changed, and leave it waiting."):
            return approvals.approve(caller, task, None)
    return approvals.approve(caller, task, None)
