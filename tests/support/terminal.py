"""`gee` in a real pseudo-terminal, 80 columns wide."""

import pexpect
import psutil

from tests.support.world import BIN, until


class Terminal:
    def __init__(self, world, *arguments, colour=False):
        env = world.env | ({} if colour else {"NO_COLOR": "1"})
        self._child = pexpect.spawn(
            str(BIN / "gee"), list(map(str, arguments)), cwd=world.root, env=env, encoding="utf-8", timeout=180
        )
        self.screen = ""

    def sees(self, text):
        self._child.expect_exact(text)
        self.screen += self._child.before + text
        return self

    def says(self, line, after="\n> "):
        self.sees(after)._child.sendline(line)
        return self

    def agrees(self, *questions):
        for question in questions:
            self.sees(question).says("y", after="] ")
        return self

    def interrupts(self):
        # Python's readline misses a signal that comes after it has printed the prompt and before it waits for a key.
        until(lambda: psutil.Process(self._child.pid).status() == psutil.STATUS_SLEEPING)
        self._child.sendintr()
        return self

    def ends(self):
        """The exit code."""
        self._child.expect(pexpect.EOF)
        self.screen += self._child.before
        self._child.close()
        assert "Traceback" not in self.screen, self.screen
        return self._child.exitstatus
