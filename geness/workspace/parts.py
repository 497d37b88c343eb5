"""The parts of a file that run tests, in files that also hold much else."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from geness_protocols import runners

Parts = dict[str, Any]

JUDGING_NAME = re.compile(r"(?<![a-z])(tests?|checks?|verify|lint|ci|e2e|smoke|spec|accept(ance)?)(?![a-z])", re.I)
_RULE = re.compile(r"^([^\s#=:][^#=:\n]*)::?(?!=)(.*(?:\n(?:\t.*|#.*|))*)", re.M)
_ASSIGNMENT = re.compile(r"^(?:override +|export +)*([\w.]+) *[:?+!]*=.*", re.M)
_MAKE_SETTING = re.compile(r"^(?:[-s]?include|export|unexport|ifn?eq|ifn?def|define|\.IGNORE|\.ONESHELL)\b.*", re.M)
_MAKE_VARIABLES = ("SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".DEFAULT_GOAL", ".RECIPEPREFIX", "PATH")


def sections(path: str) -> tuple[str, ...]:
    name = PurePosixPath(path).name
    known = runners.every(lambda runner: runner.sections.items())
    return tuple(key for pattern, keys in known if fnmatchcase(name, pattern) for key in keys)


def make_rules(text: str) -> dict[str, str]:
    """Each target's prerequisites and recipe, without comments."""
    rules: dict[str, str] = {}
    for targets, body in _RULE.findall(text.replace("\r\n", "\n").replace("\\\n", " ")):
        recipe = "\n".join(line.rstrip() for line in body.split("\n") if line.strip() and not line.startswith("#"))
        for target in targets.split():
            rules[target] = rules.get(target, "") + recipe.partition(" ##")[0] + "\n" + recipe.partition("\n")[2]
    return rules


def make_variables(text: str, used_in: str) -> dict[str, str]:
    """The assignments that some recipes rest on, however indirectly."""
    lines: dict[str, str] = {}
    for found in _ASSIGNMENT.finditer(text.replace("\r\n", "\n").replace("\\\n", " ")):
        lines[found[1]] = lines.get(found[1], "") + found[0] + "\n"
    names = [*_MAKE_VARIABLES, *re.findall(r"\$[({](\w+)", used_in)]
    for name in names:
        names += [inner for inner in re.findall(r"\$[({](\w+)", lines.get(name, "")) if inner not in names]
    return {name: lines[name] for name in names if name in lines}


def _of_makefile(text: str, _: tuple[str, ...]) -> Parts:
    judging = {
        target: body
        for target, body in make_rules(text).items()
        if not target.startswith(".")
        and (JUDGING_NAME.search(target) or runners.invoked_in(body + "".join(make_variables(text, body).values())))
    }
    if not judging:
        return {}
    first = next(target for target in make_rules(text) if not target.startswith("."))
    settings = {"settings": _MAKE_SETTING.findall(text), "variables": make_variables(text, "\n".join(judging.values()))}
    return {f"run.{target}": body for target, body in judging.items()} | settings | {"run.": first in judging}


def _flat(data: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(data, dict) and data:
        for key, value in data.items():
            yield from _flat(value, f"{path}.{key}" if path else key)
    else:
        yield path, data


def _chosen(data: Any, keys: tuple[str, ...]) -> Parts:
    return {
        key: value for key, value in _flat(data) if any(fnmatchcase(key, k) or fnmatchcase(key, f"{k}.*") for k in keys)
    }


def _of_ini(text: str, keys: tuple[str, ...]) -> Parts:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return _chosen({name: dict(parser[name]) for name in parser.sections()}, keys)


def _of_package(text: str, keys: tuple[str, ...]) -> Parts:
    data = json.loads(text or "{}")
    scripts = dict(data.get("scripts") or {})
    judging = {
        name: body for name, body in scripts.items() if JUDGING_NAME.search(name) or runners.invoked_in(str(body))
    }
    chosen = _chosen(data, keys) | {f"scripts.{name}": body for name, body in judging.items()}
    return {re.sub(r"^scripts\.(?!\w*install$)", "run.", key): value for key, value in chosen.items()}


def _block(text: str, start: int) -> str:
    """From `start` to the brace that closes the first one after it."""
    depth = 0
    for brace in re.finditer(r"[{}]", text[start:]):
        depth += 1 if brace[0] == "{" else -1
        if depth <= 0:
            return "".join(text[start : start + brace.end()].split())
    return text[start:]


def _of_rust(text: str, _: tuple[str, ...]) -> Parts:
    tests = re.finditer(r"(?:#\[[^\]\n]*\]\s*)*#\[(?:\w+::)?test\b[^{]*?fn (\w+)", text)
    return {f"run.{test[1]}": _block(text, test.start()) for test in tests}


def _of_script(text: str, keys: tuple[str, ...]) -> Parts:
    blocks = (found for key in (*keys, "alias") for found in re.finditer(rf"\b{key}\s*[:,]", text))
    return {f"{number}": _block(text, found.start()) for number, found in enumerate(blocks) if "test" in text}


_READERS: dict[str, Callable[[str, tuple[str, ...]], Parts]] = {
    ".toml": lambda text, keys: _chosen(tomllib.loads(text), keys),
    ".cfg": _of_ini,
    ".ini": _of_ini,
    ".json": _of_package,
    ".rs": _of_rust,
    ".mk": _of_makefile,
    "": _of_makefile,
}


def parts(path: str, text: str) -> Parts:
    """A key that begins with `run.` is a target, script or test, which does nothing until it is called."""
    try:
        return _READERS.get(PurePosixPath(path).suffix, _of_script)(text, sections(path))
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        return {"run.unreadable": text}


def changed(path: str, old: str, new: str, called: frozenset[str]) -> bool:
    """`called` holds the targets and scripts that the checks reach."""
    before, after = parts(path, old), parts(path, new)
    before.pop("run.unreadable", None)
    if "" not in called:  # Only a bare `make` cares which target is first.
        before.pop("run.", None)
    if "settings" in after and "settings" not in before and not called:
        return False  # A first test target, which no check calls.
    added = [key for key in after.keys() - before.keys() if not key.startswith("run.") or key[4:] in called]
    return bool(added) or any(after.get(key) != value for key, value in before.items())
