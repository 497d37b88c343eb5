"""Getting a per-test report out of a command without changing it."""

import asyncio
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from geness import runners
from geness.checks import reports
from geness.checks.reports import Case

_REPORTER = Path(__file__).with_name("reporter.mjs")
_LARGEST_REPORT = 32 << 20
_OWN_REPORT = runners.any_of(lambda runner: runner.own_report)


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() and path.stat().st_size <= _LARGEST_REPORT else None


class ReportRequest:
    """The asking for one check. A runner that refuses one way is asked in its next, and at last not at all.

    pytest writes to a named pipe, so that each of its runs in one command is heard and none can be taken back.
    It expands variables in that name, which sends the report of a pytest that a test starts elsewhere.
    """

    def __init__(self, root: Path, scratch: Path, reach: str, config: str) -> None:
        self._root = root
        self._junit, self._node = scratch / "report.xml", scratch / "node.jsonl"
        self._pipe, self._piped = scratch / "pytest$PYTEST_CURRENT_TEST.xml", bytearray()
        self._own = {root / found[1]: 0 for found in _OWN_REPORT.finditer(f"{reach}\n{config}")}
        self._own = {path: path.stat().st_ctime_ns if os.path.exists(path) else 0 for path in self._own}
        self.invoked = runners.invoked_in(reach)
        self._ways = {
            runner.name: list(runner.asks)
            for runner in runners.RUNNERS
            if (runner in self.invoked or not runner.asks_only_if_invoked) and not (runner.own_report and self._own)
        }
        os.mkfifo(self._pipe)

    def environment(self, base: dict[str, str]) -> dict[str, str]:
        env = base | dict(runners.every(lambda runner: runner.env.items()))
        for name, value in (item for ways in self._ways.values() for way in ways[:1] for item in way.items()):
            env[name] = f"{env.get(name, '')} {value.format(pipe=self._pipe, reporter=_REPORTER.as_uri())}".strip()
        return env | {"GENESS_JUNIT": str(self._junit), "GENESS_NODE_REPORT": str(self._node)}

    def refused(self, output: str) -> bool:
        """Whether the command has to run again, asked in another way."""
        for runner in runners.RUNNERS:
            if self._ways.get(runner.name) and runner.refusal and re.search(runner.refusal, output):
                del self._ways[runner.name][0]
                return True
        return False

    @contextmanager
    def listening(self) -> Iterator[None]:
        self._piped.clear()
        self._node.unlink(missing_ok=True)
        pipe, loop = os.open(self._pipe, os.O_RDWR | os.O_NONBLOCK), asyncio.get_running_loop()

        def drain() -> None:
            with suppress(BlockingIOError):
                while chunk := os.read(pipe, 1 << 16):
                    self._piped += chunk[: _LARGEST_REPORT - len(self._piped)]

        loop.add_reader(pipe, drain)
        try:
            yield
        finally:
            loop.remove_reader(pipe)
            drain()
            os.close(pipe)

    def cases(self, output: str) -> list[Case] | None:
        fresh = [path for path, stamp in self._own.items() if os.path.exists(path) and path.stat().st_ctime_ns != stamp]
        lines = _read(self._node)
        written = [bytes(self._piped), *map(_read, fresh), _read(self._junit) if lines is None else None]
        found = [
            (reports.jest if data.lstrip()[:1] == b"{" else reports.junit)(self._root, data) for data in written if data
        ]
        found += [reports.node(self._root, lines)] if lines is not None else []
        heard = [cases for cases in found if cases is not None]
        unasked = tuple(runner for runner in self.invoked if runner.case_line or not heard)
        heard += [cases for cases in [reports.printed(output, unasked)] if cases is not None]
        return [case for cases in heard for case in cases] if heard else None
