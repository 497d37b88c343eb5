"""The stages that lead to an approved plan: brief, contract and plan."""

from pathlib import Path
from typing import Any

from geness.documents.configs import project_config
from geness.documents.spec_and_plan import contract_in, plan_in
from geness.documents.yaml_reader import read_text
from geness.problem import Problem, bad_input
from geness.process.secrets import MARK, Redactor
from geness.service import answers, setup
from geness.service.answers import Answer
from geness.service.session import Caller, act, conduct, new_task_id, sending, writable
from geness.store import views
from geness.store.files import inside
from geness.store.home import Workspace
from geness.supervisor.handlers import documents
from geness.supervisor.supervisor import Supervisor
from geness.text import clipped, slug
from geness.workspace import project_facts
from geness_protocols import messages
from geness_protocols.check import all_checks
from geness_protocols.lifecycle import Code, State
from geness_protocols.replies import Gap
from geness_protocols.task import Opening, Source, Task
from geness_protocols.value import normal

MOST_TEXT = 20_000


def _said(text: str) -> str:
    if len(text) > MOST_TEXT:
        raise bad_input(
            f"That is longer than the limit of {MOST_TEXT:,} characters. Put it in a file, and name the file."
        )
    return normal(text.replace("\0", "").encode(errors="replace").decode()).strip()


def _opening(workspace: Workspace, title: str, source: Source, routed_from: str | None = None) -> Opening:
    profile, fallback = setup.profile_for(workspace)
    title = Redactor.of(workspace.root).text(" ".join(title.split()))
    return Opening(
        title=title, slug=slug(title), source=source, profile=profile, fallback=fallback, routed_from=routed_from
    )


def _open(
    caller: Caller, workspace: Workspace, message: messages.Message, text: str | None = None, task_id: str | None = None
) -> Answer:
    """`text` is the user's own `spec.md`."""
    task_id = task_id or new_task_id()

    async def steps(supervisor: Supervisor) -> None:
        await supervisor.runtime.leases.claim(await supervisor.send(task_id, message))
        if text is not None:
            await _adopt(supervisor, task_id, text)

    return conduct(caller, workspace, task_id, "stage", steps)


async def _adopt(supervisor: Supervisor, task_id: str, text: str) -> None:
    folder = (await supervisor.context(task_id)).folder
    folder.put("spec.md", text)
    await supervisor.journal.note_documents(task_id, folder.written)


def _twin(workspace: Workspace, **same: Any) -> str | None:
    """An unfinished task that a repeated call has already made."""
    tasks = (view["task"] for view in views.unfinished(workspace))
    return next((task["id"] for task in tasks if all(task[key] == value for key, value in same.items())), None)


def brief(caller: Caller, topic: str | None, name: str | None = None, routed_from: str | None = None) -> Answer:
    workspace = writable(caller)
    begin = messages.BeginInterview(facts=project_facts.facts(workspace.root), hosted=caller.relaying)
    if topic is not None and not name:
        if not any(map(str.isalnum, topic)) and not topic.strip(" \t\n[]{}\"'"):
            raise bad_input("Say what you want, in a sentence.", next='gee brief "what you want"')
        opening = _opening(workspace, _said(topic), "interview", routed_from)
        name = _twin(workspace, title=opening.title[:100], stage="brief")
        if name is None:
            return _open(caller, workspace, begin.replace(opening=opening))
    interviews = [view["task"]["id"] for view in views.unfinished(workspace) if view["task"]["stage"] == "brief"]
    return act(caller, name or (interviews[0] if len(interviews) == 1 else None), "stage", sending(begin))


def answer(
    caller: Caller,
    name: str | None,
    subject: str,
    text: str = "",
    action: str = "answer",
    source: str | None = None,
    provenance: str = "from-user",
) -> Answer:
    async def record(supervisor: Supervisor, task: Task) -> None:
        given = {"subject": _said(subject), "action": action, "text": _said(text), "provenance": provenance}
        cited = {
            "source": source and _said(source),
            "source_found": project_facts.cited(supervisor.runtime.workspace.root, source),
        }
        await supervisor.send(task.id, messages.Answer.model_validate(given | cited | {"relayed": caller.relaying}))

    return act(caller, name, "stage", record)


def raise_gap(caller: Caller, name: str | None, gap: Gap) -> Answer:
    return act(caller, name, "stage", sending(messages.RaiseGap(gap=gap.replace(text=_said(gap.text)))))


def short_contract(caller: Caller, sentence: str, routed_from: str | None = None) -> Answer:
    """For a small job: a draft straight from the request, with no interview."""
    workspace = writable(caller)
    opening = _opening(workspace, _said(sentence), "sentence", routed_from)
    if twin := _twin(workspace, title=opening.title[:100]):
        return answers.about(workspace, twin, "stage")
    return _open(caller, workspace, messages.RequestDraft(opening=opening))


def interviewed(caller: Caller) -> str | None:
    """The only unfinished task, if it has had its interview and has no contract yet."""
    match views.unfinished(writable(caller)):
        case [{"task": {"id": task_id, "stage": "brief"}, "next": "gee contract"}]:
            return str(task_id)
    return None


def contract_from(caller: Caller, name: str | None, text: str, label: str, came_as: str | None = None) -> Answer:
    """`came_as` is the folder of a task that arrived through Git."""
    workspace = writable(caller)
    text = Redactor.of(workspace.root).text(normal(text))
    opening = _opening(workspace, "", "git" if came_as else "file")
    contract = contract_in(text, label, opening.profile)
    if any(MARK in check.model_dump_json() for check in all_checks(contract)) or MARK in (
        contract.execution.prepare or ""
    ):
        raise bad_input(f"{label}: a command holds a secret. Read it from an environment variable instead.")
    if name:

        async def replace(supervisor: Supervisor, task: Task) -> None:
            own = contract_in(text, label, task.profile)
            absent = project_facts.absent(workspace.root, own.context.relevant_paths)
            await supervisor.send(task.id, messages.SubmitContract(contract=own, absent=absent, recheck=True))
            await _adopt(supervisor, task.id, text)

        return act(caller, name, "stage", replace)
    if caller.relaying and (twin := _twin(workspace, contract_digest=contract.numbered({}).digest)):
        return answers.about(workspace, twin, "stage")
    title = clipped(" ".join(contract.goal.split()), 500)
    folder, _, task_id = (came_as or "").rpartition("--")
    opening = opening.replace(title=title, slug=folder or slug(title), profile=contract.profile)
    absent = () if came_as else project_facts.absent(workspace.root, contract.context.relevant_paths)
    submit = messages.SubmitContract(contract=contract, absent=absent, opening=opening, recheck=True)
    return _open(caller, workspace, submit, text, task_id or None)


def _arrived(workspace: Workspace, name: str | None) -> str | None:
    if not name or views.named(workspace, name):
        return None
    folders = [path.parent.name for path in (workspace.root / ".geness/tasks").glob("*--task-*/spec.md")]
    found = [
        f
        for f in folders
        if normal(f).startswith(name)
        or f.rpartition("--")[2].removeprefix("task-").startswith(name.removeprefix("task-"))
    ]
    if len(found) > 1:
        raise Problem(Code.TASK_CHOICE_REQUIRED, f"Several tasks fit {name}: {', '.join(found[:5])}.", next="gee tasks")
    return found[0] if found else None


def contract(caller: Caller, name: str | None, source: Path | None = None) -> Answer:
    if source:
        return contract_from(caller, name, read_text(source, str(source)), str(source))
    workspace = writable(caller)
    if folder := _arrived(workspace, name):
        label = f".geness/tasks/{folder}/spec.md"
        return contract_from(caller, None, read_text(inside(workspace.root, label), label), label, came_as=folder)

    async def draft_or_recheck(supervisor: Supervisor, task: Task) -> None:
        turned_down = task.state == State.REOPENED and task.spec and task.spec.drafted and not task.spec.offered
        redraft = task.position == State.INTERVIEWING or (
            turned_down and not task.approval("contract") and not task.run.id
        )
        message = messages.RequestDraft() if redraft else documents.submission(await supervisor.context(task.id), True)
        await supervisor.send(task.id, message)

    return act(caller, name, "stage", draft_or_recheck)


def adopt_advice(caller: Caller, name: str | None, proposal: str) -> Answer:
    return act(caller, name, "stage", sending(messages.SettleAdvice(proposal=proposal, adopt=True)))


def plan(caller: Caller, name: str | None, source: Path | None = None) -> Answer:
    async def request(supervisor: Supervisor, task: Task) -> None:
        runtime = supervisor.runtime
        own = plan_in(read_text(source, str(source)), str(source)) if source else None
        policy = runtime.config.approvals.plan == "policy"
        await supervisor.send(
            task.id, messages.RequestPlan(plan=own, house_rules=project_config(runtime.workspace.root), policy=policy)
        )

    return act(caller, name, "stage", request)
