"""Whether a host is there and able to work. Nothing here calls a model."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from geness.agents.claude import user_settings
from geness.process import sandbox
from geness_protocols.config import UserConfig
from geness_protocols.profile import Host
from geness_protocols.value import Value


class HostState(Value):
    """`logged_in` is advice only, since Codex reports a working key as logged out."""

    stamp: str | None = None
    version: str | None = None
    logged_in: bool = False
    sandboxed: bool = False


def program(host: Host, config: UserConfig) -> str | None:
    found = shutil.which(os.path.expanduser(config.hosts.of(host).path or host))
    return found and os.path.abspath(found)


def stamp(host: Host, config: UserConfig) -> str | None:
    """Changes when the host is installed, moved or upgraded."""
    path = program(host, config)
    return path and f"{path}:{Path(path).stat().st_mtime_ns}"


def say(path: str, *arguments: str) -> tuple[bool, str]:
    """Whether one of a host's own commands succeeded, and what it printed."""
    try:
        done = subprocess.run([path, *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, str(error)
    return done.returncode == 0, (done.stderr or done.stdout if done.returncode else done.stdout).decode(
        errors="replace"
    ).strip()


def probe(host: Host, config: UserConfig) -> HostState:
    path = program(host, config)
    runs, version = say(path, "--version") if path else (False, "")
    if path is None or not runs:
        return HostState(stamp=stamp(host, config))
    if host == "codex":
        logged_in, sandboxed = say(path, "login", "status")[0], say(path, "sandbox", "--", "true")[0]
    else:
        helper = {key: value for key, value in user_settings().items() if key == "apiKeyHelper"}
        logged_in = say(path, "--restricted", "--settings", json.dumps(helper), "auth", "status")[0]
        sandboxed = bool(sandbox.available() and (sys.platform == "darwin" or shutil.which("socat")))
    return HostState(stamp=stamp(host, config), version=version[:60] or "?", logged_in=logged_in, sandboxed=sandboxed)
