"""Run a program to its end, within limits, and leave nothing of it behind."""

import asyncio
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


@dataclass(frozen=True)
class Limits:
    """Once `finished` holds, the program has given its result and gets a short grace to exit."""

    seconds: float
    idle_seconds: float = float("inf")
    finished: Callable[[], bool] = lambda: False


@dataclass(frozen=True)
class Ended:
    code: int
    stopped: Stop | None
    milliseconds: int


async def run(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    limits: Limits,
    out: Sink,
    err: Sink | None = None,
    stdin: bytes = b"",
) -> Ended:
    """Output goes to the sinks as it comes. With no `err`, both streams go to `out`. Cancelling ends the program."""
    began = heard = time.monotonic()
    theirs, lifeline = os.pipe()

    async def pump(stream: asyncio.StreamReader | None, sink: Sink | None) -> None:
        nonlocal heard
        while stream and sink and (chunk := await stream.read(1 << 18)):
            heard = time.monotonic()
            sink(chunk)

    with open(lifeline, "wb") as held, open(theirs, "rb") as lent:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-ISB", _REAPER, str(theirs), *argv),
            cwd=cwd,
            env=env,
            stdin=asyncio.subprocess.PIPE if stdin else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE if err else asyncio.subprocess.STDOUT,
            pass_fds=(theirs,),
            start_new_session=True,
        )
        lent.close()
        if process.stdin:
            process.stdin.write(stdin)
            process.stdin.close()
        done = asyncio.gather(pump(process.stdout, out), pump(process.stderr, err), process.wait())
        stopped: Stop | None = None
        try:
            while not (stopped or (await asyncio.wait([done], timeout=0.2))[0] or process.returncode is not None):
                stopped = _overdue(limits, time.monotonic() - began, time.monotonic() - heard)
        finally:
            held.close()
            # A pipe stays open only if some process escaped its keeper.
            with suppress(TimeoutError):
                await asyncio.wait_for(done, _LINGER_SECONDS)
    code = process.returncode
    return Ended(137 if code is None else code, stopped, round((time.monotonic() - began) * 1000))


def _overdue(limits: Limits, elapsed: float, silent: float) -> Stop | None:
    if silent > _LINGER_SECONDS and limits.finished():
        return "lingered"
    if elapsed > limits.seconds:
        return "timeout"
    return "idle" if silent > limits.idle_seconds else None
