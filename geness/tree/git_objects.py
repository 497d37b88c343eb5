"""Reads the files of a commit, with a fixed number of Git processes however many files there are."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from geness.tree import git
from geness.tree.file_names import os_name, stored_name, stored_names

_BLOCK_BYTES = 1 << 20


class CommitEntry(NamedTuple):
    """A file, link or submodule in a commit. `size` is None for a submodule, whose `object_id` is a commit."""

    mode: str
    object_id: str
    size: int | None

    @property
    def hash_suffix(self) -> str:
        """The letter that a tree adds to the hash of a program or a link."""
        return {"100755": "x", "120000": "l"}.get(self.mode, "")


def entries_of(top: Path, commit: str) -> dict[str, CommitEntry]:
    """Returns everything in a commit, by its path from the repository's top."""
    entries = {}
    for line in git.names(top, "ls-tree", "-r", "--long", "--full-tree", commit):
        details, _, name = line.partition(b"\t")
        mode, _, object_id, size = details.decode().split()
        entries[stored_name(name)] = CommitEntry(mode, object_id, int(size) if size.isdigit() else None)
    return entries


def maybe_changed_since(top: Path, commit: str) -> set[str]:
    """Returns the tracked paths that differ from a commit, and those that Git has been told not to look at."""
    changed = git.names(top, "diff", "--name-only", "--no-ext-diff", "--no-renames", "--ignore-submodules=none", commit)
    for line in git.names(top, "ls-files", "-v"):
        if not line.startswith(b"H "):
            changed.append(line[2:])
    return set(stored_names(changed))


def read_objects(top: Path, names: Sequence[str]) -> Iterator[Iterator[bytes] | None]:
    """Yields the blocks of each named blob in turn, or None for one that Git doesn't have.

    A name is an object's id, or `COMMIT:PATH`. It must not hold a line break.
    """
    if not names:
        return
    with tempfile.TemporaryFile() as requests:
        requests.writelines(os.fsencode(os_name(name)) + b"\n" for name in names)
        requests.seek(0)
        with git.start(top, "cat-file", "--batch", stdin=requests) as process:
            assert process.stdout is not None
            for _ in names:
                yield from _next_object(process.stdout)


def _next_object(stream: IO[bytes]) -> Iterator[Iterator[bytes] | None]:
    size = stream.readline().rpartition(b" ")[2].strip()
    if not size.isdigit():
        yield None
        return
    blocks = _blocks(stream, int(size))
    yield blocks
    for _ in blocks:  # The caller may have left some unread.
        pass
    stream.readline()


def _blocks(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while size and (block := stream.read(min(size, _BLOCK_BYTES))):
        size -= len(block)
        yield block


def read_as_checked_out(top: Path, commit: str, path: str) -> bytes | None:
    """Returns a file as a checkout would write it, with its line endings converted and its filters run."""
    return git.ask(top, "cat-file", "--filters", f"{commit}:{os_name(path)}")
