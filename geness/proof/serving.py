"""Keeps a criterion's service up while a person looks at it."""

import asyncio
import os
import shlex
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ulid import ULID

from geness.problem import EffectBlocked
from geness.process.scratch import temporary_folder_async
from geness.process.secrets import Redactor
from geness.proof.proving import TreePair
from geness.proof.running import relay
from geness.proof.running.checker import CheckOutcome
from geness.proof.running.command_output import cause_of_failure
from geness.proof.running.tree_copy import TreeCopy
from geness.proof.session import checker_for
from geness_protocols.agreement.contract import Acting, Execution
from geness_protocols.config import UserConfig
from geness_protocols.proof.check import Check
from geness_protocols.wording import tr

_LONGEST_LOOK_SECONDS = 86_400


@asynccontextmanager
async def serving(root: Path, rules: Execution, config: UserConfig, acting: Acting) -> AsyncIterator[str]:
    """Yields the service's address. It runs confined, in a copy of the tree, so that trying it changes no file."""
    async with AsyncExitStack() as stack:
        folder = await stack.enter_async_context(temporary_folder_async())
        shared = await stack.enter_async_context(temporary_folder_async())
        trees = await asyncio.to_thread(TreePair.of_commit, root, folder, None)
        checker = checker_for(root, rules, config, Redactor.of(root), str(ULID()))
        is_isolated = await asyncio.to_thread(checker.sandbox) == "bubblewrap" and not rules.network
        opening = TreeCopy.open(replace(checker, writable=(shared,)), trees.snapshots, trees.now, ())
        copy = await stack.enter_async_context(opening)

        words = [sys.executable, "-I", relay.__file__, str(shared), "isolated" if is_isolated else "open"]
        check = Check(
            owner="",
            layer="acting",
            command=shlex.join(words),
            service=acting.service,
            timeout_seconds=_LONGEST_LOOK_SECONDS,
        )
        running = asyncio.create_task(copy.checker.check(check))
        stack.push_async_callback(_stop, running)
        port = await _port_once_ready(shared / relay.PORT_FILE, running, acting.timeout_seconds)
        if is_isolated:
            # The socket is held by a descriptor, so that the service can't put a link to another one in its place.
            descriptor = os.open(shared / relay.SOCKET, os.O_PATH | os.O_NOFOLLOW)
            stack.callback(os.close, descriptor)
            connect = partial(asyncio.open_unix_connection, f"/proc/self/fd/{descriptor}")
            server = await asyncio.start_server(partial(relay.relay, connect), "127.0.0.1", port)
            stack.callback(server.close)
        yield f"http://localhost:{port}{acting.page.path if acting.page else '/'}"


async def _port_once_ready(port_file: Path, running: asyncio.Task[CheckOutcome], seconds: int) -> int:
    for _ in range(seconds * 10):
        if await asyncio.to_thread(port_file.exists):
            return int(await asyncio.to_thread(port_file.read_text))
        await asyncio.wait([running], timeout=0.1)
        if running.done():
            cause = cause_of_failure(running.result().output)
            raise EffectBlocked(
                tr("The service did not start: {cause}", cause=cause), tr("Start it yourself to look at it.")
            )
    raise EffectBlocked(tr("The service never became ready."), tr("Start it yourself to look at it."))


async def _stop(running: asyncio.Task[CheckOutcome]) -> None:
    running.cancel()
    with suppress(asyncio.CancelledError):
        await running
