"""Files that are replaced whole or not at all, and the lock that lets one process at a time do so."""

import errno
import fcntl
import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from geness.problem import bad_input
from geness.store.home import private

DRAFT = ".geness-draft"
_LOCK_SECONDS = 60


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def sha256_of(path: Path) -> str | None:
    """None if there is no such file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def replace(path: Path, data: bytes, mode: int = 0o600, durable: bool = True) -> None:
    draft = path.with_name(f".{os.urandom(6).hex()}{DRAFT}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def keep(path: Path, data: bytes, durable: bool = True) -> None:
    """Writes under GENESS_HOME."""
    private(path.parent)
    replace(path, data, durable=durable)


def append(path: Path, text: str) -> None:
    """Adds to a file under GENESS_HOME."""
    private(path.parent)
    with open(path, "a", encoding="utf-8", errors="replace", opener=owner_only) as file:
        file.write(text)


def inside(root: Path, relative: str) -> Path:
    path = root / relative
    if not path.resolve().is_relative_to(root):
        raise bad_input(f"{relative} leads out of the project, through a link. Replace the link with the real thing.")
    return path


def publish(root: Path, relative: str, text: str) -> None:
    """Writes in the user's repository."""
    path = inside(root, relative)
    path.parent.mkdir(parents=True, exist_ok=True)
    replace(path, text.encode(), mode=0o666)


def _took(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(path: Path) -> Iterator[None]:
    private(path.parent)
    with open(path, "ab", opener=owner_only) as file:
        deadline = time.monotonic() + _LOCK_SECONDS
        while not _took(file):
            if time.monotonic() > deadline:
                raise TimeoutError(errno.ETIMEDOUT, f"{path} is locked")
            time.sleep(0.01)
        yield
