"""`gee contract` and `gee plan`: the two stages that end in the user's approval."""

import asyncio
from pathlib import Path

from geness.commands.new_tasks import (
    clean_text,
    create_task,
    keep_users_spec,
    new_opening,
    tasks_with_same_title,
    unfinished_tasks,
)
from geness.commands.session import Caller, Session, change_task, send_to_task, writable
from geness.commands.task_answers import Goal, describe_task
from geness.documents.completed_tasks import find_completed, find_folder, folders_named
from geness.documents.configs import project_config
from geness.documents.redaction import redactor_for, refuse_secrets
from geness.documents.spec_and_plan import parse_contract, parse_plan
from geness.documents.text_files import read_text
from geness.problem import bad_input
from geness.process.secrets import Redactor
from geness.project import project_facts
from geness.reports.answer import Answer
from geness.store import views
from geness.store.files import project_path
from geness.store.home import Workspace
from geness.supervisor.handlers import documents
from geness.text import clipped, slug
from geness_protocols.agreement.project_checks import ProjectChecks
from geness_protocols.task import messages
from geness_protocols.task.lifecycle import State
from geness_protocols.task.state import Task
from geness_protocols.value import normal
from geness_protocols.wording import tr

_LONGEST_TITLE = 500


def contract(caller: Caller, name: str | None, source: Path | None = None) -> Answer:
    """Takes the contract from the file `source`. With no file, it drafts the task's contract or checks it again."""
    if source:
        label = str(source)
        return contract_from_text(caller, name, read_text(source, label), label)

    workspace = writable(caller)
    folder = _folder_from_git(workspace, name)
    if folder:
        label = f".geness/tasks/{folder}/spec.md"
        text = read_text(project_path(workspace.root, label), label)
        return contract_from_text(caller, None, text, label, git_folder=folder)
    return change_task(caller, name, Goal.CLEAR_STAGE, _draft_or_recheck)


def _folder_from_git(workspace: Workspace, name: str | None) -> str | None:
    """Returns the folder of the task with this name, if it came through Git and this workspace doesn't know it."""
    if not name or views.named(workspace, name) or not folders_named(workspace.root, name):
        return None
    return find_folder(workspace.root, name).name


def _needs_draft(task: Task) -> bool:
    """Whether the task has no draft yet, or has one that must be drafted again.

    That is so after an amendment or a worker's objection, and if the user turned it down before any work began. An
    edit of `spec.md` is offered for approval as it is.
    """
    if task.position == State.INTERVIEWING:
        return True
    if task.state != State.REOPENED or task.spec is None:
        return False
    needs_revision = task.amendment is not None or task.objection is not None
    if needs_revision and task.profile.contract != "none" and not task.spec.offered:
        return True
    turned_down = task.spec.drafted and not task.spec.offered
    return turned_down and not task.approval("contract") and not task.run.id


async def _draft_or_recheck(session: Session, task: Task) -> None:
    if _needs_draft(task):
        await session.send(messages.RequestDraft())
        return
    context = await session.context()
    submission = await asyncio.to_thread(documents.submission, context, True)
    await session.send(submission)


def contract_from_sentence(caller: Caller, sentence: str, routed_from: str | None = None) -> Answer:
    """Drafts a contract for a small job straight from the request, with no interview."""
    workspace = writable(caller)
    opening = new_opening(workspace, clean_text(sentence), "sentence", routed_from)
    earlier = tasks_with_same_title(workspace, opening)
    if earlier:
        return describe_task(workspace, earlier[0]["id"], Goal.CLEAR_STAGE)
    return create_task(caller, workspace, messages.RequestDraft(opening=opening))


def contract_from_text(
    caller: Caller, name: str | None, text: str, label: str, git_folder: str | None = None, short_path: bool = False
) -> Answer:
    """Gives a written contract to the named task, or else to a new task.

    `label` names the text in error messages. `git_folder` is the folder of a task that came through Git.
    """
    workspace = writable(caller)
    text = normal(text)
    opening = new_opening(workspace, "", "git" if git_folder else "file")
    written = parse_contract(text, label, opening.profile)
    refuse_secrets(text, label, redactor_for(written, Redactor.of(workspace.root)))
    if not git_folder:
        project_facts.refuse_linked_globs(workspace.root, written.execution, label)
    if name:
        return _replace_contract(caller, name, text, label, opening.project_checks)
    if not git_folder:
        written = opening.project_checks.added_to(written)

    if caller.is_model:
        # A model may repeat a call, which must not create a second task.
        digest = written.numbered({}).digest
        for task in unfinished_tasks(workspace):
            if task["contract_digest"] == digest:
                return describe_task(workspace, task["id"], Goal.CLEAR_STAGE)

    title = clipped(" ".join(written.goal.split()), _LONGEST_TITLE)
    opening = opening.replace(title=title, slug=slug(title), profile=written.profile, short_path=short_path)
    if written.follows:
        followed = find_completed(workspace.root, written.follows)
        if followed.id != written.follows:
            raise bad_input(
                tr(
                    "{label}: `follows` needs the task's whole id, which is {followed}.",
                    label=label,
                    followed=followed.id,
                )
            )
        opening = opening.replace(follows=followed.id, followed_contract=followed.contract)
    task_id = None
    absent: tuple[str, ...] = ()
    if git_folder:
        folder_slug, _, task_id = git_folder.rpartition("--")
        opening = opening.replace(slug=folder_slug or opening.slug)
    else:
        absent = project_facts.absent(workspace.root, written.context.relevant_paths)
    submission = messages.SubmitContract(contract=written, absent=absent, opening=opening, recheck=True)
    return create_task(caller, workspace, submission, text, task_id)


def _replace_contract(caller: Caller, name: str, text: str, label: str, checks: ProjectChecks) -> Answer:
    async def submit(session: Session, task: Task) -> None:
        written = checks.added_to(parse_contract(text, label, task.profile))
        absent = await asyncio.to_thread(project_facts.absent, session.workspace.root, written.context.relevant_paths)
        await session.send(messages.SubmitContract(contract=written, absent=absent, recheck=True))
        await keep_users_spec(session, text)

    return change_task(caller, name, Goal.CLEAR_STAGE, submit)


def adopt_proposal(caller: Caller, name: str | None, proposal: str) -> Answer:
    """Applies one of the changes to the contract that its review proposed."""
    return send_to_task(caller, name, Goal.CLEAR_STAGE, messages.SettleAdvice(proposal=proposal, adopt=True))


def plan(caller: Caller, name: str | None, source: Path | None = None) -> Answer:
    """Runs preflight, and then drafts a plan or takes it from the file `source`."""

    async def request_plan(session: Session, _: Task) -> None:
        written = None
        text = None
        if source:
            label = str(source)
            text = normal(read_text(source, label))
            refuse_secrets(text, label, (await session.context()).redactor)
            written = parse_plan(text, label)
        house_rules = project_config(session.workspace.root)
        approved_by_policy = session.config.approvals.plan == "policy"
        await session.send(messages.RequestPlan(plan=written, house_rules=house_rules, policy=approved_by_policy))
        if text is not None:
            context = await session.context()
            await asyncio.to_thread(context.folder.put_users_plan, text)
            await session.supervisor.journal.note_documents(session.task_id, context.folder.written)

    return change_task(caller, name, Goal.CLEAR_STAGE, request_plan)
