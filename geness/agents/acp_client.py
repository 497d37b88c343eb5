"""Gives one prompt to an agent over the Agent Client Protocol, and prints every message of the agent's as a JSON line.

It is a process of its own, so that it has the same time limits and clean-up as any host:

    python -m geness.agents.acp_client < REQUEST_JSON

The request has `command`, which starts the agent, `prompt`, and `denied_tool_kinds`. This process is outside the
agent's sandbox, so it offers the agent neither files nor a terminal.
"""

import asyncio
import logging
import os
import sys
from typing import Any, cast

import acp
import orjson
from acp.connection import StreamDirection, StreamEvent
from acp.schema import (
    AllowedOutcome,
    DeniedOutcome,
    Implementation,
    PermissionOption,
    RequestPermissionResponse,
    TextContentBlock,
    ToolCallUpdate,
)

from geness import __version__

_PROTOCOL_VERSION = 1
_LONGEST_MESSAGE = 64 << 20


class _Client:
    def __init__(self, denied_tool_kinds: list[str]) -> None:
        self._denied_tool_kinds = denied_tool_kinds

    async def request_permission(
        self, session_id: str, tool_call: ToolCallUpdate, options: list[PermissionOption], **_: Any
    ) -> RequestPermissionResponse:
        """Answers for this one call. An agent would store an answer of "always" in the user's settings."""
        wanted = "allow_once"
        if tool_call.kind in self._denied_tool_kinds:
            wanted = "reject_once"
        for option in options:
            if option.kind == wanted:
                return RequestPermissionResponse(outcome=AllowedOutcome(outcome="selected", option_id=option.option_id))
        return RequestPermissionResponse(outcome=DeniedOutcome(outcome="cancelled"))

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        """Does nothing, because the update has already been printed."""


def _print_incoming(event: StreamEvent) -> None:
    if event.direction is StreamDirection.INCOMING:
        sys.stdout.buffer.write(orjson.dumps(event.message) + b"\n")
        sys.stdout.buffer.flush()


async def _converse(command: list[str], prompt: str, denied_tool_kinds: list[str]) -> str | None:
    """Returns why the agent can't be used, or None."""
    agent_process = acp.spawn_agent_process(
        cast(acp.Client, _Client(denied_tool_kinds)),
        *command,
        env=os.environ,
        transport_kwargs={"stderr": None, "limit": _LONGEST_MESSAGE},
        observers=[_print_incoming],
    )
    async with agent_process as (agent, _):
        greeting = await agent.initialize(
            protocol_version=_PROTOCOL_VERSION, client_info=Implementation(name="geness", version=__version__)
        )
        if greeting.protocol_version != _PROTOCOL_VERSION:
            return f"It speaks version {greeting.protocol_version} of the protocol, and Geness speaks version 1."
        session = await agent.new_session(cwd=os.getcwd(), mcp_servers=[])
        await agent.prompt(session_id=session.session_id, prompt=[TextContentBlock(type="text", text=prompt)])
    return None


def main() -> str | None:
    logging.getLogger("acp").addHandler(logging.NullHandler())  # It logs a traceback for each line that isn't JSON.
    request = orjson.loads(sys.stdin.buffer.read())
    try:
        return asyncio.run(_converse(request["command"], request["prompt"], request["denied_tool_kinds"]))
    except ConnectionError:
        return "It ended before it had answered over the Agent Client Protocol."
    except (acp.RequestError, OSError, ValueError) as error:
        return str(error)


if __name__ == "__main__":
    sys.exit(main())
