"""Globs over paths that are relative to the project's root."""

import math
import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from posixpath import normpath

import bracex
from wcmatch import glob

from geness_protocols.value import normal

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX
MOST_ALTERNATIVES = 256
MOST_GLOBS = 1000
_RANGE = re.compile(r"(-?[0-9]+|[A-Za-z])\.\.(-?[0-9]+|[A-Za-z])")
_FLAWS = {
    r"(?s)^.{1001}": "is longer than the limit of 1,000 characters",
    r"(?:\*+[^*,]+){11}": "has more than the limit of 10 wildcards",
    r"\\": "has a backslash. Write / between folders",
    r"^!": "starts with !, which excludes nothing here. Use forbidden_scope",
    r"^[“”‘’]": "has curly quotes. Use straight ones",
}


def _choices(group: str) -> int:
    ends = _RANGE.match(group)
    first, last = (ord(end) if end.isalpha() else int(end) for end in ends.groups()) if ends else (0, 0)
    return abs(last - first) + 1 + group.count(",")


def alternatives(pattern: str) -> int:
    """At least as many as a glob's braces expand to, found without expanding them."""
    return math.prod(max(2, _choices(group)) for group in pattern[:1000].split("{")[1:])


def flaw(pattern: str) -> str | None:
    """Why a glob would not mean what it seems to, or would take too long to match."""
    if alternatives(pattern) > MOST_ALTERNATIVES:
        return f"has braces that pass the limit of {MOST_ALTERNATIVES} alternatives. Use * instead"
    return next((said for sign, said in _FLAWS.items() if re.search(sign, pattern[:1001])), None)


def _plain(pattern: str) -> str:
    # Brackets are literal, because `app/[id]/page.tsx` is a real file name. So is a glob that QA refuses.
    if flaw(pattern):
        return glob.escape(pattern, unix=True)
    return normpath(pattern).replace("[", r"\[").replace("]", r"\]")


@lru_cache(maxsize=256)
def _matcher(patterns: tuple[str, ...]) -> "glob.WcMatcher[str]":
    plain = list(map(_plain, patterns))
    covering = ["**" if pattern == "." else f"{pattern}/**" for pattern in plain]
    return glob.compile(plain + covering, flags=_FLAGS, limit=0)


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern names the path or a folder above it. Nothing outside the root matches."""
    patterns = tuple(patterns)
    return bool(patterns) and not path.startswith("../") and _matcher(patterns).match(normal(path))


def stays_inside(path: str) -> bool:
    """Whether a path or glob, read as text, remains under the root."""
    return not path.startswith(("/", "~")) and ".." not in path.split("/")


def fixed_part(pattern: str) -> str:
    """The leading folders of a glob that hold no wildcard: `src/api` for `src/api/**/*.py`."""
    parts: list[str] = []
    for part in normpath(pattern).split("/"):
        if part == "." or any(sign in part for sign in "*?{"):
            break
        parts.append(part)
    return "/".join(parts)


def example(pattern: str) -> str:
    """A path that a glob covers."""
    return normpath(pattern).replace("**", "x").replace("*", "x").replace("?", "x")


def filtered(paths: Collection[str], patterns: Iterable[str]) -> list[str]:
    """The paths that match. Matching is slow, so only those that hold some pattern's longest literal are tried."""
    patterns, everything = tuple(patterns), "\0".join(paths)
    expanded = (each for pattern in patterns for each in ([pattern] if flaw(pattern) else bracex.expand(pattern)))
    literals = {max(re.split(r"[*?/]", each), key=len).strip(".") for each in expanded}
    likely = re.compile("|".join(re.escape(literal) for literal in literals if literal in everything) or "(?!)")
    tried = paths if "" in literals else (path for path in paths if likely.search(path) or not path.isascii())
    return [path for path in tried if matches(path, patterns)]
