"""The ways in which a report reaches Geness: as a file, as one of a project's own files, or through a pipe."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LARGEST_REPORT = 32 << 20


def read_report(path: Path) -> bytes | None:
    """Returns a report's bytes, or None if it is missing or too large."""
    if not os.path.isfile(path) or path.stat().st_size > LARGEST_REPORT:
        return None
    return path.read_bytes()


class FreshReports:
    """Tells the reports that a command wrote from those that were there before it ran."""

    def __init__(self, find: Callable[[], Iterable[Path]]) -> None:
        self._find = find
        self._before = self._change_times()

    def _change_times(self) -> dict[Path, int]:
        return {path: path.stat().st_ctime_ns for path in self._find() if os.path.isfile(path)}

    def read(self) -> list[bytes]:
        reports = []
        for path, changed in sorted(self._change_times().items()):
            if changed != self._before.get(path):
                reports.append(read_report(path))
        return [report for report in reports if report]


class NamedPipe:
    """A pipe that a runner takes for a report file. Every report that is written arrives, and none can be undone."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.received = bytearray()
        os.mkfifo(path)

    @contextmanager
    def listening(self) -> Iterator[None]:
        import asyncio  # The registry is also imported by code that has no event loop and must start quickly.

        self.received.clear()
        loop = asyncio.get_running_loop()
        descriptor = os.open(self.path, os.O_RDWR | os.O_NONBLOCK)
        loop.add_reader(descriptor, self._drain, descriptor)
        try:
            yield
        finally:
            loop.remove_reader(descriptor)
            self._drain(descriptor)
            os.close(descriptor)

    def _drain(self, descriptor: int) -> None:
        with suppress(BlockingIOError):
            while chunk := os.read(descriptor, 1 << 16):
                room = LARGEST_REPORT - len(self.received)
                self.received += chunk[:room]
