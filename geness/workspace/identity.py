"""Finding the project's root, and telling one workspace of it from another."""

import json
import os
import re
from pathlib import Path
from typing import Any

from geness.problem import Problem, bad_input
from geness.store.files import keep, replace
from geness.store.home import Workspace
from geness.store.migrations import refuse_newer

PROJECT_FILE = ".geness/project.json"
_MARKERS = "geness.json"
_MARKER_KEYS = ("project", "workspace", "within", "path", "inode")
_NAME = re.compile(r"[\w-]{1,64}")


def git_top(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)


def git_folder(top: Path) -> Path:
    """The folder that is this working tree's own, also in a linked worktree or a submodule."""
    link = top / ".git"
    return link if link.is_dir() else (top / os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip()).resolve()


def find_root(given: str | Path | None, near: Path | None = None) -> Path:
    if given is not None:
        root = Path(given).expanduser().resolve()
        if not root.is_dir():
            raise bad_input(f"{given} is not a folder. Give the project's folder as the root.")
        return root
    here = (near or Path.cwd()).resolve()
    top = git_top(here)
    folders = [above for above in (here, *here.parents) if top is None or above.is_relative_to(top)]
    found = next((above for above in folders if (above / PROJECT_FILE).is_file()), top)
    if found is None or found == Path.home().resolve() or "/plugins/cache/" in f"{found}/":
        reason = f"{here} is not in a project. Go to a Git repository (`git init` makes one), or name it with --root."
        raise Problem("SETUP_REQUIRED", reason, next="gee setup --root DIR")
    return found


def read_project(root: Path) -> dict[str, str] | None:
    path = root / PROJECT_FILE
    if not path.is_file():
        return None
    try:
        record = json.loads(path.read_bytes())
        refuse_newer(PROJECT_FILE, record.get("schema_version"))
        if _NAME.fullmatch(record["project_id"]) and _NAME.fullmatch(record["name"]):
            return {"project": record["project_id"], "label": record["name"]}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    reason = f"{PROJECT_FILE} is damaged. Restore it from Git, or give the project a new id."
    raise Problem("SETUP_ATTENTION", reason, next="gee setup --new-id")


def read_markers(root: Path) -> list[dict[str, Any]]:
    """Workspace ids lie in Git's own folder, where a rename keeps them and a clone doesn't get them."""
    top = git_top(root)
    try:
        record = json.loads((git_folder(top) / _MARKERS).read_bytes()) if top else {}
        refuse_newer(_MARKERS, record["schema_version"])
        return [{key: marker[key] for key in _MARKER_KEYS} for marker in record["workspaces"]]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return []


def read_receipt(workspace: Workspace) -> dict[str, Any]:
    """Setup's receipt, which is empty if it is missing or damaged."""
    try:
        receipt = dict(json.loads(workspace.receipt.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}
    refuse_newer(workspace.receipt, receipt.get("schema_version"))
    return receipt


def _is_at(marker: dict[str, Any], root: Path) -> bool:
    return marker["path"] == str(root) and root.is_dir() and marker["inode"] == root.stat().st_ino


def _is_elsewhere(marker: dict[str, Any], root: Path) -> bool:
    """The workspace was last used in another folder, which still has it."""
    last = Path(read_receipt(Workspace(root, "", marker["project"], marker["workspace"])).get("root", marker["path"]))
    theirs = read_markers(last) if last != root and last.is_dir() else []
    return any(other["workspace"] == marker["workspace"] and _is_at(other, last) for other in theirs)


def own_marker(root: Path) -> dict[str, Any] | None:
    """A copy is told from a move by its original, which is still where it was."""
    inode, markers, top = root.stat().st_ino, read_markers(root), git_top(root) or root
    if exact := next((marker for marker in markers if _is_at(marker, root)), None):
        return exact
    same = [marker for marker in markers if marker["inode"] == inode or marker["path"] == str(root)]
    gone = [marker for marker in markers if top / marker["within"] == root and not os.path.exists(marker["path"])]
    return next((marker for marker in (*same, *gone) if not _is_elsewhere(marker, root)), None)


def write_marker(root: Path, project: str, workspace: str) -> None:
    top = git_top(root) or root
    within = str(root.relative_to(top))
    marker = dict(zip(_MARKER_KEYS, (project, workspace, within, str(root), root.stat().st_ino), strict=True))
    # A copy of a linked worktree shares this file with its original.
    others = [old for old in read_markers(root) if old["path"] != str(root) and old["workspace"] != workspace]
    replace(git_folder(top) / _MARKERS, json.dumps({"schema_version": 1, "workspaces": [*others, marker]}).encode())


def locate(given: str | Path | None, near: Path | None = None) -> Workspace:
    """A workspace that is set up."""
    root = find_root(given, near)
    project, marker = read_project(root), own_marker(root)
    if project and marker:
        if marker["project"] != project["project"]:
            raise changed_id(marker["project"])
        workspace = Workspace(root, project["label"], project["project"], marker["workspace"])
        if workspace.receipt.is_file():
            if not _is_at(marker, root):
                keep(workspace.receipt, json.dumps(read_receipt(workspace) | {"root": str(root)}).encode())
                write_marker(root, workspace.project, workspace.id)
            return workspace
    raise Problem("SETUP_REQUIRED", f"Geness is not set up in {root}.", next="gee setup")


def changed_id(old: str) -> Problem:
    reason = f"The project's id was {old}, and {PROJECT_FILE} now has another."
    remedy = "Restore the file, or take its id with `gee setup --adopt-id`, or make a new one with --new-id."
    return Problem("SETUP_ATTENTION", reason, remedy, next="gee setup --adopt-id")
