"""Codex, run as `codex exec --json`."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from geness.agents.adapter import AgentCall, HostAdapter, Launch
from geness.agents.failures import AgentFailure, Cause, guess_cause
from geness.agents.host import (
    MARKETPLACE_NAME,
    PLUGIN_ID,
    PLUGIN_NAME,
    Arguments,
    HostFacts,
    PagedForm,
    run_host_command,
)
from geness.agents.reply_schema import find_json_object, with_all_fields_required, with_names_for_models
from geness.process.run import Ended
from geness.store.home import home
from geness_protocols.proof.evidence import Usage
from geness_protocols.wording import tr, tr_noop

FACTS = HostFacts(
    title="Codex",
    mcp_client_name="codex-mcp-client",
    form_layout=PagedForm(line_width=74, page_height=12),
    session_variables=("CODEX_THREAD_ID",),
    convention_files=("AGENTS.md",),
    self_loaded_convention_files=("AGENTS.md",),
    readers_need_sandbox=True,
    read_only_paths=(".codex", ".agents"),
    placeholders=(".aws", ".codex", ".agents"),
    litter=(),
    marketplace_file=".agents/plugins/marketplace.json",
    install_notes=(tr_noop("Codex runs the hooks, and so the gate, only once you trust them with /hooks."),),
)

# Never add `-s`, which silently discards the permission profile. The user's rules are loaded. One that allows a command
# would let it leave the sandbox, but Codex keeps every command inside a profile that denies reading, as Geness's does.
_FLAGS = ("exec", "--json", "--ephemeral", "--skip-git-repo-check")
# A shell snapshot is a file that holds the whole environment, with the model's key.
_DISABLED_FEATURES = ("plugins", "hooks", "apps", "shell_snapshot", "unbounded_connection_retries")

# A failed turn has a message and no error code.
_ERROR_PATTERNS = {
    Cause.PROMPT_TOO_LONG: r"context.window|context.length",
    Cause.UNKNOWN_MODEL: r"model_not_found|\bmodel\b.{0,100}(does not exist|is not supported)",
    Cause.REFUSAL: r"flagged|usage polic|content.filter|invalid_prompt",
    Cause.SERVER_ERROR: r"status:? 5\d\d\b|high demand|at capacity|stream disconnected|connection failed",
}


class Codex(HostAdapter):
    def __init__(self, call: AgentCall, program: str, model: str | None) -> None:
        super().__init__("codex", call)
        self._program = program
        self._model = model
        self._turn_error: str | None = None
        self._used_tools = False

    def launch(self, scratch: Path) -> Launch:
        schema = with_all_fields_required(with_names_for_models(self.call.schema))
        schema_file = scratch / "schema.json"
        schema_file.write_text(json.dumps(schema))

        argv = [self._program, *_FLAGS, "--output-schema", str(schema_file)]
        for feature in _DISABLED_FEATURES:
            argv += ["--disable", feature]
        for key, value in _settings(self.call).items():
            argv += ["-c", f"{key}={_toml(value)}"]
        if self._model:
            argv.append(f"--model={self._model}")
        argv.append("-")
        return Launch(argv, self.call.prompt.encode())

    def handle_event(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "item.started":
                self._handle_item_started(event["item"])
            case "item.completed":
                self._handle_item_completed(event["item"])
            case "turn.completed":
                self.finished = True
                counts = event["usage"]
                self.usage = Usage(input_tokens=counts["input_tokens"], output_tokens=counts["output_tokens"])
            case "turn.failed":
                self.finished = True
                self._turn_error = ""  # The turn has failed even if the event holds no message.
                self._turn_error = str(event["error"]["message"])

    def _handle_item_started(self, item: dict[str, Any]) -> None:
        match item["type"]:
            case "command_execution":
                self._used_tools = True
                self.activity.command_started(_without_shell(item["command"]))
            case "file_change":
                self._used_tools = True
                self.activity.edit_started(item["id"], [change["path"] for change in item["changes"]])

    def _handle_item_completed(self, item: dict[str, Any]) -> None:
        match item["type"]:
            case "agent_message":
                self.reply = find_json_object(item["text"])
            case "file_change":
                self.activity.edit_finished(item["id"], succeeded=item["status"] == "completed")
                for change in item["changes"]:
                    # Codex reports a move as an update of the old path, and never names the new one.
                    if change["kind"] == "update" and not os.path.lexists(change["path"]):
                        self.activity.mark_incomplete()

    def diagnose(self, ended: Ended, stderr: str) -> AgentFailure | None:
        if self._turn_error is not None:
            return AgentFailure(guess_cause(self._turn_error, _ERROR_PATTERNS), self._turn_error)
        if self.finished:
            return None
        message = _without_warnings(stderr) or tr("exit {code}, with no result", code=ended.code)
        return AgentFailure(guess_cause(message), message, may_have_worked=self._used_tools)


def _without_shell(command: str) -> str:
    """Returns the script that the model wrote, which Codex reports as `/bin/bash -c SCRIPT`."""
    with suppress(ValueError):
        match shlex.split(command):
            case [_, "-c" | "-lc", script]:
                return script
    return command


def _without_warnings(stderr: str) -> str:
    lines = [line for line in stderr.splitlines() if not line.startswith("WARNING:")]
    return "\n".join(lines)


def _settings(call: AgentCall) -> dict[str, object]:
    """Returns the settings that override the user's. Codex merges tables with theirs, and replaces lists."""
    configs = _read_configs(call.root)
    settings: dict[str, object] = {
        "approval_policy": "never",
        "agents.enabled": call.subagents,
        # A login shell would replace the user's PATH with the system's.
        "allow_login_shell": False,
        **_environment_policy(configs, call.hidden_variables),
        "mcp_servers": _disabled_servers(call, configs),
    }
    if call.sandboxed:
        settings["default_permissions"] = "geness"
        settings["permissions.geness"] = _permission_profile(call)
    else:
        settings["default_permissions"] = ":danger-full-access"
    if not call.network:
        settings["web_search"] = "disabled"
    if call.role == "verify":
        settings["project_doc_max_bytes"] = 0  # The worker may have written AGENTS.md.
    return settings


def _permission_profile(call: AgentCall) -> dict[str, object]:
    denied = {_deny_pattern(path): "deny" for path in (home(), *call.hidden) if path.exists()}
    if not call.writes:
        return {"extends": ":read-only", "filesystem": denied}
    granted = {str(path.resolve()): "write" for path in call.writable}
    filesystem = {**granted, **denied, ":workspace_roots": {".geness": "read"}}
    return {"extends": ":workspace", "filesystem": filesystem, "network": {"enabled": call.network}}


def _deny_pattern(path: Path) -> str:
    """Spells a path for a deny rule. Codex reads one that holds a wildcard or a bracket as a glob for files."""
    literal = str(path.resolve())
    if not re.search(r"[*?\[\]]", literal):
        return literal
    pattern = re.sub(r"[*?\[\]{}]", r"[\g<0>]", literal)
    if path.is_dir():
        return f"{pattern}/**"
    return pattern


def _disabled_servers(call: AgentCall, configs: list[dict[str, Any]]) -> dict[str, object]:
    """Turns off Geness's own MCP server and, unless the call has network access, every other one."""
    servers: dict[str, Any] = {PLUGIN_NAME: {}}
    if not call.network:
        for config in configs:
            servers |= _table(config, "mcp_servers")

    # An entry must name a transport of the right kind, since Codex may have skipped the file that defines the server.
    disabled: dict[str, object] = {}
    for name in servers:
        if "url" in _table(servers, name):
            disabled[name] = {"url": "http://localhost", "enabled": False}
        else:
            disabled[name] = {"command": "true", "enabled": False}
    return disabled


def _environment_policy(configs: list[dict[str, Any]], hidden: Iterable[str]) -> dict[str, object]:
    """Codex has two forms for this, and setting one drops what the user wrote in the other."""
    patterns = [*_excluded_variables(configs), *hidden]
    if any("filters" in _table(config, "shell_environment_policy") for config in configs):
        return {"shell_environment_policy.filters": dict.fromkeys(patterns, "exclude")}
    return {"shell_environment_policy.exclude": patterns}


def _excluded_variables(configs: list[dict[str, Any]]) -> list[str]:
    patterns = []
    for config in configs:
        excluded = _table(config, "shell_environment_policy").get("exclude")
        if isinstance(excluded, list):
            patterns += [pattern for pattern in excluded if isinstance(pattern, str)]
    return patterns


def _config_folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _read_configs(root: Path) -> list[dict[str, Any]]:
    """Returns the content of each config file that Codex may load when it starts in `root`."""
    files = [Path("/etc/codex/config.toml"), _config_folder() / "config.toml"]
    files += [folder / ".codex/config.toml" for folder in (*reversed(root.parents), root)]
    return [_read_toml(file) for file in files]


def _read_toml(file: Path) -> dict[str, Any]:
    """Returns a file's content. If the file is damaged, Codex reports that itself."""
    with suppress(OSError, ValueError):
        return tomllib.loads(file.read_text("utf-8"))
    return {}


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    value = parent.get(key)
    if isinstance(value, dict):
        return value
    return {}


def _toml(value: object) -> str:
    """Writes a value as inline TOML, which spells strings, numbers and lists as JSON does."""
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    pairs = [f"{_toml(key)}={_toml(inner)}" for key, inner in value.items()]
    return "{" + ",".join(pairs) + "}"


def create_adapter(call: AgentCall, program: str, model: str | None) -> HostAdapter:
    return Codex(call, program, model)


def login_files() -> tuple[Path, ...]:
    folder = _config_folder()
    return folder / "auth.json", folder / ".credentials.json", folder / "config.toml", folder / ".env"


def model_key_variables() -> tuple[str, ...]:
    names = ["OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"]
    providers = _table(_read_toml(_config_folder() / "config.toml"), "model_providers")
    for provider in providers:
        variable = _table(providers, provider).get("env_key")
        if isinstance(variable, str):
            names.append(variable)
    return tuple(names)


def is_logged_in(program: str) -> bool:
    return run_host_command(program, "login", "status").succeeded


def sandbox_error(program: str) -> str | None:
    result = run_host_command(program, "sandbox", "--", "true")
    if result.succeeded:
        return None
    return _without_warnings(result.output) or tr("`codex sandbox -- true` failed")


def marketplace(source: str, description: str) -> dict[str, Any]:
    return {"name": MARKETPLACE_NAME, "plugins": [{"name": PLUGIN_NAME, "source": {"source": "local", "path": source}}]}


def install_commands(marketplace_folder: Path) -> list[Arguments]:
    return [("plugin", "marketplace", "add", str(marketplace_folder)), ("plugin", "add", PLUGIN_ID)]


def uninstall_commands() -> list[Arguments]:
    return [("plugin", "remove", PLUGIN_ID), ("plugin", "marketplace", "remove", MARKETPLACE_NAME)]


def installed_plugin_version(program: str) -> str | None:
    listing = run_host_command(program, "plugin", "list", "--json")
    with suppress(ValueError, TypeError, AttributeError):
        for plugin in json.loads(listing.output).get("installed", []):
            if plugin.get("pluginId") == PLUGIN_ID:
                return str(plugin.get("version"))
    return None
