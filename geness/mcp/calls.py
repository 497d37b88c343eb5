"""What each tool does, in terms of the service. The server loads this module on the first call."""

import asyncio
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Concatenate, Literal, ParamSpec

from mcp.types import CallToolResult, TextContent

from geness.commands.agree import approvals, importing, interviews, stages
from geness.commands.build import run_control
from geness.commands.everyday import short_path
from geness.commands.everyday.prove import ProofOptions
from geness.commands.faults import call_safely
from geness.commands.inspect import handoff, task_queries
from geness.commands.inspect import status as status_service
from geness.commands.maintain import lessons as lesson_service
from geness.commands.session import Caller
from geness.commands.start import setup as setup_service
from geness.mcp import proofs
from geness.mcp.arguments import AnswerAction, ControlAction, LessonAction, Topic
from geness.mcp.forms import Question
from geness.mcp.hints import hint_for
from geness.problem import Problem, bad_input
from geness.process.capture import ends_of
from geness.reports.answer import DIGEST_LABEL, Answer, Row, add_warnings, is_error, is_finished
from geness.reports.approval_screens import QUESTIONS
from geness.reports.next_step import TaskCommand, command_of
from geness.text import clipped
from geness.translation import use_users_language
from geness_protocols.replies import Gap
from geness_protocols.task.lifecycle import Code
from geness_protocols.wording import tr, tr_noop

P = ParamSpec("P")
# What the user filled in on a form. It is empty if they declined, or if the host showed them nothing.
FormValues = dict[str, str]

# A host gives up on a slow call, so none waits longer than this many seconds.
_LONGEST_WAIT = 45
_STAGE_WAIT = 20
_RUN_WAIT = 2
# A reply takes up room in the model's context, so long lists and outputs are cut.
_MAX_TASKS = 10
_MAX_LESSONS = 8
_MAX_ROWS = 60
_LONGEST_OUTPUT = 4000
_LONGEST_SPEC_TEXT = 60
_MAX_ATTEMPTS = 100


def _require_absolute(root: str) -> None:
    if not os.path.isabs(root):
        raise bad_input(tr("`root` must be the absolute path of the project's folder."))


def _call(tool: Callable[Concatenate[Caller, P], Answer], root: str, *args: P.args, **kwargs: P.kwargs) -> Answer:
    def use_case() -> Answer:
        _require_absolute(root)
        return tool(Caller(root, background_wait=_STAGE_WAIT, is_model=True), *args, **kwargs)

    return call_safely(use_case)


def serve(
    tool: Callable[Concatenate[Caller, P], Answer], root: str, *args: P.args, **kwargs: P.kwargs
) -> CallToolResult:
    """Calls one of this module's tools, and returns its answer."""
    result = _call(tool, root, *args, **kwargs)
    _add_screen(result, root)
    return _reply(result)


async def serve_proof(root: str, base: str | None, refactor: bool) -> CallToolResult:
    """A model can't name the commands, because they would run outside its host's permissions."""

    async def prove() -> Answer:
        _require_absolute(root)
        return await proofs.run_or_rejoin(root, ProofOptions(base, refactor=refactor), _LONGEST_WAIT)

    use_users_language()
    call = asyncio.create_task(prove())
    with suppress(Exception):  # `call_safely` turns it into an answer.
        await call
    return _reply(call_safely(call.result))


def _reply(result: Answer) -> CallToolResult:
    """Bad input and faults are marked as errors. Any other HOLD is a result."""
    result["hint"] = hint_for(result)
    compact = {key: value for key, value in result.items() if value is not None or key in ("code", "next")}
    text = json.dumps(compact, ensure_ascii=False, separators=(",", ":"))
    content = TextContent(type="text", text=text.encode(errors="replace").decode())
    return CallToolResult(content=[content], is_error=is_error(result))


def _add_screen(result: Answer, root: str) -> None:
    """Shows the model what the user is to approve, or how a completed task can be committed."""
    task = result.get("task")
    if not task or "details" in result or result.get("text") or is_error(result):
        return
    if result.get("pending") or task["state"] == "COMPLETED":
        screen = call_safely(task_queries.current_screen, root, task["id"])
        rows = screen.get("details", [])
        result["details"] = [(label, text) for label, text in rows[:_MAX_ROWS] if label != DIGEST_LABEL]
        result["text"] = ends_of(screen.get("text") or "", _LONGEST_OUTPUT) or None


@contextmanager
def _if_approval_required(reason: str) -> Iterator[None]:
    """Replaces the usual reason, which sends the user to their terminal, with one that fits the case."""
    try:
        yield
    except Problem as problem:
        if problem.code != Code.USER_APPROVAL_REQUIRED:
            raise
        raise problem.with_reasons(reason) from None


def status(caller: Caller, task: str | None, wait_seconds: int, show: str) -> Answer:
    match show:
        case "":
            seconds = max(0, min(wait_seconds, _LONGEST_WAIT))
            if seconds:
                return task_queries.status_with_report(caller.root, task, seconds)
            return status_service.status(caller.root, task)
        case "tasks":
            return _newest_tasks(caller)
        case "details":
            return task_queries.verbose_status(caller.root, task)
        case "handoff":
            return handoff.handoff(caller.root, task)
        case evidence_id:
            result = task_queries.evidence(caller.root, evidence_id)
            result["evidence"] = {"id": evidence_id}
            result["text"] = ends_of(result["text"] or "", _LONGEST_OUTPUT)
            return result


def _note_left_out(result: Answer, count: int, command: str) -> None:
    if count > 0:
        add_warnings(
            result, [tr("The list leaves out {count} more. `{command}` shows them all.", count=count, command=command)]
        )


def _newest_tasks(caller: Caller) -> Answer:
    result = status_service.tasks(caller.root)
    _note_left_out(result, len(result["tasks"]) - _MAX_TASKS, "gee tasks")
    result["tasks"] = result["tasks"][-_MAX_TASKS:]
    return result


def setup(caller: Caller, profile: str | None, create: bool, checks: bool) -> Answer:
    return setup_service.setup(caller.root, profile, create, record_checks=checks)


def brief(
    caller: Caller, task: str | None, topic: str | None, question: str, kind: Topic, recommended: str | None
) -> Answer:
    if not question.strip():
        return interviews.brief(caller, task, topic)
    gap = Gap(topic=kind, text=question, recommended=recommended, blocking=True, factual=kind == "assumptions")
    return interviews.add_question(caller, task, gap)


def answer(
    caller: Caller, task: str | None, ids: list[str], texts: list[str], action: AnswerAction, source: str | None
) -> Answer:
    if not texts and action in ("defer", "dismiss"):
        texts = [""] * len(ids)
    if not ids or len(texts) != len(ids):
        raise bad_input(tr("Give one text for each id."))

    for index, (subject, text) in enumerate(zip(ids, texts, strict=True)):
        try:
            if action == "from-code" or action == "from-research":
                result = interviews.answer(caller, task, subject, text, source=source, provenance=action)
            else:
                result = interviews.answer(caller, task, subject, text, action, source)
        except Problem as problem:
            if index == 0:
                raise
            progress = tr(
                "Recorded: {ids}. Not recorded: {other_ids}.",
                ids=", ".join(ids[:index]),
                other_ids=", ".join(ids[index:]),
            )
            raise problem.with_reasons(*problem.reasons, progress) from None
    return result


def refined_answer(
    caller: Caller,
    task: str | None,
    ids: list[str],
    texts: list[str],
    action: AnswerAction,
    decision: str,
    reason: str,
    constraints: list[str],
) -> Answer:
    if len(ids) != 1 or len(texts) != 1 or action != "answer":
        raise bad_input(
            tr("A decision refines one answer of the user's. Give one id, and their own words as its text.")
        )
    return interviews.refined_answer(caller, task, ids[0], texts[0], decision, reason, constraints)


def contract(caller: Caller, task: str | None, text: str, request: str, adopt: str, build: bool) -> Answer:
    if text:
        label = "text"
        if not text.lstrip().startswith("---"):
            text = f"---\n{text}\n---\n"
            label = "text (with --- as line 1)"
        task = task or interviews.task_awaiting_contract(caller)
        return stages.contract_from_text(caller, task, text, label, short_path=build)
    if request.strip() and build:
        return short_path.do(caller, request)
    if request.strip():
        return stages.contract_from_sentence(caller, request)
    if adopt:
        return stages.adopt_proposal(caller, task, adopt)
    return stages.contract(caller, task)


def amend(caller: Caller, task: str | None, words: str) -> Answer:
    return short_path.amend(caller, task, words)


def import_spec(caller: Caller, path: str, only: list[str], dry_run: bool) -> Answer:
    if not path.strip():
        raise bad_input(tr("`only` and `dry_run` need `spec`, the path of the spec to import."))
    use_case = importing.preview if dry_run else importing.import_spec
    result = use_case(caller, Path(path), only)
    imported = result["import"]
    if len(json.dumps(imported, ensure_ascii=False)) > _LONGEST_OUTPUT:
        for requirement in imported["requirements"]:
            requirement["text"] = clipped(requirement["text"], _LONGEST_SPEC_TEXT)
            requirement["scenarios"] = [clipped(text, _LONGEST_SPEC_TEXT) for text in requirement["scenarios"]]
        for statement in imported["rules"] + imported["left_out"]:
            statement["text"] = clipped(statement["text"], _LONGEST_SPEC_TEXT)
        add_warnings(result, [tr("The texts are cut short in this reply. The spec's files have them in full.")])
    return result


def plan(caller: Caller, task: str | None) -> Answer:
    return stages.plan(caller, task)


def _is_already_running(problem: Problem) -> bool:
    """Whether a call was refused only because this task's run is under way, and is not stuck."""
    task = problem.sections.get("task")
    if problem.code != Code.WRITER_ACTIVE or not task or not task["running"]:
        return False
    return command_of(problem.next) is TaskCommand.STATUS


def run(caller: Caller, task: str | None, action: Literal["impl", "verify", "done"], takeover: bool) -> Answer:
    try:
        match action:
            case "impl":
                return run_control.resume(replace(caller, background_wait=_RUN_WAIT), task, takeover)
            case "verify":
                return run_control.verify(caller, task)
            case "done":
                return run_control.done(caller, task)
    except Problem as problem:
        if _is_already_running(problem):
            return status_service.status(caller.root, task)
        raise


def control(caller: Caller, task: str | None, action: ControlAction, value: str) -> Answer:
    match action:
        case "pause":
            return run_control.pause(caller, task)
        case "cancel":
            return run_control.cancel(caller, task)
        case "reject":
            return approvals.reject(caller, task, value or None)
        case "reopen":
            return run_control.reopen(caller, task, _parse_stage(value))
        case "profile":
            return run_control.reopen(caller, task, "contract", value or "auto")
        case "attempts":
            with _if_approval_required(tr("Only the user can grant attempts. Call `approve` to ask them.")):
                return run_control.resume(caller, task, attempts=_parse_attempts(value))
        case "snapshot":
            with _if_approval_required(tr("Only the user can grant a snapshot. Call `approve` to ask them.")):
                return run_control.resume(caller, task, snapshot=True)


def cancel_question(root: str, name: str | None) -> Question | None:
    task = _call(status, root, name, 0, "").get("task")
    if not task or is_finished(task):
        return None
    rows = [
        (tr_noop("Task"), task["title"]),
        (tr_noop("Effect"), tr("It can't be resumed. The work in the tree stays.")),
    ]
    return Question(tr("Cancel this task for good?"), task["id"], rows)


def keep_task(caller: Caller, name: str | None, why_unanswered: str | None) -> Answer:
    task = status(caller, name, 0, "").get("task")
    reason = tr(
        "The user didn't agree to cancel the task, so it stays as it is. They can cancel it in their own terminal."
    )
    reasons = filter(None, [why_unanswered, reason])
    step = f"gee cancel {task['id']}" if task else "gee cancel"
    raise Problem(Code.USER_APPROVAL_REQUIRED, *reasons, next=step, task=task)


def _parse_stage(value: str) -> run_control.ReopenStage:
    match value:
        case "brief":
            return "brief"
        case "contract" | "":
            return "contract"
        case "plan":
            return "plan"
    raise bad_input(tr("For reopen, `value` is brief, contract or plan."))


def _parse_attempts(value: str) -> int:
    if value.isdecimal() and 1 <= int(value) <= _MAX_ATTEMPTS:
        return int(value)
    raise bad_input(tr("For attempts, `value` is a number from 1 to {max_attempts}.", max_attempts=_MAX_ATTEMPTS))


def _first_lessons(caller: Caller) -> Answer:
    result: Answer = lesson_service.every(caller.root)
    _note_left_out(result, len(result["lessons"]) - _MAX_LESSONS, "gee lessons")
    result["lessons"] = result["lessons"][:_MAX_LESSONS]
    return result


def lessons(
    caller: Caller, action: LessonAction, name: str, text: str | None, form: FormValues, why_unanswered: str | None
) -> Answer:
    result: Answer
    if action == "search":
        result = lesson_service.search(caller.root, text or "")
    elif action == "show":
        result = lesson_service.show(caller.root, name)
    elif action == "list":
        result = _first_lessons(caller)
    elif form.get("decision") == "approve":
        result = lesson_service.curate(replace(caller, channel="elicitation"), name, action, text)
    else:
        reason = tr("Only the user can change a lesson, here or in their own terminal.")
        reasons = filter(None, [why_unanswered, reason])
        raise Problem(Code.USER_APPROVAL_REQUIRED, *reasons, next=lesson_service.command_for(action, name, text))
    return result


def lesson_question(root: str, action: LessonAction, name: str, text: str | None) -> Question | None:
    """Returns what to ask the user before an action on a lesson, or None if there is nothing to ask."""
    if action in ("search", "list", "show"):
        return None
    found = _call(lessons, root, "show", name, None, {}, None).get("lessons")
    if not found:
        return None
    lesson = found[0]
    rows = [(tr_noop("Lesson"), lesson["actual_rule"])]
    if text:
        rows.append((tr_noop("With"), text))
    return Question(tr("{action} this lesson?", action=action.capitalize()), lesson["id"], rows)


def pending_question(root: str, name: str | None) -> Question | None:
    """Returns the decision that waits, as a question for the user, or None if there is none."""
    result = _call(approvals.show_pending, root, name)
    task = result.get("task")
    pending = result.get("pending")
    if result["decision"] != "CLEAR" or not task or not pending or "details" not in result:
        return None

    digest = pending["digest"]
    # A form shows the digest apart from the rows.
    rows: list[Row] = [(label, text) for label, text in result["details"] if text != digest]
    diff = result.get("text") or ""
    rows += [("", line) for line in diff.splitlines()]
    kind = pending["kind"]
    return Question(tr(QUESTIONS[kind]), digest, rows, task["id"], kind, pending.get("subject", ""))


def approve(
    caller: Caller, task: str | None, question: Question | None, form: FormValues, why_unanswered: str | None
) -> Answer:
    """Records what the user decided on the form. With no decision, it is refused like any call from a model."""
    user = replace(caller, channel="elicitation")
    decision = form.get("decision")
    if question and decision in ("pass", "fail"):
        return approvals.observe(user, question.task, question.criterion, decision == "pass", form["note"])
    if question and decision == "approve":
        if question.kind == "plan":
            user = replace(user, background_wait=_RUN_WAIT)
        return approvals.approve(user, question.task, question.subject)
    if decision == "not now":
        with _if_approval_required(tr("The user said not now. Ask what they want changed, and leave it waiting.")):
            return approvals.approve(caller, task, None)
    try:
        return approvals.approve(caller, task, None)
    except Problem as problem:
        if problem.code == Code.USER_APPROVAL_REQUIRED and why_unanswered:
            raise problem.with_reasons(why_unanswered, *problem.reasons) from None
        raise
