"""Confinement: bubblewrap on Linux, Seatbelt on macOS."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from geness import runners

_CACHE_VARIABLES = ("XDG_CACHE_HOME", "UV_CACHE_DIR", "npm_config_cache", "GOCACHE", "GOMODCACHE", "CARGO_TARGET_DIR")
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
    """All else can be read and not written. `replaced` maps a file to another that stands in for it."""

    writable: tuple[Path, ...] = ()
    read_only: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    replaced: dict[Path, Path] = field(default_factory=dict)
    network: bool = False
    mounts: tuple[Mount, ...] = ()


def _make(folder: Path) -> None:
    """A tool can't make it from inside."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)


def tool_caches() -> tuple[Path, ...]:
    usual = [Path.home() / folder for folder in runners.every(lambda runner: runner.tool_caches)]
    chosen = [Path(os.environ[name]) for name in _CACHE_VARIABLES if os.path.isabs(os.environ.get(name, ""))]
    for folder in (Path.home() / ".cache", *chosen):
        _make(folder)
    return tuple(folder for folder in (*usual, *chosen) if folder.is_dir())


def make_tool_caches(root: Path) -> None:
    """For the tools that this project uses, before their first run."""
    used = [runner for runner in runners.RUNNERS if any((root / name).is_file() for name in runner.manifests)]
    for runner in used:
        _make(Path.home() / runner.tool_caches[0])


def host_logins() -> tuple[Path, ...]:
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    codex = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return claude / ".credentials.json", codex / "auth.json"


def _real(paths: Sequence[Path]) -> list[str]:
    return list(dict.fromkeys(str(path.resolve()) for path in paths if path.exists()))


def _temp() -> list[str]:
    return _real([Path("/tmp"), Path("/var/tmp"), Path(tempfile.gettempdir())])


def _bubblewrap(policy: SandboxPolicy) -> list[str]:
    mounts = [("--bind", path) for path in _temp()]
    mounts += [("--ro-bind", path) for path in _real([Path.home()]) if path not in (*_temp(), "/")]
    mounts += [("--bind", path) for path in _real(policy.writable)]
    mounts += [("--ro-bind", path) for path in _real(policy.read_only)]
    argv = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    argv += [word for kind, path in mounts for word in (kind, path, path)]
    for mount in policy.mounts:
        argv += ["--bind" if mount.writable else "--ro-bind", str(mount.source), str(mount.target)]
    for path in _real(policy.hidden):
        argv += ["--tmpfs", path, "--remount-ro", path] if os.path.isdir(path) else ["--ro-bind", "/dev/null", path]
    for file, stand_in in policy.replaced.items():
        argv += ["--ro-bind", str(stand_in), str(file.resolve())]
    argv += ["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"]
    return [*argv, *([] if policy.network else ["--unshare-net"]), "--"]


def seatbelt_profile(policy: SandboxPolicy) -> str:
    def under(paths: Sequence[str]) -> str:
        return " ".join(f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in paths)

    rules = ["(version 1)", "(allow default)", "(deny file-write*)"]
    rules.append(f"(allow file-write* {under(['/dev', '/private/var/folders', *_temp(), *_real(policy.writable)])})")
    rules += [f"(deny file-write* {under([path])})" for path in _real(policy.read_only)]
    rules += [f"(deny file-read* file-write* {under([path])})" for path in _real(policy.hidden)]
    if not policy.network:
        rules += ['(deny network-outbound (remote ip "*:*"))', '(allow network-outbound (remote ip "localhost:*"))']
    return "\n".join(rules)


def confined(kind: str | None, policy: SandboxPolicy, argv: Sequence[str]) -> list[str]:
    match kind:
        case "bubblewrap":
            return [*_bubblewrap(policy), *argv]
        case "seatbelt":
            return ["sandbox-exec", "-p", seatbelt_profile(policy), *argv]
    return list(argv)


@cache
def available() -> str | None:
    """The sandbox that works on this machine, with loopback and threads inside it."""
    kind, program = ("seatbelt", "sandbox-exec") if sys.platform == "darwin" else ("bubblewrap", "bwrap")
    if shutil.which(program) is None:
        return None
    probe = confined(kind, SandboxPolicy(), [sys.executable, "-ISB", "-c", _PROBE])
    try:
        subprocess.run(probe, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, check=True)
    except subprocess.SubprocessError:
        return None
    return kind
