"""Has the service up while the user carries out a manual check."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from geness.commands.session import Caller, Session, change_task
from geness.commands.task_answers import Goal
from geness.documents.configs import user_config
from geness.problem import EffectBlocked
from geness.project.identity import find_root
from geness_protocols.agreement.contract import Acting, Execution
from geness_protocols.task.state import Task


@dataclass(frozen=True)
class Served:
    """Where to look, or why the service isn't up. Both are None for a criterion that has no service."""

    address: str | None = None
    failure: str | None = None


@contextmanager
def service_of(caller: Caller, name: str, criterion: str) -> Iterator[Served]:
    """The service runs in another thread, so that this one can ask the user and hear their Ctrl-C."""
    tasks: list[Task] = []

    async def read_task(session: Session, task: Task) -> None:
        tasks.append(task)

    change_task(caller, name, Goal.NONE, read_task)
    criteria = [each for task in tasks for each in task.contract.acceptance_criteria if each.name == criterion]
    if not criteria or criteria[0].acting.service is None:
        yield Served()
        return
    served: Future[Served] = Future()
    finished: Future[None] = Future()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, _serve_until(finished, served, caller, tasks[0].execution, criteria[0].acting))
        try:
            yield served.result()
        finally:
            finished.set_result(None)


async def _serve_until(
    finished: Future[None], served: Future[Served], caller: Caller, rules: Execution, acting: Acting
) -> None:
    from geness.proof.serving import serving  # It loads the whole proof engine, which most questions don't need.

    async def serve() -> None:
        try:
            async with serving(find_root(caller.root), rules, user_config(), acting) as address:
                served.set_result(Served(address=address))
                await asyncio.Event().wait()
        except Exception as error:
            if not served.done():
                served.set_result(Served(failure=error.reason if isinstance(error, EffectBlocked) else str(error)))

    running = asyncio.create_task(serve())
    await asyncio.wrap_future(finished)
    running.cancel()
    await asyncio.wait([running])
