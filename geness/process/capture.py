"""Sinks that read any amount of output in a fixed amount of memory."""

import re
from collections.abc import Callable, Iterable

from geness_protocols.value import normal

_KEPT_BYTES = 1 << 20
_LONGEST_LINE = 8 << 20
_OBJECT_LINE = re.compile(rb"^[ \t]*\{.*", re.M)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Capture:
    """Keeps the start and the end, and notes which of some texts appeared anywhere."""

    def __init__(self, needles: Iterable[str] = ()) -> None:
        self._head, self._tail, self._size = bytearray(), bytearray(), 0
        self._sought = {text: text.encode() for text in needles}
        self._overlap = max(map(len, self._sought.values()), default=0)
        self._seam = b""
        self._found: set[str] = set()

    def __call__(self, chunk: bytes) -> None:
        if self._sought:
            window = self._seam + chunk
            self._found |= {text for text, needle in self._sought.items() if needle in window}
            self._seam = window[-self._overlap :]
        self._size += len(chunk)
        room = _KEPT_BYTES - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[:-_KEPT_BYTES]

    @property
    def text(self) -> str:
        lost = self._size - len(self._head) - len(self._tail)
        kept = self._head + self._tail
        if lost:
            # A word that the gap cut may be half a secret, which no pattern would know.
            head, tail = self._head[: self._head.rfind(b"\n") + 1], self._tail.partition(b"\n")[2]
            kept = head + f"[about {lost:,} bytes left out]\n".encode() + tail
        return normal(_COLOUR.sub("", kept.decode(errors="replace")))

    @property
    def found(self) -> tuple[str, ...]:
        text = self.text if self._sought else ""
        return tuple(needle for needle in self._sought if needle in self._found or needle in text)


class Lines:
    """Hands on each line that could be a JSON object, and the last of each read. A huge line is dropped."""

    def __init__(self, take: Callable[[bytes], None]) -> None:
        self._take, self._line, self._dropping = take, bytearray(), False

    def __call__(self, chunk: bytes) -> None:
        whole, newline, rest = chunk.rpartition(b"\n")
        first, _, others = whole.partition(b"\n")
        middle, _, last = others.rstrip().rpartition(b"\n")
        for end in (first, *_OBJECT_LINE.findall(middle if b"{" in middle else b""), last) if newline else ():
            self._line += end
            self.flush()
        self._line += rest
        if len(self._line) > _LONGEST_LINE:
            self._line, self._dropping = bytearray(), True

    def flush(self) -> None:
        if self._line and not self._dropping:
            self._take(bytes(self._line))
        self._line, self._dropping = bytearray(), False


def ends_of(text: str, most: int) -> str:
    """A quarter from the start and the rest from the end, where failures are told."""
    if len(text) <= most:
        return text
    return f"{text[: most // 4]}\n[{len(text) - most:,} characters left out]\n{text[-(most - most // 4) :]}"
