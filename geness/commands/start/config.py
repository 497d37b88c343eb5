"""`gee config`: showing and changing the user's settings."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from geness.agents import hosts
from geness.commands.start import profiles, setup_checks
from geness.commands.start.setup import refuse_workers, setup
from geness.commands.task_lookup import Root
from geness.documents.configs import PROJECT_CONFIG, project_config, user_config, user_path, with_setting
from geness.documents.yaml.reader import YamlDocument
from geness.problem import Problem, bad_input, clear
from geness.project.identity import find_root, locate
from geness.reports.answer import Answer, Row
from geness.store import views
from geness.store.files import write_private
from geness_protocols.agreement.profile import HOSTS, PROFILE_CHOICES, ROLES
from geness_protocols.task.lifecycle import Code
from geness_protocols.wording import tr, tr_noop

# Every other key decides what may run or who may approve, so only a person at a terminal can change it.
_HARMLESS_KEYS = ("language", "profile", "timeouts.idle_seconds", *(f"hosts.{host}.model" for host in HOSTS))
_KEYWORDS = {"true": True, "false": False, "null": None}
_FILE_AND_LINE = re.compile(r"^.*?:\d+: ")


def _format_value(value: Any) -> str:
    """Writes a value in the way that `gee config set` takes it."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)


def _parse_value(text: str) -> Any:
    if text in _KEYWORDS:
        return _KEYWORDS[text]
    if text.startswith(("[", "{")):
        return YamlDocument.of_yaml(f"value: {text}", "the value").data["value"]
    return text


def _setting_rows(settings: dict[str, Any], prefix: str = "") -> Iterator[Row]:
    """Yields a row for each setting, under its dotted key."""
    for name, value in settings.items():
        key = prefix + name
        if isinstance(value, dict):
            yield from _setting_rows(value, f"{key}.")
        elif value is None:
            yield key, "default"
        else:
            yield key, _format_value(value)


def _effective_settings(root: Root) -> dict[str, Any]:
    """Returns the user's settings, with the project's own profile if it names one."""
    config = user_config()
    settings = config.model_dump(mode="json", exclude={"schema_version"})
    settings["roles"] = {role: settings["roles"].get(role) or "none" for role in ROLES}
    with suppress(Problem):  # The command also works outside a project.
        root = find_root(root)
    if isinstance(root, Path):
        settings["profile"] = project_config(root).profile or config.profile
    return settings


def _unknown_key(key: str) -> Problem:
    return bad_input(tr("{key} is not a setting.", key=key), next="gee config")


def show(root: Root) -> Answer:
    """It tries each host anew, with no call of a model."""
    settings = _effective_settings(root)
    config = user_config()
    rows = list(_setting_rows(settings))
    states = {host: hosts.probe(host, config) for host in HOSTS}
    for host in HOSTS:
        rows.append((f"{host} found", hosts.program(host, config) or "no"))
        if states[host].stamp:
            rows.append((f"{host} is", setup_checks.check_host(host, states[host], config)["detail"]))
            rows.append((f"{host} can play", ", ".join(profiles.playable_roles(host, states[host], config)) or "none"))
    usable = [name for name in PROFILE_CHOICES if profiles.resolve(name, config, states).profile]
    rows.append((tr_noop("usable profiles"), ", ".join(usable)))
    resolution = profiles.resolve(settings["profile"], config, states)
    chosen = resolution.profile.name if resolution.profile else "none"
    rows.append((tr_noop("new tasks use"), f"{chosen} ({resolution.explanation})" if resolution.obstacles else chosen))
    rows.append(("file", str(user_path())))
    return clear(config=settings, details=rows, next="gee config set KEY VALUE")


def get(root: Root, key: str) -> Answer:
    value: Any = _effective_settings(root)
    for name in key.split("."):
        if not isinstance(value, dict) or name not in value:
            raise _unknown_key(key)
        value = value[name]
    return clear(config={key: value}, text=_format_value(value))


def _validate(config_text: str) -> None:
    try:
        user_config(config_text)
    except Problem as problem:
        # The text was never written to the file, so a line number in it would mislead.
        reasons = [_FILE_AND_LINE.sub("", reason) for reason in problem.reasons]
        raise bad_input(*reasons, next="gee config") from None


def change(root: Root, key: str, value: str, at_terminal: bool) -> Answer:
    refuse_workers()
    config_text = with_setting(user_path(), key, _parse_value(value))
    _validate(config_text)
    if key == "schema_version":
        raise _unknown_key(key)
    if key not in _HARMLESS_KEYS and not at_terminal:
        raise Problem(
            Code.USER_APPROVAL_REQUIRED,
            tr("{key} changes only at a terminal, or by editing {user_path}.", key=key, user_path=user_path()),
        )
    write_private(user_path().resolve(), config_text.encode())

    answer = get(root, key)
    if key == "profile" and answer["config"][key] != user_config().profile:
        answer["warnings"] = [tr("This project names its own profile. To change that, add --project.")]
    return answer


def change_in_project(root: Root, key: str, value: str) -> Answer:
    """Sets the project's profile, if it can be used on this machine."""
    if key != "profile":
        raise bad_input(
            tr(
                "--project sets only the profile. For anything else, edit {project_config}.",
                project_config=PROJECT_CONFIG,
            )
        )
    setup(root, value)
    answer = get(root, key)
    if views.unfinished(locate(root)):
        answer["warnings"] = [
            tr(
                "Unfinished tasks keep their profile. `gee reopen TASK --profile {value}` changes one's, and its"
                " contract then needs a new approval.",
                value=value,
            )
        ]
    return answer
