"""What workers changed, kept on disk so that an interruption can't make their edits pass for the user's."""

from contextlib import suppress

import orjson

from geness.store.files import keep
from geness.supervisor.context import TaskContext
from geness.workspace.snapshots import SnapshotLost
from geness.workspace.tree import Tree

_FILE = "traces.json"


def _era(context: TaskContext) -> int:
    """A new snapshot, and a run that was given up, each start afresh."""
    return sum(receipt.kind in ("snapshot", "reopen") for receipt in context.task.receipts)


def _read(context: TaskContext) -> tuple[set[str], set[str], str | None]:
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        record = orjson.loads((context.evidence.folder / _FILE).read_bytes())
        if record["era"] == _era(context):
            return set(record["seen"]), set(record["suspect"]), record["since"]
    return set(), set(), None


def _write(context: TaskContext, seen: set[str], suspect: set[str], since: str | None) -> None:
    context.runtime.leases.fence()
    record = {
        "schema_version": 1,
        "era": _era(context),
        "seen": sorted(seen),
        "suspect": sorted(suspect),
        "since": since,
    }
    keep(context.evidence.folder / _FILE, orjson.dumps(record))


def suspects(context: TaskContext, now: Tree) -> set[str]:
    """The paths that a worker may have changed. After a crash that is all that differs since it began."""
    seen, suspect, since = _read(context)
    try:
        return seen | suspect | set(context.snapshots.tree(since).differences(now) if since else ())
    except SnapshotLost:
        return set(now.files)


def began(context: TaskContext, before: Tree) -> None:
    _write(context, _read(context)[0], suspects(context, before), context.snapshots.keep(before, ()))


def ended(context: TaskContext, touched: list[str]) -> None:
    seen, suspect, _ = _read(context)
    _write(context, seen | set(touched), suspect, None)


def seen(context: TaskContext) -> set[str]:
    """The paths that a worker was seen to change."""
    return _read(context)[0]
