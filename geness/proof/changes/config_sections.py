"""Compares the settings in a config file that also holds much else, such as `pyproject.toml`."""

import json
import tomllib
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from geness import runners
from geness.proof.changes.js_config import JS_ENDINGS, find_settings
from geness.runners.formats.ini import parse_ini


def changed_settings(path: str, old: str, new: str, keys: Collection[str] = ("*",)) -> tuple[str, ...]:
    """Returns the dotted keys that differ between two versions of a file, among those at or under `keys`.

    A file that can't be parsed has no settings, so breaking a file counts as removing all of them.
    """
    before = _settings(path, old, keys)
    after = _settings(path, new, keys)
    return tuple(key for key in before | after if before.get(key) != after.get(key))


def with_settings_from(path: str, text: str, other: str, keys: Collection[str]) -> str | None:
    """Returns a JSON file with some top-level keys as another version has them, or None for any other file."""
    if not path.endswith(".json"):
        return None
    try:
        data = dict(json.loads(text))
        other_data = dict(json.loads(other))
    except (ValueError, TypeError, RecursionError):
        return None
    for key in keys:
        data.pop(key, None)
        if key in other_data:
            data[key] = other_data[key]
    return json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def _settings(path: str, text: str, keys: Collection[str]) -> dict[str, object]:
    suffix = PurePosixPath(path).suffix
    if suffix in JS_ENDINGS:
        return _js_settings(text, keys)
    try:
        data = _parsed(suffix, text)
    except (ValueError, RecursionError):
        return {}
    patterns = [*keys, *(f"{key}.*" for key in keys)]
    settings = {}
    for key, value in _flattened(data):
        if key not in runners.HARMLESS_KEYS and any(fnmatchcase(key, pattern) for pattern in patterns):
            settings[key] = value
    return settings


def _parsed(suffix: str, text: str) -> object:
    if suffix == ".toml":
        return tomllib.loads(text)
    if suffix == ".json":
        return json.loads(text)
    return parse_ini(text)


def _flattened(data: object, prefix: str = "") -> Iterator[tuple[str, object]]:
    """Yields each value in nested tables, under its dotted key."""
    if not isinstance(data, dict):
        yield prefix.removesuffix("."), data
        return
    for key, value in data.items():
        yield from _flattened(value, f"{prefix}{key}.")


def _js_settings(text: str, keys: Collection[str]) -> dict[str, object]:
    # An alias can swap the code under test, but only matters in a config that the tests use.
    if "test" not in text:
        return {}
    tokens: dict[str, list[tuple[str, ...]]] = {}
    for setting in find_settings(text, (*keys, "alias")):
        tokens.setdefault(setting.name, []).append(setting.tokens)
    return dict(tokens)
