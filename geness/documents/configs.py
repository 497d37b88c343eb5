"""The two config files."""

from pathlib import Path
from typing import Any

from geness.documents.yaml_reader import YamlDocument, read_text
from geness.documents.yaml_writer import dumped, patched, rewritten
from geness.store.files import inside
from geness.store.home import home
from geness_protocols.config import ProjectConfig, UserConfig

PROJECT_CONFIG = ".geness/config.yaml"


def user_path() -> Path:
    return home() / "config.yaml"


def text_of(path: Path, name: str) -> str:
    return read_text(path, name) if path.exists() else ""


def user_config(text: str | None = None) -> UserConfig:
    name = str(user_path())
    return YamlDocument.of_yaml(text_of(user_path(), name) if text is None else text, name).model(UserConfig)


def project_config(root: Path) -> ProjectConfig:
    return YamlDocument.of_yaml(text_of(inside(root, PROJECT_CONFIG), PROJECT_CONFIG), PROJECT_CONFIG).model(
        ProjectConfig
    )


def _with(data: Any, keys: list[str], value: Any) -> Any:
    if not keys:
        return value
    data = data if isinstance(data, dict) else {}
    return data | {keys[0]: _with(data.get(keys[0]), keys[1:], value)}


def with_setting(path: Path, key: str, value: Any) -> str:
    """A config file's text with one dotted key set."""
    text = text_of(path, str(path))
    old = YamlDocument.of_yaml(text, str(path)).data
    new = _with(old, key.split("."), value)
    edited = patched(text, old, new)
    same = YamlDocument.of_yaml(edited, str(path)).data == YamlDocument.of_yaml(dumped(new), str(path)).data
    return edited if same else rewritten(text, new)
