"""Starts `gee` as a fork of a process that has already loaded it, which saves most of the cost of a command."""

import json
import multiprocessing
import os
import subprocess
import time

import psutil

from geness.cli.main import main
from tests.support import launcher

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["pytest", "tests.support.warm"])


class Answer(dict):
    """What `--json` printed, with the exit code."""

    exit: int

    @classmethod
    def of(cls, printed, exit_code):
        answer = cls(json.loads(printed))
        answer.exit = exit_code
        return answer

    @property
    def state(self):
        return self["task"]["state"]

    @property
    def said(self):
        return " ".join(self["reasons"])


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def fork(words, cwd, env, streams, fault=None, entry_point=main):
    process = _FORKS.Process(target=launcher.launch, args=(words, cwd, env, streams, fault, entry_point))
    process.start()
    return process


class Command:
    """A `gee` process that the test started. Its streams are the files `streams`.in, .out and .err."""

    def __init__(self, words, cwd, env, streams, typed, fault):
        self._words, self._streams = words, streams
        paths = [streams.with_suffix(suffix) for suffix in (".in", ".out", ".err")]
        paths[0].write_text(typed)
        self.process = fork(words, cwd, env, paths, fault)
        self.pid = self.process.pid

    def finished(self):
        self.process.join(300)
        assert self.process.exitcode is not None, "it never ended"
        output, errors = (self._streams.with_suffix(suffix).read_text() for suffix in (".out", ".err"))
        assert "Traceback" not in errors, errors
        return subprocess.CompletedProcess(self._words, self.process.exitcode, output, errors)

    def printed(self):
        done = self.finished()
        return done.stdout + done.stderr

    def answer(self):
        """None if a signal killed it."""
        text = self.printed()
        if self.process.exitcode < 0:
            return None
        return Answer.of(text, self.process.exitcode)

    def signal(self, number):
        os.kill(self.pid, number)

    def stopped(self):
        until(lambda: psutil.Process(self.pid).status() == psutil.STATUS_STOPPED)

    def close(self):
        self.process.kill()
        self.process.join()
        self.process.close()
