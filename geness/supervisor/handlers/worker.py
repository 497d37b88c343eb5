"""Hands a step to the worker, and records what it changed."""

import asyncio
import os
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from geness.agents import hosts
from geness.agents.activity import AgentActivity
from geness.agents.adapter import AgentCall
from geness.agents.runner import AgentResult
from geness.documents.configs import PROJECT_CONFIG
from geness.documents.rendering import render
from geness.documents.spec_and_plan import without_defaults
from geness.problem import EffectBlocked
from geness.process.capture import ends_of
from geness.process.process_tree import end_process_tree
from geness.process.scratch import temporary_folder_async
from geness.process.secrets import Redactor
from geness.process.tool_caches import tool_caches
from geness.project.commands import insists_on_lockfile
from geness.project.identity import PROJECT_FILE
from geness.store.undone_edits import UndoneEdits
from geness.supervisor import kept_content
from geness.supervisor.attribution import workers_own
from geness.supervisor.context import TaskContext
from geness.supervisor.earlier_work import attempts_so_far
from geness.supervisor.handlers import lesson_memory
from geness.supervisor.task_folder import REPORTS
from geness.supervisor.worker_edits import WorkerEdits
from geness.tree import git
from geness.tree.hashing import hash_in
from geness.tree.scanning import Tree
from geness.tree.snapshots import as_text
from geness_actors.impl_bridge.steps import feedback_for
from geness_actors.verifier import judge
from geness_protocols.proof.verdict import Feedback
from geness_protocols.replies import LessonText, WorkerReply
from geness_protocols.task import effects, messages
from geness_protocols.wording import tr

_MAX_FEEDBACK = 50
_MAX_OUTPUT = 4000
_MAX_CONVENTIONS = 32_000
_LONGEST_REMARK = 1000
_MAX_OUTDATED_TESTS = 50
_MAX_OWN_FILES = 200
_OUTLINE_OF_A_STEP = {"id", "title", "criteria", "depends_on", "files"}
_SILENT_REPLY = WorkerReply(status="done")


async def run_worker(context: TaskContext, order: effects.RunWorker) -> messages.Result:
    await _require_the_tasks_branch(context)
    before = await context.current_tree()
    hashes_before = await asyncio.to_thread(_hashes_of_geness_files, context)
    await asyncio.to_thread(kept_content.keep_before_worker, context, before)
    async with temporary_folder_async() as scratch:
        call = await asyncio.to_thread(_call, context, order, scratch)
        work = await _invoke(context, call, before)
    undone_edits = UndoneEdits(context.evidence.folder)
    undone = await asyncio.to_thread(undone_edits.missing_from_tree, partial(hash_in, context.root))
    hashes_after = await asyncio.to_thread(_hashes_of_geness_files, context)
    forged = [name for name, file_hash in hashes_after.items() if file_hash != hashes_before[name]]
    return messages.WorkerFinished(
        reply=_read_reply(work.result.reply, context.redactor),
        failure=work.result.failure,
        usage=work.result.usage,
        touched=tuple(sorted(work.touched)),
        undone=tuple(undone),
        forged=tuple(forged),
        injected=tuple(lesson["id"] for lesson in call.envelope["lessons"]),
        branch=await asyncio.to_thread(git.branch, context.root),
    )


async def _require_the_tasks_branch(context: TaskContext) -> None:
    branch = context.task.run.branch
    if branch and branch != await asyncio.to_thread(git.branch, context.root):
        action = tr(
            "Run `git switch {branch}` and `gee resume`, or go on here with `gee resume --snapshot`.", branch=branch
        )
        raise EffectBlocked(
            tr("This task was under way on the branch {branch}, which is no longer checked out.", branch=branch), action
        )


def _hashes_of_geness_files(context: TaskContext) -> dict[str, str]:
    names = [PROJECT_FILE, PROJECT_CONFIG, *map(context.folder.name, REPORTS)]
    return {name: hash_in(context.root, name) for name in names}


def _call(context: TaskContext, order: effects.RunWorker, scratch: Path) -> AgentCall:
    """Builds the worker's prompt and envelope. The plan's probes are left out of both."""
    task = context.task
    contract = task.contract.replace(execution=task.execution)
    lessons = lesson_memory.recalled(context, task.planning.baselines.values())
    feedback = feedback_for(task, order.steps)[:_MAX_FEEDBACK]
    plan = task.current_plan.in_order if task.current_plan else ()
    shared = {
        "attempt": order.attempt,
        "step": order.step.model_dump(),
        "feedback": [_feedback(context, item, scratch) for item in feedback],
        "plan": [step.model_dump(include=_OUTLINE_OF_A_STEP) for step in plan],
        "earlier_attempts": attempts_so_far(task),
        "own_files": sorted({*task.run.touched, *WorkerEdits(context).known()})[:_MAX_OWN_FILES],
        "budget": {
            "seconds": int(task.seconds_left),
            "max_successors": task.execution.retry.max_successors,
            "max_attempts": task.max_attempts,
        },
        "lessons": [lesson.model_dump() for lesson in lessons],
    }
    has_probes = bool(task.current_plan and task.current_plan.probes)
    prompt = render(
        "prompts/work",
        contract=contract,
        alongside=order.alongside,
        done_steps=task.run.done_steps,
        has_probes=has_probes,
        observations=_observations(context),
        lockfile_is_fixed=insists_on_lockfile(contract.execution.prepare or ""),
        conventions=_conventions(context),
        **shared,
    )
    written = without_defaults(contract)
    call = context.agents.call(
        "impl",
        "work",
        prompt,
        WorkerReply,
        contract_digest=task.contract_digest,
        plan_digest=task.planning.digest,
        scope=written["execution"],
        criteria=written["acceptance_criteria"],
        checkpoint={"done_steps": task.run.done_steps},
        **shared,
    )
    granted = [context.root / os.path.expanduser(path) for path in task.execution.writable]
    return replace(
        call,
        seconds=task.seconds_left,
        writable=(*tool_caches(), *granted),
        hidden=context.withheld_paths,
        network=task.execution.network,
        subagents=bool(order.alongside),
    )


def _observations(context: TaskContext) -> list[str]:
    """A comparison shows what changed and not what should have, so it goes to the worker, who knows the intent."""
    seen = context.task.run.observation
    if seen is None or not context.task.run.feedback:
        return []
    judgment = judge.judge_change(context.session.policy, seen, context.session.history)
    return [str(note) for note in judgment.notes_of("new_exception", "behavior", "not_run")[:_MAX_FEEDBACK]]


def _feedback(context: TaskContext, item: Feedback, scratch: Path) -> dict[str, Any]:
    """Returns one piece of feedback with its check's output, or with the original of a file that must be put back."""
    output = ends_of(context.evidence.output(item.evidence), _MAX_OUTPUT)
    shown = {"subject": item.subject, "reason": item.reason, "evidence": item.evidence, "output": output}
    frozen = context.session.frozen
    if not item.restore or frozen is None:
        return shown | {"restore": None, "original": None}
    present_hash = hash_in(context.root, item.subject)
    if present_hash and not context.snapshots.contents.has(present_hash):
        return shown | {"restore": "Its present content could not be kept, so leave it as it is.", "original": None}
    if item.subject not in frozen.files:
        return shown | {"restore": "It was not part of the project before. Undo that change.", "original": None}
    original = Path(tempfile.mkdtemp(dir=scratch)) / Path(item.subject).name
    context.snapshots.fetch(frozen, [item.subject])
    if not context.snapshots.write_copy(item.subject, frozen.files[item.subject], original):
        return shown | {"restore": "Its original was not kept, so leave it as it is.", "original": None}
    advice = f"Put it back as it was. The original is at {original}"
    if original.is_symlink():
        advice = f"Put it back as it was, which is a symbolic link. The original is at {original}"
    elif item.only_tests:
        advice = (
            "Put those tests back as they were, and make the code satisfy them. Tests that you added may stay."
            " If the contract outdates one, keep your edit and name the test in `outdated_tests`."
            f" The original is at {original}"
        )
    return shown | {"restore": advice, "original": str(original)}


def _conventions(context: TaskContext) -> str:
    """Returns the project's instructions for agents, unless this agent reads its own file of them in spite of
    isolation.
    """

    def read(name: str) -> str:
        real = Path(os.path.realpath(context.root / name))
        if not real.is_relative_to(context.root):
            return ""
        return as_text(context.snapshots.read_current(str(real.relative_to(context.root))))

    if any(read(name) for name in hosts.self_loaded_convention_files(context.task.profile.impl)):
        return ""
    texts = dict.fromkeys(read(name) for name in hosts.convention_files())
    return ends_of("\n".join(filter(None, texts)), _MAX_CONVENTIONS)


@dataclass(frozen=True)
class _Work:
    """What a worker said, and the paths that it and any interrupted worker before it changed."""

    result: AgentResult
    touched: set[str]


async def _invoke(context: TaskContext, call: AgentCall, before: Tree) -> _Work:
    """However the worker ends, none of its processes is left, and what it changed is on record."""
    edits = WorkerEdits(context)
    await asyncio.to_thread(edits.worker_begins, before)
    result = None
    own: list[str] = []
    try:
        result = await context.agents.invoke(call)
    finally:
        if context.leases.current:  # Otherwise the processes and the tree are the new holder's.
            own = await asyncio.to_thread(_record_changes, context, before, result)
    return _Work(result, {*own, *edits.known().difference(context.task.run.touched)})


def _record_changes(context: TaskContext, before: Tree, result: AgentResult | None) -> list[str]:
    end_process_tree(context.agents.process_tag)
    after = context.session.scan()
    context.leave_scan(after)
    changed = before.differences(after)
    if result is not None:
        own = workers_own(changed, context.task.execution, _read_reply(result.reply, context.redactor), result.activity)
    elif context.task.profile.impl == "command":
        own = changed
    else:
        # The host was interrupted, so its events are lost and account for nothing.
        own = workers_own(changed, context.task.execution, _SILENT_REPLY, AgentActivity(frozenset(), ()))
    kept_content.record_losses(context, before, after)
    WorkerEdits(context).worker_ended(changed, own, after)
    return own


def _read_reply(reply: Any, redactor: Redactor) -> WorkerReply:
    """A worker that says nothing that can be understood claims to be done."""
    if not isinstance(reply, dict) or reply.get("status") not in ("done", "blocked", "contract_wrong"):
        return _SILENT_REPLY

    def remark(text: object) -> str:
        return redactor.output(str(text))[:_LONGEST_REMARK]

    read = WorkerReply(status=reply["status"], summary=remark(reply.get("summary") or ""))
    lesson = reply.get("lesson")
    if isinstance(lesson, dict):
        texts = {field: remark(lesson[field]) for field in LessonText.model_fields if lesson.get(field)}
        if texts:
            read = read.replace(lesson=LessonText(**texts))
    if isinstance(reply.get("changed_files"), list):
        read = read.replace(changed_files=tuple(map(str, reply["changed_files"])))
    if isinstance(reply.get("outdated_tests"), list):
        read = read.replace(outdated_tests=tuple(map(remark, reply["outdated_tests"][:_MAX_OUTDATED_TESTS])))
    return read
