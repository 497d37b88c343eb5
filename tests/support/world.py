"""A user's machine in a temporary folder: a home, a Git repository, `gee`, and ways to look behind its answers."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

import psutil

from tests.support.forks import Answer, Command, until

BIN = Path(sys.executable).parent
# Only these are lent from the real PATH, so that no test can ever find a `claude` or `codex` of the machine's.
TOOLS = """sh bash env git make bwrap socat node npm npx go cargo rustc cc gcc ld as tmux cat sleep grep sed awk rm cp
mv ln ls mkdir chmod touch true false test echo printf head tail tr wc diff cmp setsid dirname basename uname yes
mktemp sort find date id which realpath""".split()

CALC = {
    "calc.py": "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return 2 * a\n",
    "tests/test_calc.py": (
        "from calc import add, double\n\n\n"
        "def test_add():\n    assert add(2, 3) == 5\n\n\n"
        "def test_double():\n    assert double(4) == 8\n"
    ),
}
CONTRACT = """\
goal: Fix add
acceptance_criteria:
  - outcome: add returns the sum
    mechanical: {command: python -m pytest -q}
execution:
  allowed_scope: [calc.py, tests]
"""
# The same task with a check that takes no time, for tests that are about something else.
QUICK_CONTRACT = CONTRACT.replace("python -m pytest -q", "grep -q 'a + b' calc.py")
# The same project and task under unittest, which starts in a quarter of pytest's time.
UNITTEST = "python -m unittest discover tests"
TEST_CLASS = "import unittest\n\nfrom calc import add, double\n\n\nclass Calc(unittest.TestCase):\n"
TEST_ADD = "    def test_add(self):\n        assert add(2, 3) == 5\n"
TEST_DOUBLE = "    def test_double(self):\n        assert double(4) == 8\n"
UNITTEST_CALC = CALC | {"tests/test_calc.py": f"{TEST_CLASS}{TEST_ADD}\n{TEST_DOUBLE}"}
UNITTEST_CONTRACT = CONTRACT.replace("python -m pytest -q", UNITTEST)
FIX = "edit('calc.py', 'a - b', 'a + b')"
# A worker that waits until the test lets it go.
GATED = f"""
while not Path("../gate").exists():
    time.sleep(0.05)
{FIX}
"""

_WORKER = """\
import json, os, shutil, subprocess, sys, time
from pathlib import Path

envelope = json.load(sys.stdin)
attempt, step = envelope["attempt"], envelope["step"]
with open({log!r}, "a") as log:
    print(json.dumps(envelope), file=log)

def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)

def append(name, text):
    write(name, (Path(name).read_text() if Path(name).exists() else "") + text)

def edit(name, old, new):
    write(name, Path(name).read_text().replace(old, new))

def sh(command):
    subprocess.run(command, shell=True)

def reply(**fields):
    print(json.dumps(fields), flush=True)

"""


class World:
    def __init__(self, folder: Path, name="repo"):
        self.folder = folder.resolve()
        self.root, self.user, self.home = self.folder / name, self.folder / "user", self.folder / "state"
        for made in (self.root, self.user, self.folder / "bin", self.folder / "said", self.folder / "tmp"):
            made.mkdir(parents=True)
        for tool in TOOLS:
            if found := shutil.which(tool):
                (self.folder / "bin" / tool).symlink_to(found)
        identity = {f"GIT_{who}_{what}": "tester" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
        self.env = identity | {
            "PATH": f"{BIN}{os.pathsep}{self.folder / 'bin'}",
            "HOME": str(self.user),
            "GENESS_HOME": str(self.home),
            "TMPDIR": str(self.folder / "tmp"),
            "LANG": "C.UTF-8",
            "TERM": "xterm",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        self.commands = []
        self.cleanup = ExitStack()
        self.history = None  # With one, `setup`, `plan` and `ready` may copy what an earlier test has prepared.
        self.program = None  # A command line that `gee` runs in place of a fork.
        self.fault = None  # A function that each `gee` calls first, to change the product from outside.
        self.settings = {"profile": "custom", "approvals": {"unattended": True}, "strength": {"max_seconds": 0}}
        self.configure()
        self.git("init", "--quiet", "--initial-branch=main")

    def configure(self, **settings):
        self.settings |= settings
        self.home.mkdir(mode=0o700, exist_ok=True)
        (self.home / "config.yaml").write_text(json.dumps(self.settings, ensure_ascii=False))

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def run(self, *argv, cwd=None, **options):
        options = {"capture_output": True, "text": True, "timeout": 300, "env": self.env} | options
        options |= {} if "input" in options else {"stdin": subprocess.DEVNULL}
        return subprocess.run(list(map(str, argv)), cwd=cwd or self.root, **options)

    def git(self, *arguments, cwd=None):
        return self.run("git", *arguments, cwd=cwd, check=True).stdout.strip()

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=work")
        return self

    def start(self, *arguments, cwd=None, env=None, fault=None, input="", as_json=True) -> Command:
        """Starts `gee` as a fork of a process that has it loaded. `run(BIN / "gee")` starts the installed program."""
        words = [*map(str, arguments), *["--json"] * as_json]
        streams = self.folder / "said" / str(len(self.commands))
        self.commands.append(Command(words, cwd or self.root, env or self.env, streams, input, fault or self.fault))
        return self.commands[-1]

    def gee(self, *arguments, **options) -> Answer:
        if self.program:
            done = self.run(*self.program, *arguments, "--json", **options)
            assert "Traceback" not in done.stderr, done.stderr
            return Answer.of(done.stdout, done.returncode)
        return self.start(*arguments, **options).answer()

    def screen(self, *arguments, **options) -> str:
        """What a person sees, on both streams."""
        return self.start(*arguments, as_json=False, **options).printed()

    def typed(self, *arguments, **options) -> subprocess.CompletedProcess:
        """The exit code and each stream of a command without `--json`."""
        return self.start(*arguments, as_json=False, **options).finished()

    def clear(self, *arguments, **options) -> Answer:
        answer = self.gee(*arguments, **options)
        assert (answer.exit, answer["decision"]) == (0, "CLEAR"), answer
        return answer

    def setup(self, files=CALC):
        self._step(files, lambda: self.commit(files).clear("setup", "--yes"))
        return self

    def _step(self, description, take):
        return self.history.step(description, take) if self.history else take()

    def player(self, role, script):
        """Plays a role with a Python script. It has `envelope`, `attempt`, `step`, and the helpers above."""
        path = self.folder / f"{role}.py"
        path.write_text(_WORKER.format(log=str(self.folder / f"{role}.jsonl")) + textwrap.dedent(script) + "\n")
        self.configure(roles=self.settings.get("roles", {}) | {role: {"command": [sys.executable, str(path)]}})
        return self

    def envelopes(self, role="impl"):
        log = self.folder / f"{role}.jsonl"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    def submit(self, contract=CONTRACT, **options) -> Answer:
        (self.folder / "contract.md").write_text(f"---\n{textwrap.dedent(contract)}---\n")
        return self.gee("contract", "--from", self.folder / "contract.md", **options)

    def approve(self, answer, *flags, **options) -> Answer:
        assert answer.get("pending"), answer
        return self.gee("approve", answer["task"]["id"], "--digest", answer["pending"]["digest"], *flags, **options)

    def plan(self, contract=CONTRACT, **options) -> Answer:
        """From a written contract to whatever `gee plan` answers."""

        def take():
            approved = self.approve(self.submit(contract, **options), **options)
            return self.gee("plan", approved["task"]["id"], **options)

        return take() if options else self._step(contract, take)

    def ready(self, contract=CONTRACT, **options) -> Answer:
        """An approved plan that has not run."""
        planned = self.plan(contract, **options)
        approve = partial(self.approve, planned, "--no-run", **options)
        return approve() if options else self._step("approve", approve)

    def build(self, contract=CONTRACT, **options) -> Answer:
        return self.approve(self.plan(contract, **options), **options)

    def document(self, answer, name) -> Path:
        return self.root / answer["task"]["dir"] / name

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
            command.close()
        self.open_gate()
        self.cleanup.close()
