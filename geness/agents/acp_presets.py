"""What Geness knows about each agent that it can run over the Agent Client Protocol."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from geness_protocols.agreement.profile import AcpPreset
from geness_protocols.config import AcpRole


@dataclass(frozen=True)
class AcpAgent:
    """How to start an agent, and which of the user's files it needs.

    It must write to its `state_folders`, if only to refresh its login. `settings` are the files and folders that
    could make the user's next session run something, so they stay read-only.
    """

    command: tuple[str, ...]
    state_folders: tuple[Path, ...] = ()
    settings: tuple[Path, ...] = ()
    login_files: tuple[Path, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    # Whether it may reach its model with one of the keys that Claude Code and Codex read.
    shares_model_keys: bool = True

    def program(self) -> str | None:
        """Returns the full path of the agent's executable, or None if it is not installed."""
        found = shutil.which(os.path.expanduser(self.command[0]))
        if found is None:
            return None
        return os.path.abspath(found)


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()


def _inside(folder: Path, names: str) -> tuple[Path, ...]:
    return tuple(folder / name for name in names.split())


def _gemini() -> AcpAgent:
    folder = _folder("GEMINI_CLI_HOME", "") / ".gemini"
    settings = "settings.json .env GEMINI.md trustedFolders.json trusted_hooks.json"
    settings += " agents bin commands extensions hooks policies skills"
    return AcpAgent(
        command=("gemini", "--acp"),
        state_folders=(folder,),
        settings=_inside(folder, settings),
        login_files=_inside(folder, "oauth_creds.json gemini-credentials.json .env"),
        variables={"GEMINI_SANDBOX": "false"},  # Its own sandbox can't start inside Geness's.
        shares_model_keys=False,
    )


def _opencode() -> AcpAgent:
    data = _folder("XDG_DATA_HOME", ".local/share") / "opencode"
    config = _folder("XDG_CONFIG_HOME", ".config") / "opencode"
    settings = "opencode.json opencode.jsonc config.json AGENTS.md"
    settings += " agent agents command commands plugin plugins skill skills tool tools"
    return AcpAgent(
        command=("opencode", "acp"),
        state_folders=(data, config, _folder("XDG_STATE_HOME", ".local/state") / "opencode"),
        settings=(*_inside(config, settings), data / "bin"),
        login_files=(data / "auth.json",),
        variables={"OPENCODE_DISABLE_AUTOUPDATE": "true"},
    )


def _copilot() -> AcpAgent:
    folder = _folder("COPILOT_HOME", ".copilot")
    settings = "config.json settings.json mcp-config.json lsp-config.json permissions-config.json"
    settings += " copilot-instructions.md agents extensions hooks installed-plugins skills"
    return AcpAgent(
        command=("copilot", "--acp"),
        state_folders=(folder,),
        settings=_inside(folder, settings),
        login_files=(folder / "config.json",),
        variables={"COPILOT_AUTO_UPDATE": "false"},
        shares_model_keys=False,
    )


def _qwen() -> AcpAgent:
    folder = _folder("QWEN_HOME", ".qwen")
    settings = "settings.json .env QWEN.md trustedFolders.json agents bin commands extensions hooks rules skills"
    return AcpAgent(
        command=("qwen", "--acp"),
        state_folders=(folder,),
        settings=_inside(folder, settings),
        login_files=_inside(folder, "oauth_creds.json .env"),
        variables={"QWEN_SANDBOX": "false"},
    )


# The folders depend on the environment, so each preset is a function.
PRESETS: dict[AcpPreset, Callable[[], AcpAgent]] = {
    "gemini": _gemini,
    "opencode": _opencode,
    "copilot": _copilot,
    "qwen": _qwen,
}


def agent_for(role: AcpRole) -> AcpAgent:
    """Returns the agent that the user configured. A command whose program has a preset's name gets that preset."""
    agent = AcpAgent(command=())
    if role.provider != "acp":
        agent = PRESETS[role.provider]()
    if not isinstance(role.acp, str):
        agent = replace(agent, command=role.acp)
    own_folders = [Path.home() / os.path.expanduser(folder) for folder in role.state_folders]
    return replace(agent, state_folders=(*agent.state_folders, *own_folders))
