"""The names of the files that belong to a tree."""

import os
import posixpath
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from geness import runners
from geness.workspace import git
from geness.workspace.config_sections import sections
from geness.workspace.file_names import os_name, stored_names
from geness.workspace.identity import git_folder
from geness_protocols.scope import matches

# The entries of each folder, spelled as they are on disk. A folder's name ends in a slash, and the top's is empty.
Layout = Mapping[str, set[str]]

# Test runners load these files wherever they lie, so they count even if they are ignored or a check wrote them.
LOADED_UNASKED = (*runners.HOOKS, *runners.FIXTURES, *runners.CONFIGS)

_GIT_ENTRIES = frozenset({".git", ".git/"})
_UNLISTED_ENTRIES = _GIT_ENTRIES | {"__pycache__/"}
_UNSEARCHED_FOLDERS = ("node_modules", "__pycache__", "target", "site-packages")
_MAX_SEARCHED_FOLDERS = 200
_MAX_PATHSPECS = 100


def layout(paths: Iterable[str]) -> Layout:
    """Sorts stored paths into their folders."""
    folders: dict[str, set[str]] = defaultdict(set, {"": set()})
    for path in paths:
        folder, slash, name = os_name(path).rpartition("/")
        folders[folder + slash].add(name)
    for folder in list(folders):
        while folder:
            parent, slash, name = folder.removesuffix("/").rpartition("/")
            folder = parent + slash
            folders[folder].add(f"{name}/")
    return folders


def names(top: Path, rules: str, known: Layout | None = None) -> list[bytes]:
    """Lists files from the top of the repository, under the given ignore rules.

    With a known layout, Git is asked only about entries that are not in it, which is far quicker.
    """
    pathspecs = []
    if known is not None:
        unknown = list(_unknown_entries(top, known))
        if not unknown:
            return []
        if len(unknown) <= _MAX_PATHSPECS:
            # Git fails if all pathspecs lie in one ignored folder, so `.git` is added as one that lies elsewhere.
            pathspecs = [f":(literal){name}" for name in (*unknown, ".git")]
    with tempfile.NamedTemporaryFile() as rules_file:
        rules_file.write(os.fsencode(os_name(rules)) + b"\n")
        rules_file.flush()
        selection = (f"--exclude-from={rules_file.name}", "--", *pathspecs)
        listed = git.names(top, "ls-files", "--cached", "--others", *selection)
        ignored = git.names(top, "ls-files", "--others", "--ignored", "--directory", *selection)
    for name in ignored:
        listed.extend(os.fsencode(path) for path in _able_to_affect_checks(top, os.fsdecode(name)))
    return listed


def nested(folder: Path) -> list[str]:
    """Returns the stored names of the files in a submodule, or in another repository that lies inside this one."""
    if not (folder / ".git").exists():
        return []
    caches = [f"--exclude={cache}" for cache in runners.CACHES]
    return stored_names(git.names(folder, "ls-files", "--cached", "--others", "--exclude-standard", *caches))


def _unknown_entries(top: Path, known: Layout) -> Iterator[str]:
    """Yields whatever lies in a known folder and is not known itself, and each known folder that is a repository."""
    for folder, known_entries in known.items():
        try:
            with os.scandir(f"{top}/{folder}") as entries:
                found = {f"{entry.name}/" if entry.is_dir(follow_symlinks=False) else entry.name for entry in entries}
        except OSError:
            continue
        if folder and not found.isdisjoint(_GIT_ENTRIES):
            yield folder.removesuffix("/")
        for name in found - known_entries - _UNLISTED_ENTRIES:
            yield folder + name.removesuffix("/")


def _able_to_affect_checks(top: Path, ignored: str) -> Iterator[str]:
    """Yields the files at or under an ignored path that can change the result of a check."""
    if ignored.endswith("/"):
        yield from _hooks_under(top, ignored)
    elif "__pycache__/" not in ignored and _is_code_or_config(ignored):
        yield ignored


def _is_code_or_config(path: str) -> bool:
    return path.endswith(runners.SOURCE_ENDINGS) or matches(path, LOADED_UNASKED) or bool(sections(path))


def _hooks_under(top: Path, folder: str) -> Iterator[str]:
    if not _is_searched(top / folder):
        return
    # With one of these, the folder could be imported in place of another module.
    yield f"{folder}__init__.py"
    yield f"{folder}__main__.py"
    for parent, subfolders, files in islice(os.walk(top / folder), _MAX_SEARCHED_FOLDERS):
        if "pyvenv.cfg" in files or "conda-meta" in subfolders:
            subfolders.clear()
        subfolders[:] = sorted(name for name in subfolders if _is_searched(Path(parent, name)))
        for name in files:
            if _is_hook(Path(parent, name)):
                yield posixpath.relpath(posixpath.join(parent, name), top)


def _is_searched(ignored_folder: Path) -> bool:
    if ignored_folder.name.startswith(".") or ignored_folder.name in _UNSEARCHED_FOLDERS:
        return False
    return not _is_repository(ignored_folder)


def _is_repository(folder: Path) -> bool:
    """Whether a folder is a clone or a linked worktree. One that is ignored is no part of the tree around it."""
    try:
        return (git_folder(folder) / "HEAD").is_file()
    except (OSError, ValueError):
        return False


def _is_hook(file: Path) -> bool:
    if file.name == "entry_points.txt":
        return file.is_file() and b"pytest11" in file.read_bytes()
    return file.name == "conftest.py" or matches(file.name, runners.HOOKS)
