"""Runs `gee` in a fork of a process that has already loaded it, with faults put in from outside the product."""

import fcntl
import gc
import importlib
import io
import json
import os
import pkgutil
import signal
import sys
import tempfile
import termios
from contextlib import redirect_stdout, suppress
from functools import wraps
from pathlib import Path

import geness
from geness.cli import app
from geness.documents import rendering
from geness.documents.yaml.parser import parse_yaml
from geness.project.commands import detect_commands
from geness.store.journal import Journal
from geness.supervisor import dispatch
from geness.supervisor.task_folder import TaskFolder
from geness_protocols.value import Value

NEVER_LOADED_BY_GEE = {"mcp", "__main__", "scripts", "reporters"}
LOADED_ON_FIRST_USE = (
    "concurrent.futures.thread",
    "configparser",
    "tree_sitter_bash",
    "tree_sitter_python",
    "mcp.server.mcpserver",
    "mcp.server.stdio",
)


def warm_up():
    for module in pkgutil.walk_packages(geness.__path__, "geness."):
        if NEVER_LOADED_BY_GEE.isdisjoint(module.name.split(".")):
            # The fork server hides this error, and would go on with nothing warmed up.
            with suppress(ImportError):
                importlib.import_module(module.name)
    models = [Value]
    for model in models:
        model.model_rebuild(raise_errors=False)
        models += model.__subclasses__()
    os.environ["GENESS_HOME"] = os.devnull  # The compiled templates stay out of the real user's cache.
    templates = rendering._environment()
    for name in templates.list_templates(["j2"]):
        templates.get_template(name)
    _fill_caches()
    gc.freeze()  # Otherwise each fork copies the pages that its collector looks through.


def _fill_caches():
    """Does once the imports, patterns and validators that every command would otherwise build on first use."""
    for name in LOADED_ON_FIRST_USE:
        importlib.import_module(name)
    with redirect_stdout(io.StringIO()):
        app.run(["schema", "--json"])
    parse_yaml("goal: [a, 1]")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_a.py").touch()
        detect_commands(Path(folder))


def serve_mcp():
    from geness.mcp import server

    server.main()


def launch(arguments, cwd, env, streams, fault, entry_point):
    """`streams` are the paths of stdin, stdout and stderr. A terminal among them becomes the controlling one."""
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None  # The warm process has remembered its own.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for descriptor, path in enumerate(streams):
        opened = os.open(path, os.O_RDWR | os.O_CREAT)
        os.dup2(opened, descriptor)
        os.close(opened)
    sys.stdin = os.fdopen(0, closefd=False)
    sys.stdout = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, closefd=False)
    if os.isatty(0):
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    sys.argv = ["gee", *arguments]
    if fault:
        fault()
    entry_point()


def watch(reached):
    """Calls `reached` with a name before and after every commit and effect, and after each document is written."""

    def around(function, label):
        @wraps(function)
        async def wrapper(*arguments):
            reached(f"before {label(*arguments)}")
            result = await function(*arguments)
            reached(f"after {label(*arguments)}")
            return result

        return wrapper

    def write(folder, document, text, real=TaskFolder._write):
        """Whether a report's text has changed depends on the clock, so the point counts either way."""
        real(folder, document, text)
        reached(f"after writing {document}")

    Journal.commit = around(Journal.commit, lambda _, task, entry, view: f"commit {json.loads(entry)['type']}")
    Journal.note_documents = around(Journal.note_documents, lambda *_: "commit of the documents' hashes")
    dispatch.perform = around(dispatch.perform, lambda context: f"effect {type(context.task.awaiting).__name__}")
    TaskFolder._write = write


def die_at(trail, number):
    """`trail` gets a line for each point, over all the commands of a task."""

    def reached(point):
        with trail.open("a") as file:
            print(point, file=file)
        if len(trail.read_text().splitlines()) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    watch(reached)


def signal_at(wanted, number):
    def reached(point):
        if point in left:
            left.clear()
            os.kill(os.getpid(), number)

    left = [wanted]
    watch(reached)
