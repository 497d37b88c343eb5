"""Finds the parts that run tests in files that also hold much else, and says which of those parts differ."""

import json
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Literal

from geness import runners
from geness.project.makefiles import MAKEFILES, Makefile, parse_makefile
from geness.project.shell_syntax import parse_shell
from geness.proof.changes.command_expansion import DEFAULT_TARGET, package_scripts
from geness.proof.changes.js_config import JS_ENDINGS, find_settings
from geness.proof.changes.task_names import judges
from geness.runners.formats.ini import parse_ini

_C_ENDINGS = (".c", ".cc", ".cpp", ".h", ".hpp", ".o")


@dataclass(frozen=True)
class _Section:
    """One part of a file. Changing or removing it always counts, and its kind says whether adding it does.

    A `setting` takes effect as soon as it is there. A `task` is a target or script that judges, and does nothing until
    it is called. A `step` is something that a check relies on being done, so it can only be lost.
    """

    kind: Literal["setting", "task", "step"]
    description: str
    task_name: str = ""


_Contents = dict[_Section, object]


def changed_sections(
    path: str, old: str, new: str, called: Collection[str], unused: Collection[str] = ()
) -> tuple[str, ...]:
    """Names the parts that run tests and that differ between two versions of a file, such as "the `test` script".

    `called` is this file's entry in `ExpandedCommand.called`: the targets and scripts that the checks reach in it.
    """
    keys = runners.sections(path, unused)
    before = _contents(path, old, keys, called)
    after = _contents(path, new, keys, called)
    different = []
    for section, content in before.items():
        if section not in after or after[section] != content:
            different.append(section.description)
    for section, content in after.items():
        if section not in before and _addition_counts(section, content, called):
            different.append(section.description)
    return tuple(dict.fromkeys(different))


def _addition_counts(section: _Section, content: object, called: Collection[str]) -> bool:
    match section.kind:
        case "setting":
            return True
        case "step":
            return False
        case "task":
            if section.task_name not in called:
                return False
            # The work may supply the very target that its check calls, provided that the target does run tests.
            is_hook = section.task_name.startswith(("pre", "post"))
            return is_hook or not runners.invoked_in(str(content))


def _contents(path: str, text: str, keys: tuple[str, ...], called: Collection[str]) -> _Contents:
    """A file that can't be parsed has no sections, so breaking a file counts as removing all of them."""
    file = PurePosixPath(path)
    try:
        if file.suffix == ".toml":
            return _settings(tomllib.loads(text), keys)
        if file.suffix in (".cfg", ".ini"):
            return _settings(parse_ini(text), keys)
        if file.suffix == ".json":
            return _settings(json.loads(text), keys) | _script_sections(package_scripts(text), called)
    except (ValueError, RecursionError):
        return {}
    if file.suffix in JS_ENDINGS:
        return _js_sections(text, keys)
    # A file of any name is a Makefile if make includes it.
    if called or file.name in MAKEFILES or file.suffix == ".mk":
        return _makefile_sections(parse_makefile(text), called)
    if keys:
        return {_Section("setting", "the whole file"): text}
    return {}


def _flattened(data: object, prefix: str = "") -> Iterator[tuple[str, object]]:
    """Yields each value in nested tables, under its dotted key."""
    if not isinstance(data, dict) or not data:
        yield prefix.removesuffix("."), data
        return
    for key, value in data.items():
        yield from _flattened(value, f"{prefix}{key}.")


def _settings(data: object, keys: tuple[str, ...]) -> _Contents:
    patterns = [*keys, *(f"{key}.*" for key in keys)]
    contents: _Contents = {}
    for key, value in _flattened(data):
        if key not in runners.HARMLESS_KEYS and any(fnmatchcase(key, pattern) for pattern in patterns):
            contents[_Section("setting", f"the `{key}` setting")] = value
    return contents


def _js_sections(text: str, keys: tuple[str, ...]) -> _Contents:
    # An alias can swap the code under test, but only matters in a config that the tests use.
    if "test" not in text:
        return {}
    tokens: dict[str, list[tuple[str, ...]]] = {}
    for setting in find_settings(text, (*keys, "alias")):
        tokens.setdefault(setting.name, []).append(setting.tokens)
    return {_Section("setting", f"the `{name}` setting"): content for name, content in tokens.items()}


def _script_sections(scripts: Mapping[str, str], called: Collection[str]) -> _Contents:
    contents: _Contents = {}
    for name, body in scripts.items():
        description = f"the `{name}` script"
        if judges(name, body, called):
            contents[_Section("task", description, name)] = _without_c_sources(body)
        elif name in called and _does_work([body]):
            contents[_Section("step", description)] = True
    return contents


def _makefile_sections(makefile: Makefile, called: Collection[str]) -> _Contents:
    contents: _Contents = {}
    judging = [target for target in makefile.targets if judges(target, makefile.with_definitions(target), called)]
    for target in makefile.targets:
        rule = makefile.rules[target]
        description = f"the `{target}` target"
        if target in judging:
            contents[_Section("task", description, target)] = _without_c_sources(rule.text)
        elif target in called and _target_does_work(makefile, target):
            contents[_Section("step", description)] = True
    for target, prerequisite in _routes_to(judging, makefile, called):
        contents[_Section("step", f"the `{prerequisite}` prerequisite of the `{target}` target")] = True
    return contents | _makefile_settings(makefile, called)


def _routes_to(judging: Collection[str], makefile: Makefile, called: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yields each called target with those of its prerequisites that judge, or that depend on a target that does."""
    prerequisites = {}
    for target in makefile.targets:
        if target in called:
            written = makefile.rules[target].prerequisites
            prerequisites[target] = [*written, *makefile.expand(" ".join(written))]
    leading = list(judging)
    for reached in leading:
        for target, needed in prerequisites.items():
            if reached not in needed:
                continue
            yield target, reached
            if target not in leading:
                leading.append(target)


def _makefile_settings(makefile: Makefile, called: Collection[str]) -> _Contents:
    """Variables and directives matter only where a check calls a recipe that judges."""
    references = [name for name in called if name.startswith("$")]
    if not references:
        return {}
    contents: _Contents = {}
    for name in makefile.variables_used(" ".join(sorted(references))):
        if definition := makefile.definition(name):
            contents[_Section("setting", f"the `{name}` variable")] = _without_c_sources(definition)
    for line in makefile.global_lines:
        contents[_Section("setting", f"the line `{line}`")] = True
    if DEFAULT_TARGET in called and makefile.targets:
        contents[_Section("setting", "the default target")] = makefile.targets[0]
    return contents


def _target_does_work(makefile: Makefile, target: str) -> bool:
    rule = makefile.rules[target]
    return not rule.ignores_errors and _does_work(makefile.shell_lines(target), bool(rule.prerequisites))


def _does_work(lines: list[str], has_prerequisites: bool = False) -> bool:
    """A called target or script that doesn't judge is under test. It may change, but must stay able to fail."""
    scripts = [parse_shell(line) for line in lines]
    if any(script.ignores_failure for script in scripts):
        return False
    return has_prerequisites or not all(script.only_prints for script in scripts)


def _without_c_sources(text: str) -> str:
    """A C project lists its sources in the recipe that builds its tests, and adding one there is ordinary work."""
    lines = []
    for line in text.split("\n"):
        kept = [word for word in line.split(" ") if word and not _is_c_source(word)]
        lines.append(" ".join(kept))
    return "\n".join(lines)


def _is_c_source(word: str) -> bool:
    is_plain_path = all(character.isalnum() or character in "_/.-" for character in word)
    return is_plain_path and word.endswith(_C_ENDINGS) and "test" not in word
