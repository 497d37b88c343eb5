"""The parts of a file that run tests, in files that also hold much else."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from geness import runners

Parts = dict[str, Any]

_TEST_NAME = re.compile(r"(?<![a-z])(pre|post)?(tests?|e2e)(?![a-z])", re.I)
_JUDGING = re.compile(
    r"(?<![a-z])(tests?|checks?|verify|validate|lint|typecheck|ci|e2e|smoke|spec|accept(ance)?|assert|diff|cmp|grep)"
    r"(?![a-z])",
    re.I,
)
_EXCUSE = re.compile(r"(?:\|\||;) *(?:true|:|exit 0)\s*$|^\t@?-", re.M)
_ONLY_TALK = re.compile(r"(?:\s*@?(?:echo|printf|true|exit 0|:)[^\n;&|>]*+[\n;&]*+)*+\s*")
_COMPILED = re.compile(r" +(?![\w/.-]*test)[\w/.-]+\.(?:c|cc|cpp|h|hpp|o)\b")
_RULE = re.compile(r"^([^\s#=:][^#=:\n]*)::?(?!=)(.*(?:\n(?:\t.*|#.*|))*)", re.M)
_ASSIGNMENT = re.compile(r"^(?:override +|export +|define +)*([\w.]+) *(?:[:?+!]*=.*|\n(?s:.*?)^endef)", re.M)
_MAKE_SETTING = re.compile(
    r"^(?:(?:[-s]?include|ifn?eq|ifn?def|\.IGNORE|\.ONESHELL|\.DEFAULT)\b|% *:"
    r"|(?:un)?export *(?:$|PY|NODE|GO|CARGO|npm)).*",
    re.M,
)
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


def judges(name: str, body: str, called: Collection[str]) -> bool:
    """Whether a target or script runs tests, or does the judging for a check that calls it."""
    runs_tests = _TEST_NAME.search(name) or (runners.invoked_in(body) and "install" not in body)
    return bool(runs_tests or (name in called and _JUDGING.search(f"{name} {body}")))


def _recipes(bodies: dict[str, str], judging: Collection[str], called: Collection[str]) -> Parts:
    """Any other recipe that a check calls is the program under test, and only has to keep doing something."""
    working = [
        name
        for name, body in bodies.items()
        if name in called and name not in judging and not (_EXCUSE.search(body) or _ONLY_TALK.fullmatch(body))
    ]
    return {f"run.{name}": _COMPILED.sub("", bodies[name]) for name in judging} | {f"does.{n}": True for n in working}


def _of_makefile(text: str, _: tuple[str, ...], called: Collection[str]) -> Parts:
    rules = {target: body for target, body in make_rules(text).items() if not target.startswith(".")}
    spelled = {target: body + "".join(make_variables(text, body).values()) for target, body in rules.items()}
    judging = [target for target in rules if judges(target, spelled[target], called)]
    found = _recipes(rules, judging, called)
    needs = {target: rules[target].partition("\n")[0].split() for target in rules if target in called}
    leading = {*judging, *(target for target in needs if set(needs[target]) & set(judging))}
    found |= {f"does.{target}.{need}": True for target in needs for need in needs[target] if need in leading}
    used = [name for name in called if name.startswith("$")]
    if used:
        variables = make_variables(text, " ".join(used))
        found |= {f"variable.{name}": _COMPILED.sub("", value) for name, value in variables.items()}
        found |= {f"setting.{line}": True for line in _MAKE_SETTING.findall(text)}
    return found | ({"first": next(iter(rules))} if used and rules and "" in called else {})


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


def _of_ini(text: str, keys: tuple[str, ...], _: Collection[str]) -> Parts:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return _chosen({name: dict(parser[name]) for name in parser.sections()}, keys)


def _of_package(text: str, keys: tuple[str, ...], called: Collection[str]) -> Parts:
    data = json.loads(text or "{}")
    scripts = {name: str(body) for name, body in dict(data.get("scripts") or {}).items()}
    judging = [name for name, body in scripts.items() if judges(name, body, called)]
    return _chosen(data, keys) | _recipes(scripts, judging, called)


def _block(text: str, start: int) -> str:
    """From `start` to the brace that closes the first one after it."""
    depth = 0
    for brace in re.finditer(r"[{}]", text[start:]):
        depth += 1 if brace[0] == "{" else -1
        if depth <= 0:
            return "".join(text[start : start + brace.end()].split())
    return text[start:]


def _of_rust(text: str, *_: Collection[str]) -> Parts:
    tests = re.finditer(r"(?:#\[[^\]\n]*\]\s*)*#\[(?:\w+::)?test\b[^{]*?fn (\w+)", text)
    return {f"run.{test[1]}": _block(text, test.start()) for test in tests}


def _of_script(text: str, keys: tuple[str, ...], _: Collection[str]) -> Parts:
    blocks = (found for key in (*keys, "alias") for found in re.finditer(rf"\b{key}\s*[:,]", text))
    return {f"{number}": _block(text, found.start()) for number, found in enumerate(blocks) if "test" in text}


_READERS: dict[str, Callable[[str, tuple[str, ...], Collection[str]], Parts]] = {
    ".toml": lambda text, keys, _: _chosen(tomllib.loads(text), keys),
    ".cfg": _of_ini,
    ".ini": _of_ini,
    ".json": _of_package,
    ".rs": _of_rust,
    ".mk": _of_makefile,
    "": _of_makefile,
}


def parts(path: str, text: str, called: Collection[str] = ()) -> Parts:
    """A key that begins with `run.` is a target, script or test, which does nothing until it is called."""
    try:
        return _READERS.get(PurePosixPath(path).suffix, _of_script)(text, sections(path), called)
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        return {"run.unreadable": text}


def changed(path: str, old: str, new: str, called: Collection[str]) -> bool:
    """`called` holds the targets and scripts that the checks reach in this file, and the variables of those."""
    before, after = parts(path, old, called), parts(path, new, called)
    before.pop("run.unreadable", None)

    def matters(key: str) -> bool:
        kind, _, name = key.partition(".")
        if kind != "run":
            return kind != "does"
        # The task may supply the very target that its check calls, if that target does run tests.
        return name in called and (name.startswith(("pre", "post")) or not runners.invoked_in(after[key]))

    return any(map(matters, after.keys() - before.keys())) or any(after.get(key) != before[key] for key in before)
