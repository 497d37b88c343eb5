"""Questions to Git. None of them changes the repository."""

import os
import subprocess
from pathlib import Path

from geness.problem import Problem
from geness.workspace.identity import git_folder, git_top

# Set inside a Git hook, these would point every question at that hook's repository.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


def _run(folder: Path, *arguments: str | bytes) -> subprocess.CompletedProcess[bytes]:
    env = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    argv = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    # In a group of its own, so that Ctrl-C can't turn an answer into none.
    return subprocess.run(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, process_group=0)


def ask(folder: Path, *arguments: str | bytes) -> bytes | None:
    """Git's output, or None if it has no answer."""
    done = _run(folder, *arguments)
    return None if done.returncode else done.stdout


def line(folder: Path, *arguments: str) -> str | None:
    return os.fsdecode(ask(folder, *arguments) or b"").strip() or None


def names(folder: Path, command: str, *arguments: str) -> list[bytes]:
    done = _run(folder, command, "-z", *arguments)
    if done.returncode:
        raise Problem(
            "SYSTEM_FAULT", f"git {command} failed in {folder}: {done.stderr.decode(errors='replace').strip()}"
        )
    return done.stdout.split(b"\0")[:-1]


def head(folder: Path) -> str | None:
    return line(folder, "rev-parse", "--verify", "--quiet", "HEAD")


def branch(folder: Path) -> str | None:
    return line(folder, "symbolic-ref", "--short", "--quiet", "HEAD")


def own_folders(root: Path) -> tuple[Path, ...]:
    """Wherever Git keeps this repository, which for a linked worktree is in three places."""
    top = git_top(root) or root
    if not (top / ".git").exists():
        return ()
    own = git_folder(top)
    return top / ".git", own, *([own.parent.parent] if (own / "commondir").exists() else [])
