"""Finds the language that the user reads: the one that their config names, or else that of their locale."""

import os
from contextlib import suppress
from typing import Literal

from geness.store.home import home

Language = Literal["en", "ko"]

# In the order in which POSIX gives them effect.
_LOCALE_VARIABLES = ("LC_ALL", "LC_MESSAGES", "LANG")


def user_language() -> Language:
    setting = _setting()
    if setting == "ko":
        return "ko"
    if setting == "en":
        return "en"
    locale = next((os.environ[name] for name in _LOCALE_VARIABLES if os.environ.get(name)), "")
    if locale.partition(".")[0].partition("_")[0] == "ko":
        return "ko"
    return "en"


def _setting() -> str:
    """Returns the config's `language`. A config that can't be read has none, and the next command reports it.

    Loading the YAML parser would double the cost of `gee status`, so the result is kept beside a copy of the config.
    """
    try:
        config = (home() / "config.yaml").read_bytes()
    except OSError:
        return "auto"
    if b"language" not in config:
        return "auto"

    cache_file = home() / "cache" / "language"
    with suppress(OSError):
        setting, _, parsed_config = cache_file.read_bytes().partition(b"\n")
        if parsed_config == config:
            return setting.decode(errors="replace")

    from geness.store.files import write_private

    parsed = _parse_setting(config)
    with suppress(OSError):
        write_private(cache_file, parsed.encode() + b"\n" + config, durable=False)
    return parsed


def _parse_setting(config: bytes) -> str:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        settings = YAML(typ="base").load(config)
    except (YAMLError, RecursionError):
        return "auto"
    if isinstance(settings, dict) and settings.get("language") in ("en", "ko"):
        return str(settings["language"])
    return "auto"
