"""Git's ignore rules as one text. A task stores that text, so that no later rule can hide a change from it."""

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path

from geness import runners
from geness.tree import git
from geness.tree.file_names import os_name, stored_name, stored_names
from geness.tree.repository import git_top

_MAX_PATHSPECS = 100
_WILDCARD = re.compile(r"([*?\[\\])")


def pinned(top: Path, root: Path) -> str:
    """Returns the rules in Git's order of precedence, lowest first. Caches are ignored even if no rule says so."""
    rules: list[str] = []
    for path in _rule_files_outside_tree(top):
        rules.extend(_rules_in(path, ""))
    for name in _gitignore_files(top):
        rules.extend(_rules_in(top / name, name.removesuffix(".gitignore")))
    rules.extend(_literal_rule(folder) for folder in _self_ignoring_folders(top))
    root_rule = _root_rule(top, root)
    rules.extend(_cache_rules(root_rule))
    rules.append(f"{root_rule}.geness/")
    rules.append("**/.geness/tasks/")
    return stored_name(os.fsencode("\n".join(rules) + "\n"))


def committed_caches(root: Path, among: list[str]) -> list[str]:
    """Returns those of some paths that are caches and were added to Git, where no ignore rule can leave them out."""
    if not among:
        return []
    top = git_top(root) or root
    excludes = [f"--exclude={rule}" for rule in _cache_rules(_root_rule(top, root))]
    pathspecs = []
    if len(among) <= _MAX_PATHSPECS:
        pathspecs = [f":(literal){os_name(path)}" for path in among]
    found = git.names(root, "ls-files", "--cached", "--ignored", *excludes, "--", *pathspecs)
    return sorted(set(stored_names(found)).intersection(among))


def _rule_files_outside_tree(top: Path) -> Iterator[Path]:
    """Yields the user's own ignore file, and then the repository's `info/exclude`."""
    if configured := git.line(top, "config", "--path", "core.excludesFile"):
        yield top / configured
    else:
        config_home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        yield top / config_home / "git" / "ignore"
    if exclude := git.line(top, "rev-parse", "--git-path", "info/exclude"):
        yield top / exclude


def _gitignore_files(top: Path) -> list[str]:
    """Returns each `.gitignore` after those in the folders above it."""
    found = {".gitignore"}
    for raw in git.names(top, "ls-files", "--cached", "--others", "--exclude-standard", "--", "*.gitignore"):
        if raw.endswith(b"/.gitignore"):
            found.add(os.fsdecode(raw))
    return sorted(found, key=lambda name: (len(name), name))


def _self_ignoring_folders(top: Path) -> Iterator[str]:
    """A folder such as a virtual environment ignores all that it holds, so Git doesn't list its `.gitignore`."""
    for raw in git.names(top, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory"):
        name = os.fsdecode(raw)
        if name.endswith("/") and (top / name / ".gitignore").is_file():
            yield name


def _rules_in(path: Path, folder: str) -> Iterator[str]:
    """Yields the rules of the ignore file for some folder, rewritten so that they mean the same from the top."""
    if not path.is_file():
        return
    for line in path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines():
        rule = os.fsdecode(line)
        if not rule.strip() or rule.startswith("#"):
            continue
        negation = "!" if rule.startswith("!") else ""
        pattern = rule.removeprefix("!")
        # A pattern with no slash before its end matches at any depth.
        if "/" not in pattern.rstrip("/ "):
            pattern = f"**/{pattern}"
        yield negation + _literal_rule(folder) + pattern.lstrip("/")


def _literal_rule(path: str) -> str:
    return "/" + _WILDCARD.sub(r"\\\1", path)


def _root_rule(top: Path, root: Path) -> str:
    """Returns the start of a rule that applies to the project's root alone."""
    if root == top:
        return "/"
    return _literal_rule(f"{root.relative_to(top)}/")


def _cache_rules(root_rule: str) -> Iterator[str]:
    for cache in runners.CACHES:
        if cache.startswith("/"):
            yield root_rule + cache.removeprefix("/")
        else:
            yield cache
