"""The folders outside a project in which package managers and compilers keep their downloads."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath

from geness import runners
from geness.runners.base import Runner

_SHARED_CACHES = (".cache", "Library/Caches")
_SHARED_VARIABLES = {"XDG_CACHE_HOME": ".cache", "XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state"}

# The usual place of every cache, from the home folder.
USUAL_CACHES = tuple(map(PurePath, (*_SHARED_CACHES, *runners.every(lambda runner: runner.tool_caches))))
# What compilers cache is worth keeping from one check to the next.
COMPILER_CACHE_VARIABLES = ("GOCACHE", "CARGO_TARGET_DIR", "CCACHE_DIR", "SCCACHE_DIR")


def make_folder(folder: Path) -> None:
    """Creates a folder that a sandboxed tool could not create. If that fails, the tool's own error will say why."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)


def tool_caches() -> tuple[Path, ...]:
    """Returns the caches that exist. It first creates `~/.cache` and any cache that a variable names."""
    named = []
    for usual, chosen in _moved_folders():
        if any(usual.is_relative_to(cache) for cache in USUAL_CACHES):
            named.append(chosen)
    for folder in (Path.home() / ".cache", *named):
        make_folder(folder)
    in_home = [Path.home() / cache for cache in USUAL_CACHES]
    candidates = [*in_home, *named, *_moved_caches(USUAL_CACHES)]
    return tuple(folder for folder in dict.fromkeys(candidates) if os.path.isdir(folder))


def folder_of(variable: str) -> Path:
    """Returns the folder that a variable such as UV_CACHE_DIR stands for, whether it is set or not."""
    usual = PurePath(_variables()[variable])
    return [Path.home() / usual, *_moved_caches([usual])][-1]


def compiler_caches(root: Path) -> dict[str, Path]:
    """Returns the real path of each compiler's cache that a project may use, by its variable."""
    found = {name: Path(os.environ[name]) for name in COMPILER_CACHE_VARIABLES if os.path.isabs(os.getenv(name, ""))}
    if any("GOCACHE" in runner.home_variables for runner in _runners_of(root)):
        found["GOCACHE"] = folder_of("GOCACHE")
    for folder in found.values():
        make_folder(folder)
    return {name: folder.resolve() for name, folder in found.items() if os.path.isdir(folder)}


def caches_of(root: Path) -> list[Path]:
    """Returns the caches of the tools that a project uses."""
    caches = []
    for runner in _runners_of(root):
        caches += [Path.home() / cache for cache in runner.tool_caches]
        caches += _moved_caches(map(PurePath, runner.tool_caches))
        caches += [folder_of(name) for name, usual in runner.home_variables.items() if usual.startswith(".cache/")]
    return caches


def make_tool_caches(root: Path, in_home: bool = False) -> None:
    """Creates the caches of the tools that a project uses, where a variable has moved them.

    With `in_home`, it also creates them in their usual places, for a sandbox that has no private home folder.
    """
    caches: list[PurePath] = []
    for runner in _runners_of(root):
        caches.extend(PurePath(cache) for cache in runner.tool_caches)
    for folder in _moved_caches(caches):
        make_folder(folder)
    if in_home:
        for cache in caches:
            make_folder(Path.home() / cache)


def _runners_of(root: Path) -> list[Runner]:
    """Looks for manifests at the root and one folder down, where `backend/` and the like are."""
    names = set(os.listdir(root))
    for name in list(names):
        with suppress(OSError):
            names.update(os.listdir(root / name))
    return [runner for runner in runners.RUNNERS if names.intersection(runner.manifests)]


def _variables() -> dict[str, str]:
    return _SHARED_VARIABLES | dict(runners.every(lambda runner: runner.home_variables.items()))


def _moved_folders() -> list[tuple[PurePath, Path]]:
    """Returns each folder that a variable such as CARGO_HOME moves, with the place that the variable names."""
    moved = []
    for name, usual in _variables().items():
        # GOPATH is a list, and downloads go to its first entry.
        chosen = os.environ.get(name, "").partition(os.pathsep)[0]
        if os.path.isabs(chosen):
            moved.append((PurePath(usual), Path(chosen)))
    return moved


def _moved_caches(caches: Iterable[PurePath]) -> list[Path]:
    moved_folders = _moved_folders()
    moved = []
    for cache in caches:
        for usual, chosen in moved_folders:
            if cache.is_relative_to(usual):
                moved.append(chosen / cache.relative_to(usual))
    return moved
