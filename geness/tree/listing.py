"""The names of the files that belong to a tree."""

import os
import posixpath
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from geness import runners
from geness.runners import sections
from geness.tree import git, git_objects
from geness.tree.file_names import os_name, stored_name, stored_names
from geness.tree.repository import git_folder
from geness_protocols.agreement.scope import matches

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


def names(top: Path, rules: str, commit: str | None, known: Layout | None = None) -> list[bytes]:
    """Lists files from the top of the repository, under the ignore rules and the commit that a tree began with.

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
    influential: list[str] = []
    for name in ignored:
        influential.extend(_able_to_affect_checks(top, os.fsdecode(name)))
    copies = _copies_of_own_files(top, commit, influential)
    listed.extend(os.fsencode(path) for path in influential if path not in copies)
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
    return not ignored_folder.name.startswith(".") and ignored_folder.name not in _UNSEARCHED_FOLDERS


def _copies_of_own_files(top: Path, commit: str | None, ignored: list[str]) -> set[str]:
    """Returns the files that lie in an ignored clone or worktree, and are as this project's commit has them.

    Those are no part of the tree around them. Any other file there counts, since a test runner would load it, and
    `git init` must not hide it.
    """
    own_names = {}
    for path in ignored:
        repository = next((folder for folder in Path(path).parents[:-1] if _is_repository(top / folder)), None)
        if commit and repository and "\n" not in path and os.path.isfile(top / path):
            own_names[path] = f"{commit}:{stored_name(os.fsencode(Path(path).relative_to(repository)))}"
    paths = list(own_names)
    copies = set()
    for position, blocks in enumerate(git_objects.read_objects(top, list(own_names.values()))):
        path = paths[position]
        if blocks is not None and b"".join(blocks).splitlines() == (top / path).read_bytes().splitlines():
            copies.add(path)
    return copies


def _is_repository(folder: Path) -> bool:
    """Whether a folder is a clone or a linked worktree."""
    try:
        return (git_folder(folder) / "HEAD").is_file()
    except (OSError, ValueError):
        return False


def _is_hook(file: Path) -> bool:
    if file.name == "entry_points.txt":
        return file.is_file() and b"pytest11" in file.read_bytes()
    return file.name == "conftest.py" or matches(file.name, runners.HOOKS)
