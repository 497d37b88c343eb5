"""The temporary folder, the sandbox and the environment in which one command runs."""

import asyncio
import os
import socket
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from geness import runners
from geness.process import process_tree, sandbox
from geness.process.private_home import PrivateHome
from geness.process.sandbox import SandboxPolicy
from geness.process.tool_caches import make_folder, make_tool_caches, tool_caches
from geness.store.files import sha256
from geness.store.home import home
from geness.tree import git
from geness.tree.repository import git_top
from geness_protocols.agreement.contract import Execution


@asynccontextmanager
async def scratch_folder() -> AsyncIterator[Path]:
    """Gives a command a temporary folder, which is removed even if the run is cancelled."""
    folder = tempfile.TemporaryDirectory(prefix="geness-", ignore_cleanup_errors=True)
    try:
        yield Path(folder.name)
    finally:
        await asyncio.shield(asyncio.to_thread(folder.cleanup))


def sandbox_policy(kind: str | None, root: Path, rules: Execution) -> SandboxPolicy:
    """Returns what a contract lets its commands reach. Any folder that they may write to is created."""
    granted = [root / os.path.expanduser(path) for path in rules.writable]
    for folder in granted:
        make_folder(folder)
    if kind is None:
        return SandboxPolicy(network=True)
    make_tool_caches(root, in_home=kind == "seatbelt")
    # Git LFS writes to its store even for `git status`. The rest of Git's folder can't be granted.
    lfs_folders = [folder for folder in granted if folder.name == "lfs" and folder.resolve() in git.lfs_folders(root)]
    return SandboxPolicy(
        writable=(*tool_caches(), git_top(root) or root, *granted),
        read_only=(*git.own_folders(root), root / ".geness"),
        hidden=(home(), *sandbox.host_logins()),
        network=rules.network,
        exceptions=tuple(lfs_folders),
    )


def private_home(kind: str | None, root: Path, scratch: Path) -> PrivateHome | None:
    """Builds a home folder for a command, if the sandbox can mount one."""
    if kind != "bubblewrap" or not os.path.isdir(Path.home()):
        return None
    project_key = sha256(os.fsencode(root))[:16]
    return PrivateHome(scratch / "home", prepared=home() / "prepared-homes" / project_key)


def command_environment(process_tag: str, scratch: Path) -> dict[str, str]:
    """Returns the user's environment without the keys of models."""
    environment = process_tree.environment("check", process_tag)
    for name in process_tree.MODEL_KEYS:
        environment.pop(name, None)
    if not os.path.isdir(Path.home()):  # This is common in a container that runs under an arbitrary user id.
        (scratch / "home").mkdir(exist_ok=True)
        environment["HOME"] = str(scratch / "home")
    return environment


def check_variables(environment: dict[str, str], network: bool) -> dict[str, str]:
    """Returns the variables that a check gets and `execution.prepare` doesn't."""
    unproxied_hosts = "localhost,127.0.0.1"
    users_hosts = environment.get("no_proxy") or environment.get("NO_PROXY")
    if users_hosts:
        unproxied_hosts = f"{users_hosts},{unproxied_hosts}"
    variables = {
        # With this, runners don't watch for changes and don't write the snapshots that they are meant to compare.
        "CI": "true",
        "GENESS_PORT": str(_free_port()),
        "no_proxy": unproxied_hosts,
        "NO_PROXY": unproxied_hosts,
    }
    if not network:  # Package managers would otherwise try to connect for minutes before they used their caches.
        variables |= dict(runners.every(lambda runner: runner.offline.items()))
    return variables


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])
