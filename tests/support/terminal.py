"""`gee` in a real pseudo-terminal, 80 columns wide."""

import os
import termios

import pexpect
import psutil
from pexpect.fdpexpect import fdspawn

from tests.support.forks import fork, until


class Terminal:
    def __init__(self, world, *arguments, colour=False):
        env = world.env | ({} if colour else {"NO_COLOR": "1"})
        keyboard, device = os.openpty()
        termios.tcsetwinsize(device, (24, 80))
        self._process = fork(list(map(str, arguments)), world.root, env, [os.ttyname(device)] * 3)
        # The terminal would read as closed if nobody had it open.
        until(lambda: not self._process.is_alive() or os.tcgetpgrp(keyboard) == self._process.pid)
        os.close(device)
        self._child = fdspawn(keyboard, encoding="utf-8", timeout=180)
        world.commands.append(self)
        self.screen = ""

    def sees(self, text):
        self._child.expect_exact(text)
        self.screen += self._child.before + text
        return self

    def says(self, line, after="\n> "):
        self.sees(after)._wait_until_it_reads()
        self._child.sendline(line)
        return self

    def agrees(self, *questions):
        for question in questions:
            self.sees(question).says("y", after="] ")
        return self

    def _wait_until_it_reads(self):
        # Python's readline misses a signal that comes after it has printed the prompt and before it waits for a key.
        until(lambda: psutil.Process(self._process.pid).status() == psutil.STATUS_SLEEPING)

    def interrupts(self):
        self._wait_until_it_reads()
        self._child.send("\x03")
        return self

    def ends(self):
        """The exit code."""
        self._child.expect(pexpect.EOF)
        self.screen += self._child.before
        self._process.join()
        assert "Traceback" not in self.screen, self.screen
        return self._process.exitcode

    def close(self):
        self._process.kill()
        self._process.join()
        self._child.close()
