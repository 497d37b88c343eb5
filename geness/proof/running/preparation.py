"""When `execution.prepare` runs: at first, and whenever a manifest has changed."""

from collections.abc import Sequence
from pathlib import Path

from geness import runners
from geness.store.files import write_private
from geness.tree.scanning import Tree
from geness_protocols.agreement.scope import filtered
from geness_protocols.proof.changes import Change
from geness_protocols.proof.policy import History, Policy
from geness_protocols.value import short_digest


class Preparation:
    """Remembers, in a file, for which manifests the command last succeeded."""

    def __init__(self, command: str, tree: Tree, folder: Path) -> None:
        manifests = [(path, tree.files[path]) for path in sorted(filtered(tree.files, runners.MANIFESTS))]
        self._stamp = short_digest(command, manifests).encode()
        self._stamp_path = folder / "prepared"

    @property
    def is_current(self) -> bool:
        return self._stamp_path.is_file() and self._stamp_path.read_bytes() == self._stamp

    def mark_done(self) -> None:
        write_private(self._stamp_path, self._stamp)


def has_forbidden_manifest_edit(policy: Policy, history: History, changes: Sequence[Change]) -> bool:
    """The command has the network, so it must not run on a manifest that the task was not allowed to edit."""
    for change in changes:
        if change.manifest != change.path or change.settled or change.key in history.accepted:
            continue
        if change.kind not in ("source", "config") or not policy.allows(change.path) or policy.protects(change.path):
            return True
    return False
