"""The commands that only read, but need more than a stored view: details, evidence, trace and handoff."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from geness.commands import summaries
from geness.commands.finish import finish_screen
from geness.commands.inspect.status import current_status, status
from geness.commands.inspect.trace_formats import TraceFormat, format_trace
from geness.commands.session import Session, add_report, open_session
from geness.commands.task_lookup import Root, find_task_id
from geness.problem import Problem, bad_input, clear
from geness.project.identity import locate
from geness.reports.answer import Answer, Row, Sections
from geness.store import routes
from geness.store.evidence import Evidence
from geness.store.home import Workspace
from geness.supervisor.replay import Entry, first_difference
from geness_protocols.proof.check import CheckRun
from geness_protocols.task.decision import RULES_VERSION
from geness_protocols.task.lifecycle import Code, State
from geness_protocols.wording import tr, tr_noop


def extend_status(root: Root, name: str | None, extend: Callable[[Session, Answer], Awaitable[None]]) -> Answer:
    """Returns a task's status, after `extend` has added to it from the task's full state."""
    workspace = locate(root)
    task_id = find_task_id(workspace, name)
    answer = current_status(workspace, task_id)

    async def read() -> None:
        async with open_session(workspace, task_id) as session:
            await extend(session, answer)

    asyncio.run(read())
    return answer


def verbose_status(root: Root, name: str | None) -> Answer:
    async def add_details(session: Session, answer: Answer) -> None:
        context = await session.context()
        screen = await summaries.decision_screen(context)
        answer["details"] = [*summaries.task_details(context.task), *screen.get("details", [])]
        if "text" in screen:
            answer["text"] = screen["text"]
        sections = await summaries.stage_sections(session.supervisor, session.task_id)
        if "report" in sections:
            answer["report"] = sections["report"]

    return extend_status(root, name, add_details)


def status_with_report(root: Root, name: str | None, wait_seconds: float = 0) -> Answer:
    """Returns the status for somebody who follows a run. Once the run has ended, it comes with the stage's report."""
    answer = status(root, name, wait_seconds)
    add_report(locate(root), answer)
    return answer


def current_screen(root: Root, task_id: str) -> Answer:
    """Returns the screen of the decision that waits, or of the task's completion.

    It takes no lease and writes nothing.
    """
    workspace = locate(root)

    async def read() -> Sections:
        async with open_session(workspace, task_id) as session:
            context = await session.context()
            if context.task.state == State.COMPLETED:
                return await asyncio.to_thread(finish_screen, workspace.root, context.task)
            return await summaries.decision_screen(context)

    return {**clear(), **asyncio.run(read())}


def _find_evidence_file(workspace: Workspace, prefix: str) -> Path:
    if not re.fullmatch(r"ev-[0-9a-f]{4,16}", prefix):
        reason = tr("{prefix} is not an evidence id. They look like ev-0123456789abcdef.", prefix=prefix)
        raise bad_input(reason, next="gee status --verbose")
    files = sorted(workspace.shared.glob(f"*/evidence/*/{prefix}*.json"))
    distinct_names = {file.name for file in files}
    if len(distinct_names) != 1:
        reason = tr("No single piece of evidence is named {prefix}. It may have been pruned.", prefix=prefix)
        raise bad_input(reason, next="gee status --verbose")
    return files[0]


def _check_run_rows(run: CheckRun, record: dict[str, Any]) -> list[Row]:
    return [
        (tr_noop("Criterion"), run.check.owner),
        (tr_noop("Command"), run.check.command),
        (tr_noop("Result"), run.failure_reason or tr("passes: {run}", run=run)),
        (
            tr_noop("When"),
            tr(
                "{at}, for {milliseconds} ms, sandbox: {sandbox}",
                at=record["at"],
                milliseconds=run.milliseconds,
                sandbox=run.sandbox or "none",
            ),
        ),
        (tr_noop("Tree"), run.tree),
    ]


def evidence(root: Root, prefix: str) -> Answer:
    """Shows the piece of evidence whose id starts with `prefix`."""
    file = _find_evidence_file(locate(root), prefix)
    evidence_id = file.stem
    store = Evidence(file.parent)
    record = store.get(evidence_id)
    if record is None:
        raise Problem(
            Code.CHECK_FAILED,
            tr("{evidence_id} was altered: it no longer has its hash.", evidence_id=evidence_id),
            next="gee verify",
        )

    rows = []
    run = store.run(evidence_id) if "run" in record else None
    if run:
        rows = _check_run_rows(run, record)
    output = record.pop("output", "")
    return clear(evidence={"id": evidence_id, **record}, details=rows, text=output)


def _add_replay_result(answer: Answer, task_id: str, entries: list[Entry]) -> None:
    difference = first_difference(task_id, entries)
    if difference and any(entry["rules"] != RULES_VERSION for entry in entries):
        answer["reasons"] = [tr("Other rules wrote this journal, so it can be read and not replayed.")]
    elif difference:
        answer["decision"] = "HOLD"
        answer["code"] = "CHECK_FAILED"
        answer["reasons"] = [difference]
    else:
        answer["reasons"] = [tr("All {count} messages were decided again, with the same events.", count=len(entries))]


def trace(
    root: Root, name: str | None, form: TraceFormat | None, replay: bool = False, until: int | None = None
) -> Answer:
    """Shows a task's journal up to the sequence number `until`. With no `form`, the entries come as data."""

    async def add_entries(session: Session, answer: Answer) -> None:
        entries = await session.supervisor.journal.entries(session.task_id)
        if until is not None:
            entries = [entry for entry in entries if entry["seq"] <= until]
        sentences = routes.of_task(session.workspace, session.task_id)
        if form is None:
            answer["trace"] = entries
            answer["routes"] = [routed for routed in sentences if until is None or routed["after_seq"] <= until]
        else:
            answer["text"] = format_trace(entries, sentences, form)
        answer["reasons"] = []
        if replay:
            _add_replay_result(answer, session.task_id, entries)

    return extend_status(root, name, add_entries)
