"""A full-screen program in a tmux server of its own, 80 columns wide."""

import time

_SECONDS = 120


class Tmux:
    def __init__(self, world, *argv, lines=24):
        self._world = world
        # A socket's path has a short length limit, so it is given relative to the folder that tmux is run in.
        self._command = ["tmux", "-u", "-f", "/dev/null", "-S", "tmux.sock"]
        self._run("new-session", "-d", "-x", "80", "-y", lines, "-c", world.root, *argv)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._run("kill-server")

    def _run(self, *arguments):
        return self._world.run(*self._command, *arguments, cwd=self._world.folder).stdout

    def screen(self, colours=False):
        options = ["-e"] if colours else []
        return self._run("capture-pane", "-p", *options)

    def wait_until(self, condition):
        """Returns the screen once it meets the condition and has been drawn in full."""
        deadline = time.monotonic() + _SECONDS
        while not condition(self.screen()):
            assert time.monotonic() < deadline, f"The screen never changed as expected:\n{self.screen()}"
            time.sleep(0.1)
        time.sleep(0.2)
        return self.screen()

    def wait_for(self, text):
        return self.wait_until(lambda screen: text in screen)

    def press(self, *keys):
        self._run("send-keys", *keys)

    def press_until(self, key, text):
        """Presses a key again while the screen stays as it was, since a dialog that has just opened ignores keys."""
        dialog = self.screen().splitlines()[-6:]
        self.press(key)
        for _ in range(_SECONDS // 2):
            time.sleep(2)
            if self.screen().splitlines()[-6:] != dialog:
                break
            self.press(key)
        return self.wait_for(text)
