"""The effect that hands a step to the worker."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from geness.agents.adapter import AgentCall
from geness.agents.runner import AgentResult
from geness.documents.configs import PROJECT_CONFIG
from geness.documents.rendering import render
from geness.documents.spec_and_plan import brief
from geness.documents.task_folder import REPORTS
from geness.problem import EffectBlocked
from geness.process.capture import ends_of
from geness.process.process_tree import end_process_tree
from geness.process.sandbox import tool_caches
from geness.supervisor import worker_edits
from geness.supervisor.context import TaskContext
from geness.supervisor.handlers import lesson_memory
from geness.workspace import git
from geness.workspace.hashing import hash_at
from geness.workspace.identity import PROJECT_FILE
from geness.workspace.tree import Tree
from geness_protocols import effects, messages
from geness_protocols.evidence import Feedback
from geness_protocols.replies import LessonText, WorkerReply

_MOST_FEEDBACK = 10
_MOST_OUTPUT = 4000


def _repair(context: TaskContext, item: Feedback, scratch: Path) -> dict[str, Any]:
    """One piece of feedback, with its output, or with the original of a file that must be put back."""
    told = item.model_dump() | {
        "output": ends_of(context.evidence.output(item.evidence), _MOST_OUTPUT),
        "original": None,
    }
    if not item.restore or context.task.run.frozen is None:
        return told | {"restore": None}
    frozen = context.snapshots.tree(context.task.run.frozen)
    if item.subject not in frozen.files:
        return told | {"restore": "It was not part of the project before. Undo that change."}
    original = Path(tempfile.mkdtemp(dir=scratch)) / Path(item.subject).name
    original.write_bytes(
        context.snapshots.committed(frozen, item.subject) or context.snapshots.read_at(frozen, item.subject).encode()
    )
    return told | {"original": str(original), "restore": f"Put it back as it was. The original is at {original}"}


def _conventions(context: TaskContext) -> str:
    """What the host would have read itself, were it not isolated. Codex still reads AGENTS.md."""
    root = context.runtime.workspace.root

    def read(name: str) -> str:
        real = Path(os.path.realpath(root / name))
        return context.snapshots.read_current(str(real.relative_to(root))) if real.is_relative_to(root) else ""

    if context.task.profile.impl == "codex" and read("AGENTS.md"):
        return ""
    texts = dict.fromkeys(read(name) for name in ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"))
    return ends_of("\n".join(filter(None, texts)), 32_000)


def _own_files(context: TaskContext) -> dict[str, str]:
    names = [PROJECT_FILE, PROJECT_CONFIG, *map(context.folder.name, REPORTS)]
    return {name: hash_at(context.runtime.workspace.root / name) for name in names}


def _claim(reply: Any, redacted: Callable[[str], str]) -> WorkerReply:
    """A worker that says nothing that can be understood claims to be done."""
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        lesson = reply.get("lesson") if isinstance(reply.get("lesson"), dict) else {}
        wording = {key: redacted(str(lesson[key]))[:1000] for key in LessonText.model_fields if lesson.get(key)}
        summary = redacted(str(reply.get("summary") or ""))[:1000]
        return WorkerReply(status=reply["status"], summary=summary, lesson=LessonText(**wording) if wording else None)
    return WorkerReply(status="done")


async def _watched(context: TaskContext, call: AgentCall, before: Tree) -> AgentResult:
    """However the worker ends, none of its processes is left, and what it changed is on record."""
    worker_edits.began(context, before)
    try:
        return await context.agents.invoke(call)
    finally:
        if context.runtime.leases.current:  # Otherwise the family and the tree are the new holder's.
            end_process_tree(context.agents.family)
            context.runtime.last_scan = after = context.session.scan()
            worker_edits.ended(context, before.differences(after))


async def run_worker(context: TaskContext, order: effects.RunWorker) -> messages.Result:
    task, root = context.task, context.runtime.workspace.root
    if (branch := task.run.branch) and branch != git.branch(root):
        action = f"Run `git switch {branch}` and `gee resume`, or go on here with `gee resume --snapshot`."
        raise EffectBlocked(f"This task was under way on the branch {branch}, which is no longer checked out.", action)
    before, own_files = context.tree(), _own_files(context)
    lessons = [lesson.model_dump() for lesson in lesson_memory.recalled(context, task.planning.baselines.values())]
    contract = task.contract.replace(execution=task.execution)
    with tempfile.TemporaryDirectory(prefix="geness-") as scratch:
        feedback = [_repair(context, item, Path(scratch)) for item in task.run.feedback[:_MOST_FEEDBACK]]
        told = {"attempt": order.attempt, "step": order.step.model_dump(), "feedback": feedback, "lessons": lessons}
        probes = task.planning.plan.probes if task.planning.plan else ()
        prompt = render("prompts/work", contract=contract, probes=probes, conventions=_conventions(context), **told)
        call = context.agents.call(
            "impl", "work", prompt, WorkerReply, **told,
            contract_digest=task.contract.digest,
            plan_digest=task.planning.digest,
            scope=brief(contract)["execution"],
            criteria=brief(contract)["acceptance_criteria"],
            checkpoint={"done_steps": task.run.done_steps},
            budget={"seconds": int(task.seconds_left), "max_successors": task.execution.retry.max_successors},
        )  # fmt: skip
        granted = [root / os.path.expanduser(path) for path in task.execution.writable]
        call = replace(
            call, seconds=task.seconds_left, writable=(*tool_caches(), *granted), network=task.execution.network
        )
        heard = await _watched(context, call, before)
    touched = {
        *before.differences(context.runtime.last_scan or before),
        *worker_edits.seen(context).difference(task.run.touched),
    }
    return messages.WorkerFinished(
        reply=_claim(heard.reply, context.runtime.redactor.output),
        failure=heard.failure,
        usage=heard.usage,
        touched=tuple(sorted(touched)),
        forged=tuple(name for name, hashed in _own_files(context).items() if hashed != own_files[name]),
        injected=tuple(lesson["id"] for lesson in lessons),
        branch=git.branch(root),
    )
