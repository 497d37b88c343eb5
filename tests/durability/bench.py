"""A World whose `gee` starts quickly and can be signalled, and ways to look behind its answers."""

import json
import multiprocessing
import os
import sqlite3
import textwrap
from contextlib import closing, suppress

import psutil
import pytest

from tests.durability import launcher
from tests.support.world import FIX, Answer, World, until

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["pytest", "tests.durability.warm"])

# A worker that waits until the test lets it go.
GATED = f"""
while not Path("../gate").exists():
    time.sleep(0.05)
{FIX}
"""


class Command:
    """A `gee` process that the test started."""

    def __init__(self, process, output):
        self.process, self.pid, self._output = process, process.pid, output

    def printed(self):
        self.process.join(240)
        assert self.process.exitcode is not None, "it never ended"
        errors = self._output.with_suffix(".err").read_text()
        assert "Traceback" not in errors, errors
        return self._output.with_suffix(".out").read_text() + errors

    def answer(self):
        """None if a signal killed it."""
        text = self.printed()
        if self.process.exitcode < 0:
            return None
        answer = Answer(json.loads(text))
        answer.exit = self.process.exitcode
        return answer

    def signal(self, number):
        os.kill(self.pid, number)

    def stopped(self):
        until(lambda: psutil.Process(self.pid).status() == psutil.STATUS_STOPPED)


class Bench(World):
    def __init__(self, folder, name="repo"):
        super().__init__(folder, name)
        self.commands, self.fault = [], None
        for made in ("said", "tmp"):
            (self.folder / made).mkdir()
        self.env["TMPDIR"] = str(self.folder / "tmp")

    def start(self, *arguments, cwd=None, env=None, fault=None, as_json=True):
        output = self.folder / "said" / str(len(self.commands))
        words = [*map(str, arguments), *["--json"] * as_json]
        given = (words, cwd or self.root, env or self.env, output, fault or self.fault)
        process = _FORKS.Process(target=launcher.launch, args=given)
        process.start()
        self.commands.append(Command(process, output))
        return self.commands[-1]

    def gee(self, *arguments, **options):
        return self.start(*arguments, **options).answer()

    def screen(self, *arguments, **options):
        return self.start(*arguments, as_json=False, **options).printed()

    def worker(self, script=FIX):
        return self.player("impl", script)

    def planned(self, contract, plan):
        """A plan of the user's own, waiting for its approval."""
        self.approve(self.submit(contract))
        (self.folder / "plan.md").write_text(f"---\n{textwrap.dedent(plan)}---\n")
        return self.clear("plan", "--from", self.folder / "plan.md")

    def at_work(self, *arguments, **options):
        """Starts a command, and waits until it has started one more worker."""
        log = self.folder / "impl.jsonl"
        before = len(self.envelopes())
        command = self.start(*arguments, **options)
        until(lambda: log.exists() and log.read_text().count("\n") > before)
        return command

    def open_gate(self):
        (self.folder / "gate").touch()

    def steps(self):
        return [(envelope["attempt"], envelope["step"]["id"]) for envelope in self.envelopes()]

    @property
    def database(self):
        (path,) = self.home.glob("runtime/*/*/runtime.sqlite3")
        return path

    def connection(self):
        return closing(sqlite3.connect(self.database, timeout=60))

    def sql(self, query, *values):
        with self.connection() as db, db:
            return db.execute(query, values).fetchall()

    def journal(self):
        return [json.loads(entry) for (entry,) in self.sql("SELECT entry FROM journal ORDER BY task, seq")]

    def events(self, kind):
        return [event["data"] for entry in self.journal() for event in entry["events"] if event["type"] == kind]

    def strays(self):
        """Whatever this world's Geness started, and still lives."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                found += [process] if process.environ().get("GENESS_HOME") == str(self.home) else []
        return found

    def close(self):
        for command in self.commands:
            command.process.kill()
            command.process.join()
            command.process.close()
        self.open_gate()


@pytest.fixture
def world(tmp_path):
    bench = Bench(tmp_path)
    yield bench
    bench.close()
