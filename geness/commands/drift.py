"""Finds the files that have changed since Geness last saw them, using only the standard library."""

from geness.store import views
from geness.store.files import sha256_of
from geness.store.home import Workspace
from geness.store.views import View
from geness.tree.hashing import hash_in
from geness_protocols.wording import tr

_MAX_NAMED = 5


def edited_documents(workspace: Workspace, view: View) -> list[str]:
    """Returns the names of the task's documents that were edited. A deleted document doesn't count."""
    folder = workspace.root / view["task"]["dir"]
    edited = []
    for name, known_hash in views.documents(workspace, view["task"]["id"]).items():
        current_hash = sha256_of(folder / name)
        if current_hash is not None and current_hash != known_hash:
            edited.append(name)
    return edited


def drift_warnings(workspace: Workspace, view: View) -> list[str]:
    """Warns of what has changed since a task finished. The task itself stays as it is."""
    changed = edited_documents(workspace, view)
    for path, verified_hash in view["verified"].items():
        if hash_in(workspace.root, path) != verified_hash:
            changed.append(path)
    if not changed:
        return []

    names = ", ".join(changed[:_MAX_NAMED])
    if len(changed) > _MAX_NAMED:
        names = tr("{names} and {count} more", names=names, count=len(changed) - _MAX_NAMED)
    return [tr("Changed since the task finished: {names}. `gee check` repeats its proof.", names=names)]
