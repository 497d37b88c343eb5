"""Confines a command with bubblewrap on Linux, or with Seatbelt on macOS."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cache

from geness.process import bubblewrap, seatbelt
from geness.process.sandbox_policy import Mount as Mount
from geness.process.sandbox_policy import SandboxPolicy as SandboxPolicy
from geness_protocols.wording import tr

_MAX_SEALED_MEMORY = 4 << 30
_MAX_SEALED_FILE_BLOCKS = 2 << 20  # A block has 512 bytes, or 1,024 in some shells.
_PROBE_SECONDS = 20
# This program ends only if threads and the loopback both work.
_PROBE = """import _socket, _thread
server = _socket.socket(); server.bind(("127.0.0.1", 0)); server.listen()
_thread.start_new_thread(_socket.socket().connect, (server.getsockname(),)); server._accept()"""


def confined(kind: str | None, policy: SandboxPolicy, argv: Sequence[str]) -> list[str]:
    """Returns the command line that runs `argv` in a sandbox of this kind, or unconfined if the kind is None."""
    if policy.sealed:
        argv = _with_limits(argv)
    match kind:
        case "bubblewrap":
            return [*bubblewrap.command(policy), *argv]
        case "seatbelt":
            return [*seatbelt.command(policy), *argv]
    return list(argv)


def _with_limits(argv: Sequence[str]) -> list[str]:
    """Limits the memory that each process can write to. Node, Go and Java reserve far more addresses than they use."""
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    kilobytes = min(installed // 2, _MAX_SEALED_MEMORY) >> 10
    # A limit can't be raised, so `ulimit` fails where a lower one is set already.
    limits = f"{{ ulimit -d {kilobytes}; ulimit -f {_MAX_SEALED_FILE_BLOCKS}; ulimit -c 0; }} 2>/dev/null"
    return ["sh", "-c", f'{limits}; exec "$@"', "sh", *argv]


def native_kind() -> str:
    if sys.platform == "darwin":
        return "seatbelt"
    return "bubblewrap"


@cache
def probe_error() -> str | None:
    """Tries this machine's sandbox once. Returns the sandbox program's own error, or None if it works."""
    argv = confined(native_kind(), SandboxPolicy(), [sys.executable, "-ISB", "-c", _PROBE])
    program = argv[0]
    if shutil.which(program) is None:
        return tr("{program} is not installed.", program=program)
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS)
    except subprocess.TimeoutExpired:
        return tr(
            "{program} did not finish a trial run within {probe_seconds} seconds.",
            program=program,
            probe_seconds=_PROBE_SECONDS,
        )
    except OSError as error:
        return tr("{program} could not be started: {strerror}.", program=program, strerror=error.strerror)
    if done.returncode == 0:
        return None
    return done.stderr.decode(errors="replace").strip() or tr(
        "{program} exited with code {returncode}.", program=program, returncode=done.returncode
    )


def available() -> str | None:
    """Returns the kind of sandbox that works on this machine, or None. The first call blocks while it is tried."""
    if probe_error() is not None:
        return None
    return native_kind()
