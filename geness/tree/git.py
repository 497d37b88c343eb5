"""Questions to Git. None of them changes the user's repository."""

import os
import subprocess
from pathlib import Path
from typing import IO

from geness.problem import Problem, bad_input
from geness.tree.file_names import stored_name, stored_names
from geness.tree.repository import git_folder, git_top
from geness_protocols.wording import tr

# Git sets these variables inside a hook, where they would send every question to that hook's repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false")


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}


def start(folder: Path, *arguments: str, stdin: IO[bytes]) -> subprocess.Popen[bytes]:
    """Starts a command whose output is too large to hold, and is read from its `stdout` as it comes."""
    return subprocess.Popen(
        [*_GIT, *arguments],
        cwd=folder,
        env=_environment(),
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )


def _run(folder: Path, *arguments: str | bytes) -> subprocess.CompletedProcess[bytes]:
    env = _environment()
    argv = [*_GIT, *arguments]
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
        raise Problem(
            "SYSTEM_FAULT", tr("git {command} failed in {folder}: {error}", command=command, folder=folder, error=error)
        )
    return done.stdout.split(b"\0")[:-1]


def change(folder: Path, *arguments: str) -> None:
    """Runs a command that makes or changes a temporary clone. A failure is raised."""
    done = _run(folder, *arguments)
    if done.returncode:
        error = done.stderr.decode(errors="replace").strip()
        raise Problem("SYSTEM_FAULT", tr("Git could not make a temporary checkout: {error}", error=error))


def head(folder: Path) -> str | None:
    """Returns the commit that is checked out, or None before the first commit."""
    return line(folder, "rev-parse", "--verify", "--quiet", "HEAD")


def merge_base(folder: Path, ref: str, head: str = "HEAD") -> str:
    """Returns the last commit that `ref` has in common with HEAD, and with whatever is being merged into HEAD."""
    base = commit_named(folder, ref) or _commit_of_remote_branch(folder, ref)
    if base is None:
        raise bad_input(
            tr("Git knows no commit named {ref}. In CI, fetch the whole history.", ref=ref), next="git branch --all"
        )
    commit = line(folder, "merge-base", base, head, *_being_merged(folder))
    if commit is None:
        raise bad_input(tr("Git finds no common ancestor of {ref} and HEAD. In CI, fetch the whole history.", ref=ref))
    return commit


def commit_named(folder: Path, ref: str) -> str | None:
    found = line(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", ref)
    if found is None:
        return None
    return line(folder, "rev-parse", "--verify", "--quiet", f"{found}^{{commit}}")


def _commit_of_remote_branch(folder: Path, name: str) -> str | None:
    """A clone made for CI often has `origin/main` and no `main`. Without `origin`, the remotes have to agree."""
    remotes = (line(folder, "remote") or "").splitlines()
    commits = {remote: commit_named(folder, f"refs/remotes/{remote}/{name}") for remote in {"origin", *remotes}}
    found = set(filter(None, commits.values()))
    if len(found) == 1:
        return found.pop()
    return commits["origin"]


def _being_merged(folder: Path) -> list[str]:
    merge_heads = git_folder(git_top(folder) or folder) / "MERGE_HEAD"
    if not merge_heads.is_file():
        return []
    return merge_heads.read_text().split()


def uncommitted(folder: Path) -> list[str]:
    """Returns the files under a folder that Git sees as new or as changed since the last commit."""
    if head(folder) is None:
        return stored_names(names(folder, "ls-files", "--cached", "--others", "--exclude-standard"))
    changed = names(folder, "diff", "--name-only", "--relative", "--no-ext-diff", "--no-renames", "HEAD")
    return stored_names([*changed, *names(folder, "ls-files", "--others", "--exclude-standard")])


def branch(folder: Path) -> str | None:
    """Returns the stored name of the branch that is checked out, or None if HEAD is detached."""
    name = ask(folder, "symbolic-ref", "--short", "--quiet", "HEAD") or b""
    return stored_name(name.strip()) or None


def lfs_folders(root: Path) -> tuple[Path, ...]:
    """Returns the places where Git LFS may keep this repository's objects."""
    return tuple(folder.resolve() / "lfs" for folder in own_folders(root))


def own_folders(root: Path) -> tuple[Path, ...]:
    """Returns the places where Git keeps this repository. A linked worktree has three."""
    top = git_top(root) or root
    if not (top / ".git").exists():
        return ()
    own = git_folder(top)
    if (own / "commondir").exists():
        return top / ".git", own, own.parent.parent
    return top / ".git", own
