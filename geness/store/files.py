"""Hashes files, and writes them so that each is replaced whole or not at all."""

import hashlib
import os
from pathlib import Path

from geness.problem import bad_input
from geness.store.home import make_private_folder
from geness_protocols.wording import tr

TEMPORARY_SUFFIX = ".geness-draft"  # The suffix of a file that is still being written.


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def sha256_of(path: Path) -> str | None:
    """Returns the hash of a file's content, or None if there is no such file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def owner_only(path: str, flags: int) -> int:
    """An `opener` for `open` that makes a new file readable by its owner only."""
    return os.open(path, flags, 0o600)


def write_atomically(path: Path, data: bytes, mode: int = 0o600, durable: bool = True) -> None:
    """Writes a file atomically. If `durable` is true, the data is on the disk before the file gets its name."""
    temporary = path.with_name(f".{os.urandom(6).hex()}{TEMPORARY_SUFFIX}")
    try:
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        with open(descriptor, "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_private(path: Path, data: bytes, durable: bool = True) -> None:
    """Writes a file under GENESS_HOME atomically. Only the owner can read it and any folder made for it."""
    make_private_folder(path.parent)
    write_atomically(path, data, durable=durable)


def append_private(path: Path, text: str) -> None:
    """Adds text to a file under GENESS_HOME."""
    make_private_folder(path.parent)
    with open(path, "a", encoding="utf-8", errors="replace", opener=owner_only) as file:
        file.write(text)


def project_path(root: Path, relative: str) -> Path:
    """Returns a path in the project, and refuses one that a symbolic link leads out of it."""
    path = root / relative
    if not path.resolve().is_relative_to(root):
        raise bad_input(
            tr(
                "{relative} leads out of the project, through a link. Replace the link with the real thing.",
                relative=relative,
            )
        )
    return path


def write_in_project(root: Path, relative: str, text: str) -> None:
    """Writes a file in the user's project atomically, with the permissions that their umask gives."""
    path = project_path(root, relative)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode(), mode=0o666)
