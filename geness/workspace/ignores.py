"""Git's ignore rules as one text, which a task pins, so that no later rule can hide a change from it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from geness import runners
from geness.workspace import git
from geness.workspace.identity import git_top

_MOST_PATHSPECS = 100


def _rules(path: Path, folder: str) -> Iterator[str]:
    text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    for rule in text.splitlines():
        if rule.strip() and not rule.startswith("#"):
            sign, pattern = ("!", rule[1:]) if rule.startswith("!") else ("", rule)
            anchored = "/" in pattern.rstrip("/ ")
            yield f"{sign}{_literal(folder)}{'' if anchored else '**/'}{pattern.lstrip('/')}"


def _literal(path: str) -> str:
    return "/" + re.sub(r"([*?\[\\])", r"\\\1", path)


def committed_caches(root: Path, among: list[str]) -> list[str]:
    """Those of some paths that are caches which somebody added to Git, where no ignore rule keeps them out."""
    top = git_top(root) or root
    rules = [f"--exclude={rule}" for rule in _caches(_within(top, root))]
    asked = [f":(literal){path}" for path in among] if len(among) <= _MOST_PATHSPECS else []
    found = git.names(root, "ls-files", "-ci", *rules, "--", *asked) if among else []
    return sorted({name.decode(errors="backslashreplace") for name in found}.intersection(among))


def _within(top: Path, root: Path) -> str:
    return _literal("" if root == top else f"{root.relative_to(top)}/")


def _caches(within: str) -> list[str]:
    return [within + cache[1:] if cache.startswith("/") else cache for cache in runners.CACHES]


def pinned(top: Path, root: Path) -> str:
    """In Git's order of precedence, lowest first. Caches are ignored whether or not the project says so."""
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "git" / "ignore"
    outer = [git.line(top, "config", "--path", "core.excludesFile") or str(usual)]
    outer.append(git.line(top, "rev-parse", "--git-path", "info/exclude") or "")
    rules = [rule for path in outer for rule in _rules(top / path, "")]
    found = git.names(top, "ls-files", "--cached", "--others", "--exclude-standard", "--", "*.gitignore")
    for name in sorted({".gitignore", *(raw.decode(errors="replace") for raw in found)}, key=len):
        if name.rpartition("/")[2] == ".gitignore":
            rules += _rules(top / name, name.removesuffix(".gitignore"))
    # A folder such as a virtual environment ignores itself, and its own rules with it.
    ignored = git.names(top, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    folders = [raw.decode(errors="replace") for raw in ignored if raw.endswith(b"/")]
    rules += [_literal(folder) for folder in folders if (top / folder / ".gitignore").is_file()]
    within = _within(top, root)
    return "\n".join([*rules, *_caches(within), f"{within}.geness/", "**/.geness/tasks/"]) + "\n"
