"""Finds the project's root, and tells one workspace of a project from another."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from geness.problem import Problem, bad_input
from geness.store.files import write_atomically, write_private
from geness.store.home import Workspace
from geness.store.migrations import refuse_newer
from geness.tree.repository import git_folder, git_top
from geness_protocols.wording import tr

PROJECT_FILE = ".geness/project.json"

_MARKERS_FILE = "geness.json"
_VALID_NAME = re.compile(r"[\w-]{1,64}")


class Marker(TypedDict):
    """Ties a workspace's id to a folder.

    Markers are kept in Git's own folder, so that a renamed repository still has them and a clone does not.
    """

    project: str
    workspace: str
    # The root's path from the top of the repository.
    within: str
    path: str
    inode: int


def find_root(given: str | Path | None, near: Path | None = None) -> Path:
    """Returns the given folder, or else the project around `near` or the current folder."""
    if given is not None:
        root = Path(given).expanduser().resolve()
        if not root.is_dir():
            raise bad_input(tr("{given} is not a folder. Give the project's folder as the root.", given=given))
        return root
    here = (near or Path.cwd()).resolve()
    found = _enclosing_project(here)
    # A host may start Geness in the home folder or in its own plugin cache, and neither is the user's project.
    if found is None or found == Path.home().resolve() or "/plugins/cache/" in f"{found}/":
        reason = tr(
            "{here} is not in a project. Go to a Git repository (`git init` makes one), or name it with --root.",
            here=here,
        )
        raise Problem("SETUP_REQUIRED", reason, next="gee setup --root DIR")
    return found


def _enclosing_project(here: Path) -> Path | None:
    """Returns the nearest folder that has a project file, or else the top of the repository."""
    top = git_top(here)
    for folder in (here, *here.parents):
        if folder == top or (folder / PROJECT_FILE).is_file():
            return folder
    return None


def read_project(root: Path) -> dict[str, str] | None:
    """Returns the project's id and label, or None if it has no project file."""
    path = root / PROJECT_FILE
    if not path.is_file():
        return None
    try:
        record = json.loads(path.read_bytes())
        refuse_newer(PROJECT_FILE, record.get("schema_version"))
        if _VALID_NAME.fullmatch(record["project_id"]) and _VALID_NAME.fullmatch(record["name"]):
            return {"project": record["project_id"], "label": record["name"]}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    reason = tr(
        "{project_file} is damaged. Restore it from Git, or give the project a new id.", project_file=PROJECT_FILE
    )
    raise Problem("SETUP_ATTENTION", reason, next="gee setup --new-id")


def read_markers(root: Path) -> list[Marker]:
    """Returns the markers of every workspace in this repository. A missing or damaged file has none."""
    top = git_top(root)
    if top is None:
        return []
    try:
        record = json.loads((git_folder(top) / _MARKERS_FILE).read_bytes())
        refuse_newer(_MARKERS_FILE, record["schema_version"])
        return [_marker_from(entry) for entry in record["workspaces"]]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return []


def _marker_from(entry: dict[str, Any]) -> Marker:
    return Marker(
        project=entry["project"],
        workspace=entry["workspace"],
        within=entry["within"],
        path=entry["path"],
        inode=entry["inode"],
    )


def read_receipt(workspace: Workspace) -> dict[str, Any]:
    """Returns what setup recorded, which is nothing if the receipt is missing or damaged."""
    try:
        receipt = dict(json.loads(workspace.receipt.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}
    refuse_newer(workspace.receipt, receipt.get("schema_version"))
    return receipt


def own_marker(root: Path) -> Mapping[str, Any] | None:
    """Returns this folder's marker, also after the folder was moved. A copy has none while its original exists."""
    inode = root.stat().st_ino
    top = git_top(root) or root
    same_folder = []
    moved_here = []
    for marker in read_markers(root):
        if _is_at(marker, root):
            return marker
        if marker["inode"] == inode or marker["path"] == str(root):
            same_folder.append(marker)
        elif top / marker["within"] == root and not os.path.exists(marker["path"]):
            moved_here.append(marker)
    for marker in (*same_folder, *moved_here):
        if not _is_in_use_elsewhere(marker, root):
            return marker
    return None


def _is_at(marker: Mapping[str, Any], root: Path) -> bool:
    return marker["path"] == str(root) and root.is_dir() and marker["inode"] == root.stat().st_ino


def _is_in_use_elsewhere(marker: Marker, root: Path) -> bool:
    """Whether the workspace was last used in another folder, and that folder still has it."""
    receipt = read_receipt(Workspace(root, "", marker["project"], marker["workspace"]))
    last_root = Path(receipt.get("root", marker["path"]))
    if last_root == root or not last_root.is_dir():
        return False
    for other in read_markers(last_root):
        if other["workspace"] == marker["workspace"] and _is_at(other, last_root):
            return True
    return False


def write_marker(root: Path, project: str, workspace: str) -> None:
    top = git_top(root) or root
    marker = Marker(
        project=project,
        workspace=workspace,
        within=str(root.relative_to(top)),
        path=str(root),
        inode=root.stat().st_ino,
    )
    # The other markers stay, because a copy of a linked worktree shares this file with its original.
    others = [old for old in read_markers(root) if old["path"] != str(root) and old["workspace"] != workspace]
    record = {"schema_version": 1, "workspaces": [*others, marker]}
    write_atomically(git_folder(top) / _MARKERS_FILE, json.dumps(record).encode())


def locate(given: str | Path | None, near: Path | None = None) -> Workspace:
    """Returns the workspace, which must be set up. If its folder has moved, the new place is recorded."""
    root = find_root(given, near)
    project = read_project(root)
    marker = own_marker(root)
    if project is None or marker is None:
        raise _not_set_up(root)
    if marker["project"] != project["project"]:
        raise changed_id(marker["project"])
    workspace = Workspace(root, project["label"], project["project"], marker["workspace"])
    if not workspace.receipt.is_file():
        raise _not_set_up(root)
    if not _is_at(marker, root):
        receipt = read_receipt(workspace) | {"root": str(root)}
        write_private(workspace.receipt, json.dumps(receipt).encode())
        write_marker(root, workspace.project, workspace.id)
    return workspace


def _not_set_up(root: Path) -> Problem:
    return Problem("SETUP_REQUIRED", tr("Geness is not set up in {root}.", root=root), next="gee setup")


def changed_id(old: str) -> Problem:
    reason = tr("The project's id was {old}, and {project_file} now has another.", old=old, project_file=PROJECT_FILE)
    remedy = tr("Restore the file, or take its id with `gee setup --adopt-id`, or make a new one with --new-id.")
    return Problem("SETUP_ATTENTION", reason, remedy, next="gee setup --adopt-id")
