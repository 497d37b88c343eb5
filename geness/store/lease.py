"""A lease gives one process the right to write. It is stored as a folder of numbered files.

The highest number is the current epoch, and that file belongs to the holder. The holder keeps its file locked, so
others see at once when it dies. It also writes a heartbeat there from the monotonic clock, which is not moved by a
change of the wall clock or by a laptop's sleep. No step needs a lock that the holder could have, so a holder that is
suspended cannot delay its own replacement.
"""

import fcntl
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, TypedDict

from geness.store.home import make_private_folder

HEARTBEAT_SECONDS = 0.5
_RECORD_BYTES = 4096
_READ_ATTEMPTS = 5


class HolderRecord(TypedDict):
    """Who holds a lease. A holder that is not alive and still has a task died without releasing it."""

    epoch: int
    alive: bool
    silent_seconds: int
    pid: int | None
    task: str | None
    root: str | None


def holder(folder: Path) -> HolderRecord:
    """Returns the latest holder of a lease. The epoch is 0 if nobody has ever held it."""
    while True:
        epoch = _latest_epoch(folder)
        if epoch == 0:
            return HolderRecord(epoch=0, alive=False, silent_seconds=0, pid=None, task=None, root=None)
        # The file is gone if a newer holder has replaced this one meanwhile.
        with suppress(FileNotFoundError):
            return _read_holder(folder, epoch)


class Lease:
    """A lease that this process holds through the locked file `descriptor`."""

    def __init__(self, folder: Path, epoch: int, descriptor: int, task: str, root: Path) -> None:
        self.folder = folder
        self.epoch = epoch
        self.descriptor = descriptor
        self._task: str | None = task
        self._root = root
        self.beat()

    @classmethod
    def claim(cls, folder: Path, epoch: int, task: str, root: Path) -> "Lease | None":
        """Takes the lease at this epoch, without waiting. It returns None if another process was first."""
        # The file is locked and filled before it gets its number, so nobody sees a new holder as dead.
        temporary = make_private_folder(folder) / f"draft-{os.urandom(8).hex()}"
        descriptor = os.open(temporary, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            lease = cls(folder, epoch, descriptor, task, root)
            if _link_if_absent(temporary, folder / str(epoch)) and lease.current:
                _remove_epochs_before(folder, epoch)
                return lease
        finally:
            temporary.unlink()
        os.close(descriptor)
        return None

    @property
    def current(self) -> bool:
        """Whether no other process has taken the lease over."""
        return _latest_epoch(self.folder) == self.epoch

    def beat(self) -> None:
        """Writes the heartbeat. The record is padded so that one write covers all of the previous one."""
        record = {"task": self._task, "root": str(self._root), "pid": os.getpid(), "beat": time.monotonic()}
        padded = json.dumps(record).ljust(_RECORD_BYTES)
        os.pwrite(self.descriptor, padded.encode(), 0)

    def release(self, tidy: bool) -> None:
        """Gives the lease up. `tidy` tells the next holder that this one has left no process running."""
        if tidy:
            self._task = None
            with suppress(OSError):
                self.beat()
        os.close(self.descriptor)


def _epochs(folder: Path) -> list[int]:
    if not folder.is_dir():
        return []
    return [int(name) for name in os.listdir(folder) if name.isdigit()]


def _latest_epoch(folder: Path) -> int:
    return max(_epochs(folder), default=0)


def _remove_epochs_before(folder: Path, epoch: int) -> None:
    for other in _epochs(folder):
        if other < epoch:
            (folder / str(other)).unlink(missing_ok=True)


def _link_if_absent(source: Path, destination: Path) -> bool:
    try:
        os.link(source, destination)
    except FileExistsError:
        return False
    return True


def _read_holder(folder: Path, epoch: int) -> HolderRecord:
    with open(folder / str(epoch), "rb") as file:
        alive = _is_locked(file)
        record = _read_record(file)
    now = time.monotonic()
    return HolderRecord(
        epoch=epoch,
        alive=alive,
        silent_seconds=int(now - record.get("beat", now)),
        pid=record.get("pid"),
        task=record.get("task"),
        root=record.get("root"),
    )


def _is_locked(file: BinaryIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


def _read_record(file: BinaryIO) -> dict[str, Any]:
    """Tries several times, because a read may overlap a heartbeat. After a power cut the file may hold no record."""
    for _ in range(_READ_ATTEMPTS):
        data = os.pread(file.fileno(), 2 * _RECORD_BYTES, 0)
        with suppress(ValueError, TypeError):
            return dict(json.loads(data))
    return {}
