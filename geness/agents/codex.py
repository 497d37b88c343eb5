"""Codex, as `codex exec --json`."""

import json
from pathlib import Path
from typing import Any

from geness.agents.adapter import AgentCall, HostAdapter, Launch, json_in
from geness.process import process_tree
from geness.process.run import Ended
from geness.store.home import home
from geness_protocols.evidence import Usage
from geness_protocols.lifecycle import Blocker

# Never add `-s`: it silently discards the permission profile.
_ISOLATED = (
    "exec", "--json", "--ephemeral", "--ignore-rules", "--skip-git-repo-check", "--disable", "plugins",
    "--disable", "hooks", "--disable", "apps", "--disable", "unbounded_connection_retries",
)  # fmt: skip


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(inner)}" for key, inner in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


class Codex(HostAdapter):
    def __init__(self, call: AgentCall, program: str, model: str | None) -> None:
        super().__init__("codex", call)
        self._program, self._model = program, model
        self._failed: str | None = None
        self._worked = False

    def _permissions(self) -> dict[str, Any]:
        call = self.call
        hidden = {str(home().resolve()): "deny"}
        if not call.writes:
            return {"extends": ":read-only", "filesystem": hidden}
        granted = {str(path.resolve()): "write" for path in call.writable}
        filesystem = granted | hidden | {":workspace_roots": {".geness": "read"}}
        return {"extends": ":workspace", "filesystem": filesystem, "network": {"enabled": call.network}}

    def launch(self, scratch: Path) -> Launch:
        schema = scratch / "schema.json"
        schema.write_text(json.dumps(self.call.schema))
        settings: dict[str, object] = {
            "approval_policy": "never",
            "agents.enabled": False,
            "mcp_servers.geness": {"command": "true", "enabled": False},
            "shell_environment_policy.exclude": list(process_tree.MODEL_KEYS),
            "default_permissions": "geness",
            "permissions.geness": self._permissions(),
        }
        if self.call.role == "verify":
            settings["project_doc_max_bytes"] = 0  # The worker may have written AGENTS.md.
        argv = [
            self._program,
            *_ISOLATED,
            *(w for key, value in settings.items() for w in ("-c", f"{key}={_toml(value)}")),
        ]
        argv += ["--output-schema", str(schema), *([f"--model={self._model}"] if self._model else []), "-"]
        return Launch(argv, self.call.prompt.encode())

    def hear(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "item.completed" if event["item"]["type"] == "agent_message":
                self.reply = json_in(event["item"]["text"])
            case "item.started" | "item.completed":
                self._worked |= event["item"]["type"] in ("command_execution", "file_change")
            case "turn.completed":
                self.finished = True
                self.usage = Usage(**{key: event["usage"][key] for key in ("input_tokens", "output_tokens")})
            case "turn.failed":
                self.finished, self._failed = True, "no reason given"
                self._failed = str(event["error"]["message"])

    def failure(self, ended: Ended, stderr: str) -> Blocker | None:
        if self._failed is not None:
            return self.unavailable(self._failed)
        if self.finished:
            return None
        return (self.broke_off if self._worked else self.unavailable)(stderr or f"exit {ended.code}, with no result")
