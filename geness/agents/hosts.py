"""The registry of hosts, and the questions that the rest of Geness asks about them. Nothing here calls a model.

To add a host, write a module that satisfies `AgentHost`, list it in `REGISTRY`, and add its name to
`geness_protocols.profile.Host`.
"""

import os
import shutil
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TypeVar

from geness.agents import acp_presets, claude, codex
from geness.agents.failures import shorten
from geness.agents.host import AgentHost, FormLayout, HostFacts, run_host_command
from geness_protocols.agreement import scope
from geness_protocols.agreement.profile import Host, WorkerProvider
from geness_protocols.config import UserConfig
from geness_protocols.value import Value

REGISTRY: dict[Host, AgentHost] = {
    "claude": claude,
    "codex": codex,
}

T = TypeVar("T")
_MAX_VERSION_LENGTH = 60


class HostState(Value):
    """What a probe found. `version` is None if the host is missing, or if it is there and `start_error` stops it.

    `logged_in` is only advice, since a host may report a working key as logged out.
    """

    stamp: str | None = None
    version: str | None = None
    start_error: str | None = None
    logged_in: bool = False
    sandboxed: bool = False
    sandbox_error: str | None = None


def program(host: Host, config: UserConfig) -> str | None:
    """Returns the full path of a host's executable, or None if it is not installed."""
    name = config.hosts.of(host).path or host
    found = shutil.which(os.path.expanduser(name))
    if found is None:
        return None
    return os.path.abspath(found)


def stamp(host: Host, config: UserConfig) -> str | None:
    """Returns a text that changes when the host is installed, moved or upgraded."""
    path = program(host, config)
    if path is None:
        return None
    return f"{path}:{Path(path).stat().st_mtime_ns}"


def probe(host: Host, config: UserConfig) -> HostState:
    path = program(host, config)
    if path is None:
        return HostState()
    version = run_host_command(path, "--version")
    if not version.succeeded:
        return HostState(stamp=stamp(host, config), start_error=shorten(version.output))

    state = HostState(
        stamp=stamp(host, config),
        version=version.output[:_MAX_VERSION_LENGTH] or "?",
        logged_in=REGISTRY[host].is_logged_in(path),
    )
    sandbox_error = REGISTRY[host].sandbox_error(path)
    if sandbox_error is None:
        return state.replace(sandboxed=True)
    return state.replace(sandbox_error=shorten(sandbox_error))


def login_files() -> tuple[Path, ...]:
    """Returns the existing files in which any host, or any agent with a preset, may keep a credential."""
    files = _merged(host.login_files() for host in REGISTRY.values())
    files += _merged(preset().login_files for preset in acp_presets.PRESETS.values())
    return tuple(file for file in files if os.path.isfile(file))


def model_key_variables() -> tuple[str, ...]:
    """Returns the names of the variables from which any host may read a credential."""
    return _merged(host.model_key_variables() for host in REGISTRY.values())


def session_variables() -> tuple[str, ...]:
    """Returns prefixes of the variables that tie a process to the host session that Geness was called from."""
    return _merged(host.FACTS.session_variables for host in REGISTRY.values())


def placeholders() -> tuple[str, ...]:
    """Returns the names of the empty entries that the hosts' sandboxes put in a project."""
    return _merged(host.FACTS.placeholders for host in REGISTRY.values())


def litter() -> tuple[str, ...]:
    """Returns globs for the files that hosts leave in a project."""
    return _merged(host.FACTS.litter for host in REGISTRY.values())


def convention_files() -> tuple[str, ...]:
    """Returns the files in which a project may hold instructions for an agent."""
    return _merged(host.FACTS.convention_files for host in REGISTRY.values())


def self_loaded_convention_files(provider: WorkerProvider) -> tuple[str, ...]:
    """Returns the convention files that a role's agent reads by itself, so that its prompt needn't repeat them."""
    facts = _facts_of(provider)
    if facts is None:
        return ()
    return facts.self_loaded_convention_files


def unwritable_scope(provider: WorkerProvider, allowed_scope: Iterable[str]) -> tuple[str, ...]:
    """Returns the globs of a scope that lie wholly inside what the worker's host keeps read-only."""
    facts = _facts_of(provider)
    if facts is None:
        return ()
    return tuple(glob for glob in allowed_scope if scope.matches(scope.fixed_part(glob), facts.read_only_paths))


def form_layout(mcp_client_name: str) -> FormLayout | None:
    """Returns how an MCP client shows a form, or None if the client is no known host."""
    for host in REGISTRY.values():
        if host.FACTS.mcp_client_name == mcp_client_name:
            return host.FACTS.form_layout
    return None


def _facts_of(provider: WorkerProvider) -> HostFacts | None:
    for name, host in REGISTRY.items():
        if name == provider:
            return host.FACTS
    return None


def _merged(groups: Iterable[Iterable[T]]) -> tuple[T, ...]:
    """Returns the items of all groups in order, without repeats."""
    return tuple(dict.fromkeys(chain.from_iterable(groups)))
