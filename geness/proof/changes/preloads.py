"""Finds the set-up and config files that a test runner is told to load, by its command or by its own config."""

import json
import posixpath
from collections.abc import Collection, Iterator
from itertools import pairwise

from geness import runners
from geness.project.shell_syntax import SimpleCommand
from geness.proof.changes.command_expansion import ExpandedCommand, Reader, word_pieces
from geness.proof.changes.js_config import JS_ENDINGS, find_settings
from geness.runners import sections
from geness_protocols.agreement.scope import matches

# These options load a file whichever program they are given to, also by way of NODE_OPTIONS.
_NODE_OPTIONS = ("--import", "--require", "--loader", "--test-reporter")
_PROGRAM_OPTIONS = {
    "pytest": ("-c", "--config-file"),
    "jest": ("-c", "--config"),
    "vitest": ("-c", "--config"),
    "mocha": ("-r", "--config", "--file"),
    "--test": ("-r",),
}
_SETUP_KEYS = ("setupFiles", "setupFilesAfterEnv", "globalSetup")


def preloaded_files(command: ExpandedCommand, read: Reader, files: Collection[str]) -> list[str]:
    """Files of which only some sections run tests are left out, because those are compared section by section."""
    if not runners.invoked_in(command.text):
        return []
    named: list[str] = []
    for simple_command in command.commands:
        named.extend(_named_by_options(simple_command))
    folders = {"", *(each.location.folder for each in command.commands if each.location.folder != ".")}
    configs = [path for path in files if posixpath.dirname(path) in folders and _is_config(path)]
    for config in [*configs, *_existing(named, files)]:
        for name in _setup_files(config, read(config)):
            relative = name.removeprefix("<rootDir>/")
            named.append(posixpath.normpath(posixpath.join(posixpath.dirname(config), relative)))
            named.append(posixpath.normpath(relative))
    return [path for path in _existing(named, files) if not sections(path)]


def _is_config(path: str) -> bool:
    return matches(path, runners.CONFIGS) or bool(sections(path))


def _existing(paths: list[str], files: Collection[str]) -> list[str]:
    """JavaScript may name a file without its ending."""
    found = []
    for path in paths:
        spellings = [path, *(path + ending for ending in JS_ENDINGS)]
        found.extend([spelling for spelling in spellings if spelling in files][:1])
    return found


def _named_by_options(command: SimpleCommand) -> Iterator[str]:
    pieces = word_pieces(" ".join([*command.assignments, *command.words]))
    options = set(_NODE_OPTIONS)
    for piece in pieces:
        options.update(_PROGRAM_OPTIONS.get(posixpath.basename(piece), ()))
    for option, value in pairwise(pieces):
        if option in options:
            yield command.location.resolve(value)


def _setup_files(config: str, text: str) -> list[str]:
    if config.endswith(JS_ENDINGS):
        return [name for setting in find_settings(text, _SETUP_KEYS) for name in setting.strings]
    if config.endswith(".json"):
        try:
            return list(_setup_files_in_json(json.loads(text)))
        except (ValueError, RecursionError):
            return []
    return []


def _setup_files_in_json(value: object, under_setup_key: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _setup_files_in_json(inner, key in _SETUP_KEYS)
    elif isinstance(value, list):
        for inner in value:
            yield from _setup_files_in_json(inner, under_setup_key)
    elif isinstance(value, str) and under_setup_key:
        yield value
