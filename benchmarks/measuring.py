"""CPU time and peak memory of a command, with all that it starts."""

import json
import os
import subprocess
import sys
from statistics import median
from typing import NamedTuple

# A child's peak memory counts from its parent's, so a small process of its own does the starting.
_METER = """
import os, sys
usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
os.write(int(sys.argv[1]), repr([usage[1], usage[2].ru_utime + usage[2].ru_stime, usage[2].ru_maxrss]).encode())
"""
_HANDSHAKE = [
    {
        "id": 1,
        "method": "initialize",
        "params": {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "bench", "version": "1"},
        },
    },
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
]


class Cost(NamedTuple):
    milliseconds: float
    mebibytes: float


def list_tools(process):
    for message in _HANDSHAKE:
        print(json.dumps({"jsonrpc": "2.0"} | message), file=process.stdin, flush=True)
        if "id" in message:
            assert "result" in json.loads(process.stdout.readline())


def cost(world, *argv, talk=None):
    reading, writing = os.pipe()
    meter = [sys.executable, "-IS", "-c", _METER, str(writing), *map(str, argv)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "pass_fds": [writing]}
    with subprocess.Popen(meter, cwd=world.root, env=world.env, **pipes) as process, open(reading) as report:
        os.close(writing)
        if talk:
            talk(process)
        said = process.communicate()[0]
        status, seconds, peak = json.load(report)
    assert status == 0, (argv, said)
    return Cost(seconds * 1000, peak / (1 << 20 if sys.platform == "darwin" else 1 << 10))


def in_turns(rounds, **runs):
    """The median cost of each run, after one round to warm up."""
    costs = [{name: run() for name, run in runs.items()} for _ in range(rounds + 1)][1:]
    return {name: Cost(*map(median, zip(*(each[name] for each in costs), strict=True))) for name in runs}
