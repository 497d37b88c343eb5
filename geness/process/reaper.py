"""Runs a command, and makes sure that nothing which the command started outlives it or Geness.

    python reaper.py FD COMMAND...

FD is the reading end of a pipe that Geness holds open. The pipe closes when Geness wants the command ended, or dies.
This script starts ahead of every command, so it imports as little as it can.
"""

import os
import signal
import sys
import time
from _thread import start_new_thread

_PR_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 2
_NOT_FOUND = 127


def _send_signal(pid: int, number: int) -> None:
    try:  # noqa: SIM105 (contextlib would slow every start)
        os.kill(pid, number)
    except (ProcessLookupError, PermissionError):
        pass


def _end_when_closed(pipe: int, child: int) -> None:
    os.read(pipe, 1)
    _send_signal(-child, signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    _send_signal(child, signal.SIGKILL)


def _adopt_orphans() -> None:
    """Has Linux make this process the parent of every orphaned descendant, even one that called `setsid`."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _is_child(pid: str) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            fields_after_name = stat.read().rpartition(b")")[2].split()
        return int(fields_after_name[1]) == os.getpid()
    except (OSError, IndexError):
        return False


def _end_orphans() -> None:
    """Kills children until none is left. The children of a killed process become children of this one."""
    while True:
        try:
            ended_pid, _ = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return
        if ended_pid == 0:
            for name in os.listdir("/proc"):
                if name.isdigit() and _is_child(name):
                    _send_signal(int(name), signal.SIGKILL)
            time.sleep(0.005)


def _wait_for(child: int) -> int:
    """Returns the child's exit code as a shell would give it, and collects any orphan that ends in the meantime."""
    while True:
        ended_pid, status = os.wait()
        if ended_pid == child:
            break
    code = os.waitstatus_to_exitcode(status)
    if code < 0:
        return 128 - code
    return code


def main(pipe: int, command: list[str]) -> int:
    os.set_inheritable(pipe, False)
    _adopt_orphans()
    default_signals = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT)
    try:
        child = os.posix_spawnp(command[0], command, os.environ, setpgroup=0, setsigdef=default_signals)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return _NOT_FOUND
    start_new_thread(_end_when_closed, (pipe, child))
    code = _wait_for(child)
    _send_signal(-child, signal.SIGKILL)
    _end_orphans()
    return code


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1]), sys.argv[2:]))
