"""`gee prune` removes the logs and evidence of finished tasks, and the state of workspaces that no longer exist.

It never removes anything of an unfinished task, and never a lesson.
"""

import shutil
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from geness.answer import Answer, is_finished
from geness.problem import Problem, clear
from geness.service.session import Caller, writable
from geness.store import views
from geness.store.home import Workspace
from geness.store.undone_edits import UndoneEdits
from geness.workspace.identity import git_folder, git_top, own_marker, read_receipt

_SECONDS_PER_DAY = 24 * 60 * 60
_BYTES_PER_MEGABYTE = 1024 * 1024


class _Item(NamedTuple):
    """A file or folder that could be removed. Items sort from the oldest to the newest."""

    last_written: float
    size: int
    path: Path


def _measure(path: Path) -> _Item:
    contents = [path] if path.is_file() else path.rglob("*")
    stats = [file.stat() for file in contents if file.is_file()]
    last_written = max((stat.st_mtime for stat in stats), default=0)
    return _Item(last_written, sum(stat.st_size for stat in stats), path)


def _still_exists(workspace: Workspace) -> bool:
    """Whether the folder that a workspace was set up in is still that workspace."""
    root = Path(read_receipt(workspace)["root"])
    if not root.is_dir():
        return False
    top = git_top(root)
    if top and not git_folder(top).is_dir():
        return True  # It is a worktree whose repository has moved, and `git worktree repair` brings it back.
    marker = own_marker(root) or {}
    return marker.get("workspace") == workspace.id


def _lost_workspaces(workspace: Workspace) -> list[_Item]:
    """Returns the state folders of the project's other workspaces that are gone and have no unfinished task."""
    lost = []
    for receipt in workspace.shared.glob("*/setup.json"):
        other = workspace._replace(id=receipt.parent.name)
        # State that can't be read is kept, because it may hold an unfinished task.
        with suppress(KeyError, OSError, Problem, sqlite3.Error):
            if other != workspace and not _still_exists(other) and not views.unfinished(other):
                lost.append(_measure(receipt.parent))
    return lost


def _finished_work(workspace: Workspace) -> list[_Item]:
    """Returns the evidence of finished tasks. The logs are shared, so they count only if every task is finished."""
    paths = []
    for view in views.every(workspace):
        if is_finished(view["task"]):
            paths.append(workspace.evidence(view["task"]["id"]))
    if not views.unfinished(workspace):
        paths.extend((workspace.state_folder / "logs").glob("*.log"))
    return [_measure(path) for path in paths if path.exists()]


def _beyond_limits(items: list[_Item], days: int, megabytes: int | None) -> list[_Item]:
    """Returns the items that are too old, and those that don't fit in the size once the newer ones are counted."""
    chosen = []
    total_size = 0
    for item in sorted(items, reverse=True):
        total_size += item.size
        too_old = time.time() - item.last_written >= days * _SECONDS_PER_DAY
        too_much = megabytes is not None and total_size > megabytes * _BYTES_PER_MEGABYTE
        if too_old or too_much:
            chosen.append(item)
    return chosen


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


def prune(caller: Caller, days: int, megabytes: int | None, remove: bool) -> Answer:
    """Lists what is older than `days` or beyond `megabytes`. It is removed only if `remove` is set."""
    workspace = writable(caller, stage=False)
    chosen = _lost_workspaces(workspace) + _beyond_limits(_finished_work(workspace), days, megabytes)
    if not chosen:
        return clear("There is nothing to prune.", paths=[])

    paths = [str(item.path) for item in chosen]
    size = sum(item.size for item in chosen) / 1e6
    warnings = []
    if any(item.path.is_dir() and UndoneEdits(item.path).versions() for item in chosen):
        warnings.append("This includes content that a worker undid, which `gee restore` can't bring back afterwards.")
    if not remove:
        step = f"gee prune --yes --days {days}"
        if megabytes is not None:
            step += f" --max-mb {megabytes}"
        return clear(
            f"This would remove {len(chosen)} items, {size:.1f} MB.", next=step, paths=paths, warnings=warnings
        )

    for item in chosen:
        _remove(item.path)
    return clear(f"Removed {len(chosen)} items, {size:.1f} MB.", paths=paths)
