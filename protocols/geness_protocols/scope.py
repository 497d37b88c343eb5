"""Globs over paths that are relative to the project's root."""

from collections.abc import Iterable
from functools import lru_cache
from posixpath import normpath

from wcmatch import glob

from geness_protocols.value import normal

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX
_EXPANSIONS_PER_PATTERN = 1000


@lru_cache(maxsize=256)
def _matcher(patterns: tuple[str, ...]) -> "glob.WcMatcher[str]":
    # Brackets are literal, because `app/[id]/page.tsx` is a real file name.
    plain = [normpath(pattern).replace("[", r"\[").replace("]", r"\]") for pattern in patterns]
    covering = ["**" if pattern == "." else f"{pattern}/**" for pattern in plain]
    return glob.compile(plain + covering, flags=_FLAGS, limit=_EXPANSIONS_PER_PATTERN * len(patterns))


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


def filtered(paths: Iterable[str], patterns: Iterable[str]) -> list[str]:
    patterns = tuple(patterns)
    return [path for path in paths if matches(path, patterns)]
