"""What the commands that create a task have in common."""

import asyncio

from ulid import ULID

from geness.commands.session import Caller, Session, run_session
from geness.commands.start import profiles
from geness.commands.start.project_checks import project_checks
from geness.commands.task_answers import Goal
from geness.documents.configs import user_config
from geness.problem import bad_input
from geness.process.secrets import Redactor
from geness.reports.answer import Answer, TaskData
from geness.store import views
from geness.store.home import Workspace
from geness.text import slug
from geness_protocols.task.messages import BeginInterview, RequestDraft, SubmitContract
from geness_protocols.task.state import Opening, Source
from geness_protocols.value import normal
from geness_protocols.wording import tr

_MAX_CHARACTERS = 20_000
# A stored view keeps only this much of a title.
_STORED_TITLE_LENGTH = 100


def clean_text(text: str) -> str:
    """Returns what a user typed in a form that can be stored."""
    if len(text) > _MAX_CHARACTERS:
        raise bad_input(
            tr(
                "That is longer than the limit of {max_characters:,} characters. Put it in a file, and name the file.",
                max_characters=_MAX_CHARACTERS,
            )
        )
    without_nulls = text.replace("\0", "")
    valid_unicode = without_nulls.encode(errors="replace").decode()
    return normal(valid_unicode).strip()


def new_opening(workspace: Workspace, title: str, source: Source, routed_from: str | None = None) -> Opening:
    profile, fallback = profiles.profile_for(workspace)
    one_line = " ".join(title.split())
    title = Redactor.of(workspace.root).text(one_line)
    return Opening(
        title=title,
        slug=slug(title),
        source=source,
        profile=profile,
        fallback=fallback,
        routed_from=routed_from,
        project_checks=project_checks(workspace.root),
        possible_reviewer=profiles.possible_reviewer(profile, user_config()),
    )


def unfinished_tasks(workspace: Workspace) -> list[TaskData]:
    return [view["task"] for view in views.unfinished(workspace)]


def tasks_with_same_title(workspace: Workspace, opening: Opening) -> list[TaskData]:
    """Returns the unfinished tasks that an earlier call with the same request may have created."""
    title = opening.title[:_STORED_TITLE_LENGTH]
    return [task for task in unfinished_tasks(workspace) if task["title"] == title]


async def keep_users_spec(session: Session, text: str) -> None:
    """Writes the user's own text as the task's `spec.md`, so that their wording and comments are kept."""
    context = await session.context()
    await asyncio.to_thread(context.folder.put, "spec.md", text)
    await session.supervisor.journal.note_documents(session.task_id, context.folder.written)


def create_task(
    caller: Caller,
    workspace: Workspace,
    first_message: BeginInterview | RequestDraft | SubmitContract,
    spec: str | None = None,
    task_id: str | None = None,
) -> Answer:
    """`spec` is the text of a contract that the user wrote. `task_id` is given for a task that came through Git."""
    opening = first_message.opening
    if opening:
        hosts = profiles.host_records(workspace, opening.profile, fell_back=opening.fallback is not None)
        first_message = first_message.replace(opening=opening.replace(hosts=hosts))

    async def steps(session: Session) -> None:
        task = await session.send(first_message)
        await session.leases.claim(task)
        if spec is not None:
            await keep_users_spec(session, spec)

    return run_session(caller, workspace, task_id or f"task-{ULID()}", Goal.CLEAR_STAGE, steps)
