"""File locks that let one process at a time into a short section of code."""

import errno
import fcntl
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import BinaryIO

from geness.store.files import owner_only
from geness.store.home import make_private_folder
from geness_protocols.wording import tr

_TIMEOUT_SECONDS = 60
_RETRY_SECONDS = 0.01


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Holds the lock at `path`. It raises `TimeoutError` after waiting for a minute."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    with _open_lock_file(path) as file:
        while not _try_lock(file, deadline):
            time.sleep(_RETRY_SECONDS)
        yield


@asynccontextmanager
async def locked_async(path: Path) -> AsyncIterator[None]:
    """Does what `locked` does, and lets the event loop run while it waits."""
    import asyncio  # The hooks import this module, and must start quickly.

    deadline = time.monotonic() + _TIMEOUT_SECONDS
    with _open_lock_file(path) as file:
        while not _try_lock(file, deadline):
            await asyncio.sleep(_RETRY_SECONDS)
        yield


def _open_lock_file(path: Path) -> BinaryIO:
    make_private_folder(path.parent)
    return open(path, "ab", opener=owner_only)


def _try_lock(file: BinaryIO, deadline: float) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        if time.monotonic() > deadline:
            raise TimeoutError(errno.ETIMEDOUT, tr("{file} is locked", file=file.name)) from None
        return False
    return True
