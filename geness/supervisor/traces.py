"""What workers changed, kept on disk so that an interruption can't make their edits pass for the user's."""

from contextlib import suppress

import orjson

from geness.store.files import keep
from geness.supervisor.desk import Desk
from geness.workspace.archive import SnapshotLost
from geness.workspace.tree import Tree

_FILE = "traces.json"


def _era(desk: Desk) -> int:
    """A new snapshot, and a run that was given up, each start afresh."""
    return sum(receipt.kind in ("snapshot", "reopen") for receipt in desk.task.receipts)


def _read(desk: Desk) -> tuple[set[str], set[str], str | None]:
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        record = orjson.loads((desk.evidence.folder / _FILE).read_bytes())
        if record["era"] == _era(desk):
            return set(record["seen"]), set(record["suspect"]), record["since"]
    return set(), set(), None


def _write(desk: Desk, seen: set[str], suspect: set[str], since: str | None) -> None:
    desk.shop.leases.fence()
    record = {"schema_version": 1, "era": _era(desk), "seen": sorted(seen), "suspect": sorted(suspect), "since": since}
    keep(desk.evidence.folder / _FILE, orjson.dumps(record))


def suspects(desk: Desk, now: Tree) -> set[str]:
    """The paths that a worker may have changed. After a crash that is all that differs since it began."""
    seen, suspect, since = _read(desk)
    try:
        return seen | suspect | set(desk.archive.tree(since).differences(now) if since else ())
    except SnapshotLost:
        return set(now.files)


def began(desk: Desk, before: Tree) -> None:
    _write(desk, _read(desk)[0], suspects(desk, before), desk.archive.keep(before, ()))


def ended(desk: Desk, touched: list[str]) -> None:
    seen, suspect, _ = _read(desk)
    _write(desk, seen | set(touched), suspect, None)


def seen(desk: Desk) -> set[str]:
    """The paths that a worker was seen to change."""
    return _read(desk)[0]
