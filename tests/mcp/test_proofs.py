"""A proof that outlasts its call is never the answer to a call about another tree."""

import asyncio
import os
from contextlib import suppress

import psutil
import pytest

from tests.support.client import converse
from tests.support.world import UNITTEST, UNITTEST_CALC, until

FIXED = UNITTEST_CALC["calc.py"].replace("a - b", "a + b")
BROKEN = FIXED.replace("2 * a", "3 * a")


@pytest.fixture
def held(world):
    """A fix whose tests wait while the file `hold` exists. They run with no sandbox, which would hide its removal."""
    world.configure(sandbox="off")
    (world.folder / "hold").touch()
    script = f"while test -e {world.folder}/hold; do sleep 0.05; done\n"
    checks = f"checks: ['sh {world.folder}/wait.sh; {UNITTEST}']\n"
    (world.folder / "wait.sh").write_text(script)
    world.commit(UNITTEST_CALC | {".geness/config.yaml": checks}).write({"calc.py": FIXED})
    return world


def waiting_checks(world):
    """A check's shell forks a copy of itself now and then, and that is not another check."""
    found = set()
    for process in world.strays():
        with suppress(psutil.Error, ProcessLookupError):
            if process.cmdline()[1:] == [f"{world.folder}/wait.sh"]:
                found.add(os.getpgid(process.pid))
    return found


async def wait_until(condition):
    return await asyncio.to_thread(until, condition)


def wait_briefly():
    from geness.mcp import calls

    calls._LONGEST_WAIT = 0.1


async def finished_proof(call):
    while (answer := await call("run", action="prove"))["code"] == "NOT_COMPLETED":
        pass
    return answer


def test_cancelling_ends_the_tests_and_the_next_call_is_a_new_proof(held):
    async def talk(call):
        first = asyncio.create_task(call("run", action="prove"))
        await wait_until(lambda: waiting_checks(held))
        first.cancel()
        await wait_until(lambda: not waiting_checks(held))
        (held.folder / "hold").unlink()
        held.write({"calc.py": BROKEN})
        return await call("run", action="prove")

    answer = converse(held, talk)

    assert answer["code"] == "CHECK_FAILED" and "test_double" in str(answer["reasons"])
    assert list((held.folder / "tmp").iterdir()) == []


def test_a_repeated_call_rejoins_a_proof_only_while_the_tree_is_unchanged(held):
    held.fault = wait_briefly

    async def talk(call):
        assert (await call("run", action="prove"))["code"] == "NOT_COMPLETED"
        first = await wait_until(lambda: waiting_checks(held))
        assert "began again" not in str(await call("run", action="prove"))
        assert waiting_checks(held) == first

        held.write({"calc.py": BROKEN})
        assert "began again" in str(await call("run", action="prove"))
        await wait_until(lambda: first.isdisjoint(waiting_checks(held)))
        (held.folder / "hold").unlink()
        return await finished_proof(call)

    answer = converse(held, talk)

    assert answer["code"] == "CHECK_FAILED" and "test_double" in str(answer["reasons"])
