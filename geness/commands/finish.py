"""What the user needs once a task is completed: what changed, and the commands that commit it."""

import os
import shlex
from pathlib import Path

from geness.reports.answer import Row, Sections
from geness.reports.four_runs import four_runs
from geness.tree import git
from geness.tree.file_names import os_name
from geness_protocols.proof.changes import Change
from geness_protocols.task.state import Task
from geness_protocols.wording import tr, tr_noop, tr_plural

_MAX_LISTED_FILES = 10
_PROJECT_FILES = (".geness/project.json", ".geness/config.yaml")


def finish_screen(root: Path, task: Task) -> Sections:
    """Geness itself never commits. The commands name only this task's files, so that other work stays out."""
    seen = task.run.observation
    if seen is None:
        return {}
    changes = [change for change in seen.changes if change.kind != "runner"]
    rows = [*_summary_rows(changes), *_advice_rows(task), (tr_noop("Report"), f"{task.folder}/verification.md")]
    return {
        "runs": four_runs(seen, task.planning.baselines),
        "details": rows,
        "text": _commit_commands(root, task, changes),
    }


def _summary_rows(changes: list[Change]) -> list[Row]:
    added = sum(change.lines_added for change in changes)
    removed = sum(change.lines_removed for change in changes)
    files = tr_plural("{count:,} file", "{count:,} files", len(changes))
    rows = [(tr_noop("Changed"), f"{files}, +{added} -{removed}")]
    for change in changes[:_MAX_LISTED_FILES]:
        rows.append(("", f"{change.path} +{change.lines_added} -{change.lines_removed}"))
    if len(changes) > _MAX_LISTED_FILES:
        rows.append(("", tr("and {count} more", count=len(changes) - _MAX_LISTED_FILES)))
    return rows


def _advice_rows(task: Task) -> list[Row]:
    if task.run.strength is None:
        return []
    lines = [f"{mutant.path}:{mutant.line}" for mutant in task.run.strength.survivors]
    if not lines:
        return []
    return [(tr_noop("Untested"), tr("No test notices a deliberate fault in {lines}.", lines=", ".join(lines)))]


def _commit_commands(root: Path, task: Task, changes: list[Change]) -> str:
    uncommitted = set(git.uncommitted(root))
    paths = [change.path for change in changes if change.path in uncommitted]
    paths.extend(path for path in _PROJECT_FILES if path in uncommitted)
    if any(path.startswith(f"{task.folder}/") for path in uncommitted):
        paths.append(task.folder)
    if not paths:
        return ""
    program = ["git"]
    if Path.cwd().resolve() != root:
        program += ["-C", str(root)]
    if any(character in path for path in paths for character in "*?[:"):
        program.append("--literal-pathspecs")
    # A follow-up may keep the goal of the task that it follows, and its title says what it adds.
    summary = task.opening.title if task.contract.follows else task.contract.goal
    subject = " ".join(summary.split())
    # `git add` refuses a file whose deletion is staged already. Given paths, `git commit` leaves other staged work out.
    present = [path for path in paths if os.path.lexists(root / os_name(path))]
    add = shlex.join([*program, "add", "--", *present])
    commit = shlex.join([*program, "commit", "-m", subject, "--", *paths])
    return f"{tr('To commit it:')}\n  {add}\n  {commit}"
