"""A quick record of the working tree: its commit, and the files that differ from it. `marked_tree` gives the tree back.

Every prompt of a chat takes one, so this module uses only the standard library, and reads no committed file.
"""

import os
import stat
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from geness.store.files import write_private
from geness.store.home import make_private_folder
from geness.tree import git
from geness.tree.file_names import os_name, stored_name, stored_names

# A larger file is data, which the proof doesn't read.
_MAX_COPIED_BYTES = 2 << 20


class Mark(NamedTuple):
    """`stamps` has each file that may differ from the commit, by its path from the top. A deleted one's is empty."""

    commit: str | None
    branch: str
    stamps: dict[str, str]

    def has_same_files(self, other: "Mark") -> bool:
        return self.commit == other.commit and self.stamps == other.stamps


def mark_of(top: Path, caches: Sequence[str]) -> Mark:
    """`caches` are ignore rules that hold besides the repository's own."""
    headers = {}
    paths = []
    options = ("--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=none", "-uno")
    for entry in stored_names(git.names(top, "status", *options)):
        if entry.startswith("# "):
            _, name, value = entry.split(" ", 2)
            headers[name] = value
        else:
            # The path is the last field, and a conflict has two more fields than a change.
            paths.append(entry.split(" ", 10 if entry.startswith("u") else 8)[-1])
    # This adds the new files, and those that Git has been told not to look at.
    paths += [stored_name(entry[2:]) for entry in _listed(top, caches) if not entry.startswith(b"H ")]
    commit = None if headers["branch.oid"] == "(initial)" else headers["branch.oid"]
    return Mark(commit, headers["branch.head"], dict(_stamped(top, paths, caches)))


def ignored_stamps(top: Path) -> dict[str, str]:
    """Returns the stamps of the ignored files that lie outside ignored folders, since a test runner may load one."""
    paths = stored_names(git.names(top, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory"))
    return {path: stamp_of(top, path) for path in paths if not path.endswith("/")}


def _listed(repository: Path, caches: Sequence[str]) -> list[bytes]:
    rules = [f"--exclude={rule}" for rule in (*caches, ".geness/")]
    return git.names(repository, "ls-files", "-v", "--cached", "--others", "--exclude-standard", *rules)


def _stamped(top: Path, paths: Sequence[str], caches: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A repository within this one has commits of its own, so all of its files are marked. Its name ends in a slash."""
    for path in paths:
        stamp = stamp_of(top, path)
        if stamp or not (top / os_name(path) / ".git").exists():
            yield path, stamp
            continue
        folder = path.removesuffix("/") + "/"
        yield folder, ""
        inside = [folder + stored_name(entry[2:]) for entry in _listed(top / os_name(folder), caches)]
        yield from _stamped(top, inside, caches)


def stamp_of(top: Path, path: str) -> str:
    """Returns a name for this version of a file, which any write changes. It is empty if there is no such file."""
    try:
        status = os.lstat(f"{top}/{os_name(path)}")
    except OSError:
        return ""
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
        return ""
    identity = zlib.crc32(f"{path} {status.st_ino} {status.st_mtime_ns}".encode())
    return f"{status.st_size}-{status.st_mode}-{status.st_ctime_ns}-{identity}"


def size_and_mode(stamp: str) -> tuple[int, int]:
    size, mode, *_ = stamp.split("-")
    return int(size), int(mode)


def is_copied(stamp: str) -> bool:
    return bool(stamp) and size_and_mode(stamp)[0] <= _MAX_COPIED_BYTES


def keep_copies(top: Path, mark: Mark, folder: Path) -> None:
    """Leaves in `folder` a copy of each marked file, named by its stamp, and nothing else."""
    kept = {entry.name: entry.stat().st_size for entry in os.scandir(make_private_folder(folder))}
    for name in kept.keys() - mark.stamps.values():
        (folder / name).unlink()
    for path, stamp in mark.stamps.items():
        if is_copied(stamp) and kept.get(stamp) != size_and_mode(stamp)[0]:
            with suppress(FileNotFoundError, PermissionError):
                write_private(folder / stamp, _content_of(top / os_name(path)), durable=False)


def _content_of(file: Path) -> bytes:
    if file.is_symlink():
        return os.fsencode(os.readlink(file))
    return file.read_bytes()
