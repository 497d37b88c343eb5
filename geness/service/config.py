"""`gee config`."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from geness.agents import hosts
from geness.documents.configs import project_config, user_config, user_path, with_setting
from geness.documents.yaml_reader import YamlDocument
from geness.problem import Problem, bad_input, clear
from geness.service.answers import Answer
from geness.service.setup import refuse_workers
from geness.store.files import keep
from geness.workspace.identity import find_root
from geness_protocols.lifecycle import Code
from geness_protocols.profile import HOSTS, ROLES

# Every other key decides what may run, or who may approve.
_HARMLESS = ("profile", "hosts.codex.model", "hosts.claude.model", "timeouts.idle_seconds")


def _flat(data: Any, path: str = "") -> dict[str, Any]:
    if not isinstance(data, dict):
        return {path: data}
    return {name: value for key in data for name, value in _flat(data[key], f"{path}.{key}".lstrip(".")).items()}


def _spelled(value: Any) -> str:
    """As `gee config set` takes it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _settings(root: str | Path | None) -> dict[str, Any]:
    config = user_config()
    settings = config.model_dump(mode="json", exclude={"schema_version"})
    settings["roles"] = {role: settings["roles"].get(role) or "none" for role in ROLES}
    with suppress(Problem):
        root = find_root(root)
    if isinstance(root, Path):
        settings["profile"] = project_config(root).profile or config.profile
    return settings


def show(root: str | Path | None, key: str | None = None) -> Answer:
    settings: Any = _settings(root)
    if key is None:
        found = [(f"{host} found", hosts.program(host, user_config()) or "no") for host in HOSTS]
        rows = [(name, "default" if value is None else _spelled(value)) for name, value in _flat(settings).items()]
        return clear(
            config=settings, details=[*rows, *found, ("file", str(user_path()))], next="gee config set KEY VALUE"
        )
    for part in key.split("."):
        if not isinstance(settings, dict) or part not in settings:
            raise bad_input(f"{key} is no setting.", next="gee config")
        settings = settings[part]
    return clear(config={key: settings}, text=_spelled(settings))


def change(root: str | Path | None, key: str, value: str, at_terminal: bool) -> Answer:
    refuse_workers()
    parsed = YamlDocument.of_yaml(f"value: {value}", "the value").data["value"] if value[:1] in ("[", "{") else value
    text = with_setting(user_path(), key, {"true": True, "false": False, "null": None}.get(value, parsed))
    try:
        user_config(text)
    except Problem as problem:
        causes = (re.sub(r"^.*?:\d+: ", "", reason) for reason in problem.reasons)  # That line was never written.
        raise bad_input(*causes, next="gee config") from None
    if key == "schema_version":
        raise bad_input(f"{key} is no setting.", next="gee config")
    if key not in _HARMLESS and not at_terminal:
        raise Problem(Code.USER_APPROVAL_REQUIRED, f"{key} changes only at a terminal, or by editing {user_path()}.")
    keep(user_path().resolve(), text.encode())
    answer = show(root, key)
    overridden = key == "profile" and answer["config"][key] != user_config().profile
    return answer | (
        {"warnings": ["This project names its own profile. Change that with `gee setup --profile`."]}
        if overridden
        else {}
    )
