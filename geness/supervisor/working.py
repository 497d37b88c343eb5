"""The effect that hands a step to the worker."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from geness.agents.call import Call
from geness.agents.cast import Heard
from geness.documents.agreements import brief
from geness.documents.configs import PROJECT_CONFIG
from geness.documents.folder import REPORTS
from geness.documents.rendering import render
from geness.problem import Obstacle
from geness.process.capture import ends_of
from geness.process.family import end_family
from geness.process.sandbox import tool_caches
from geness.supervisor import learning, traces
from geness.supervisor.desk import Desk
from geness.workspace import git
from geness.workspace.hashing import hash_at
from geness.workspace.place import PROJECT_FILE
from geness.workspace.tree import Tree
from geness_protocols import effects, messages
from geness_protocols.evidence import Feedback
from geness_protocols.replies import Wording, WorkerReply

_MOST_FEEDBACK = 10
_MOST_OUTPUT = 4000


def _repair(desk: Desk, item: Feedback, scratch: Path) -> dict[str, Any]:
    """One piece of feedback, with its output, or with the original of a file that must be put back."""
    told = item.model_dump() | {"output": ends_of(desk.evidence.output(item.evidence), _MOST_OUTPUT), "original": None}
    if not item.restore or desk.task.run.frozen is None:
        return told | {"restore": None}
    frozen = desk.archive.tree(desk.task.run.frozen)
    if item.subject not in frozen.files:
        return told | {"restore": "It was not part of the project before. Undo that change."}
    original = Path(tempfile.mkdtemp(dir=scratch)) / Path(item.subject).name
    original.write_bytes(
        desk.archive.committed(frozen, item.subject) or desk.archive.then(frozen, item.subject).encode()
    )
    return told | {"original": str(original), "restore": f"Put it back as it was. The original is at {original}"}


def _conventions(desk: Desk) -> str:
    """What the host would have read itself, were it not isolated. Codex still reads AGENTS.md."""
    root = desk.shop.place.root

    def read(name: str) -> str:
        real = Path(os.path.realpath(root / name))
        return desk.archive.now(str(real.relative_to(root))) if real.is_relative_to(root) else ""

    if desk.task.profile.impl == "codex" and read("AGENTS.md"):
        return ""
    texts = dict.fromkeys(read(name) for name in ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"))
    return ends_of("\n".join(filter(None, texts)), 32_000)


def _own_files(desk: Desk) -> dict[str, str]:
    names = [PROJECT_FILE, PROJECT_CONFIG, *map(desk.folder.name, REPORTS)]
    return {name: hash_at(desk.shop.place.root / name) for name in names}


def _claim(reply: Any, redacted: Callable[[str], str]) -> WorkerReply:
    """A worker that says nothing that can be understood claims to be done."""
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        lesson = reply.get("lesson") if isinstance(reply.get("lesson"), dict) else {}
        wording = {key: redacted(str(lesson[key]))[:1000] for key in Wording.model_fields if lesson.get(key)}
        summary = redacted(str(reply.get("summary") or ""))[:1000]
        return WorkerReply(status=reply["status"], summary=summary, lesson=Wording(**wording) if wording else None)
    return WorkerReply(status="done")


async def _watched(desk: Desk, call: Call, before: Tree) -> Heard:
    """However the worker ends, none of its processes is left, and what it changed is on record."""
    traces.began(desk, before)
    try:
        return await desk.cast.hear(call)
    finally:
        if desk.shop.leases.current:  # Otherwise the family and the tree are the new holder's.
            end_family(desk.cast.family)
            desk.shop.last_scan = after = desk.examination.scan()
            traces.ended(desk, before.differences(after))


async def run_worker(desk: Desk, order: effects.RunWorker) -> messages.Result:
    task, root = desk.task, desk.shop.place.root
    if (branch := task.run.branch) and branch != git.branch(root):
        action = f"Run `git switch {branch}` and `gee resume`, or go on here with `gee resume --snapshot`."
        raise Obstacle(f"This task was under way on the branch {branch}, which is no longer checked out.", action)
    before, own_files = desk.tree(), _own_files(desk)
    lessons = [lesson.model_dump() for lesson in learning.recalled(desk, task.planning.baselines.values())]
    contract = task.contract.but(execution=task.execution)
    with tempfile.TemporaryDirectory(prefix="geness-") as scratch:
        feedback = [_repair(desk, item, Path(scratch)) for item in task.run.feedback[:_MOST_FEEDBACK]]
        told = {"attempt": order.attempt, "step": order.step.model_dump(), "feedback": feedback, "lessons": lessons}
        probes = task.planning.plan.probes if task.planning.plan else ()
        prompt = render("prompts/work", contract=contract, probes=probes, conventions=_conventions(desk), **told)
        call = desk.cast.call(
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
        heard = await _watched(desk, call, before)
    touched = {*before.differences(desk.shop.last_scan or before), *traces.seen(desk).difference(task.run.touched)}
    return messages.WorkerFinished(
        reply=_claim(heard.reply, desk.shop.redactor.output),
        failure=heard.failure,
        usage=heard.usage,
        touched=tuple(sorted(touched)),
        forged=tuple(name for name, hashed in _own_files(desk).items() if hashed != own_files[name]),
        injected=tuple(lesson["id"] for lesson in lessons),
        branch=git.branch(root),
    )
