"""Questions to Git. None of them changes the repository."""

import os
import subprocess
from pathlib import Path

from geness.problem import Problem
from geness.workspace.file_names import os_name, stored_name
from geness.workspace.identity import git_folder, git_top

# Git sets these variables inside a hook, where they would send every question to that hook's repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
_SUBMODULE_MODE = b"160000"


def _run(folder: Path, *arguments: str | bytes) -> subprocess.CompletedProcess[bytes]:
    env = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    argv = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    # Git gets a process group of its own, because Ctrl-C would otherwise end it and look like a negative answer.
    return subprocess.run(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, process_group=0)


def ask(folder: Path, *arguments: str | bytes) -> bytes | None:
    """Returns Git's output, or None if the command fails."""
    done = _run(folder, *arguments)
    if done.returncode:
        return None
    return done.stdout


def line(folder: Path, *arguments: str) -> str | None:
    """Returns Git's output as stripped text, or None if the command fails or prints nothing."""
    output = ask(folder, *arguments) or b""
    return os.fsdecode(output).strip() or None


def names(folder: Path, command: str, *arguments: str) -> list[bytes]:
    """Returns the entries that a listing command prints with `-z`. A failure is raised, never taken for no entries."""
    done = _run(folder, command, "-z", *arguments)
    if done.returncode:
        error = done.stderr.decode(errors="replace").strip()
        raise Problem("SYSTEM_FAULT", f"git {command} failed in {folder}: {error}")
    return done.stdout.split(b"\0")[:-1]


def head(folder: Path) -> str | None:
    """Returns the commit that is checked out, or None before the first commit."""
    return line(folder, "rev-parse", "--verify", "--quiet", "HEAD")


def branch(folder: Path) -> str | None:
    """Returns the name of the branch that is checked out, or None if HEAD is detached."""
    return line(folder, "symbolic-ref", "--short", "--quiet", "HEAD")


def submodule_commits(folder: Path, commit: str | None = None) -> dict[str, str]:
    """Returns the commit of each submodule under a folder, by its stored path from that folder.

    With no `commit` it describes the working tree. There, a submodule that is not checked out has the commit that the
    index records.
    """
    if commit is not None:
        return _submodule_entries(names(folder, "ls-tree", "-r", "--end-of-options", commit), commit_column=2)
    commits = _submodule_entries(names(folder, "ls-files", "--stage"), commit_column=1)
    for path, recorded in commits.items():
        submodule = folder / os_name(path)
        if (submodule / ".git").exists():
            commits[path] = head(submodule) or recorded
    return commits


def moved_submodules(folder: Path, since: str) -> list[str]:
    """Returns the submodules that were added, removed or moved to another commit since a commit."""
    before = submodule_commits(folder, since)
    now = submodule_commits(folder)
    return sorted(path for path in before.keys() | now.keys() if before.get(path) != now.get(path))


def _submodule_entries(entries: list[bytes], commit_column: int) -> dict[str, str]:
    commits = {}
    for entry in entries:
        if entry.startswith(_SUBMODULE_MODE):
            columns, _, name = entry.partition(b"\t")
            commits[stored_name(name)] = columns.split()[commit_column].decode()
    return commits


def own_folders(root: Path) -> tuple[Path, ...]:
    """Returns the places where Git keeps this repository. A linked worktree has three."""
    top = git_top(root) or root
    if not (top / ".git").exists():
        return ()
    own = git_folder(top)
    if (own / "commondir").exists():
        return top / ".git", own, own.parent.parent
    return top / ".git", own
