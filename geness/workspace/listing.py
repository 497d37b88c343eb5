"""The names of the files that belong to a tree."""

import os
import posixpath
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from geness import runners
from geness.workspace import git
from geness.workspace.config_sections import sections
from geness_protocols.scope import matches

Layout = Mapping[str, set[str]]

# The runners load these wherever they lie, so being ignored or a by-product doesn't hide them.
LOADED_UNASKED = (*runners.HOOKS, *runners.FIXTURES, *runners.CONFIGS)
_NEVER_SEARCHED = re.compile(r"\..*|node_modules|__pycache__|target|site-packages")
_MOST_SEARCHED_FOLDERS = 200
_MOST_PATHSPECS = 100


def layout(paths: Iterable[str]) -> Layout:
    """What each folder holds. A folder's name ends in a slash."""
    folders: dict[str, set[str]] = defaultdict(set, {"": set()})
    for path in paths:
        folder, slash, name = path.rpartition("/")
        folders[folder + slash].add(name)
    for folder in list(folders):
        while folder:
            above, name = posixpath.split(folder[:-1])
            folder = f"{above}/" if above else ""
            folders[folder].add(f"{name}/")
    return folders


def _strangers(top: Path, known: Layout) -> Iterator[str]:
    """Whatever lies in a known folder and is not known itself."""
    for folder, held in known.items():
        try:
            with os.scandir(f"{top}/{folder}") as entries:
                found = {f"{entry.name}/" if entry.is_dir(follow_symlinks=False) else entry.name for entry in entries}
        except OSError:
            continue
        if folder and not found.isdisjoint((".git", ".git/")):
            yield folder[:-1]
        yield from (folder + name.rstrip("/") for name in found - held - {".git", ".git/", "__pycache__/"})


def names(top: Path, rules: str, known: Layout | None = None) -> list[bytes]:
    """From the repository's top. Given a layout, Git is asked only about what isn't in it, which is far quicker."""
    only = list(_strangers(top, known)) if known else []
    if known and not only:
        return []
    # Git fails if all pathspecs lie in one ignored folder, so one more always lies elsewhere.
    pathspecs = [f":(literal){name}" for name in (*only, ".git")] if 0 < len(only) <= _MOST_PATHSPECS else []
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        print(rules, file=file, flush=True)
        asked = (f"--exclude-from={file.name}", "--", *pathspecs)
        listed = git.names(top, "ls-files", "--cached", "--others", *asked)
        ignored = git.names(top, "ls-files", "--others", "--ignored", "--directory", *asked)
    return [*listed, *map(os.fsencode, _worth_seeing(top, map(os.fsdecode, ignored)))]


def _worth_seeing(top: Path, ignored: Iterable[str]) -> Iterator[str]:
    """Ignored files that can change how a check ends."""
    for name in ignored:
        if name.endswith("/"):
            yield from _hooks_under(top, name)
        elif name.endswith(runners.SOURCE_ENDINGS) or matches(name, LOADED_UNASKED) or sections(name):
            yield from [name] if "__pycache__/" not in name else []


def _hooks_under(top: Path, folder: str) -> Iterator[str]:
    if _NEVER_SEARCHED.fullmatch(Path(folder).name):
        return
    yield from (f"{folder}__init__.py", f"{folder}__main__.py")
    for above, folders, files in islice(os.walk(top / folder), _MOST_SEARCHED_FOLDERS):
        if "pyvenv.cfg" in files or "conda-meta" in folders:
            folders.clear()
        folders[:] = sorted(name for name in folders if not _NEVER_SEARCHED.fullmatch(name))
        for name in files:
            plugin = name == "entry_points.txt" and b"pytest11" in Path(above, name).read_bytes()
            if plugin or name == "conftest.py" or matches(name, runners.HOOKS):
                yield os.path.relpath(os.path.join(above, name), top)


def nested(folder: Path) -> list[str]:
    """The files of a submodule, or of a repository that merely lies here."""
    if not (folder / ".git").exists():
        return []
    caches = [f"--exclude={cache}" for cache in runners.CACHES]
    found = git.names(folder, "ls-files", "--cached", "--others", "--exclude-standard", *caches)
    return [name.decode(errors="backslashreplace") for name in found]
