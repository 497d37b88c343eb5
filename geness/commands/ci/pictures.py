"""The pictures in a task's folder, with addresses at which a pull request's description can show them."""

import re
from pathlib import Path
from urllib.parse import quote

from geness.reports.exhibits import ARTIFACTS_FOLDER
from geness.reports.pull_request_text import Picture
from geness.tree import git
from geness_protocols.proof.check import KeptFile

# Only the host and the path are taken, since the rest of a remote's address may hold a token.
_REMOTE = re.compile(r"(?:(?:https?|ssh)://)?(?:[^/]*@)?(\w[\w-]*(?:\.[\w-]+)+)(?::\d+)?[:/]([\w./-]+?)(?:\.git)?/?")


def pictures_in(root: Path, task_folder: str) -> list[Picture]:
    artifacts = root / task_folder / ARTIFACTS_FOLDER
    files = [path for path in sorted(artifacts.glob("*/*/**/*")) if KeptFile(name=path.name).is_picture]
    start = _start_of_addresses(root, task_folder) if files else ""
    by_name: dict[str, dict[str, str]] = {}
    for path in files:
        check, side, *name = path.relative_to(artifacts).parts
        address = start + quote(str(path.relative_to(root)), errors="replace")
        by_name.setdefault(f"{check} {'/'.join(name)}", {})[side] = address
    return [Picture(name, sides.get("before"), sides.get("after")) for name, sides in by_name.items()]


def _start_of_addresses(root: Path, task_folder: str) -> str:
    """A description has no folder that a relative path could start from. A commit outlives its branch."""
    inside = quote(git.line(root, "rev-parse", "--show-prefix") or "", errors="replace")
    remote = _REMOTE.fullmatch(git.line(root, "config", "remote.origin.url") or "")
    is_committed = not any(path.startswith(f"{task_folder}/{ARTIFACTS_FOLDER}/") for path in git.uncommitted(root))
    revision = git.head(root) if is_committed else git.branch(root)
    if remote is None or revision is None:
        return inside
    return f"https://{remote[1]}/{remote[2]}/raw/{quote(revision, errors='replace')}/{inside}"
