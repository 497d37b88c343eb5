"""Runs beside a service for as long as a person looks at it, and lets them reach it from outside the sandbox.

As a program, it leads from a Unix socket in a shared folder to the service's port, and then writes that port to a file.
"""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

SOCKET = "socket"
PORT_FILE = "port"

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while block := await reader.read(1 << 16):
            writer.write(block)
            await writer.drain()
        writer.write_eof()


async def relay(
    connect: Callable[[], Awaitable[Streams]], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """Joins one connection to a new one, in both directions."""
    with closing(writer), suppress(OSError, asyncio.CancelledError):
        far_reader, far_writer = await connect()
        with closing(far_writer):
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))


async def _main(folder: str, is_isolated: bool) -> None:
    os.chdir(folder)  # The whole path may be too long for a socket's address.
    port = os.environ["GENESS_PORT"]
    if is_isolated:
        await asyncio.start_unix_server(partial(relay, partial(asyncio.open_connection, "localhost", port)), SOCKET)
    draft = Path("draft")
    await asyncio.to_thread(draft.write_text, port)
    await asyncio.to_thread(draft.replace, PORT_FILE)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_main(sys.argv[1], sys.argv[2] == "isolated"))
