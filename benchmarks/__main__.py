"""Prints each figure beside its target. Name some benchmarks to run only those."""

import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.measuring import Cost, cost, in_turns, list_tools
from geness.store.lesson_log import LessonLog
from geness.store.memory import Memory
from geness_protocols.lesson import Failure, Lesson, LessonChanged
from tests.support.world import BIN, FIX, QUICK_CONTRACT, World

GEE, PYTHON = BIN / "gee", sys.executable
EMPTY_SERVER = "from mcp.server.mcpserver import MCPServer; MCPServer('empty').run()"
HASH_ALL = """
import hashlib, subprocess
for name in subprocess.check_output(["git", "ls-files", "-z"]).split(b"\\0")[:-1]:
    with open(name, "rb") as file:
        hashlib.sha256(file.read()).hexdigest()
"""
WORDS = "coupon total refund cart price tax order stock login token 결제를 배포를 실패는 주문을 쿠폰이".split()


def ratio(name, measured, yardstick, target=None):
    told = f"{measured.milliseconds:.4g} ms / {yardstick.milliseconds:.4g} ms"
    return name, measured.milliseconds / yardstick.milliseconds, "×", target, told


def quick_commands(folder):
    world = World(folder).setup()
    world.ready(QUICK_CONTRACT)
    runs = {
        "bare": partial(cost, world, PYTHON, "-c", "pass"),
        "status": partial(cost, world, GEE, "status"),
        "hook": partial(cost, world, BIN / "geness", "hook", "session-start"),
    }
    if specify := shutil.which("specify"):
        (world.root / ".specify").mkdir()
        runs["specify"] = partial(cost, world, specify, "workflow", "status")
    costs = in_turns(21, **runs)
    yield ratio("`gee status` / bare Python", costs["status"], costs["bare"], 15)
    yield "`gee status`, peak memory", costs["status"].mebibytes, " MiB", 45, ""
    yield ratio("a hook / bare Python", costs["hook"], costs["bare"], 5)
    if specify:
        yield ratio("Spec Kit's `specify workflow status` / bare Python", costs["specify"], costs["bare"])


def server(folder):
    listing = partial(cost, World(folder), talk=list_tools)
    costs = in_turns(
        9, ours=partial(listing, BIN / "geness-controller"), empty=partial(listing, PYTHON, "-c", EMPTY_SERVER)
    )
    yield ratio("MCP start to tool list / an empty server", costs["ours"], costs["empty"], 1.25)


def _with_history(folder, tasks):
    """One real task, and copies of its rows, each with 100 journal entries."""
    world = World(folder).setup().player("impl", FIX)
    task = world.build(QUICK_CONTRACT)["task"]["id"]
    with closing(sqlite3.connect(next(world.home.rglob("runtime.sqlite3")))) as db, db:
        entries = [entry for (entry,) in db.execute("SELECT entry FROM journal")]
        for name in (task, *(f"task-00{number:024}" for number in range(tasks - 1))):
            db.execute(
                "INSERT OR IGNORE INTO tasks SELECT ?, slug, finished, seq, documented, view FROM tasks WHERE id = ?",
                (name, task),
            )
            db.execute("INSERT OR IGNORE INTO states SELECT ?, state FROM states WHERE task = ?", (name, task))
            rows = [(name, seq, entries[seq % len(entries)]) for seq in range(1, 101)]
            db.executemany("INSERT OR IGNORE INTO journal VALUES (?, ?, ?)", rows)
    return world


def history(folder):
    small, large = _with_history(folder / "small", 1), _with_history(folder / "large", 1000)
    for command in ("status", "done"):
        costs = in_turns(
            15,
            **{
                name: partial(cost, world, GEE, command, "--json")
                for name, world in [("small", small), ("large", large)]
            },
        )
        yield ratio(
            f"`gee {command}`: 100,000 entries and 1,000 tasks / 100 and 1", costs["large"], costs["small"], 1.2
        )


def _impl(world, attempts=1, worker="", check=""):
    """The whole `gee impl`, with a worker and a check that cost next to nothing."""
    world.write({"calc.py": ""})
    world.configure(roles={"impl": {"command": ["sh", "-c", f"{worker} echo '#' >> calc.py"]}})
    counting = f"{check} cat calc.py; test $(wc -l < calc.py) = {attempts}"
    task = world.ready(QUICK_CONTRACT.replace("grep -q 'a + b' calc.py", counting))["task"]["id"]
    return cost(world, GEE, "impl", task, "--json")


def large_repository(folder):
    runs = {}
    for count in (5_000, 50_000):
        world = World(folder / str(count))
        world.write({f"src/part{n // 50}/module{n}.py": f"value_{n} = {n}\n".ljust(4096, "#") for n in range(count)})
        world.setup()
        runs |= {f"{count}x{attempts}": partial(_impl, world, attempts) for attempts in (1, 5)}
    costs = in_turns(3, hashing=partial(cost, world, PYTHON, "-c", HASH_ALL), **runs)
    small, large = (Cost((costs[f"{n}x5"][0] - costs[f"{n}x1"][0]) / 4, 0) for n in (5_000, 50_000))
    yield ratio("one attempt among 50,000 files / hashing them once", large, costs["hashing"], 2)
    yield ratio("one attempt: 50,000 files / 5,000", large, small, 10)
    yield ratio("a whole `gee impl` of one attempt there / hashing them once", costs["50000x1"], costs["hashing"])


def loud_output(folder):
    world, flood = World(folder).setup(), "yes a line of output | head -c 1000000000;"
    quiet = _impl(world).mebibytes
    yield "memory added by a worker that prints 1 GB", _impl(world, worker=flood).mebibytes - quiet, " MiB", 50, ""
    yield "memory added by a check that prints 1 GB", _impl(world, check=flood).mebibytes - quiet, " MiB", 50, ""


def _lesson(number):
    words = [WORDS[number // 15**place % 15] for place in range(4)]
    failure = Failure(phase="verify", module=f"tests/test_{words[0]}.py", kind="AssertionError", check=f"test_{number}")
    rule, scope = f"Mind the {' and '.join(words)} of case{number}.", (f"src/part{number % 40}/code.py",)
    lesson = Lesson(
        id=failure.fingerprint, status="verified", failure=failure, actual_rule=rule, scope=scope, last_failed_at=""
    )
    return LessonChanged(at="", why="", lesson=lesson).model_dump(mode="json")


def _recall(folder, count):
    memory = Memory.__new__(Memory)
    memory.proven = LessonLog(folder / f"lessons{count}")
    memory.proven.append([_lesson(number) for number in range(count)])
    queries = [("결제 실패 coupon", [""]), ("refund the case77 order", [""]), ("login token", ["src/part7"])]

    def timed():
        began = time.process_time()
        assert all(memory.recall(*query) for query in queries)
        return Cost((time.process_time() - began) * 1000 / len(queries), 0)

    return timed


def lessons(folder):
    start = partial(cost, World(folder).setup(), GEE, "lessons", "search", "coupon")
    costs = in_turns(15, small=_recall(folder, 1000), large=_recall(folder, 10_000), start=start)
    yield ratio("recall: 10,000 lessons / 1,000", costs["large"], costs["small"], 3)
    yield ratio("recall among 10,000 / the command's start-up", costs["large"], costs["start"], 0.1)


def main(chosen):
    print("| figure | measured | target | CPU time |\n| --- | --- | --- | --- |")
    for benchmark in (quick_commands, server, history, large_repository, loud_output, lessons):
        with tempfile.TemporaryDirectory() as folder:
            for name, value, unit, target, told in (
                benchmark(Path(folder)) if benchmark.__name__ in chosen or not chosen else ()
            ):
                aim = f"{target}{unit}{', MISSED' * (value > target)}" if target else ""
                print(f"| {name} | {value:.3g}{unit} | {aim} | {told} |", flush=True)


main(sys.argv[1:])
