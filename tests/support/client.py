"""A plain MCP client of the installed `geness-controller`."""

import asyncio
import json

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult, Implementation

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
        assert not result.is_error, result
        self.sizes.append(len(result.content[0].text.encode()))
        return json.loads(result.content[0].text)

    async def finish(self, answer):
        while answer["task"]["running"]:
            answer = await self("status", wait_seconds=30)
        return answer

    async def ready(self, contract):
        await self.finish(await self("contract", text=contract))
        await self("approve")
        return await self.finish(await self("plan"))


def converse(world, talk, mode="auto", asks=True, name="tests"):
    """Runs `talk` against a server that starts in `/`, far from the project."""

    async def connect_and_talk():
        session = Session(world)
        server = StdioServerParameters(command=str(BIN / "geness-controller"), env=world.env, cwd="/")
        async with Client(
            server,
            mode=mode,
            client_info=Implementation(name=name, version="1"),
            elicitation_callback=session.elicit if asks else None,
        ) as session.client:
            return await talk(session)

    return asyncio.run(connect_and_talk())
