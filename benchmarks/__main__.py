"""Prints each figure beside its target. Name some benchmarks to run only those."""

import json
import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.measuring import Cost, cost, in_turns, list_tools
from geness.lessons.log import LessonLog
from geness.lessons.memory import Memory
from geness_protocols.lesson import Failure, Lesson, LessonChanged
from tests.support.world import BIN, CALC, CONTRACT, FIX, QUICK_CONTRACT, World

GEE, PYTHON = BIN / "gee", sys.executable
EMPTY_SERVER = "from mcp.server.mcpserver import MCPServer; MCPServer('empty').run()"
HASH_ALL = """
import hashlib, subprocess
for name in subprocess.check_output(["git", "ls-files", "-z"]).split(b"\\0")[:-1]:
    with open(name, "rb") as file:
        hashlib.sha256(file.read()).hexdigest()
"""
IMPORT_LIBRARIES = """
import aiosqlite, jinja2, loguru, orjson, psutil, pykka, ruamel.yaml, typer, ulid, wcmatch.glob
from pydantic import BaseModel
class Model(BaseModel):
    field: int
"""
TESTED_CONTRACT = CONTRACT.replace("pytest -q", "pytest -q tests")
FREE_FIX = "sed -i 's/a - b/a + b/' calc.py"
ADD_TEST = "printf '\\n\\ndef test_zero():\\n    assert add(0, 1) == 1\\n' >> tests/test_calc.py"
WRITE_MODULE = 'file = "made/module" n ".py"; print "value = " n > file; close(file)'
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
    yield ratio("`gee status` / bare Python", costs["status"], costs["bare"], 5)
    yield "`gee status`, peak memory", costs["status"].mebibytes, " MiB", 45, ""
    yield ratio("a hook / bare Python", costs["hook"], costs["bare"], 5)
    if specify:
        yield ratio("Spec Kit's `specify workflow status` / bare Python", costs["specify"], costs["bare"])


def _gate_hooks(world):
    """The two hooks of a turn that changes nothing, in a tree that has uncommitted work."""
    world.clear("gate", "on", "--run", "true")
    world.run("sh", "-c", f"{FREE_FIX}; {ADD_TEST}; echo mine > notes.txt")

    def send(process):
        process.stdin.write(json.dumps({"session_id": "chat", "cwd": str(world.root), "prompt": "Explain add"}))

    return {event: partial(cost, world, BIN / "geness", "hook", event, talk=send) for event in ("prompt", "stop")}


def gate(folder):
    for name, world in ("", World(folder / "plain").commit(CALC)), (", set up", World(folder / "set-up").setup()):
        costs = in_turns(21, bare=partial(cost, world, PYTHON, "-c", "pass"), **_gate_hooks(world))
        yield ratio(f"the gate's prompt hook{name} / bare Python", costs["prompt"], costs["bare"], 5)
        yield ratio(f"its stop with no change{name} / bare Python", costs["stop"], costs["bare"], 5)
    world = World(folder / "large").commit(CALC | _modules(50_000))
    costs = in_turns(3, hashing=partial(cost, world, PYTHON, "-c", HASH_ALL), **_gate_hooks(world))
    yield ratio("the gate's prompt hook among 50,000 files / hashing them once", costs["prompt"], costs["hashing"], 1)
    yield ratio("its stop with no change there / hashing them once", costs["stop"], costs["hashing"], 1)


def _modules(count):
    return {f"src/part{n // 50}/module{n}.py": f"value_{n} = {n}\n".ljust(4096, "#") for n in range(count)}


def _total(*costs):
    return Cost(sum(each.milliseconds for each in costs), max(each.mebibytes for each in costs))


def _contract_file(world, contract=QUICK_CONTRACT):
    file = world.folder / "contract.md"
    file.write_text(f"---\n{contract}---\n")
    return file


def _short_path(world, worker=FREE_FIX, contract=QUICK_CONTRACT):
    """`gee do --from FILE` and its approval, through to COMPLETED."""
    world.write({"calc.py": CALC["calc.py"], "tests/test_calc.py": CALC["tests/test_calc.py"]})
    world.configure(roles={"impl": {"command": ["sh", "-c", worker]}})
    drafting = cost(world, GEE, "do", "--from", _contract_file(world, contract), "--json")
    digest = world.gee("status")["pending"]["digest"]
    building = cost(world, GEE, "approve", "--digest", digest, "--json")
    assert world.gee("status").state == "COMPLETED"
    return _total(drafting, building)


def _contract_alone(world):
    submitting = cost(world, GEE, "contract", "--from", _contract_file(world), "--json")
    world.clear("cancel")
    return submitting


def whole_commands(folder):
    tasks, contracts, changed = (World(folder / name).setup() for name in ("tasks", "contracts", "changed"))
    changed.run("sh", "-c", f"{FREE_FIX}; {ADD_TEST}")
    costs = in_turns(
        11,
        bare=partial(cost, tasks, PYTHON, "-c", "pass"),
        libraries=partial(cost, tasks, PYTHON, "-c", IMPORT_LIBRARIES),
        task=partial(_short_path, tasks),
        contract=partial(_contract_alone, contracts),
        prove=partial(cost, changed, GEE, "prove", "--run", "true", "--refactor", "--json"),
    )
    yield ratio("`gee do --from` and its approval, to COMPLETED / bare Python", costs["task"], costs["bare"], 100)
    yield ratio("`gee contract --from` / bare Python", costs["contract"], costs["bare"], 35)
    yield ratio("`gee prove`, with tests that cost nothing / bare Python", costs["prove"], costs["bare"], 40)
    yield ratio("importing the libraries of those commands / bare Python", costs["libraries"], costs["bare"])


def _git_processes(folder, count):
    """How many Git processes `gee check --base` starts for a pull request that changes this many files."""
    world = World(folder)
    names = [f"tests/data/case{number}.txt" for number in range(count)]
    sources = [f"src/module{number}.py" for number in range(count)]
    world.setup(CALC | dict.fromkeys(names + sources, "# old\n")).commit()
    base = world.git("rev-parse", "HEAD")
    worker = f"{FREE_FIX}; sed -i s/old/new/ src/*.py"
    _short_path(world, worker, QUICK_CONTRACT.replace("[calc.py,", "[calc.py, src,"))
    world.commit()
    trace = world.folder / "git-trace"
    world.clear("check", "--base", base, env=world.env | {"GIT_TRACE": str(trace)})
    return trace.read_text().count("trace: built-in: git")


def many_changes(folder):
    few, many = (_git_processes(folder / str(count), count) for count in (10, 2_000))
    yield "Git processes of `gee check --base`: 2,000 changed files / 10", many / few, "×", 1, f"{many} / {few}"
    world = World(folder / "created").setup()
    contract = QUICK_CONTRACT.replace("[calc.py,", "[calc.py, made,")
    quiet = _short_path(world).mebibytes
    creating = f"{FREE_FIX}; mkdir made; awk 'BEGIN {{ while (n++ < 20000) {{ {WRITE_MODULE} }} }}'"
    added = _short_path(world, creating, contract).mebibytes - quiet
    yield "memory added by a worker that creates 20,000 files", added, " MiB", 150, ""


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
        world.write(_modules(count))
        world.setup()
        runs |= {f"{count}x{attempts}": partial(_impl, world, attempts) for attempts in (1, 5)}
    runs["whole"] = partial(_short_path, world)
    runs["fix only"] = partial(_short_path, world, FREE_FIX, TESTED_CONTRACT)
    runs["fix and test"] = partial(_short_path, world, f"{FREE_FIX}; {ADD_TEST}", TESTED_CONTRACT)
    runs["tests"] = partial(cost, world, PYTHON, "-m", "pytest", "-q", "tests", "-k", "double")
    costs = in_turns(3, hashing=partial(cost, world, PYTHON, "-c", HASH_ALL), **runs)
    small, large = (Cost((costs[f"{n}x5"][0] - costs[f"{n}x1"][0]) / 4, 0) for n in (5_000, 50_000))
    yield ratio("one attempt among 50,000 files / hashing them once", large, costs["hashing"], 2)
    yield ratio("one attempt: 50,000 files / 5,000", large, small, 10)
    yield ratio("`gee impl` of one attempt there / hashing them once", costs["50000x1"], costs["hashing"], 2)
    yield ratio("a whole task of one attempt there / hashing them once", costs["whole"], costs["hashing"], 2)
    extra = costs["fix and test"][0] - costs["fix only"][0] - 2 * costs["tests"][0]
    yield ratio("runs B and C there, beyond the tests / hashing them once", Cost(extra, 0), costs["hashing"], 2)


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


BENCHMARKS = (
    quick_commands,
    gate,
    whole_commands,
    server,
    history,
    large_repository,
    many_changes,
    loud_output,
    lessons,
)


def main(chosen):
    print("| figure | measured | target | CPU time |\n| --- | --- | --- | --- |")
    for benchmark in BENCHMARKS:
        if chosen and benchmark.__name__ not in chosen:
            continue
        with tempfile.TemporaryDirectory() as folder:
            for name, value, unit, target, told in benchmark(Path(folder)):
                aim = f"{target}{unit}" if target else ""
                if target and value > target:
                    aim += ", MISSED"
                print(f"| {name} | {value:.3g}{unit} | {aim} | {told} |", flush=True)


main(sys.argv[1:])
