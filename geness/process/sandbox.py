"""Confines a command with bubblewrap on Linux, or with Seatbelt on macOS."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from geness.process.tool_caches import tool_caches as tool_caches

_PROBE_SECONDS = 20
# This program ends only if threads and the loopback both work.
_PROBE = """import _socket, _thread
server = _socket.socket(); server.bind(("127.0.0.1", 0)); server.listen()
_thread.start_new_thread(_socket.socket().connect, (server.getsockname(),)); server._accept()"""


@dataclass(frozen=True)
class Mount:
    """Shows the folder or file `source` at the path `target`. Only bubblewrap can do this."""

    source: Path
    target: Path
    writable: bool


@dataclass(frozen=True)
class SandboxPolicy:
    """What a command may reach. It can write to temporary folders, and can read whatever isn't hidden.

    `home` holds the mounts that make up a private home folder. Without them, the real one is read-only.
    `exceptions` are writable folders that lie inside read-only ones.
    """

    writable: tuple[Path, ...] = ()
    read_only: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    network: bool = False
    mounts: tuple[Mount, ...] = ()
    home: tuple[Mount, ...] = ()
    exceptions: tuple[Path, ...] = ()


def host_logins() -> tuple[Path, ...]:
    """Returns the files in which Claude Code and Codex keep the user's login."""
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    codex = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return claude / ".credentials.json", codex / "auth.json"


def _real_paths(paths: Iterable[Path]) -> list[Path]:
    """Resolves the paths that exist, since a sandbox's rules don't follow links."""
    resolved = [path.resolve() for path in paths if os.path.exists(path)]
    return list(dict.fromkeys(resolved))


def _temporary_folders() -> list[Path]:
    return _real_paths([Path("/tmp"), Path("/var/tmp"), Path(tempfile.gettempdir())])


def _in_place(paths: Iterable[Path], writable: bool) -> list[Mount]:
    return [Mount(path, path, writable) for path in _real_paths(paths)]


def _mounts(policy: SandboxPolicy) -> list[Mount]:
    """Returns the mounts in the order in which they are made. A later one covers an earlier one."""
    temporary = _temporary_folders()
    home = Path.home().resolve()
    mounts = _in_place(temporary, writable=True)
    if home not in (*temporary, Path("/")):
        mounts += policy.home or _in_place([home], writable=False)
        mounts += _in_place([folder for folder in temporary if folder.is_relative_to(home)], writable=True)
    mounts += _in_place(policy.writable, writable=True)
    mounts += _in_place(policy.read_only, writable=False)
    mounts += policy.mounts
    mounts += _in_place(policy.exceptions, writable=True)
    return mounts


def _bubblewrap(policy: SandboxPolicy) -> list[str]:
    argv = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    home_mounts = set(policy.home)
    for mount in _mounts(policy):
        option = "--bind" if mount.writable else "--ro-bind"
        if mount in home_mounts:  # A file in the home folder may be gone by the time that the command starts.
            option += "-try"
        argv += [option, str(mount.source), str(mount.target)]
    for path in _real_paths(policy.hidden):
        if path.is_dir():
            argv += ["--tmpfs", str(path), "--remount-ro", str(path)]
        else:
            argv += ["--ro-bind", "/dev/null", str(path)]
    argv += ["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"]
    if not policy.network:
        argv.append("--unshare-net")
    return [*argv, "--"]


def _subpath(path: Path) -> str:
    return f"(subpath {json.dumps(str(path), ensure_ascii=False)})"


def seatbelt_profile(policy: SandboxPolicy) -> str:
    """Writes the policy in Seatbelt's language, in which a later rule overrides an earlier one."""
    writable = [Path("/dev"), Path("/private/var/folders"), *_temporary_folders(), *_real_paths(policy.writable)]
    rules = ["(version 1)", "(allow default)", "(deny file-write*)"]
    rules.append(f"(allow file-write* {' '.join(map(_subpath, writable))})")
    for path in _real_paths(policy.read_only):
        rules.append(f"(deny file-write* {_subpath(path)})")
    for path in _real_paths(policy.exceptions):
        rules.append(f"(allow file-write* {_subpath(path)})")
    for path in _real_paths(policy.hidden):
        rules.append(f"(deny file-read* file-write* {_subpath(path)})")
    if not policy.network:
        rules.append('(deny network-outbound (remote ip "*:*"))')
        rules.append('(allow network-outbound (remote ip "localhost:*"))')
    return "\n".join(rules)


def confined(kind: str | None, policy: SandboxPolicy, argv: Sequence[str]) -> list[str]:
    """Returns the command line that runs `argv` in a sandbox of this kind, or unconfined if the kind is None."""
    match kind:
        case "bubblewrap":
            return [*_bubblewrap(policy), *argv]
        case "seatbelt":
            return ["sandbox-exec", "-p", seatbelt_profile(policy), *argv]
    return list(argv)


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
        return f"{program} is not installed."
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS)
    except subprocess.TimeoutExpired:
        return f"{program} did not finish a trial run within {_PROBE_SECONDS} seconds."
    except OSError as error:
        return f"{program} could not be started: {error.strerror}."
    if done.returncode == 0:
        return None
    return done.stderr.decode(errors="replace").strip() or f"{program} exited with code {done.returncode}."


def available() -> str | None:
    """Returns the kind of sandbox that works on this machine, or None. The first call blocks while it is tried."""
    if probe_error() is not None:
        return None
    return native_kind()
