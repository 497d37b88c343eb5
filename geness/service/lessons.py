"""`gee lessons`."""

import asyncio
import os
import shlex
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path

from geness import runners
from geness.checks.checker import Checker, confinement
from geness.documents.configs import user_config
from geness.problem import EffectBlocked, Problem, bad_input, clear
from geness.service.answers import Answer
from geness.service.approvals import channel_of
from geness.service.session import Caller, writable
from geness.store.home import Workspace
from geness.store.memory import Memory, brief
from geness.supervisor.handlers.lesson_memory import evaluate, now
from geness.supervisor.supervisor import Supervisor
from geness.workspace import git
from geness.workspace.identity import locate
from geness.workspace.snapshots import SnapshotLost, SnapshotStore
from geness_protocols.check import Check
from geness_protocols.contract import Execution
from geness_protocols.lesson import Curate, GuardTried, Lesson, Status, Thresholds
from geness_protocols.lifecycle import Code
from geness_protocols.scope import matches

_LIMITS = Thresholds()
_UNPROVEN = (
    "It is verified once the same failure is seen in another run, or by `gee lessons guard {id} COMMAND`. It expires"
    f" {_LIMITS.days_to_expire} days after its failure, if {_LIMITS.successes_to_expire} runs have done without it"
    " ({successes} have)."
)
_WHAT_NEXT: dict[Status, str] = {
    "candidate": _UNPROVEN,
    "probationary": _UNPROVEN,
    "verified": "It is recalled. `gee lessons pin {id}` makes plans address it, and a compiled guard makes it a check.",
    "enforced": "Matching plans must address it, until it is compiled or deprecated.",
    "compiled": "Its guard runs when a matching task is verified, and has stopped {prevented} runs.",
    "expired": "It comes back as verified if its failure recurs.",
    "rejected": "Nothing brings it back.",
    "deprecated": "Nothing brings it back.",
    "superseded": "{superseded_by} took its place.",
}


def every(root: str | Path | None, most: int | None = None) -> Answer:
    memory = Memory(locate(root))
    found = list(map(brief, memory.where()[:most]))
    return clear(*([] if found else ["There is no lesson yet."]), lessons=found, memory=memory.state())


def search(root: str | Path | None, query: str) -> Answer:
    memory = Memory(locate(root))
    found = memory.recall(query[:1000], fingerprints=[query.strip().encode(errors="replace").decode()])
    return clear(*([] if found else ["No verified lesson fits."]), lessons=found, memory=memory.state())


def _one(workspace: Workspace, name: str) -> Lesson:
    memory = Memory(workspace)
    found = memory.where(id=[name]) or [each for each in memory.where() if name and each["id"].startswith(name)]
    if len(found) != 1:
        raise bad_input(f"No single lesson is named {name}.", next="gee lessons list")
    return Lesson.model_validate(found[0])


def show(root: str | Path | None, name: str) -> Answer:
    workspace = locate(root)
    lesson, memory = _one(workspace, name), Memory(workspace)
    history = [
        c
        for lesson_log in (memory.candidates, memory.proven)
        for c in lesson_log.changes()
        if c["lesson"]["id"] == lesson.id
    ]
    counts = {"successes": len(lesson.successes), "prevented": len(lesson.prevented)}
    rows = [
        ("Failure", f"{lesson.failure.kind} in {lesson.failure.phase}: {lesson.failure.check}"),
        ("Scope", ", ".join(lesson.scope)),
        ("Trigger", lesson.trigger),
        ("Assumed", lesson.wrong_assumption),
        ("Cause", lesson.root_cause),
        ("Guard", lesson.guard or (lesson.proposed_guard and f"proposed: {lesson.proposed_guard}")),
        ("Evidence", ", ".join(lesson.evidence[-3:])),
        *(("Why", f"{c['at'][:10]} {c['lesson']['status']}: {c['why']}") for c in history[-6:]),
        ("What next", _WHAT_NEXT[lesson.status].format(**dict(lesson) | counts)),
    ]
    return clear(lessons=[brief(lesson.model_dump())], details=[row for row in rows if row[1]])


def _change(caller: Caller, name: str, change: Callable[[Supervisor, Lesson], Awaitable[None]]) -> Answer:
    workspace = writable(caller, stage=False)
    lesson = _one(workspace, name)

    async def steps() -> None:
        async with Supervisor.start(workspace, user_config()) as supervisor:
            await change(supervisor, lesson)

    asyncio.run(steps())
    return show(workspace.root, lesson.id)


def command_for(action: str, name: str, text: str | None) -> str:
    """What the user types to make a change themselves."""
    more = {"edit": [text or "TEXT"], "supersede": [text or "NEW_ID"]}.get(action, [])
    return shlex.join(["gee", "lessons", action, name or "ID", *more])


def curate(caller: Caller, name: str, action: str, text: str | None = None) -> Answer:
    async def say(supervisor: Supervisor, lesson: Lesson) -> None:
        if action == "compile" and not channel_of(caller, supervisor):
            step = f"gee lessons guard {lesson.id} --compile"
            raise Problem(
                Code.USER_APPROVAL_REQUIRED, "Only the user can approve a guard, in their own terminal.", next=step
            )
        if lesson.status == "compiled" and action not in ("compile", "edit") and not channel_of(caller, supervisor):
            step = command_for(action, lesson.id, text)
            raise Problem(
                Code.USER_APPROVAL_REQUIRED, "Only the user can retire a guard, in their own terminal.", next=step
            )
        told = text or (lesson.guard if action == "compile" else None)
        told = _one(supervisor.runtime.workspace, told or "").id if action == "supersede" else told
        message = Curate.model_validate({"at": now(), "lesson": lesson.id, "action": action, "text": told})
        await evaluate(supervisor.runtime, message, [lesson.id, told or ""])

    return _change(caller, name, say)


def _copy(supervisor: Supervisor, lesson: Lesson, copy: Path, as_it_failed: bool) -> None:
    """Today's tree, if asked with the source as it was when the lesson's failure was seen."""
    runtime, root = supervisor.runtime, supervisor.runtime.workspace.root
    if lesson.faulty is None:
        raise SnapshotLost
    snapshots = SnapshotStore(root, runtime.workspace.shared / lesson.faulty.workspace, runtime.redactor)
    faulty, today = snapshots.tree(lesson.faulty.tree), runtime.scanner.scan()
    changed = {path for path in faulty.differences(today) if path in faulty.files and not matches(path, runners.TESTS)}
    changed = changed if as_it_failed else set()
    for path in (path for path in {*today.files, *changed} if not path.startswith("../")):
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        if path in changed:
            (copy / path).write_bytes(snapshots.committed(faulty, path) or snapshots.read_at(faulty, path).encode())
            (copy / path).chmod(0o755 if faulty.files[path].endswith("x") else 0o644)
        else:
            shutil.copy(root / path, copy / path, follow_symlinks=False)
    git.ask(copy, "init", "--quiet")  # A check's reports are read with Git's list of files.
    for installed in (root / name for name in (".venv", "node_modules") if (root / name).is_dir()):
        (copy / installed.name).symlink_to(installed)


def guard(caller: Caller, name: str, command: str) -> Answer:
    """Tries a command on the faulty code and on the fixed."""

    async def passes(supervisor: Supervisor, folder: Path) -> tuple[bool, ...]:
        runtime, rules = supervisor.runtime, Execution(allowed_scope=())
        # An editable install would otherwise import today's source from the copy too.
        path = os.pathsep.join(filter(None, [str(folder), str(folder / "src"), os.environ.get("PYTHONPATH")]))
        variables = {} if folder == runtime.workspace.root else {"PYTHONPATH": path, "UV_NO_SYNC": "1"}
        checker = Checker(folder, rules, lambda: confinement(runtime.config.sandbox), runtime.redactor, name, variables)
        runs = [
            (await checker.check(Check(owner=name, layer="guard", command=command))).run
            for _ in range(_LIMITS.guard_repeats)
        ]
        return tuple(run.failure_reason is None for run in runs if run.ran)

    async def passes_in_copy(supervisor: Supervisor, lesson: Lesson, as_it_failed: bool) -> tuple[bool, ...]:
        with tempfile.TemporaryDirectory(prefix="geness-") as copy:
            _copy(supervisor, lesson, Path(copy), as_it_failed)
            return await passes(supervisor, Path(copy).resolve())

    async def try_it(supervisor: Supervisor, lesson: Lesson) -> None:
        try:
            on_faulty = await passes_in_copy(supervisor, lesson, as_it_failed=True)
            on_fixed = await passes(supervisor, supervisor.runtime.workspace.root)
            if all(on_fixed) and not all(await passes_in_copy(supervisor, lesson, as_it_failed=False)):
                raise Problem(
                    Code.GUARD_UNPROVEN,
                    "The guard fails in any copy of the tree, which has no commits and no ignored files.",
                )
        except (SnapshotLost, EffectBlocked) as lack:
            raise Problem(
                Code.GUARD_UNPROVEN, str(lack) or "The faulty code is no longer kept, so no guard can be tried."
            ) from None
        trial = GuardTried(at=now(), lesson=lesson.id, command=command, on_faulty=on_faulty, on_fixed=on_fixed)
        await evaluate(supervisor.runtime, trial, [lesson.id])

    if not command.strip():
        raise bad_input("Give the guard's command.")
    answer = _change(caller, name, try_it)
    return answer | {"next": f"gee lessons guard {answer['lessons'][0]['id']} --compile"}


def rebuild(caller: Caller, salvage: bool) -> Answer:
    memory = Memory(writable(caller, stage=False))
    with memory.writing():
        for lesson_log in (memory.proven, memory.candidates):
            if lesson_log.log.parent.exists():
                lesson_log.rebuild(salvage)
    return clear(f"The index is rebuilt from {memory.proven.count()} events.", memory=memory.state())
