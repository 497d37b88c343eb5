"""The programs that the plugin starts, and a check that its MCP server answers."""

import asyncio
import os
import shutil
import sysconfig
import tempfile
from pathlib import Path
from typing import TextIO

from geness.agents.failures import shorten

SERVER_PROGRAM = "geness-controller"
_HANDSHAKE_SECONDS = 30


class HandshakeError(Exception):
    """The MCP server didn't start, or didn't answer."""


def script_path(name: str) -> str:
    """Returns the path of one of Geness's programs, preferring the one from this installation."""
    own = Path(sysconfig.get_path("scripts")) / name
    if own.exists():
        return str(own)
    return shutil.which(name) or name


def count_server_tools() -> int:
    """Starts the MCP server as a host would, and returns how many tools it offers."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as server_stderr:
        try:
            return asyncio.run(_count_tools(server_stderr))
        except Exception as error:  # The client wraps errors of many types in exception groups.
            server_stderr.seek(0)
            cause = server_stderr.read().strip() or repr(error)
            raise HandshakeError(shorten(cause)) from error


async def _count_tools(server_stderr: TextIO) -> int:
    # Importing `mcp` takes over half a second, which no other command should pay.
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client

    server = StdioServerParameters(command=script_path(SERVER_PROGRAM), env=dict(os.environ))
    async with asyncio.timeout(_HANDSHAKE_SECONDS), Client(stdio_client(server, server_stderr)) as client:
        listing = await client.list_tools()
    return len(listing.tools)
