"""Waiting for a file lock leaves the event loop free."""

import asyncio

from geness.store.journal import Journal
from geness.store.locks import locked


def test_the_event_loop_runs_while_a_new_journal_waits_for_its_lock(tmp_path, monkeypatch):
    real_sleep = asyncio.sleep

    async def first_sequence_number():
        async with Journal.open(tmp_path / "runtime.sqlite3") as journal:
            return await journal.seq("task-1")

    async def scenario():
        waiting = asyncio.Event()

        async def sleep(seconds):
            waiting.set()
            await real_sleep(seconds)

        monkeypatch.setattr(asyncio, "sleep", sleep)
        with locked(tmp_path / "locks" / "open"):
            opening = asyncio.create_task(first_sequence_number())
            await asyncio.wait_for(waiting.wait(), timeout=30)
            assert not opening.done()
        return await opening

    assert asyncio.run(scenario()) == 0
