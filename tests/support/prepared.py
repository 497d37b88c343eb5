"""Copies a project that an earlier test has prepared in exactly the same way, instead of preparing it again."""

import copy
import json
import re
import shutil
from pathlib import Path

# A test changes these between the steps. The settings are a part of a step's key, and no step runs the worker.
_SET_BY_THE_TEST = ("state/config.yaml", "impl.py")
_WRITTEN_BY_THE_STEPS = ("repo", "state", "user", "contract.md")
_NAMING_THEIR_FOLDER = ("repo/.git/geness.json", "state/runtime/*/*/setup.json", "state/runtime/**/locks/*/*")
_NOT_COPIED = "__pycache__"


class Prepared:
    """The results of the steps that the tests of one session have taken, each kept in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.results = {}


class History:
    """The steps that one world has taken. Once its test changes any file itself, every further step really runs."""

    def __init__(self, world, prepared):
        self._world, self._prepared = world, prepared
        self._steps = ()
        self._files = self._scan()

    def step(self, description, take):
        """Returns the result of `take()`, and leaves the world as that would."""
        world = self._world
        if world.fault or world.program or self._scan() != self._files:
            self._files = None
            return take()

        key = json.dumps([description, world.settings, world.env], default=repr).replace(str(world.folder), "")
        self._steps += (key,)
        if self._steps in self._prepared.results:
            result = self._restore(*self._prepared.results[self._steps])
            self._files = self._scan()
            return result

        result = take()
        self._files = self._scan() if self._keep(result) else None
        return result

    def _scan(self):
        folder = self._world.folder
        found = {}
        for path in folder.rglob("*"):
            name = str(path.relative_to(folder))
            if name not in _SET_BY_THE_TEST and not name.startswith("said/"):
                status = path.lstat()
                found[name] = status.st_mode if path.is_dir() else status.st_ctime_ns
        return found

    def _keep(self, result):
        """A step that went wrong, wrote elsewhere, or stored the world's own path where it is hashed is not kept."""
        folder = self._world.folder
        new_names = self._scan().keys() - self._files.keys()
        if result.exit or any(Path(name).parts[0] not in _WRITTEN_BY_THE_STEPS for name in new_names):
            return False
        mendable = _naming_their_folder(folder)
        for path in (folder / name for name in new_names):
            is_copied_as_it_is = path.is_file() and path not in mendable and _NOT_COPIED not in path.parts
            if is_copied_as_it_is and bytes(folder) in path.read_bytes():
                return False
        kept = self._prepared.folder / str(len(self._prepared.results))
        kept.mkdir()
        _copy(folder, kept)
        self._prepared.results[self._steps] = (kept, folder, copy.deepcopy(result))
        return True

    def _restore(self, kept, origin, result):
        world = self._world
        shutil.rmtree(world.root / ".git")  # Its objects are read-only, so they can't be written over.
        _copy(kept, world.folder)
        for path in _naming_their_folder(world.folder):
            text = path.read_text().replace(str(origin), str(world.folder))
            path.write_text(re.sub(r'"inode": \d+', f'"inode": {world.root.stat().st_ino}', text))
        world.configure()
        return copy.deepcopy(result)


def _naming_their_folder(folder):
    return [path for pattern in _NAMING_THEIR_FOLDER for path in folder.glob(pattern) if path.is_file()]


def _copy(source, destination):
    ignore = shutil.ignore_patterns(_NOT_COPIED)
    for name in _WRITTEN_BY_THE_STEPS:
        if (source / name).is_dir():
            shutil.copytree(source / name, destination / name, symlinks=True, ignore=ignore, dirs_exist_ok=True)
        elif (source / name).exists():
            shutil.copy(source / name, destination / name)
