"""Files that are replaced whole or not at all, and the lock that lets one process at a time do so."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from geness.problem import bad_input
from geness.store.home import private

DRAFT = ".geness-draft"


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
    draft = path.with_name(f".{os.getpid()}{DRAFT}")
    try:
        draft.unlink(missing_ok=True)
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


@contextmanager
def locked(path: Path) -> Iterator[None]:
    private(path.parent)
    with open(path, "ab", opener=owner_only) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
