"""Matches paths against globs. Both are relative to the project's root."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import compress
from posixpath import normpath
from typing import NamedTuple

import bracex
from wcmatch import glob

from geness_protocols.value import normal
from geness_protocols.wording import tr

MAX_ALTERNATIVES = 256
MAX_GLOBS = 1000

_MAX_LENGTH = 1000
_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX
_BRACE_RANGE = re.compile(r"(-?[0-9]+|[A-Za-z])\.\.(-?[0-9]+|[A-Za-z])")
_ELEVEN_WILDCARDS = re.compile(r"(?:\*+[^*,]+){11}")


def _range_position(end: str) -> int:
    if end.isalpha():
        return ord(end)
    return int(end)


def _count_choices(text_after_brace: str) -> int:
    choices = text_after_brace.count(",") + 1
    brace_range = _BRACE_RANGE.match(text_after_brace)
    if brace_range:
        choices += abs(_range_position(brace_range[2]) - _range_position(brace_range[1]))
    return max(2, choices)


def alternatives(pattern: str) -> int:
    """Returns an upper bound for the number of globs that the braces expand to, without expanding them."""
    count = 1
    for text_after_brace in pattern[:_MAX_LENGTH].split("{")[1:]:
        count *= _count_choices(text_after_brace)
    return count


def flaw(pattern: str) -> str | None:
    """Says why a glob would not mean what it seems to, or would take too long to match."""
    if alternatives(pattern) > MAX_ALTERNATIVES:
        return tr(
            "has braces that pass the limit of {max_alternatives} alternatives. Use * instead",
            max_alternatives=MAX_ALTERNATIVES,
        )
    if len(pattern) > _MAX_LENGTH:
        return tr("is longer than the limit of {max_length:,} characters", max_length=_MAX_LENGTH)
    if _ELEVEN_WILDCARDS.search(pattern):
        return tr("has more than the limit of 10 wildcards")
    if "\\" in pattern:
        return tr("has a backslash. Write / between folders")
    if pattern.startswith("!"):
        return tr("starts with !, which excludes nothing here. Use forbidden_scope")
    if pattern.startswith(("“", "”", "‘", "’")):
        return tr("has curly quotes. Use straight ones")
    return None


class _Glob(NamedTuple):
    """A glob with its braces expanded. Every path that it matches contains the `literal`.

    Compiling and matching a glob are slow, so both are done only for a path that contains the literal.
    """

    literal: str
    pattern: str


def _escape(pattern: str) -> str:
    """Makes brackets literal, since `app/[id]/page.tsx` is a real file name. A flawed glob is literal as a whole."""
    if flaw(pattern):
        return glob.escape(pattern, unix=True)
    return normpath(pattern).replace("[", r"\[").replace("]", r"\]")


def _longest_literal(pattern: str) -> str:
    # A brace range such as {A..z} yields a bracket that is not escaped, so the text after one is not relied on.
    before_brackets = pattern.partition("[")[0]
    pieces: list[str] = re.split(r"[*?/\\]", before_brackets)
    return max(pieces, key=len)


@lru_cache(maxsize=256)
def _expand(patterns: tuple[str, ...]) -> tuple[_Glob, ...]:
    """Returns globs for the paths that the patterns name, and for everything below those paths."""
    with_braces = []
    for pattern in map(_escape, patterns):
        with_braces.append(pattern)
        if pattern == ".":
            with_braces.append("**")
        else:
            with_braces.append(f"{pattern}/**")

    globs = []
    for pattern in with_braces:
        for expanded in bracex.expand(pattern, keep_escapes=True, limit=0):
            globs.append(_Glob(_longest_literal(expanded), expanded))
    return tuple(globs)


@lru_cache(maxsize=4 * MAX_GLOBS)
def _compile(pattern: str) -> "glob.WcMatcher[str]":
    return glob.compile(pattern, flags=_FLAGS)


def _matches_any(path: str, globs: Iterable[_Glob]) -> bool:
    if path.startswith("../"):
        return False
    path = normal(path)
    return any(_compile(pattern).match(path) for literal, pattern in globs if literal in path)


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern names the path or a folder above it. Nothing outside the root matches."""
    return _matches_any(path, _expand(tuple(patterns)))


def filtered(paths: Collection[str], patterns: Iterable[str]) -> list[str]:
    """Returns the paths that match, much faster than calling `matches` for each of them."""
    all_paths = normal("\0".join(paths))
    globs = _expand(tuple(patterns))
    literals = {each.literal for each in globs}
    present_literals = {literal for literal in literals if literal in all_paths}
    possible_globs = [each for each in globs if each.literal in present_literals]
    if not possible_globs:
        return []
    any_literal = re.compile("|".join(map(re.escape, present_literals)))
    normal_paths = all_paths.split("\0")
    candidates = compress(paths, map(any_literal.search, normal_paths))
    return [path for path in candidates if _matches_any(path, possible_globs)]


def stays_inside(path: str) -> bool:
    """Whether a path or glob, read as text, remains under the root."""
    return not path.startswith(("/", "~")) and ".." not in path.split("/")


def fixed_part(pattern: str) -> str:
    """Returns the leading folders of a glob that hold no wildcard, such as `src/api` for `src/api/**/*.py`."""
    folders: list[str] = []
    for part in normpath(pattern).split("/"):
        if part == "." or any(wildcard in part for wildcard in "*?{"):
            break
        folders.append(part)
    return "/".join(folders)


def example(pattern: str) -> str:
    """Returns a path that a glob without braces matches."""
    return normpath(pattern).replace("**", "x").replace("*", "x").replace("?", "x")
