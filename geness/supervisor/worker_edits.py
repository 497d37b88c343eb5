"""What workers changed. It is kept on disk, so that an interruption can't make their edits pass for the user's."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import orjson

from geness.store.files import write_private
from geness.supervisor.context import TaskContext
from geness.tree.scanning import Tree
from geness.tree.snapshots import SnapshotLost


@dataclass
class _Record:
    seen: set[str] = field(default_factory=set)  # The paths that a worker is known to have changed.
    suspect: set[str] = field(default_factory=set)  # The paths that changed while a worker ran.
    left: dict[str, str] = field(default_factory=dict)  # The hash with which a worker last left each path.
    since: str | None = None  # The tree from before a worker that has not been seen to end.


class WorkerEdits:
    def __init__(self, context: TaskContext) -> None:
        self._path = context.evidence.folder / "traces.json"
        self._snapshots = context.snapshots
        self._ensure_lease = context.leases.ensure_held
        # A new snapshot, and a run that was given up, each start the record afresh.
        self._era = sum(receipt.kind in ("snapshot", "reopen") for receipt in context.task.receipts)

    def known(self) -> set[str]:
        return self._read().seen

    def versions_left(self) -> dict[str, str]:
        return self._read().left

    def tree_before_interruption(self) -> Tree | None:
        """Returns the tree that the last worker began with, if that worker was not seen to end."""
        since = self._read().since
        if since is None:
            return None
        try:
            return self._snapshots.tree(since)
        except SnapshotLost:
            return None

    def possible(self, now: Tree) -> set[str]:
        """Returns the paths that a worker may have changed. After a crash that is all that differs since it began."""
        record = self._read()
        paths = record.seen | record.suspect
        if record.since is None:
            return paths
        try:
            return paths.union(self._snapshots.tree(record.since).differences(now))
        except SnapshotLost:
            return set(now.files)

    def worker_begins(self, before: Tree) -> None:
        since = self._snapshots.keep_tree(before)
        self._write(_Record(self.known(), self.possible(before), self.versions_left(), since))

    def worker_ended(self, changed: Iterable[str], own: Collection[str], after: Tree) -> None:
        """Of all the paths that `changed` while it ran, `own` holds those that are the worker's doing."""
        record = self._read()
        left = record.left | {path: after.files[path] for path in own if path in after.files}
        self._write(_Record(record.seen.union(own), record.suspect.union(changed), left))

    def _read(self) -> _Record:
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            stored = orjson.loads(self._path.read_bytes())
            if stored["era"] == self._era:
                return _Record(set(stored["seen"]), set(stored["suspect"]), stored.get("left", {}), stored["since"])
        return _Record()

    def _write(self, record: _Record) -> None:
        self._ensure_lease()
        paths = {"seen": sorted(record.seen), "suspect": sorted(record.suspect), "left": record.left}
        write_private(self._path, orjson.dumps({"schema_version": 1, "era": self._era, "since": record.since, **paths}))
