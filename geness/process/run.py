"""Runs a program within time limits, and leaves none of its processes behind."""

import asyncio
import errno
import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Sink = Callable[[bytes], None]
Stop = Literal["timeout", "idle", "lingered"]

_REAPER = str(Path(__file__).with_name("reaper.py"))
_LINGER_SECONDS = 5
_POLL_SECONDS = 0.2
_CANNOT_EXECUTE = 126
_KILLED = 137


@dataclass(frozen=True)
class Limits:
    """Once `finished` returns true, the program has given its result and has a few seconds left in which to exit."""

    seconds: float
    idle_seconds: float = float("inf")
    finished: Callable[[], bool] = lambda: False


@dataclass(frozen=True)
class Ended:
    """How a program ended. `stopped` is the limit for which Geness stopped it, if any."""

    code: int
    stopped: Stop | None
    milliseconds: int


class _Timer:
    """Measures how long a program has run and how long it has been silent."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._started = time.monotonic()
        self._last_output = self._started

    def note_output(self) -> None:
        self._last_output = time.monotonic()

    @property
    def milliseconds(self) -> int:
        return round((time.monotonic() - self._started) * 1000)

    def exceeded_limit(self) -> Stop | None:
        now = time.monotonic()
        silent_seconds = now - self._last_output
        if silent_seconds > _LINGER_SECONDS and self._limits.finished():
            return "lingered"
        if now - self._started > self._limits.seconds:
            return "timeout"
        if silent_seconds > self._limits.idle_seconds:
            return "idle"
        return None


async def _forward(stream: asyncio.StreamReader | None, sink: Sink | None, timer: _Timer) -> None:
    if stream is None or sink is None:
        return
    while chunk := await stream.read(1 << 18):
        timer.note_output()
        sink(chunk)


async def run(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    limits: Limits,
    out: Sink,
    err: Sink | None = None,
    stdin: bytes = b"",
) -> Ended:
    """Sends the program's output to the sinks as it comes. With no `err`, both streams go to `out`.

    The program has no terminal. Cancelling this call ends it.
    """
    timer = _Timer(limits)
    reading_end, writing_end = os.pipe()
    # The reaper ends the program as soon as the writing end is closed.
    with open(writing_end, "wb") as keep_running, open(reading_end, "rb") as reapers_end:
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-ISB", _REAPER, str(reading_end), *argv),
                cwd=cwd,
                env=env,
                stdin=asyncio.subprocess.PIPE if stdin else asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE if err else asyncio.subprocess.STDOUT,
                pass_fds=(reading_end,),
                start_new_session=True,
            )
        except OSError as error:
            if error.errno != errno.E2BIG:
                raise
            (err or out)(b"The command is too long for this system to start. Put it in a script, and run that.\n")
            return Ended(_CANNOT_EXECUTE, None, timer.milliseconds)
        reapers_end.close()
        if process.stdin:
            process.stdin.write(stdin)
            process.stdin.close()

        done = asyncio.gather(
            _forward(process.stdout, out, timer), _forward(process.stderr, err, timer), process.wait()
        )
        stopped: Stop | None = None
        try:
            while stopped is None:
                await asyncio.wait([done], timeout=_POLL_SECONDS)
                if done.done() or process.returncode is not None:
                    break
                stopped = timer.exceeded_limit()
        finally:
            keep_running.close()
            # The output stays open only if some process escaped the reaper.
            with suppress(TimeoutError):
                await asyncio.wait_for(done, _LINGER_SECONDS)

    if process.returncode is None:
        return Ended(_KILLED, stopped, timer.milliseconds)
    return Ended(process.returncode, stopped, timer.milliseconds)
