"""`gee retire` records the user's decision that a completed task's proof no longer applies."""

import shlex
from pathlib import Path

from geness.clock import now
from geness.commands.agree.approvals import channel_of
from geness.commands.new_tasks import clean_text
from geness.commands.session import Caller
from geness.commands.start import setup
from geness.documents.completed_tasks import find_folder, read_completed, task_id_of
from geness.documents.configs import user_config
from geness.documents.redaction import refuse_secrets
from geness.documents.retirement import RETIRED, Retirement, retirement_text
from geness.problem import Problem, bad_input, clear
from geness.process.secrets import Redactor
from geness.project.identity import find_root
from geness.reports.answer import Answer
from geness.store.files import write_in_project
from geness_protocols.task.lifecycle import Code


def retire(caller: Caller, name: str, note: str) -> Answer:
    """This works from the task's folder alone, because the task may have been done on another machine."""
    setup.refuse_workers()
    root = find_root(caller.root)
    folder = find_folder(root, name)
    task_id = task_id_of(folder.name)
    note = clean_text(note)
    if not note:
        raise bad_input("Say in --note why the task's proof no longer applies.")
    refuse_secrets(note, "--note", Redactor.of(root))
    if not _is_completed(root, folder):
        raise Problem(Code.WRONG_STAGE, "Only a completed task can be retired.", next=f"gee cancel {task_id}")
    channel = channel_of(caller, user_config())
    if channel is None:
        step = shlex.join(["gee", "retire", task_id, "--note", note])
        raise Problem(Code.USER_APPROVAL_REQUIRED, "Only the user can retire a task, in their own terminal.", next=step)
    path = str((folder / RETIRED).relative_to(root))
    write_in_project(root, path, retirement_text(Retirement(note=note, channel=channel, at=now())))
    return clear(
        "The task is retired. Commit this file, and `gee check` will list the task without running it.", paths=[path]
    )


def _is_completed(root: Path, folder: Path) -> bool:
    try:
        return read_completed(root, folder) is not None
    except Problem:
        return True  # Its documents no longer agree, which fails `gee check` and is a reason to retire it.
