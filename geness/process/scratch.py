"""Geness's temporary folders. One that a killed run left behind is removed by the next run."""

import asyncio
import fcntl
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

PREFIX = "geness-tmp-"


@contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    """Gives a new private folder, by its real path, in `parent` or else in the system's temporary folder.

    The folder is locked while it is in use. The system frees a lock however its process ends, so a folder with no lock
    is a leftover.
    """
    parent = (parent or Path(tempfile.gettempdir())).resolve()
    remove_leftovers(parent)
    lock = None
    while lock is None:  # Another run may take the folder for a leftover in the moment before it is locked.
        folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
        with suppress(BlockingIOError, FileNotFoundError):
            lock = _lock(folder)
    try:
        yield folder
    finally:
        _remove(folder)
        os.close(lock)


@asynccontextmanager
async def temporary_folder_async() -> AsyncIterator[Path]:
    """Removes the folder without blocking the event loop, even if the task is cancelled."""
    cleanup = ExitStack()
    try:
        yield cleanup.enter_context(temporary_folder())
    finally:
        await asyncio.shield(asyncio.to_thread(cleanup.close))


def remove_leftovers(parent: Path) -> None:
    """Removes this user's temporary folders in `parent` that no running process holds."""
    for folder in parent.glob(f"{PREFIX}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid():
                lock = _lock(folder)
                _remove(folder)
                os.close(lock)


def _lock(folder: Path) -> int:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        folder.lstat()  # Whoever held the lock before may have removed the folder.
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    # What is left lies in folders that can't be written, such as those of Go's modules.
    for above, subfolders, _ in os.walk(folder):
        for name in subfolders:
            path = os.path.join(above, name)
            if not os.path.islink(path):
                with suppress(OSError):
                    os.chmod(path, 0o700)
    shutil.rmtree(folder, ignore_errors=True)
