"""`gee prune` removes the logs and evidence of finished tasks, and the state of workspaces that no longer exist.

It never removes anything of an unfinished task, a lesson, or content that only `gee restore` can bring back.
"""

import shutil
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from geness.commands.session import Caller, writable
from geness.problem import Problem, clear
from geness.project.identity import own_marker, read_receipt
from geness.reports.answer import Answer, is_finished
from geness.store import views
from geness.store.home import Workspace
from geness.store.undone_edits import UndoneEdits
from geness.tree.hashing import hash_in
from geness.tree.repository import git_folder, git_top
from geness.tree.snapshots import SnapshotStore
from geness_protocols.wording import tr

_SECONDS_PER_DAY = 24 * 60 * 60
_BYTES_PER_MEGABYTE = 1024 * 1024


class _Item(NamedTuple):
    """A file or folder that could be removed. Items sort from the oldest to the newest."""

    last_written: float
    size: int
    path: Path
    spared: frozenset[Path]  # The files in it that stay.


def _measure(path: Path, spared: frozenset[Path] = frozenset()) -> _Item:
    contents = [path] if path.is_file() else path.rglob("*")
    stats = [file.stat() for file in contents if file.is_file() and file not in spared]
    last_written = max((stat.st_mtime for stat in stats), default=0)
    return _Item(last_written, sum(stat.st_size for stat in stats), path, spared)


def _needed_to_restore(root: Path, evidence: Path) -> frozenset[Path]:
    """Returns the copies of undone content that the working tree doesn't hold, and the files that describe them."""
    undone = UndoneEdits(evidence)
    snapshots = SnapshotStore(root, evidence)
    absent = [version for version in undone.versions() if hash_in(root, version.path) != version.hash]
    copies = [copy for version in absent if (copy := snapshots.contents.find(version.hash))]
    if not copies:
        return frozenset()
    return frozenset({undone.path, snapshots.modes_path, *copies})


def _has_undone_content(workspace: Workspace) -> bool:
    return any(UndoneEdits(folder).versions() for folder in (workspace.state_folder / "evidence").glob("*"))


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
            is_gone = other != workspace and not _still_exists(other)
            if is_gone and not views.unfinished(other) and not _has_undone_content(other):
                lost.append(_measure(receipt.parent))
    return lost


def _finished_work(workspace: Workspace) -> list[_Item]:
    """Returns the evidence of finished tasks. The logs are shared, so they count only if every task is finished."""
    items = []
    for view in views.every(workspace):
        evidence = workspace.evidence(view["task"]["id"])
        if is_finished(view["task"]) and evidence.exists():
            items.append(_measure(evidence, _needed_to_restore(workspace.root, evidence)))
    if not views.unfinished(workspace):
        items.extend(_measure(log) for log in (workspace.state_folder / "logs").glob("*.log"))
    return [item for item in items if item.size or not item.spared]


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


def _remove(path: Path, spared: frozenset[Path]) -> None:
    if path in spared:
        return
    if not path.is_dir():
        path.unlink()
    elif any(file.is_relative_to(path) for file in spared):
        for entry in list(path.iterdir()):
            _remove(entry, spared)
    else:
        shutil.rmtree(path)


def prune(caller: Caller, days: int, megabytes: int | None, remove: bool) -> Answer:
    """Lists what is older than `days` or beyond `megabytes`. It is removed only if `remove` is set."""
    workspace = writable(caller, stage=False)
    chosen = _lost_workspaces(workspace) + _beyond_limits(_finished_work(workspace), days, megabytes)
    if not chosen:
        return clear(tr("There is nothing to prune."), paths=[])

    paths = [str(item.path) for item in chosen]
    size = sum(item.size for item in chosen) / 1e6
    warnings = []
    if any(item.spared for item in chosen):
        warnings.append(
            tr("Content that a worker undid or removed stays, so that `gee restore` can still bring it back.")
        )
    if not remove:
        step = f"gee prune --yes --days {days}"
        if megabytes is not None:
            step += f" --max-mb {megabytes}"
        return clear(
            tr("This would remove {count} items, {size:.1f} MB.", count=len(chosen), size=size),
            next=step,
            paths=paths,
            warnings=warnings,
        )

    for item in chosen:
        _remove(item.path, item.spared)
    return clear(
        tr("Removed {count} items, {size:.1f} MB.", count=len(chosen), size=size), paths=paths, warnings=warnings
    )
