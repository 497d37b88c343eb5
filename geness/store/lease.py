"""A lease is a folder of numbered files. The highest number is the epoch, and its file is the holder's.

The holder keeps its file locked, so its death shows at once. It writes a heartbeat there from the monotonic
clock, which neither a jump of the wall clock nor a laptop's sleep moves. No step takes a shared lock, so a
process that is stopped can't hold up its own replacement.
"""

import fcntl
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from geness.store.home import private

HEARTBEAT_SECONDS = 0.5
_RECORD_BYTES = 4096


def _epochs(folder: Path) -> list[int]:
    return [int(name) for name in os.listdir(folder) if name.isdigit()] if folder.is_dir() else []


def _is_locked(file: BinaryIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


def _record(file: BinaryIO) -> dict[str, Any]:
    """A read may cross a heartbeat, and a power cut may have left nothing."""
    for _ in range(5):
        with suppress(ValueError, TypeError):
            return dict(json.loads(os.pread(file.fileno(), 2 * _RECORD_BYTES, 0)))
    return {}


def holder(folder: Path) -> dict[str, Any]:
    """The fields of a `Holder`. One that is dead and still has a task never released the lease."""
    while epoch := max(_epochs(folder), default=0):
        try:
            with open(folder / str(epoch), "rb") as file:
                alive, record = _is_locked(file), _record(file)
        except FileNotFoundError:
            continue  # It was superseded.
        silent = int(time.monotonic() - record.pop("beat", time.monotonic()))
        return {"epoch": epoch, "alive": alive, "silent_seconds": silent, "root": None} | record
    return {"epoch": 0, "alive": False}


class Lease:
    def __init__(self, folder: Path, epoch: int, descriptor: int, task: str, root: Path) -> None:
        self.folder, self.epoch, self.descriptor = folder, epoch, descriptor
        self._record: dict[str, str | None] = {"task": task, "root": str(root)}
        self.beat()

    @classmethod
    def claim(cls, folder: Path, epoch: int, task: str, root: Path) -> "Lease | None":
        """None if another process took this epoch first."""
        draft = private(folder) / f"draft-{os.urandom(8).hex()}"
        descriptor = os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            lease = cls(folder, epoch, descriptor, task, root)
            with suppress(FileExistsError):
                os.link(draft, folder / str(epoch))
                if lease.current:
                    for old in _epochs(folder):
                        if old < epoch:
                            (folder / str(old)).unlink(missing_ok=True)
                    return lease
        finally:
            draft.unlink()
        os.close(descriptor)
        return None

    @property
    def current(self) -> bool:
        return max(_epochs(self.folder), default=0) == self.epoch

    def beat(self) -> None:
        record = json.dumps(self._record | {"pid": os.getpid(), "beat": time.monotonic()})
        os.pwrite(self.descriptor, record.ljust(_RECORD_BYTES).encode(), 0)

    def release(self, tidy: bool) -> None:
        """`tidy` tells the next holder that nothing of this one's is still running."""
        if tidy:
            self._record["task"] = None
            with suppress(OSError):
                self.beat()
        os.close(self.descriptor)
