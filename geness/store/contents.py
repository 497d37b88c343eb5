"""Exact copies of files, each stored under the SHA-256 of its bytes and readable by its owner only."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from geness.store.files import TEMPORARY_SUFFIX, owner_only, sha256_of
from geness.store.home import make_private_folder

_BLOCK_BYTES = 1 << 20
_HEX_DIGITS = 64


def blocks_of(stream: IO[bytes]) -> Iterator[bytes]:
    while block := stream.read(_BLOCK_BYTES):
        yield block


class ContentStore:
    """Each method takes a file's hash as a tree records it, which may end in a letter for its type."""

    def __init__(self, task_folder: Path) -> None:
        self._folder = task_folder / "contents"
        # The first release kept redacted text here. Such a copy is used only if it still has the original's hash.
        self._redacted_folder = task_folder / "files"

    def has(self, file_hash: str) -> bool:
        return (self._folder / file_hash[:_HEX_DIGITS]).is_file() or self.find(file_hash) is not None

    def find(self, file_hash: str) -> Path | None:
        """Returns the stored copy, if there is one and it is intact."""
        digest = file_hash[:_HEX_DIGITS]
        for copy in (self._folder / digest, self._redacted_folder / file_hash):
            if sha256_of(copy) == digest:
                return copy
        return None

    def make_durable(self, file_hash: str) -> bool:
        """Flushes a copy to the disk, before its original may be destroyed. Returns False if no copy is intact."""
        copy = self.find(file_hash)
        if copy is None:
            return False
        with copy.open("rb") as file:
            os.fsync(file.fileno())
        return True

    def add(self, file_hash: str, blocks: Iterable[bytes], durable: bool = False) -> bool:
        """Stores content without holding it in memory. Returns False, and stores nothing, if it has another hash."""
        digest = file_hash[:_HEX_DIGITS]
        draft = make_private_folder(self._folder) / f".{os.urandom(6).hex()}{TEMPORARY_SUFFIX}"
        hasher = hashlib.sha256()
        try:
            with open(draft, "xb", opener=owner_only) as file:
                for block in blocks:
                    hasher.update(block)
                    file.write(block)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            if hasher.hexdigest() != digest:
                return False
            draft.replace(self._folder / digest)
            return True
        finally:
            draft.unlink(missing_ok=True)
