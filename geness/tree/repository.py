"""Finds a repository's folders without starting Git, for the commands that must answer at once."""

import os
from pathlib import Path


def git_top(folder: Path) -> Path | None:
    """Returns the top of the Git working tree that holds a folder."""
    for candidate in (folder, *folder.parents):
        entry = candidate / ".git"
        # An empty `.git` folder, such as Codex's sandbox leaves behind, is no repository.
        if entry.is_file() or (entry / "HEAD").exists():
            return candidate
    return None


def git_folder(top: Path) -> Path:
    """Returns Git's folder for this working tree. In a linked worktree or a submodule, `.git` only points to it."""
    entry = top / ".git"
    if entry.is_dir():
        return entry
    target = os.fsdecode(entry.read_bytes()).removeprefix("gitdir:").strip()
    return (top / target).resolve()
