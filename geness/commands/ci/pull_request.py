"""`gee pr` prints the description of a pull request, from the branch's tasks or from a proof. It posts nothing."""

import re
from pathlib import Path

from geness.commands.ci.pictures import pictures_in
from geness.commands.everyday.prove import ProofOptions, project_root, prove
from geness.commands.inspect import ci_check
from geness.commands.inspect.task_queries import extend_status
from geness.commands.session import Session
from geness.commands.task_lookup import Root
from geness.documents.completed_tasks import TASKS_FOLDER, CompletedTask, find_completed, folders_named
from geness.problem import Problem, bad_input, clear
from geness.process.secrets import Redactor
from geness.reports import pull_request_text
from geness.reports.answer import Answer, add_warnings
from geness.reports.pull_request_text import Description
from geness.tree import git
from geness.tree.assembly import LEFT_OUT
from geness.tree.file_names import stored_names
from geness.tree.hashing import hash_in
from geness_protocols.task.state import Task
from geness_protocols.value import listed
from geness_protocols.wording import tr

_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_TRAILER = re.compile(r"^(Geness-\w+|[\w-]+-by|Change-Id):.*$", re.M | re.I)


def describe(given_root: Root, name: str | None, base: str | None) -> Answer:
    root = project_root(given_root)
    if base is None:
        base = next((each for each in _USUAL_BASES if git.commit_named(root, each)), None)
    if name:
        descriptions = _of_tasks(root, [name], base)
    elif base is None:
        raise bad_input(tr("Geness can't tell which branch the pull request is for."), next="gee pr --base REF")
    else:
        tasks = ci_check.completed_since(root, base)
        descriptions = _of_tasks(root, [task.id for task in tasks], base) if tasks else [_of_branch(root, base)]

    text = "\n".join(map(pull_request_text.markdown, descriptions))
    answer = clear(text=Redactor.of(root).text(text))
    if not all(description.holds for description in descriptions):
        add_warnings(answer, [tr("The change is not proved, and the description says so.")])
    uncommitted = [path for path in git.uncommitted(root) if "__pycache__" not in path]
    if uncommitted:
        add_warnings(
            answer,
            [tr("The pull request will lack what is not committed: {uncommitted}.", uncommitted=listed(uncommitted))],
        )
    return answer


def _of_branch(root: Path, base: str) -> Description:
    answer = prove(root, ProofOptions(base=base))
    if not answer.get("checks"):
        raise bad_input(
            tr("Nothing differs from {base}, so there is nothing to describe.", base=base), next="gee pr --base REF"
        )
    log = git.names(
        root, "log", "--no-show-signature", "--no-merges", "--reverse", "--format=%s%n%b", _since(root, base)
    )
    messages = [entry.decode(errors="replace").partition("\n") for entry in log]
    description = pull_request_text.of_proof(answer)
    description.title = git.branch(root) or ""
    if len(messages) == 1:
        description.title, _, body = messages[0]
        description.why = [paragraph for paragraph in _TRAILER.sub("", body).split("\n\n") if paragraph.strip()]
    else:
        description.commits = [subject for subject, _, _ in messages]
    return description


def _since(root: Path, base: str) -> str:
    return f"{git.merge_base(root, base)}..HEAD"


def _of_tasks(root: Path, names: list[str], base: str | None) -> list[Description]:
    """A task that was verified here is described from its record. One that came through Git is checked again."""
    recorded = [task for task in (_recorded(root, name) for name in names) if task]
    if len(recorded) < len(names):
        completed = [find_completed(root, name) for name in names]
        return [_checked_again(root, completed, base)]
    descriptions = [pull_request_text.of_task(task) for task in recorded]
    for description, task in zip(descriptions, recorded, strict=True):
        description.pictures = pictures_in(root, task.folder)
    unverified = _unverified(root, recorded, base)
    if unverified:
        descriptions[-1].say_that_more_changed(unverified)
    return descriptions


def _recorded(root: Path, name: str) -> Task | None:
    found = []

    async def keep(session: Session, _: Answer) -> None:
        found.append((await session.context()).task)

    try:
        extend_status(root, name, keep)
    except Problem:
        if folders_named(root, name):
            return None
        raise
    if found[0].run.verdict is None:
        raise Problem("WRONG_STAGE", tr("The task has not been verified, so it has no proof yet."), next="gee status")
    return found[0]


def _checked_again(root: Path, tasks: list[CompletedTask], base: str | None) -> Description:
    description = pull_request_text.of_proof(ci_check.check(root, base, names=[task.id for task in tasks]))
    description.title = tasks[0].contract.goal
    description.why = [task.contract.goal for task in tasks[1:]]
    description.decisions = [decision.text for task in tasks for decision in task.contract.decisions]
    description.pictures = [each for task in tasks for each in pictures_in(root, f"{TASKS_FOLDER}/{task.name}")]
    return description


def _unverified(root: Path, tasks: list[Task], base: str | None) -> list[str]:
    """Returns the files that the branch changes and that the tasks didn't see as they are now."""
    verified = {}
    byproducts: set[str] = set()
    for seen in filter(None, (task.run.observation for task in tasks)):
        verified.update({change.path: change.hash for change in seen.changes})
        byproducts.update(seen.byproducts)
    paths = {*verified, *git.uncommitted(root)}
    if base:
        paths.update(
            stored_names(git.names(root, "diff", "--name-only", "--relative", "--no-renames", _since(root, base)))
        )
    own_files = [path for path in paths - byproducts if LEFT_OUT.isdisjoint(path.split("/"))]
    return sorted(path for path in own_files if hash_in(root, path) != verified.get(path))
