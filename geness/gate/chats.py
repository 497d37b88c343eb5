"""What the gate remembers of each chat between its hooks. A chat has a folder of its own, so chats never collide."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from geness.gate.turn import Turn, Verdict
from geness.store.files import sha256, write_private
from geness.store.home import home
from geness.tree.marks import Mark

_KEPT_SECONDS = 7 * 24 * 3600


class ChatState(NamedTuple):
    """The latest turn of a chat. `base` and `ignored` describe the working tree `top` at the time `began`.

    `changed_at` is when a stop of this chat last found a change, in this turn or an earlier one. `earlier_trees`
    holds the ids of the bases of its last turns.
    """

    top: str
    began: float
    base: Mark
    ignored: dict[str, str]
    turn: Turn
    transcript: str = ""
    changed_at: float = 0
    earlier_trees: Sequence[str] = ()


def _chats() -> Path:
    return home() / "gate" / "chats"


class Chat(NamedTuple):
    folder: Path

    @classmethod
    def named(cls, session: str) -> "Chat":
        return cls(_chats() / sha256(ascii(session).encode())[:32])

    @property
    def copies(self) -> Path:
        return self.folder / "copies"

    @property
    def _file(self) -> Path:
        return self.folder / "turn.json"

    def load(self) -> ChatState | None:
        """Returns None if the file is missing or damaged. Its checksum shows that it is as `save` wrote it."""
        try:
            checksum, _, content = self._file.read_bytes().partition(b"\n")
            if checksum != sha256(content).encode():
                return None
            top, began, base, ignored, (prompt, blocked, verdict, is_over), *rest = json.loads(content)
            turn = Turn(prompt, tuple(blocked), verdict and Verdict(*verdict), is_over)
            return ChatState(top, began, Mark(*base), ignored, turn, *rest)
        except (OSError, ValueError, TypeError):
            return None

    def save(self, state: ChatState) -> None:
        content = json.dumps(state).encode()
        write_private(self._file, sha256(content).encode() + b"\n" + content, durable=False)

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)

    def had_company(self, own: ChatState) -> bool:
        """Whether another chat may have written to the same working tree during this turn."""
        for chat in every_chat():
            other = chat.load()
            if chat == self or other is None or other.top != own.top:
                continue
            # A turn that the user interrupted never ends, so only its transcript shows that it is still at work.
            is_at_work = not other.turn.is_over and _written_at(other.transcript) > own.began
            if is_at_work or other.changed_at > own.began:
                return True
        return False

    def remove(self) -> None:
        import shutil  # Most prompts remove nothing.

        shutil.rmtree(self.folder, ignore_errors=True)


def every_chat() -> list[Chat]:
    return [Chat(folder) for folder in _chats().glob("*")]


def remove_idle_chats() -> None:
    for chat in every_chat():
        if _written_at(chat.folder) < time.time() - _KEPT_SECONDS:
            chat.remove()


def _written_at(path: str | Path) -> float:
    with suppress(OSError, ValueError):
        return os.stat(path).st_mtime
    return 0
