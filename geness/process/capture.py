"""Readers that take any amount of a program's output and use a fixed amount of memory."""

import re
from collections.abc import Callable, Iterable

from geness_protocols.value import normal

KEPT_BYTES = 1 << 20
_LONGEST_LINE = 8 << 20
_OBJECT_LINE = re.compile(rb"^[ \t]*\{.*", re.M)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\(B")


class Capture:
    """Keeps `kept_bytes` from each end of the output, and notes which of the `needles` appeared anywhere in it."""

    def __init__(self, needles: Iterable[str] = (), kept_bytes: int = KEPT_BYTES) -> None:
        self._kept_bytes = kept_bytes
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0
        self._needles = {text: text.encode() for text in needles}
        self._longest_needle = max(map(len, self._needles.values()), default=0)
        self._previous_end = b""
        self._found: set[str] = set()

    def __call__(self, chunk: bytes) -> None:
        if self._needles:
            self._search(chunk)
        self._size += len(chunk)
        room = self._kept_bytes - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[: -self._kept_bytes]

    def _search(self, chunk: bytes) -> None:
        # A needle may begin in one chunk and end in the next.
        window = self._previous_end + chunk
        for text, needle in self._needles.items():
            if needle in window:
                self._found.add(text)
        self._previous_end = window[-self._longest_needle :]

    @property
    def text(self) -> str:
        """The kept output, without colours."""
        lost_bytes = self._size - len(self._head) - len(self._tail)
        if lost_bytes:
            # The lines beside the gap are dropped, because half of a secret would not be redacted.
            head = self._head[: self._head.rfind(b"\n") + 1]
            tail = self._tail.partition(b"\n")[2]
            kept = head + f"[about {lost_bytes:,} bytes left out]\n".encode() + tail
        else:
            kept = self._head + self._tail
        return normal(_COLOUR.sub("", kept.decode(errors="replace")))

    @property
    def found(self) -> tuple[str, ...]:
        """The needles that appeared, either in the raw output or in its text without colours."""
        if not self._needles:
            return ()
        text = self.text
        return tuple(needle for needle in self._needles if needle in self._found or needle in text)


class Lines:
    """Splits output into lines for a reader of JSON events. A huge line is dropped.

    To stay fast on noisy output, it hands on only the first and last line of each chunk, and the lines between them
    that could be a JSON object.
    """

    def __init__(self, take: Callable[[bytes], None]) -> None:
        self._take = take
        self._line = bytearray()
        self._dropping = False

    def __call__(self, chunk: bytes) -> None:
        complete_lines, newline, unfinished = chunk.rpartition(b"\n")
        if newline:
            for line in _lines_worth_reading(complete_lines):
                self._line += line
                self.flush()
        self._line += unfinished
        if len(self._line) > _LONGEST_LINE:
            self._line = bytearray()
            self._dropping = True

    def flush(self) -> None:
        """Ends the current line."""
        if self._line and not self._dropping:
            self._take(bytes(self._line))
        self._line = bytearray()
        self._dropping = False


def _lines_worth_reading(lines: bytes) -> list[bytes]:
    first, _, others = lines.partition(b"\n")
    middle, _, last = others.rstrip().rpartition(b"\n")
    if b"{" not in middle:
        return [first, last]
    return [first, *_OBJECT_LINE.findall(middle), last]


def ends_of(text: str, most: int) -> str:
    """Shortens a text to its start and its end. The end gets three quarters, since failures are reported there."""
    if len(text) <= most:
        return text
    start_length = most // 4
    end_length = most - start_length
    return f"{text[:start_length]}\n[{len(text) - most:,} characters left out]\n{text[-end_length:]}"
