"""A plain MCP client of `geness-controller`."""

import asyncio
import json
import os
import tempfile
from contextlib import contextmanager, nullcontext
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult, Implementation

from tests.support.forks import fork
from tests.support.launcher import serve_mcp
from tests.support.world import BIN


class Session:
    """`form` is what the user fills in, or None if they decline. `shown` collects what they were asked."""

    def __init__(self, world):
        self.world = world
        self.client = None
        self.shown = []
        self.sizes = []
        self.form = {"decision": "approve"}
        self.meanwhile = lambda: None

    async def elicit(self, _, request):
        self.shown.append(request)
        self.meanwhile()
        if self.form is None:
            return ElicitResult(action="decline")
        return ElicitResult(action="accept", content=self.form)

    async def raw(self, tool, **arguments):
        return await self.client.call_tool(tool, {"root": str(self.world.root)} | arguments)

    async def __call__(self, tool, **arguments):
        result = await self.raw(tool, **arguments)
        self.sizes.append(len(result.content[0].text.encode()))
        answer = json.loads(result.content[0].text)
        assert result.is_error == (answer["code"] in ("BAD_INPUT", "SYSTEM_FAULT")), result
        return answer

    async def finish(self, answer):
        while answer["task"]["running"]:
            answer = await self("status", wait_seconds=30)
        return answer


@contextmanager
def _forked_server(world):
    """Gives a command that relays its streams to a server which is forked, like `gee`."""
    folder = Path(tempfile.mkdtemp(dir=world.folder / "said"))
    requests, replies, errors = folder / "in", folder / "out", folder / "err"
    os.mkfifo(requests)
    os.mkfifo(replies)
    server = fork([], "/", world.env, [requests, replies, errors], world.fault, serve_mcp)
    try:
        yield ["sh", "-c", 'cat "$1" & cat >"$0"; kill $!', str(requests), str(replies)]
    finally:
        server.kill()
        server.join()
    assert "Traceback" not in errors.read_text(), errors.read_text()


def converse(world, talk, mode="auto", asks=True, name="tests", installed=False):
    """Runs `talk` against a server that starts in `/`, far from the project. It is a fork, unless `installed`."""

    async def connect_and_talk(command):
        session = Session(world)
        server = StdioServerParameters(command=command[0], args=command[1:], env=world.env, cwd="/")
        async with Client(
            server,
            mode=mode,
            client_info=Implementation(name=name, version="1"),
            elicitation_callback=session.elicit if asks else None,
        ) as session.client:
            return await talk(session)

    with nullcontext([str(BIN / "geness-controller")]) if installed else _forked_server(world) as command:
        return asyncio.run(connect_and_talk(command))
