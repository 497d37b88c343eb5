"""`gee retire` records the user's decision that a completed task's proof no longer applies."""

import os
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
from geness.tree import git
from geness_protocols.task.lifecycle import Code
from geness_protocols.wording import tr

_LONG_LIVED_BRANCHES = ("main", "master", "trunk", "develop")


def retire(caller: Caller, name: str, note: str) -> Answer:
    """This works from the task's folder alone, because the task may have been done on another machine."""
    setup.refuse_workers()
    root = find_root(caller.root)
    folder = find_folder(root, name)
    task_id = task_id_of(folder.name)
    note = clean_text(note)
    if not note:
        raise bad_input(tr("Say in --note why the task's proof no longer applies."))
    refuse_secrets(note, "--note", Redactor.of(root))
    if not _is_completed(root, folder):
        raise Problem(Code.WRONG_STAGE, tr("Only a completed task can be retired."), next=f"gee cancel {task_id}")
    if _is_only_on_this_branch(root, folder):
        reason = tr(
            "This task was made on this very branch, and `gee check --base` refuses a branch that retires its own"
            " task. Change it with `gee amend`, or retire it once the branch is merged."
        )
        raise Problem(Code.WRONG_STAGE, reason, next=f'gee amend {task_id} "WHAT CHANGED"')
    channel = channel_of(caller, user_config())
    if channel is None:
        step = shlex.join(["gee", "retire", task_id, "--note", note])
        raise Problem(
            Code.USER_APPROVAL_REQUIRED, tr("Only the user can retire a task, in their own terminal."), next=step
        )
    path = str((folder / RETIRED).relative_to(root))
    write_in_project(root, path, retirement_text(Retirement(note=note, channel=channel, at=now())))
    return clear(
        tr("The task is retired. Commit this file, and `gee check` will list the task without running it."),
        paths=[path],
    )


def _is_only_on_this_branch(root: Path, folder: Path) -> bool:
    """Whether this is a side branch, and no branch that it could be merged into holds the task yet."""
    branch = git.branch(root)
    remote_default = (git.line(root, "symbolic-ref", "--short", "refs/remotes/origin/HEAD") or "").partition("/")[2]
    if branch in (None, remote_default, *_LONG_LIVED_BRANCHES):
        return False
    refs = (git.ask(root, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes") or b"").split()
    others = [ref for ref in refs if not ref.endswith(f"/{branch}".encode(errors="replace"))]
    report = os.fsencode(f":./{folder.relative_to(root)}/verification.md")
    return bool(others) and all(git.ask(root, "cat-file", "-e", ref + report) is None for ref in others)


def _is_completed(root: Path, folder: Path) -> bool:
    try:
        return read_completed(root, folder) is not None
    except Problem:
        return True  # Its documents no longer agree, which fails `gee check` and is a reason to retire it.
