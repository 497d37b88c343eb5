"""The hash of a file, which covers its bytes, whether it is executable, and the target of a link."""

import hashlib
import os
import stat

from geness.tree.file_names import os_name

_BLOCK_SIZE = 1 << 16


def file_hash(path: str, mode: int) -> str:
    """Returns the SHA-256 of the content, followed by `x` for an executable file or `l` for a symbolic link."""
    if stat.S_ISLNK(mode):
        target = os.fsencode(os.readlink(path))
        return hashlib.sha256(target).hexdigest() + "l"
    if not stat.S_ISREG(mode):
        return "special"
    digest = hashlib.sha256()
    try:
        with open(path, "rb", buffering=0) as file:
            while block := file.read(_BLOCK_SIZE):
                digest.update(block)
    except PermissionError:
        return "unreadable"
    if mode & stat.S_IXUSR:
        return digest.hexdigest() + "x"
    return digest.hexdigest()


def hash_at(path: str | os.PathLike[str]) -> str:
    """Returns the hash of the file at a path on disk, or an empty string if there is none."""
    try:
        return file_hash(os.fspath(path), os.lstat(path).st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return ""


def hash_in(root: str | os.PathLike[str], name: str) -> str:
    """Returns the hash of the file that a tree stores under this name, or an empty string if there is none."""
    return hash_at(os.path.join(root, os_name(name)))
