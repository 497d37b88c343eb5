"""Reads and edits the user's config file and the project's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from geness.documents.text_files import read_text
from geness.documents.yaml.editor import patch_yaml, rewrite_yaml
from geness.documents.yaml.reader import YamlDocument
from geness.documents.yaml.writer import dump_yaml
from geness.store.files import project_path
from geness.store.home import home
from geness_protocols.config import ProjectConfig, UserConfig

PROJECT_CONFIG = ".geness/config.yaml"


def user_path() -> Path:
    return home() / "config.yaml"


def user_config(text: str | None = None) -> UserConfig:
    """Returns the user's config, from their file or else from the `text` that is about to replace it."""
    path = user_path()
    if text is None:
        text = _read_if_present(path, str(path))
    return YamlDocument.of_yaml(text, str(path)).model(UserConfig)


def project_config(root: Path) -> ProjectConfig:
    text = _read_if_present(project_path(root, PROJECT_CONFIG), PROJECT_CONFIG)
    return YamlDocument.of_yaml(text, PROJECT_CONFIG).model(ProjectConfig)


def with_setting(path: Path, key: str, value: Any) -> str:
    """Returns the text of a config file with one dotted key set. The file itself is not changed."""
    name = str(path)
    text = _read_if_present(path, name)
    old = YamlDocument.of_yaml(text, name).data
    new = _with_value(old, key.split("."), value)
    patched = patch_yaml(text, old, new)
    expected = YamlDocument.of_yaml(dump_yaml(new), name).data
    if YamlDocument.of_yaml(patched, name).data == expected:
        return patched
    return rewrite_yaml(text, new)


def _read_if_present(path: Path, name: str) -> str:
    if not path.exists():
        return ""
    return read_text(path, name)


def _with_value(data: Any, keys: Sequence[str], value: Any) -> Any:
    """Returns a copy of nested dictionaries, with `value` at the end of the path `keys`."""
    if not keys:
        return value
    if not isinstance(data, dict):
        data = {}
    first_key = keys[0]
    return data | {first_key: _with_value(data.get(first_key), keys[1:], value)}
