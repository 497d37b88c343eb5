"""Reads from a failed check's output what the sandbox denied it. No check is run outside the sandbox to find out."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from geness.process.sandbox import SandboxPolicy
from geness.text import clipped
from geness.tree import git
from geness_protocols.proof.check import Denial

_MAX_DENIALS = 5
_LONGEST_LINE = 2000
_READ_ONLY = re.compile(r"read-only file system|attempt to write a readonly database", re.I)
# Seatbelt answers every forbidden call with this error.
_NOT_PERMITTED = re.compile(r"operation not permitted", re.I)
_QUOTED_PATH = re.compile(r"""['"‘`]((?:/|\.git/)[^'"’`]*)['"’`]""")
_BARE_PATH = re.compile(r"""(?<![\w.~-])(?:/|\.git/)[^\s:'"(),]+""")
_NO_ROUTE = re.compile(
    r"network is unreachable|ENETUNREACH|EAI_AGAIN|temporary failure in name resolution|could not resolve host|"
    r"nodename nor servname provided",
    re.I,
)
_REFUSED = re.compile(r"connection refused|ECONNREFUSED|connect call failed|couldn't connect to server", re.I)
# Clients write an address in many ways: `localhost:6379`, `('127.0.0.1', 5432)`, `host='localhost', port=80`.
_LOCAL_PORT = re.compile(r"(?:localhost|127\.0\.0\.1|::1)\W{1,4}(?:port\W{1,2})?(?!127\.)(\d{2,5})\b")


@dataclass(frozen=True)
class DenialFinder:
    """`kind` and `policy` describe the sandbox in which the check ran. `has_service` says that it brings a server."""

    root: Path
    kind: str
    policy: SandboxPolicy
    has_service: bool

    def find(self, output: str) -> tuple[Denial, ...]:
        """`output` must be redacted already, because each denial quotes a line of it."""
        lines = [line[:_LONGEST_LINE] for line in output.splitlines()]
        by_folder: dict[str | None, Denial] = {}
        for denial in self._denied_writes(lines):
            by_folder.setdefault(denial.folder, denial)
        if len(by_folder) > 1:
            by_folder.pop(None, None)
        denials = list(by_folder.values())[:_MAX_DENIALS]
        connection = self._denied_connection(lines)
        if connection:
            denials.append(Denial(needs="network", line=_shown(connection)))
        return tuple(denials)

    def _denied_connection(self, lines: list[str]) -> str | None:
        if self.policy.network:
            return None
        for line in lines:
            if _NO_ROUTE.search(line):
                return line
        # Only bubblewrap gives a check a loopback of its own.
        refusals = [line for line in lines if _REFUSED.search(line)]
        if not refusals or self.kind != "bubblewrap":
            return None
        named_ports = {int(port) for line in lines for port in _LOCAL_PORT.findall(line)}
        if not named_ports and not self.has_service:
            return refusals[-1]
        if named_ports & _listening_ports():
            return refusals[-1]
        return None

    def _denied_writes(self, lines: list[str]) -> Iterator[Denial]:
        for line in lines:
            is_read_only = _READ_ONLY.search(line) is not None
            if not is_read_only and not (self.kind == "seatbelt" and _NOT_PERMITTED.search(line)):
                continue
            paths = _QUOTED_PATH.findall(line) or _BARE_PATH.findall(line)
            folder = None
            if paths:
                folder = self._folder_to_grant(Path(os.path.realpath(self.root / paths[-1])))
            if folder or is_read_only:
                yield Denial(needs="writable", folder=folder, line=_shown(line))

    def _folder_to_grant(self, path: Path) -> str | None:
        """Returns the entry of `execution.writable` that would allow the write, unless it would allow too much."""
        for lfs_folder in git.lfs_folders(self.root):
            if path.is_relative_to(lfs_folder):
                return self._as_entry(lfs_folder)
        if path.is_relative_to("/dev"):
            return None  # Only the sandbox has this path, as its view of a mirrored folder.
        home = Path.home().resolve()
        folder = next(each for each in (path, *path.parents) if os.path.isdir(each))
        if not os.access(folder, os.W_OK):
            return None  # The write would fail outside the sandbox too.
        if folder == home and path != home:
            folder = home / path.relative_to(home).parts[0]
        closed = [each.resolve() for each in (*self.policy.read_only, *self.policy.hidden)]
        if any(each.is_relative_to(folder) for each in (home, self.root, *closed)):
            return None
        if any(folder.is_relative_to(each.resolve()) for each in (*closed, *self.policy.writable)):
            return None
        return self._as_entry(folder)

    def _as_entry(self, folder: Path) -> str:
        """Writes a folder so that the contract also works for another user and in another clone."""
        home = Path.home().resolve()
        if folder.is_relative_to(self.root):
            return str(folder.relative_to(self.root))
        if folder.is_relative_to(home):
            return f"~/{folder.relative_to(home)}"
        return str(folder)


def _listening_ports() -> set[int]:
    """Reads the system's table of sockets, and connects to none of them."""
    try:
        sockets = psutil.net_connections("tcp")
    except (psutil.Error, OSError):
        return set()
    return {each.laddr.port for each in sockets if each.laddr and each.status == psutil.CONN_LISTEN}


def _shown(line: str) -> str:
    # pytest marks the lines of an error with an E.
    return clipped(" ".join(line.removeprefix("E ").split()), 200)
