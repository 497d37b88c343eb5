"""Claude Code, as `claude -p`."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from geness.agents.adapter import AgentCall, HostAdapter, Launch, json_in
from geness.process import process_tree, sandbox
from geness.process.run import Ended
from geness.store.home import home
from geness.workspace import git
from geness_protocols.evidence import Usage
from geness_protocols.lifecycle import Blocker

# `--restricted` keeps out the user's plugins, hooks and settings, and with them CLAUDE.md and how they log in.
_ISOLATED = (
    "-p", "--output-format", "stream-json", "--verbose", "--restricted", "--strict-mcp-config",
    "--disable-slash-commands", "--no-session-persistence", "--permission-prompts", "none",
)  # fmt: skip
_WORKER = ("--permission-mode", "acceptEdits", "--tools", "Read,Edit,Write,Glob,Grep,Bash", "--allowedTools", "Bash")
_READER = ("--permission-mode", "dontAsk", "--tools", "Read,Glob,Grep")
_PASSED_ON = ("model", "apiKeyHelper", "env", "awsAuthRefresh", "awsCredentialExport", "forceLoginMethod")


def user_settings() -> dict[str, Any]:
    path = sandbox.host_logins()[0].with_name("settings.json")
    with suppress(OSError, ValueError, AttributeError):
        return {key: value for key, value in json.loads(path.read_bytes()).items() if key in _PASSED_ON}
    return {}


class Claude(HostAdapter):
    def __init__(self, call: AgentCall, program: str, model: str | None) -> None:
        super().__init__("claude", call)
        self._program, self._model = program, model
        self._result: dict[str, Any] = {}
        self._tools = 0

    def _settings(self) -> dict[str, Any]:
        call = self.call
        # `//` begins an absolute path. With one slash a rule protects nothing, and says nothing.
        kept = [call.root / ".geness", *git.own_folders(call.root), home()]
        rules = [f"Edit(/{_literal(path)}{'' if path.is_file() else '/**'})" for path in kept]
        rules += [f"Read(/{_literal(home())}/**)", "Read(**/.env)", "Read(**/.env.local)"]
        box = {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in process_tree.MODEL_KEYS]},
            "filesystem": {"denyRead": [str(home())], "allowWrite": list(map(str, call.writable))},
        } | ({"network": {"allowedDomains": ["*"]}} if call.network else {})
        return user_settings() | {"permissions": {"deny": rules}} | ({"sandbox": box} if call.writes else {})

    def _inert(self, prompt: str) -> str:
        """Claude would replace `@path` with that file's content."""

        def escaped(mention: re.Match[str]) -> str:
            names = (mention[1].strip('"'), re.sub(r"#.*|\W+$", "", mention[1]))
            found = any(name and os.path.exists(self.call.root / os.path.expanduser(name)) for name in names)
            return "\\" * found + mention[0]

        return re.sub(r'(?<![\w\\])@("[^"\n\0]+"|[^\s\0]+)', escaped, prompt)

    def launch(self, scratch: Path) -> Launch:
        settings = scratch / "settings.json"
        settings.write_text(json.dumps(self._settings()))
        argv = [self._program, *_ISOLATED, *(_WORKER if self.call.writes else _READER), "--settings", str(settings)]
        argv += ["--json-schema", json.dumps(self.call.schema), *([f"--model={self._model}"] if self._model else [])]
        # By default it retries even a wrong key for three minutes.
        retries = {"CLAUDE_CODE_MAX_RETRIES": os.environ.get("CLAUDE_CODE_MAX_RETRIES", "4")}
        return Launch(argv, self._inert(self.call.prompt).encode(), retries)

    def hear(self, event: dict[str, Any]) -> None:
        if event["type"] == "assistant":
            blocks = event["message"]["content"]
            self._tools += sum(block["type"] == "tool_use" and block["name"] != "StructuredOutput" for block in blocks)
        elif event["type"] == "result":
            self._result, self.finished = event, True
            self.reply = event.get("structured_output") or json_in(event.get("result") or "")
            used = event.get("usage") or {}
            self.usage = Usage(
                input_tokens=sum(count for name, count in used.items() if name.endswith("input_tokens")),
                output_tokens=used.get("output_tokens", 0),
                microdollars=round(event.get("total_cost_usd", 0) * 1e6),
            )

    def failure(self, ended: Ended, stderr: str) -> Blocker | None:
        """Its exit code and `subtype` both say success in several cases that are none."""
        result = self._result
        said = str(result.get("result") or result.get("errors") or stderr)
        if not result:
            return (self.broke_off if self._tools else self.unavailable)(stderr or f"exit {ended.code}, with no result")
        if result.get("subtype") == "error_max_structured_output_retries":
            return None
        if result.get("terminal_reason") == "api_error":
            return self.unavailable(f"{result.get('api_error_status') or ''} {said}")
        if result.get("is_error"):
            return (self.broke_off if self._tools else self.unavailable)(said)
        denials = result.get("permission_denials")
        if self.call.writes and isinstance(denials, list) and len(denials) >= max(1, self._tools):
            return self.unavailable("every tool that it tried was denied")
        return None


def _literal(path: Path) -> str:
    return re.sub(r"([*?\[\]\\])", r"\\\1", str(path.resolve()))
