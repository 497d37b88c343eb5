"""New Python modules that would be imported in place of the test runner or the standard library."""

import sys
from dataclasses import dataclass
from pathlib import PurePosixPath

RUNNER_MODULES = frozenset(
    {"pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments", "coverage", "xdist"}
)
# Projects do give their own modules these names, and no test runner imports them.
_HARMLESS_MODULES = frozenset(
    {"__main__", "colorsys", "graphlib", "mailbox", "profile", "sched", "statistics", "test", "turtle", "wave"}
)
RESERVED_MODULES = (RUNNER_MODULES | sys.stdlib_module_names) - _HARMLESS_MODULES
IMPORT_ROOTS = ("", "src")
_MODULE_ENDINGS = (".py", ".pyc", ".so")


@dataclass(frozen=True)
class PythonModule:
    """A module's name, and the folder that it is imported from."""

    folder: str
    name: str


def module_at(path: str) -> PythonModule | None:
    if not path.endswith(_MODULE_ENDINGS):
        return None
    file = PurePosixPath(path)
    name = file.name.partition(".")[0]
    if name in ("__init__", "__main__"):
        file = file.parent
        name = file.name
    if not name.isidentifier():
        return None
    return PythonModule("/".join(file.parent.parts), name)


def shadows_python(path: str) -> bool:
    """Whether a module at this path would be imported in place of the runner or the standard library."""
    module = module_at(path)
    return module is not None and module.folder in IMPORT_ROOTS and module.name in RESERVED_MODULES
