"""Runs a command, and sees that nothing it started outlives it, or Geness.

    python reaper.py FD COMMAND...

FD is a pipe that Geness holds open. It closes when Geness wants the command ended, or dies.
"""

import os
import signal
import sys
import time
from _thread import start_new_thread

_PR_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 2


def _signal(pid: int, number: int) -> None:
    try:  # noqa: SIM105 (contextlib would slow every start)
        os.kill(pid, number)
    except (ProcessLookupError, PermissionError):
        pass


def _end_when_closed(lifeline: int, child: int) -> None:
    os.read(lifeline, 1)
    _signal(-child, signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    _signal(child, signal.SIGKILL)


def _is_child(pid: str) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            return int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid()
    except (OSError, IndexError):
        return False


def _end_orphans() -> None:
    """Each orphan becomes our child, even after `setsid`. Ending it hands us its own children."""
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for pid in filter(_is_child, filter(str.isdigit, os.listdir("/proc"))):
                    _signal(int(pid), signal.SIGKILL)
                time.sleep(0.005)
    except ChildProcessError:
        pass


def main(lifeline: int, command: list[str]) -> int:
    os.set_inheritable(lifeline, False)
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        restored = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT)
        child = os.posix_spawnp(command[0], command, os.environ, setpgroup=0, setsigdef=restored)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    start_new_thread(_end_when_closed, (lifeline, child))
    while (ended := os.wait())[0] != child:
        pass
    _signal(-child, signal.SIGKILL)
    _end_orphans()
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1]), sys.argv[2:]))
