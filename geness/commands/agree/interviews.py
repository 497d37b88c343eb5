"""`gee brief` and `gee answer`: the interview that comes before a contract."""

import asyncio
from typing import Literal

from geness.commands.new_tasks import clean_text, create_task, new_opening, tasks_with_same_title, unfinished_tasks
from geness.commands.session import Caller, Session, change_task, send_to_task, writable
from geness.commands.task_answers import Goal
from geness.problem import bad_input
from geness.project import project_facts
from geness.reports.answer import Answer
from geness.reports.next_step import TaskCommand, command_of
from geness.store import views
from geness.store.home import Workspace
from geness_protocols.agreement.interview import Provenance, Refinement
from geness_protocols.replies import Gap
from geness_protocols.task import messages
from geness_protocols.task.state import Task
from geness_protocols.wording import tr

AnswerAction = Literal["answer", "defer", "dismiss"]

# What a script or a model passes as the topic when it has none.
_BLANK_CHARACTERS = " \t\n[]{}\"'"


def _only_interview(workspace: Workspace) -> str | None:
    interviews = [task for task in unfinished_tasks(workspace) if task["stage"] == "brief"]
    if len(interviews) == 1:
        return interviews[0]["id"]
    return None


def brief(caller: Caller, name: str | None, topic: str | None = None, routed_from: str | None = None) -> Answer:
    """Starts an interview on the topic. With a task's name, or with no topic, it continues one."""
    workspace = writable(caller)
    begin = messages.BeginInterview(facts=project_facts.facts(workspace.root), hosted=caller.is_model)
    if name or topic is None:
        return send_to_task(caller, name or _only_interview(workspace), Goal.CLEAR_STAGE, begin)

    if not topic.strip(_BLANK_CHARACTERS):
        raise bad_input(tr("Say what you want, in a sentence."), next='gee brief "what you want"')
    opening = new_opening(workspace, clean_text(topic), "interview", routed_from)
    for task in tasks_with_same_title(workspace, opening):
        if task["stage"] == "brief":
            return send_to_task(caller, task["id"], Goal.CLEAR_STAGE, begin)
    return create_task(caller, workspace, begin.replace(opening=opening))


def answer(
    caller: Caller,
    name: str | None,
    subject: str,
    text: str = "",
    action: AnswerAction = "answer",
    source: str | None = None,
    provenance: Provenance = "from-user",
    refinement: Refinement | None = None,
) -> Answer:
    """Answers, defers or dismisses the question or finding whose id is `subject`."""

    async def send_answer(session: Session, _: Task) -> None:
        source_found = await asyncio.to_thread(project_facts.cited, session.workspace.root, source)
        message = messages.Answer(
            subject=clean_text(subject),
            action=action,
            text=clean_text(text),
            provenance=provenance,
            source=clean_text(source) if source else None,
            source_found=source_found,
            relayed=caller.is_model,
            refinement=refinement,
        )
        await session.send(message)

    return change_task(caller, name, Goal.CLEAR_STAGE, send_answer)


def refined_answer(
    caller: Caller, name: str | None, subject: str, text: str, decision: str, reason: str, constraints: list[str]
) -> Answer:
    """Records the user's words together with a host's more precise wording. The user must confirm the two."""
    if not clean_text(decision):
        raise bad_input(tr("A reason or constraints need the `decision` that they belong to."))
    if subject == "restatement":
        raise bad_input(
            tr("Only an answer to a question can be refined. Give the restatement in the user's own words.")
        )
    cleaned = [clean_text(constraint) for constraint in constraints]
    refinement = Refinement(
        decision=clean_text(decision),
        reasoning=clean_text(reason),
        constraints=tuple(filter(None, cleaned)),
        out_of_scope=(),
        code_context="",
    )
    return answer(caller, name, subject, text, refinement=refinement)


def add_question(caller: Caller, name: str | None, gap: Gap) -> Answer:
    cleaned = gap.replace(text=clean_text(gap.text))
    return send_to_task(caller, name, Goal.CLEAR_STAGE, messages.RaiseGap(gap=cleaned))


def task_awaiting_contract(caller: Caller) -> str | None:
    """Returns the only unfinished task, if it has no sound contract yet and is not in the middle of an interview."""
    unfinished = views.unfinished(writable(caller))
    if len(unfinished) != 1:
        return None
    (view,) = unfinished
    task = view["task"]
    interview_is_over = task["stage"] == "brief" and command_of(view["next"]) is TaskCommand.CONTRACT
    draft_failed = task["stage"] == "brief" and task["blocker"] is not None and view["interview"] is None
    draft_has_faults = view["hold"] is not None and view["hold"][0] == "CONTRACT_QA"
    if interview_is_over or draft_failed or draft_has_faults:
        return task["id"]
    return None
