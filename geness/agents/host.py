"""What a host's module provides, and the helpers that those modules share."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from geness.agents.adapter import AgentCall, HostAdapter
from geness_protocols.wording import tr

PLUGIN_NAME = "geness"
MARKETPLACE_NAME = "geness"
PLUGIN_ID = f"{PLUGIN_NAME}@{MARKETPLACE_NAME}"

_COMMAND_SECONDS = 60

Arguments = tuple[str, ...]


@dataclass(frozen=True)
class ScrollingForm:
    """The host shows a form as a scrolling list, with one line for a field's value and one for its description.

    It may write a value as a JSON string, so `line_width` includes the quotes and escapes.
    """

    line_width: int


@dataclass(frozen=True)
class PagedForm:
    """The host shows one field at a time, in the order of their names, and clips a description that is too tall."""

    line_width: int
    page_height: int


FormLayout = ScrollingForm | PagedForm


@dataclass(frozen=True)
class HostFacts:
    """The facts about a host that don't depend on the machine. Paths are relative to a project's root."""

    title: str
    # The name that it gives to an MCP server, and how it shows that server's forms in a terminal of 80 by 24.
    mcp_client_name: str
    form_layout: FormLayout
    # Prefixes of the variables that tie a process to the session that started it.
    session_variables: tuple[str, ...]
    # The files in which projects write instructions for it, and those that it still reads when Geness runs it.
    convention_files: tuple[str, ...]
    self_loaded_convention_files: tuple[str, ...]
    # Whether the roles that only read run commands too, and so need its sandbox.
    readers_need_sandbox: bool
    # What its worker can't change, whatever the contract allows.
    read_only_paths: tuple[str, ...]
    # Empty entries that its sandbox puts in a project, and globs for other files that it leaves there.
    placeholders: tuple[str, ...]
    litter: tuple[str, ...]
    # Where it looks for a marketplace's list of plugins, and what the user should know after an installation.
    marketplace_file: str
    install_notes: tuple[str, ...] = ()


class AgentHost(Protocol):
    """A module that supports one host. `program` is always the full path of the host's executable."""

    FACTS: HostFacts

    def create_adapter(self, call: AgentCall, program: str, model: str | None) -> HostAdapter: ...

    def login_files(self) -> tuple[Path, ...]:
        """Returns the files in which the host may keep a credential, whether or not they exist."""

    def model_key_variables(self) -> tuple[str, ...]:
        """Returns the names of the variables from which the host may read a credential."""

    def is_logged_in(self, program: str) -> bool: ...

    def sandbox_error(self, program: str) -> str | None:
        """Returns why the host's sandbox can't start on this machine, or None if it can."""

    def marketplace(self, source: str, description: str) -> dict[str, Any]:
        """Returns the content of the marketplace file for a plugin in the folder `source`."""

    def install_commands(self, marketplace_folder: Path) -> list[Arguments]:
        """Returns the host's commands that install the plugin, or update it if it is there."""

    def uninstall_commands(self) -> list[Arguments]: ...

    def installed_plugin_version(self, program: str) -> str | None: ...


@dataclass(frozen=True)
class CommandResult:
    """`output` is the command's standard output, or its error message if it failed."""

    succeeded: bool
    output: str


def run_host_command(program: str, *arguments: str) -> CommandResult:
    """Runs one of a host's short commands, none of which calls a model."""
    try:
        process = subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_COMMAND_SECONDS,
            encoding="utf-8",
            errors="replace",
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return CommandResult(False, str(error))
    if process.returncode == 0:
        return CommandResult(True, process.stdout.strip())
    message = process.stderr.strip() or process.stdout.strip() or tr("exit {returncode}", returncode=process.returncode)
    return CommandResult(False, message)
