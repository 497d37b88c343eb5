"""A temporary checkout of a commit, for judging one that the working tree doesn't hold."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from geness.process.scratch import temporary_folder
from geness.tree import git
from geness.tree.assembly import LEFT_OUT, NODE_CACHES, SMALL_FOLDER

_SUBMODULE_MODE = "160000"


@contextmanager
def checkout(top: Path, commit: str) -> Iterator[Path]:
    with temporary_folder() as folder:
        copy = folder / top.name
        _clone(top, commit, copy)
        yield copy


def _clone(repository: Path, commit: str, copy: Path) -> None:
    """Unlike a linked worktree, a clone leaves no trace in the repository if Geness is killed."""
    git.change(repository, "clone", "--quiet", "--shared", "--no-checkout", "--template=", ".", str(copy))
    git.change(copy, "-c", f"core.hooksPath={os.devnull}", "checkout", "--quiet", "--detach", commit)
    for entry in git.names(copy, "ls-files", "--stage"):
        details, _, name = os.fsdecode(entry).partition("\t")
        mode, object_id, _ = details.split()
        if mode == _SUBMODULE_MODE and (repository / name / ".git").exists():
            _clone(repository / name, object_id, copy / name)


def lend_ignored_files(top: Path, copy: Path) -> None:
    """Gives a checkout what switching branches would have left in place. Only installed packages are not copied."""
    patterns = []
    for entry in git.names(top, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory"):
        name = os.fsdecode(entry).rstrip("/")
        target = copy / name
        has_a_place = target.parent.is_dir() and target.parent.resolve() == target.parent
        if has_a_place and target.name not in LEFT_OUT and not os.path.lexists(target):
            with suppress(OSError):  # It is a socket, or it can't be read.
                _lend(top / name, target)
            patterns.append("/" + "".join(f"\\{each}" if each in "\\*?[ " else each for each in name))
    # The user's own rules may be in no commit, and one that ends in a slash doesn't match a link to a folder.
    (copy / ".git/info").mkdir(exist_ok=True)
    (copy / ".git/info/exclude").write_bytes(os.fsencode("\n".join(patterns)))


def _lend(source: Path, target: Path) -> None:
    if source.is_symlink() or (source / "pyvenv.cfg").exists() or (source / "conda-meta").exists():
        target.symlink_to(source)
    elif not source.is_dir():
        shutil.copy2(source, target)
    elif source.name == "node_modules":
        _link_packages(source, target)
    elif SMALL_FOLDER.holds(source):
        shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(*LEFT_OUT))


def _link_packages(source: Path, target: Path) -> None:
    """The folder itself is new, so tools can keep their caches in it, and a workspace's links lead into the copy."""
    target.mkdir()
    for package in source.iterdir():
        if package.is_symlink():
            (target / package.name).symlink_to(package.readlink())
        elif package.name.startswith("@"):
            _link_packages(package, target / package.name)
        elif package.name not in NODE_CACHES:
            (target / package.name).symlink_to(package)
