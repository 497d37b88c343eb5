"""`gee do` and `gee amend`, which lead from a sentence to a run with one approval."""

from pathlib import Path

from geness.commands.agree import stages
from geness.commands.build import run_control
from geness.commands.new_tasks import clean_text, create_task, new_opening, tasks_with_same_title
from geness.commands.session import Caller, send_to_task, writable
from geness.commands.task_answers import Goal, describe_task
from geness.commands.task_lookup import Root, find_task, is_running
from geness.documents.completed_tasks import find_completed, folders_named, task_folders, task_id_of
from geness.documents.text_files import read_text
from geness.problem import Problem, bad_input
from geness.project import project_facts
from geness.project.identity import find_root
from geness.reports.answer import Answer
from geness.store import views
from geness.store.home import Workspace
from geness.tree import git
from geness.tree.file_names import stored_names
from geness_protocols.agreement.named_paths import candidates
from geness_protocols.task import messages
from geness_protocols.task.lifecycle import Code
from geness_protocols.task.state import Opening
from geness_protocols.wording import tr

# What a script or a model passes as the sentence when it has none.
_BLANK_CHARACTERS = " \t\n[]{}\"'"
# How far back to look for a deleted file that an amendment names.
_RECENT_COMMITS = 50


def do(caller: Caller, sentence: str, routed_from: str | None = None) -> Answer:
    """Has a contract drafted for the sentence. Approving it will run preflight, derive the plan and build."""
    words = _require_words(sentence, 'gee do "what you want"')
    workspace = writable(caller)
    opening = new_opening(workspace, words, "sentence", routed_from).replace(short_path=True)
    if opening.profile.contract == "none" and opening.project_checks.test is None:
        raise Problem(
            Code.CONTRACT_QA,
            tr("No model drafts contracts under this profile, and Geness can't tell how this project runs its tests."),
            tr("Name the test command under `checks` in .geness/config.yaml, or write the contract yourself."),
            next="gee do --from FILE",
        )
    return _open_task(caller, workspace, opening)


def do_from_file(caller: Caller, source: Path) -> Answer:
    return stages.contract_from_text(caller, None, read_text(source, str(source)), str(source), short_path=True)


def _require_words(sentence: str, example: str) -> str:
    words = clean_text(sentence)
    if not words.strip(_BLANK_CHARACTERS):
        raise bad_input(tr("Say what you want, in a sentence."), next=example)
    return words


def _open_task(caller: Caller, workspace: Workspace, opening: Opening) -> Answer:
    """Repeating the command shows the task that it has already made."""
    earlier = tasks_with_same_title(workspace, opening)
    if earlier:
        return describe_task(workspace, earlier[0]["id"], Goal.CLEAR_STAGE)
    return create_task(caller, workspace, messages.RequestDraft(opening=opening))


def starts_with_a_task(given_root: Root, words: list[str]) -> bool:
    """Whether the first of a command's words names a task, and is not the start of an unquoted sentence."""
    first, *rest = words
    if not rest or " " in first:
        return False
    if first.startswith("task-") or " " in rest[0]:
        return True
    try:
        folders = folders_named(find_root(given_root), first)
    except Problem:
        return False
    return any(first in (folder.name, folder.name.rpartition("--")[0]) for folder in folders)


def amend(caller: Caller, name: str | None, sentence: str) -> Answer:
    """Revises an unfinished task's contract, or opens a follow-up to a completed task."""
    words = _require_words(sentence, 'gee amend "what should change"')
    workspace = writable(caller)
    from_git = _task_from_git(workspace, name)
    if from_git:
        return _follow_up(caller, workspace, from_git, words)
    view = find_task(workspace, name)
    task = view["task"]
    if task["state"] == "COMPLETED":
        return _follow_up(caller, workspace, task["id"], words)
    if is_running(workspace, task["id"]):
        is_repeated_call = task["state"] == "REOPENED" and words in (view["note"] or "")
        if is_repeated_call:
            return describe_task(workspace, task["id"], Goal.CLEAR_STAGE)
        run_control.pause(caller, task["id"])
    amendment = messages.Amend(words=words, named_paths=_named_paths(workspace.root, words))
    return send_to_task(caller, task["id"], Goal.CLEAR_STAGE, amendment)


def _named_paths(root: Path, sentence: str) -> tuple[str, ...]:
    """Returns the words of a sentence that are paths of the repository. A file that was lately deleted counts too."""
    words = candidates(sentence)
    absent = set(project_facts.absent(root, words)) - _lately_changed_files(root)
    return tuple(word for word in words if word not in absent)


def _lately_changed_files(root: Path) -> set[str]:
    if git.head(root) is None:
        return set()
    listing = ("--name-only", "--relative", "--no-renames")
    committed = git.names(root, "log", f"--max-count={_RECENT_COMMITS}", "--format=", *listing)
    uncommitted = git.names(root, "diff", *listing, "HEAD")
    return set(stored_names([*committed, *uncommitted]))


def _task_from_git(workspace: Workspace, name: str | None) -> str | None:
    """Returns the name of a task that only its folder tells of, as in another clone. With no name, the newest."""
    if name is not None:
        is_only_a_folder = not views.named(workspace, name) and folders_named(workspace.root, name)
        return name if is_only_a_folder else None
    if views.unfinished(workspace) or views.last_finished(workspace):
        return None
    return max((task_id_of(folder.name) for folder in task_folders(workspace.root)), default=None)


def _follow_up(caller: Caller, workspace: Workspace, name: str, words: str) -> Answer:
    completed = find_completed(workspace.root, name)
    opening = new_opening(workspace, words, "sentence")
    opening = opening.replace(short_path=True, follows=completed.id, followed_contract=completed.contract)
    opening = opening.replace(named_paths=_named_paths(workspace.root, opening.title))
    return _open_task(caller, workspace, opening)
