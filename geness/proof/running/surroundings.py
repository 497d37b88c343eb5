"""The sandbox and the environment in which one command runs."""

import os
import socket
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from geness import runners
from geness.process import process_tree
from geness.process.private_home import PrivateHome
from geness.process.sandbox_policy import SandboxPolicy, temporary_folders
from geness.process.stand_ins import StandIns
from geness.process.tool_caches import make_folder, make_tool_caches
from geness.store.files import sha256
from geness.store.home import home
from geness.tree import git
from geness.tree.repository import git_top
from geness_protocols.agreement.contract import Execution

# `prepare` keeps these, since they let it fetch from private repositories.
_LOGIN_VARIABLES = ("SSH_AUTH_SOCK", "GIT_ASKPASS", "SSH_ASKPASS", "GIT_CONFIG_COUNT")


def granted_folders(root: Path, rules: Execution) -> list[Path]:
    """Returns the folders that a contract makes `writable`, and creates them."""
    granted = [root / os.path.expanduser(path) for path in rules.writable]
    for folder in granted:
        make_folder(folder)
    return granted


def sandbox_policy(kind: str | None, root: Path, rules: Execution) -> SandboxPolicy:
    """Returns what a contract lets all of its commands reach."""
    granted = granted_folders(root, rules)
    if kind is None:
        return SandboxPolicy(network=True)
    make_tool_caches(root, in_home=kind == "seatbelt")
    # Git LFS writes to its store even for `git status`. The rest of Git's folder can't be granted.
    lfs_folders = [folder for folder in granted if folder.name == "lfs" and folder.resolve() in git.lfs_folders(root)]
    return SandboxPolicy(
        writable=(git_top(root) or root, *granted),
        read_only=(*git.own_folders(root), root / ".geness"),
        hidden=(home(),),
        network=rules.network,
        exceptions=tuple(lfs_folders),
    )


def private_home(kind: str | None, root: Path, scratch: Path, sealed: bool = False) -> PrivateHome | None:
    """Builds a home folder for a command, if the sandbox can mount one."""
    if kind != "bubblewrap" or not os.path.isdir(Path.home()) or Path.home().resolve() in temporary_folders():
        return None
    return PrivateHome(scratch / "home", home() / "prepared-homes" / _project_key(root), sealed)


def stand_ins(root: Path, scratch: Path, cleanup: ExitStack) -> StandIns:
    return StandIns(root, scratch, home() / "caches" / _project_key(root), cleanup)


def with_git_writable(policy: SandboxPolicy, root: Path) -> SandboxPolicy:
    """Opens Git's folders, except for the hooks."""
    git_folders = git.own_folders(root)
    read_only = [path for path in policy.read_only if path not in git_folders]
    read_only.extend(folder / "hooks" for folder in git_folders)
    return replace(policy, writable=(*policy.writable, *git_folders), read_only=tuple(read_only))


def _project_key(root: Path) -> str:
    return sha256(os.fsencode(root))[:16]


def command_environment(process_tag: str, scratch: Path) -> dict[str, str]:
    """Returns the user's environment without the keys of models."""
    environment = process_tree.environment("check", process_tag)
    for name in process_tree.MODEL_KEYS:
        environment.pop(name, None)
    if not os.path.isdir(Path.home()):  # This is common in a container that runs under an arbitrary user id.
        (scratch / "home").mkdir(exist_ok=True)
        environment["HOME"] = str(scratch / "home")
    return environment


def check_environment(environment: dict[str, str], network: bool) -> dict[str, str]:
    """Turns the environment that `execution.prepare` gets into that of a check."""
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
    inherited = {name: value for name, value in environment.items() if name not in _LOGIN_VARIABLES}
    return inherited | variables


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])
