"""A file's hash, of its bytes, its mode and its link target."""

import hashlib
import os
import stat


def file_hash(path: str, mode: int) -> str:
    """SHA-256, followed by `x` for a program or `l` for a link."""
    if stat.S_ISLNK(mode):
        return hashlib.sha256(os.fsencode(os.readlink(path))).hexdigest() + "l"
    if not stat.S_ISREG(mode):
        return "special"
    try:
        with open(path, "rb", buffering=0) as file:
            digest = hashlib.sha256()
            while block := file.read(1 << 16):
                digest.update(block)
    except PermissionError:
        return "unreadable"
    return digest.hexdigest() + ("x" if mode & stat.S_IXUSR else "")


def hash_at(path: str | os.PathLike[str]) -> str:
    """Empty if nothing is there."""
    try:
        return file_hash(os.fspath(path), os.lstat(path).st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return ""
