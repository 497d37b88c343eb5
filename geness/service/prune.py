"""`gee prune`: finished runs' logs and evidence, and lost workspaces. Never an unfinished task, never memory."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from geness.problem import Problem, clear
from geness.service.answers import FINAL, Answer
from geness.service.session import Caller, writable
from geness.store import views
from geness.store.home import Workspace
from geness.workspace.identity import git_folder, git_top, own_marker, read_receipt


def _weight(path: Path) -> tuple[float, int]:
    """When it was last written, and its bytes."""
    stats = [file.stat() for file in ([path] if path.is_file() else path.rglob("*")) if file.is_file()]
    return max((stat.st_mtime for stat in stats), default=0), sum(stat.st_size for stat in stats)


def _orphans(workspace: Workspace) -> Iterator[Path]:
    for receipt in workspace.shared.glob("*/setup.json"):
        with suppress(KeyError, OSError, Problem, sqlite3.Error):  # What can't be read may be unfinished.
            other = workspace._replace(id=receipt.parent.name)
            root = Path(read_receipt(other)["root"])
            if root.is_dir() and (top := git_top(root)) and not git_folder(top).is_dir():
                continue  # A worktree whose repository moved, which `git worktree repair` brings back.
            marker = own_marker(root) if root.is_dir() else None
            if other != workspace and (marker or {}).get("workspace") != other.id and not views.unfinished(other):
                yield receipt.parent


def prune(caller: Caller, days: int, megabytes: int | None, remove: bool) -> Answer:
    workspace = writable(caller, stage=False)
    finished = [
        workspace.evidence(view["task"]["id"]) for view in views.every(workspace) if view["task"]["state"] in FINAL
    ]
    logs = [] if views.unfinished(workspace) else list((workspace.state_folder / "logs").glob("*.log"))
    weights = {path: _weight(path) for path in (*finished, *logs) if path.exists()}
    chosen, kept = {path: _weight(path)[1] for path in _orphans(workspace)}, 0
    for path, (written, size) in sorted(weights.items(), key=lambda item: item[1], reverse=True):
        kept += size
        if time.time() - written >= days * 86_400 or (megabytes is not None and kept > megabytes << 20):
            chosen[path] = size
    for path in chosen if remove else ():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    amount = f"{len(chosen)} items, {sum(chosen.values()) / 1e6:.1f} MB"
    reason = (
        "There is nothing to prune."
        if not chosen
        else f"Removed {amount}."
        if remove
        else f"This would remove {amount}."
    )
    again = f"gee prune --yes --days {days}" + (f" --max-mb {megabytes}" if megabytes is not None else "")
    return clear(reason, next=again if chosen and not remove else None, paths=list(map(str, chosen)))
