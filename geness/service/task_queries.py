"""The commands that only read, and need more than a stored view: details, evidence, trace and handoff."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from pathlib import Path

import orjson

from geness.documents.configs import user_config
from geness.documents.rendering import label, render
from geness.documents.view import view
from geness.problem import Problem, bad_input, clear
from geness.service import status, summaries
from geness.service.answers import Answer
from geness.store.evidence import Evidence
from geness.supervisor.context import TaskContext
from geness.supervisor.handlers.lesson_memory import now
from geness.supervisor.replay import Entry, first_difference
from geness.supervisor.supervisor import Supervisor
from geness.workspace import git
from geness.workspace.identity import locate
from geness_protocols.check import all_checks
from geness_protocols.decision import RULES_VERSION
from geness_protocols.lifecycle import BUILDING, Code, State

Root = str | Path | None
STORY_MARGIN = len("999 12:00:00 lease_arbiter ")


def _look(root: Root, name: str | None, at: Callable[[Supervisor, TaskContext], Awaitable[Answer]]) -> Answer:
    workspace = locate(root)
    answer = status.current(workspace, name)

    async def look() -> Answer:
        async with Supervisor.start(workspace, user_config()) as supervisor:
            return await at(supervisor, await supervisor.context(answer["task"]["id"]))

    return answer | asyncio.run(look())


def verbose(root: Root, name: str | None) -> Answer:
    async def detail(_: Supervisor, context: TaskContext) -> Answer:
        waiting = summaries.decision(context)
        return waiting | {"details": [*summaries.in_detail(context), *waiting.get("details", [])]}

    return _look(root, name, detail)


def evidence(root: Root, name: str) -> Answer:
    workspace = locate(root)
    if not re.fullmatch(r"ev-[0-9a-f]{4,16}", name):
        raise bad_input(f"{name} is no evidence id. They look like ev-0123456789abcdef.", next="gee status --verbose")
    found = sorted(workspace.shared.glob(f"*/evidence/*/{name}*.json"))
    if len({path.name for path in found}) != 1:
        raise bad_input(
            f"No single piece of evidence is named {name}. It may have been pruned.", next="gee status --verbose"
        )
    store, name = Evidence(found[0].parent), found[0].stem
    record, run = store.get(name), None
    if record is None:
        raise Problem(Code.CHECK_FAILED, f"{name} was altered: it no longer has its hash.", next="gee verify")
    if "run" in record and (run := store.run(name)):
        rows = [
            ("Criterion", run.check.owner),
            ("Command", run.check.command),
            ("Result", run.failure_reason or f"passes: {run}"),
        ]
        rows += [
            ("When", f"{record['at']}, for {run.milliseconds} ms, sandbox: {run.sandbox or 'none'}"),
            ("Tree", run.tree),
        ]
    output = record.pop("output", "")
    return clear(evidence={"id": name} | record, details=rows if run else [], text=output)


def _story(entries: list[Entry]) -> str:
    events = [(entry, event) for entry in entries for event in entry["events"] if event["told"]]
    # The loop also resumes a task between its own steps, which is no news.
    told = [(e, event["told"]) for e, event in events if event["type"] != "TaskResumed" or e["type"] == "StartRun"]
    return "\n".join(
        f"{entry['seq']:>3} {entry['at'][11:19]} {entry['to']:<13} {' '.join(line.split())}" for entry, line in told
    )


def _diagram(entries: list[Entry]) -> str:
    lines = ["sequenceDiagram"]
    for entry in entries:
        sender = "supervisor" if "op" in entry["message"] or entry["type"] == "ClaimLease" else "user"
        lines.append(f"  {sender}->>{entry['to']}: {entry['type']}")
        lines += [
            f"  Note over {entry['to']}: {label(event['told'], 70)}" for event in entry["events"] if event["told"]
        ]
        lines += [f"  {entry['to']}-->>supervisor: {entry['effect']['do']}"] if entry["effect"] else []
    return "\n".join(lines)


FORMS: dict[str, Callable[[list[Entry]], str]] = {
    "text": _story,
    "jsonl": lambda entries: "\n".join(orjson.dumps(entry).decode() for entry in entries),
    "mermaid": _diagram,
}


def trace(root: Root, name: str | None, replay: bool, until: int | None, form: str | None) -> Answer:
    """With no `form` the entries come as data."""

    async def entries_of(supervisor: Supervisor, context: TaskContext) -> Answer:
        entries = [e for e in await supervisor.journal.entries(context.task.id) if until is None or e["seq"] <= until]
        shown: Answer = {"text": FORMS[form](entries)} if form else {"trace": entries}
        if not replay:
            return shown | {"reasons": []}
        if any(entry["rules"] != RULES_VERSION for entry in entries):
            return shown | {"reasons": ["Other rules wrote this journal, so it can be read and not replayed."]}
        if difference := first_difference(context.task.id, entries):
            return shown | {"decision": "HOLD", "code": Code.CHECK_FAILED, "reasons": [difference]}
        return shown | {"reasons": [f"All {len(entries)} messages were decided again, with the same events."]}

    return _look(root, name, entries_of)


def handoff(root: Root, name: str | None, form: str) -> Answer:
    async def written(supervisor: Supervisor, context: TaskContext) -> Answer:
        task = context.task
        under_way = task.state in (*BUILDING, State.INTERVIEWING)
        progress = "BLOCKED" if task.blocker else "IN_PROGRESS" if under_way else "READY"
        text = render(
            f"documents/{form}.md",
            task=task,
            view=view(task),
            status={State.COMPLETED: "DONE", State.CANCELLED: "CANCELLED"}.get(task.state, progress),
            checks=all_checks(task.contract, task.planning.plan) if task.spec else (),
            commit=git.head(context.runtime.workspace.root) or "not committed",
            at=now(),
        )
        return {"text": context.folder.portable(text), "reasons": []}

    return _look(root, name, written)
