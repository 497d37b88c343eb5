"""Claude Code, run as `claude -p`."""

import json
import os
import re
import shlex
import shutil
import sys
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
    ScrollingForm,
    run_host_command,
)
from geness.agents.reply_schema import find_json_object, with_names_for_models
from geness.process import sandbox
from geness.process.run import Ended
from geness.store.home import home
from geness.tree import git
from geness_protocols.agreement.contract import Execution
from geness_protocols.proof.evidence import Usage
from geness_protocols.wording import tr

FACTS = HostFacts(
    title="Claude Code",
    mcp_client_name="claude-code",
    form_layout=ScrollingForm(line_width=48),
    session_variables=(
        "CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_MESSAGING_", "CLAUDE_PLUGIN_",
        "CLAUDE_PROJECT_DIR",
    ),
    convention_files=("CLAUDE.md", ".claude/CLAUDE.md"),
    self_loaded_convention_files=(),
    readers_need_sandbox=False,
    read_only_paths=(".claude", ".mcp.json"),
    placeholders=(
        ".bash_profile", ".bashrc", ".claude", ".gitconfig", ".gitmodules", ".idea", ".mcp.json", ".profile",
        ".ripgreprc", ".vscode", ".zprofile", ".zshrc",
    ),
    litter=("**/.claude/.cc-writes", "**/.claude/settings.local.json"),
    marketplace_file=".claude-plugin/marketplace.json",
)  # fmt: skip

# `--restricted` keeps out the user's plugins, hooks and settings, and with them CLAUDE.md and how they log in.
_COMMON_FLAGS = (
    "-p", "--output-format", "stream-json", "--verbose", "--restricted", "--strict-mcp-config",
    "--disable-slash-commands", "--no-session-persistence", "--permission-prompts", "none",
)  # fmt: skip
_WORKER_FLAGS = ("--permission-mode", "acceptEdits", "--allowedTools", "Bash")
_READER_FLAGS = ("--permission-mode", "dontAsk")
_KEPT_USER_SETTINGS = ("model", "apiKeyHelper", "env", "awsAuthRefresh", "awsCredentialExport", "forceLoginMethod")
_DOTENV_FILES = (".env", ".env.local")
_RULE_WITH_RELATIVE_PATH = re.compile(r"(?P<tool>Read|Edit|Write|Glob|Grep)\((?P<path>/(?!/).*)\)")
_MENTION = re.compile(r'(?<![\w\\])@("[^"\n\0]+"|[^\s\0]+)')

# The codes in the `error` field of an assistant event.
_CAUSES_BY_ERROR_CODE = {
    "authentication_failed": Cause.LOGGED_OUT,
    "billing_error": Cause.USAGE_LIMIT,
    "rate_limit": Cause.USAGE_LIMIT,
    "model_not_found": Cause.UNKNOWN_MODEL,
    "server_error": Cause.SERVER_ERROR,
    "overloaded": Cause.SERVER_ERROR,
}


class Claude(HostAdapter):
    def __init__(self, call: AgentCall, program: str, model: str | None) -> None:
        super().__init__("claude", call)
        self._program = program
        self._model = model
        self._result: dict[str, Any] = {}
        self._error_code = ""
        self._tool_calls = 0

    def launch(self, scratch: Path) -> Launch:
        settings_file = scratch / "settings.json"
        settings_file.write_text(json.dumps(_settings(self.call, settings_file)))

        argv = [self._program, *_COMMON_FLAGS]
        argv += _WORKER_FLAGS if self.call.writes else _READER_FLAGS
        argv += ["--tools", ",".join(_tools(self.call))]
        argv += ["--settings", str(settings_file)]
        argv += ["--json-schema", json.dumps(with_names_for_models(self.call.schema))]
        if self._model:
            argv.append(f"--model={self._model}")

        # By default it retries even a wrong key for three minutes.
        env = {"CLAUDE_CODE_MAX_RETRIES": os.environ.get("CLAUDE_CODE_MAX_RETRIES", "4")}
        prompt = _escape_file_mentions(self.call.prompt, self.call.root)
        return Launch(argv, prompt.encode(), env)

    def handle_event(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "assistant":
                self._error_code = str(event.get("error", ""))
                for block in event["message"]["content"]:
                    if block["type"] == "tool_use" and block["name"] != "StructuredOutput":
                        self._handle_tool_call(block)
            case "user":
                for block in event["message"]["content"]:
                    if block["type"] == "tool_result":
                        self.activity.edit_finished(block["tool_use_id"], succeeded=not block.get("is_error"))
            case "result":
                self._result = event
                self.finished = True
                self.reply = event.get("structured_output") or find_json_object(event.get("result") or "")
                self.usage = _usage(event)

    def _handle_tool_call(self, block: dict[str, Any]) -> None:
        self._tool_calls += 1
        match block:
            case {"name": "Edit" | "Write", "input": {"file_path": str(path)}}:
                self.activity.edit_started(block["id"], [path])
            case {"name": "Bash", "input": {"command": str(command)}}:
                self.activity.command_started(command)

    def diagnose(self, ended: Ended, stderr: str) -> AgentFailure | None:
        # The exit code and the result's `subtype` both say success in several cases that are failures.
        result = self._result
        used_tools = self._tool_calls > 0
        if not result:
            message = stderr or tr("exit {code}, with no result", code=ended.code)
            return AgentFailure(guess_cause(message), message, may_have_worked=used_tools)
        if result.get("subtype") == "error_max_structured_output_retries":
            return None  # The caller treats this as a bad reply.

        message = str(result.get("result") or result.get("errors") or stderr)
        if result.get("stop_reason") == "refusal":
            return AgentFailure(Cause.REFUSAL, message)
        if result.get("terminal_reason") == "prompt_too_long":
            return AgentFailure(Cause.PROMPT_TOO_LONG, message, may_have_worked=used_tools)
        if result.get("terminal_reason") == "api_error":
            cause = _CAUSES_BY_ERROR_CODE.get(self._error_code) or guess_cause(message)
            return AgentFailure(cause, message)
        if result.get("is_error"):
            return AgentFailure(guess_cause(message), message, may_have_worked=used_tools)

        denials = result.get("permission_denials")
        if self.call.writes and isinstance(denials, list) and len(denials) >= max(1, self._tool_calls):
            return AgentFailure(Cause.PERMISSION_DENIED, tr("every tool that it tried was denied"))
        return None


def _tools(call: AgentCall) -> list[str]:
    tools = ["Read", "Glob", "Grep"]
    if call.writes:
        tools += ["Edit", "Write", "Bash"]
    if call.subagents:
        tools.append("Agent")
    return tools


def _usage(result: dict[str, Any]) -> Usage:
    counts = result.get("usage") or {}
    input_tokens = sum(count for name, count in counts.items() if name.endswith("input_tokens"))
    return Usage(
        input_tokens=input_tokens,
        output_tokens=counts.get("output_tokens", 0),
        microdollars=round(result.get("total_cost_usd", 0) * 1e6),
    )


def _escape_file_mentions(prompt: str, root: Path) -> str:
    """Escapes each `@path` that Claude Code would replace with that file's content."""

    def escape(mention: re.Match[str]) -> str:
        unquoted = mention[1].strip('"')
        without_suffix = re.sub(r"#.*|\W+$", "", mention[1])
        for name in (unquoted, without_suffix):
            if name and os.path.exists(root / os.path.expanduser(name)):
                return "\\" + mention[0]
        return mention[0]

    return _MENTION.sub(escape, prompt)


def _settings(call: AgentCall, settings_file: Path) -> dict[str, Any]:
    # The settings file is hidden too, because the user's `env` setting may hold a key.
    hidden = [home(), settings_file, *call.hidden]
    read_only = [call.root / ".geness", *git.own_folders(call.root), home()]

    denied = [f"Read(**/{name})" for name in _DOTENV_FILES]
    denied += [_path_rule("Read", path) for path in [home(), *call.hidden]]
    denied += [_path_rule("Edit", path) for path in read_only]
    denied += _users_deny_rules(call.root)
    settings = _user_settings() | {"permissions": {"deny": denied}}
    if call.writes and call.sandboxed:
        settings["sandbox"] = _sandbox_settings(call, hidden)
    if call.writes and call.execution:
        settings["hooks"] = _permission_hook(call.root, call.execution)
    return settings


def _path_rule(tool: str, path: Path) -> str:
    """Returns a permission rule for a file, or for a folder and all that it holds."""
    pattern = _escaped(path)
    if not path.is_file():
        pattern += "/**"
    # An absolute path begins with two slashes. With one, the rule silently protects nothing.
    return f"{tool}(/{pattern})"


def _sandbox_settings(call: AgentCall, hidden: list[Path]) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in call.hidden_variables]},
        "filesystem": {
            "denyRead": [str(path.resolve()) for path in hidden],
            # The sandbox inherits the Read rules, but a project's tests may need to load these files.
            "allowRead": [f"{call.root}/**/{name}" for name in _DOTENV_FILES],
            "allowWrite": [str(path) for path in call.writable],
        },
    }
    if call.network:
        settings["network"] = {"allowedDomains": ["*"]}
    return settings


def _permission_hook(root: Path, execution: Execution) -> dict[str, Any]:
    # Claude Code's own configuration can run commands in the user's next session, so it is never approved.
    own_configuration = tuple(f"**/{path}" for path in FACTS.read_only_paths)
    execution = execution.replace(forbidden_scope=execution.forbidden_scope + own_configuration)

    # The hook runs in the project and outside the sandbox. -E and -P keep the project's modules off its path.
    argv = [sys.executable, "-E", "-P", "-m", "geness.agents.claude_permission_hook"]
    argv += [str(root.resolve()), execution.model_dump_json()]
    hook = {"type": "command", "command": shlex.join(argv)}
    return {"PermissionRequest": [{"matcher": "Edit|Write", "hooks": [hook]}]}


def _config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def _user_settings() -> dict[str, Any]:
    """Returns the user's settings for their model and login, which `--restricted` would drop."""
    with suppress(OSError, ValueError, AttributeError):
        settings = json.loads((_config_folder() / "settings.json").read_bytes())
        return {key: value for key, value in settings.items() if key in _KEPT_USER_SETTINGS}
    return {}


def _users_deny_rules(root: Path) -> list[str]:
    """Returns the rules that forbid something in the user's and the project's settings, which `--restricted` drops."""
    sources = {
        _config_folder() / "settings.json": _config_folder(),
        root / ".claude/settings.json": root,
        root / ".claude/settings.local.json": root,
    }
    rules = []
    for file, folder in sources.items():
        with suppress(OSError, ValueError, LookupError, TypeError):  # Claude Code passes over a damaged file too.
            denied = json.loads(file.read_bytes())["permissions"]["deny"]
            rules += [_anchored(rule, folder) for rule in denied if isinstance(rule, str)]
    return rules


def _anchored(rule: str, folder: Path) -> str:
    """A path with one leading slash starts where its settings come from, so a copy of the rule names that folder."""
    relative = _RULE_WITH_RELATIVE_PATH.fullmatch(rule)
    if relative is None:
        return rule
    return f"{relative['tool']}(/{_escaped(folder)}{relative['path']})"


def _escaped(path: Path) -> str:
    return re.sub(r"([*?\[\]\\])", r"\\\1", str(path.resolve()))


def create_adapter(call: AgentCall, program: str, model: str | None) -> HostAdapter:
    return Claude(call, program, model)


def login_files() -> tuple[Path, ...]:
    folder = _config_folder()
    return folder / ".credentials.json", folder / "settings.json", folder / ".claude.json", Path.home() / ".claude.json"


def model_key_variables() -> tuple[str, ...]:
    return (
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_AWS_API_KEY",
        "ANTHROPIC_CUSTOM_HEADERS",
        "ANTHROPIC_FOUNDRY_API_KEY",
        "ANTHROPIC_FOUNDRY_AUTH_TOKEN",
        "AWS_BEARER_TOKEN_BEDROCK",
        "CLAUDE_CODE_OAUTH_REFRESH_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
    )


def is_logged_in(program: str) -> bool:
    settings = {key: value for key, value in _user_settings().items() if key == "apiKeyHelper"}
    return run_host_command(program, "--restricted", "--settings", json.dumps(settings), "auth", "status").succeeded


def sandbox_error(program: str) -> str | None:
    if error := sandbox.probe_error():
        return error
    if sys.platform != "darwin" and shutil.which("socat") is None:
        return tr("socat is not installed")
    return None


def marketplace(source: str, description: str) -> dict[str, Any]:
    return {
        "name": MARKETPLACE_NAME,
        "owner": {"name": "Geness"},
        "description": description,
        "plugins": [{"name": PLUGIN_NAME, "source": source, "description": description}],
    }


def install_commands(marketplace_folder: Path) -> list[Arguments]:
    return [
        ("plugin", "marketplace", "add", str(marketplace_folder)),
        ("plugin", "marketplace", "update", MARKETPLACE_NAME),
        ("plugin", "install", PLUGIN_ID),
        ("plugin", "update", PLUGIN_ID),
    ]


def uninstall_commands() -> list[Arguments]:
    return [("plugin", "uninstall", PLUGIN_ID), ("plugin", "marketplace", "remove", MARKETPLACE_NAME)]


def installed_plugin_version(program: str) -> str | None:
    listing = run_host_command(program, "plugin", "list", "--json")
    with suppress(ValueError, TypeError, AttributeError):
        for plugin in json.loads(listing.output):
            if plugin.get("id") == PLUGIN_ID:
                return str(plugin.get("version"))
    return None
