"""`gee lessons` lists, searches and curates what earlier failures taught."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable
from typing import cast

from geness.clock import now
from geness.commands.agree.approvals import channel_of
from geness.commands.session import Caller, writable
from geness.commands.task_lookup import Root
from geness.documents.configs import user_config
from geness.lessons import guards
from geness.lessons.memory import Memory, summarize
from geness.lessons.records import LessonSummary
from geness.problem import Problem, bad_input, clear
from geness.project.identity import locate
from geness.reports.answer import Answer, LessonData, Row
from geness.store.home import Workspace
from geness.supervisor.context import Runtime
from geness.supervisor.handlers.lesson_memory import LessonWriter
from geness.supervisor.supervisor import Supervisor
from geness_protocols.lesson import Curate, Lesson, LessonMessage, Status, Thresholds
from geness_protocols.task.lifecycle import Code
from geness_protocols.wording import tr, tr_noop, tr_plural

_LONGEST_QUERY = 1000
_MAX_EVIDENCE = 3
_MAX_HISTORY = 6
_LIMITS = Thresholds()
_UNPROVEN = tr_noop(
    "It is verified once the same failure is seen in another run, or by `gee lessons guard {id} COMMAND`. It expires"
    " {days_to_expire} days after its failure, if {successes_to_expire} runs have done without it"
    " ({successes} have)."
)
_WHAT_NEXT: dict[Status, str] = {
    "candidate": _UNPROVEN,
    "probationary": _UNPROVEN,
    "verified": tr_noop(
        "It is recalled. `gee lessons pin {id}` makes plans address it, and a compiled guard makes it a check."
    ),
    "enforced": tr_noop("Matching plans must address it, until it is compiled or deprecated."),
    "compiled": tr_noop("Its guard runs when a matching task is verified, and has stopped {prevented}."),
    "expired": tr_noop("It comes back as verified if its failure recurs."),
    "rejected": tr_noop("Nothing brings it back."),
    "deprecated": tr_noop("Nothing brings it back."),
    "superseded": tr_noop("{superseded_by} took its place."),
}


def every(root: Root) -> Answer:
    memory = Memory(locate(root))
    found = [summarize(record) for record in memory.where()]
    if not found:
        return clear(tr("There is no lesson yet."), lessons=[], memory=memory.state())
    return clear(lessons=_listed(found), memory=memory.state())


def search(root: Root, query: str) -> Answer:
    memory = Memory(locate(root))
    as_fingerprint = query.strip().encode(errors="replace").decode()
    found = memory.recall(query[:_LONGEST_QUERY], fingerprints=[as_fingerprint])
    if not found:
        return clear(tr("No verified lesson fits."), lessons=[], memory=memory.state())
    return clear(lessons=_listed(found), memory=memory.state())


def _listed(lessons: list[LessonSummary]) -> list[LessonData]:
    """A stored status was validated when it was written."""
    return cast(list[LessonData], lessons)


def _find_lesson(workspace: Workspace, name: str) -> Lesson:
    """Returns the lesson with this id, or the only one whose id starts with it."""
    memory = Memory(workspace)
    found = memory.where(id=[name])
    if name and not found:
        found = [record for record in memory.where() if record["id"].startswith(name)]
    if len(found) != 1:
        raise bad_input(tr("No single lesson is named {name}.", name=name), next="gee lessons list")
    return Lesson.model_validate(found[0])


def show(root: Root, name: str) -> Answer:
    workspace = locate(root)
    lesson = _find_lesson(workspace, name)
    guard_command = lesson.guard or ""
    if lesson.proposed_guard and not lesson.guard:
        guard_command = tr("proposed: {proposed_guard}", proposed_guard=lesson.proposed_guard)
    fields = (
        dict(lesson)
        | dict(_LIMITS)
        | {
            "successes": len(lesson.successes),
            "prevented": tr_plural("{count:,} run", "{count:,} runs", len(lesson.prevented)),
        }
    )
    rows = [
        (tr_noop("Failure"), f"{lesson.failure.kind} in {lesson.failure.phase}: {lesson.failure.check}"),
        (tr_noop("Violated"), lesson.failure.violated),
        (tr_noop("Scope"), ", ".join(lesson.scope)),
        (tr_noop("Symbols"), ", ".join(lesson.symbols)),
        (tr_noop("Task types"), ", ".join(lesson.task_types)),
        (tr_noop("Runs"), _counts(lesson)),
        (tr_noop("Last failed"), lesson.last_failed_at),
        (tr_noop("Last recalled"), _last_recall(lesson)),
        (tr_noop("Trigger"), lesson.trigger),
        (tr_noop("Assumed"), lesson.wrong_assumption),
        (tr_noop("Cause"), lesson.root_cause),
        (tr_noop("Guard"), guard_command),
        (tr_noop("Evidence"), ", ".join(lesson.evidence[-_MAX_EVIDENCE:])),
        *_history_rows(Memory(workspace), lesson.id)[-_MAX_HISTORY:],
        (tr_noop("What next"), tr(_WHAT_NEXT[lesson.status], **fields)),
    ]
    details = [(label, text) for label, text in rows if text]
    return clear(lessons=_listed([summarize(lesson.model_dump())]), details=details)


def _counts(lesson: Lesson) -> str:
    failed, exposed, recalled = len(lesson.runs), len(lesson.exposures), len(lesson.recalls)
    return tr(
        "failed in {failed}, could have recurred in {exposed}, recalled in {recalled}",
        failed=failed,
        exposed=exposed,
        recalled=recalled,
    )


def _last_recall(lesson: Lesson) -> str:
    if lesson.last_recalled_at is None:
        return ""
    return f"{lesson.last_recalled_at}: {lesson.last_recalled_because}".removesuffix(": ")


def _history_rows(memory: Memory, lesson_id: str) -> list[Row]:
    rows = []
    for change in (*memory.candidates.changes(), *memory.proven.changes()):
        if change["lesson"]["id"] == lesson_id:
            date = change["at"].partition("T")[0]
            rows.append((tr_noop("Why"), f"{date} {change['lesson']['status']}: {change['why']}"))
    return rows


def _change(caller: Caller, name: str, change: Callable[[Runtime, Lesson], Awaitable[None]]) -> Answer:
    workspace = writable(caller, stage=False)
    lesson = _find_lesson(workspace, name)

    async def steps() -> None:
        async with Supervisor.start(workspace, user_config()) as supervisor:
            await change(supervisor.runtime, lesson)

    asyncio.run(steps())
    return show(workspace.root, lesson.id)


async def _send(runtime: Runtime, message: LessonMessage, *ids: str) -> None:
    writer = LessonWriter(Memory(runtime.workspace), runtime.actor_pool, runtime.leases, runtime.redactor)
    await writer.send(message, ids)


def command_for(action: str, name: str, text: str | None) -> str:
    """Returns what the user types to make a change themselves."""
    words = ["gee", "lessons", action, name or "ID"]
    if action == "edit":
        words.append(text or "TEXT")
    if action == "supersede":
        words.append(text or "NEW_ID")
    return shlex.join(words)


def _refuse_change_of_guard(lesson: Lesson, action: str, text: str | None) -> None:
    """A guard runs in every matching task, so only the user can add one or take one away."""
    if action == "compile":
        reason = tr("Only the user can approve a guard, in their own terminal.")
        raise Problem(Code.USER_APPROVAL_REQUIRED, reason, next=f"gee lessons guard {lesson.id} --compile")
    if lesson.status == "compiled" and action != "edit":
        reason = tr("Only the user can retire a guard, in their own terminal.")
        raise Problem(Code.USER_APPROVAL_REQUIRED, reason, next=command_for(action, lesson.id, text))


def curate(caller: Caller, name: str, action: str, text: str | None = None) -> Answer:
    """`text` is the new rule for `edit`, the other lesson for `supersede`, and the guard's command for `compile`."""

    async def send_decision(runtime: Runtime, lesson: Lesson) -> None:
        if channel_of(caller, runtime.config) is None:
            _refuse_change_of_guard(lesson, action, text)
        argument = text
        if action == "compile":
            argument = text or lesson.guard
        if action == "supersede":
            argument = _find_lesson(runtime.workspace, text or "").id
        message = Curate.model_validate({"at": now(), "lesson": lesson.id, "action": action, "text": argument})
        await _send(runtime, message, lesson.id, argument or "")

    return _change(caller, name, send_decision)


def guard(caller: Caller, name: str, command: str) -> Answer:
    """Tries a command on the faulty code and on the fixed code."""
    if not command.strip():
        raise bad_input(tr("Give the guard's command."))

    async def send_trial(runtime: Runtime, lesson: Lesson) -> None:
        await _send(runtime, await guards.try_guard(runtime.workspace, runtime.config, lesson, command), lesson.id)

    answer = _change(caller, name, send_trial)
    answer["next"] = f"gee lessons guard {answer['lessons'][0]['id']} --compile"
    return answer


def rebuild(caller: Caller, salvage: bool) -> Answer:
    memory = Memory(writable(caller, stage=False))
    with memory.writing():
        for lesson_log in (memory.proven, memory.candidates):
            if lesson_log.log.parent.exists():
                lesson_log.rebuild(salvage)
    return clear(tr("The index is rebuilt from {count} events.", count=memory.proven.count()), memory=memory.state())
