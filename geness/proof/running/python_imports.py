"""Where Python finds the project's code. An editable install points at one checkout, whichever tree a check runs in."""

import ast
import asyncio
import os
import shutil
import site
import subprocess
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from geness.process.scratch import temporary_folder_async
from geness.proof.running.checker import Checker
from geness.tree.repository import git_top
from geness.tree.scanning import Tree

_SAMPLED_FILES = 200


def import_folders(root: Path, top: Path) -> list[Path]:
    """Returns the folders that PYTHONPATH and the editable installs of the likely environments add to the search
    path.
    """
    folders = [Path(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if os.path.isabs(entry)]
    for packages in _site_packages(root, top):
        for listing in packages.glob("*.pth"):
            lines = listing.read_text(errors="replace").splitlines()
            folders.extend(Path(line.strip()) for line in lines if os.path.isabs(line.strip()))
        for finder in packages.glob("__editable__*finder.py"):
            folders.extend(_mapped_folders(finder))
    return list(dict.fromkeys(folder.resolve() for folder in folders))


def _site_packages(root: Path, top: Path) -> Iterator[Path]:
    prefixes = [config.parent for folder in {root, top} for config in folder.glob("*/pyvenv.cfg")]
    for name in ("python", "python3", "pytest"):
        program = shutil.which(name)
        if program:
            prefixes.append(Path(program).parent.parent)
    if "VIRTUAL_ENV" in os.environ:
        prefixes.append(Path(os.environ["VIRTUAL_ENV"]))
    for prefix in dict.fromkeys([*prefixes, Path(site.getuserbase())]):
        yield from prefix.glob("lib/python3*/site-packages")


def _mapped_folders(finder: Path) -> list[Path]:
    """setuptools installs a flat layout with a module whose `MAPPING` gives each package's own folder."""
    with suppress(SyntaxError, ValueError, TypeError, AttributeError):
        for statement in ast.parse(finder.read_bytes()).body:
            match statement:
                case ast.AnnAssign(target=ast.Name(id="MAPPING"), value=ast.Dict() as mapping):
                    return [Path(folder).parent for folder in ast.literal_eval(mapping).values()]
                case ast.Assign(targets=[ast.Name(id="MAPPING")], value=mapping):
                    return [Path(folder).parent for folder in ast.literal_eval(mapping).values()]
    return []


def search_path_for_copy(root: Path, top: Path, copy_top: Path) -> str:
    """Returns a PYTHONPATH with which a copy of the tree at another path is imported ahead of the real one."""
    own = [folder for folder in import_folders(root, top) if folder.is_relative_to(top)]
    # The project's environment may be one that can't be found from here, so the usual layouts are covered too.
    usual = root / "src"
    if not usual.is_dir() or (usual / "__init__.py").exists():
        usual = root
    in_copy = [str(copy_top / folder.relative_to(top)) for folder in dict.fromkeys([*own, usual])]
    return os.pathsep.join(filter(None, [*in_copy, os.environ.get("PYTHONPATH")]))


def poetry_environment(root: Path) -> dict[str, str]:
    """Names the project's environment to Poetry, which goes by the path and would give a copy an empty one."""
    if "VIRTUAL_ENV" in os.environ or not (root / "poetry.lock").exists() or not shutil.which("poetry"):
        return {}
    # Without its plugins, Poetry runs none of the project's code.
    argv = ["poetry", "--no-plugins", "env", "info", "--path"]
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(argv, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=True)
        return {"VIRTUAL_ENV": os.fsdecode(done.stdout).strip()}
    return {}


@dataclass(frozen=True)
class ImportWatch:
    """Run the checks with `checker`, and then ask what they imported."""

    checker: Checker
    root: Path
    tree: Tree
    bytecode: Path | None = None

    async def foreign_import(self) -> str | None:
        if self.bytecode is None:
            return None
        return await asyncio.to_thread(_import_from_another_checkout, self.bytecode, self.root, self.tree)


@asynccontextmanager
async def watching(checker: Checker, tree: Tree, real_root: Path | None = None) -> AsyncIterator[ImportWatch]:
    """Watches the imports of a checker's runs, if the environment may point at another checkout."""
    root = real_root or checker.root
    if not await asyncio.to_thread(_may_import_another_checkout, root, tree):
        yield ImportWatch(checker, root, tree)
        return
    async with temporary_folder_async() as folder:
        variables = checker.variables | {"PYTHONPYCACHEPREFIX": str(folder), "PYTHONDONTWRITEBYTECODE": ""}
        watched = replace(checker, variables=variables, writable=(*checker.writable, folder))
        yield ImportWatch(watched, root, tree, folder)


def _may_import_another_checkout(root: Path, tree: Tree) -> bool:
    """Whether it is worth watching what the checks import, which makes Python compile everything anew."""
    top = git_top(root) or root
    sample = list(islice((path for path in tree.files if path.endswith(".py")), _SAMPLED_FILES))
    if not sample:
        return False
    if (top / ".git").is_file():  # This is a linked worktree.
        return True
    within = root.relative_to(top)
    for folder in import_folders(root, top):
        other_top = git_top(folder)
        if other_top and other_top != top and any(os.path.isfile(other_top / within / path) for path in sample):
            return True
    return False


def _import_from_another_checkout(bytecode: Path, root: Path, tree: Tree) -> str | None:
    """Returns a module that was imported from another checkout in place of this tree's own.

    With PYTHONPYCACHEPREFIX set to `bytecode`, Python leaves a file there for each module, under the module's own path.
    """
    top = git_top(root) or root
    for folder, subfolders, names in os.walk(bytecode):
        subfolders[:] = [name for name in subfolders if name != "site-packages"]
        source_folder = Path("/", os.path.relpath(folder, bytecode)).resolve()
        other_top = git_top(source_folder) if names else None
        if other_top is None or other_top == top:
            continue
        for name in sorted(names):
            source = source_folder / f"{name.partition('.')[0]}.py"
            own_path = os.path.relpath(top / source.relative_to(other_top), root)
            if own_path in tree.files and os.path.relpath(source, root) not in tree.files:
                return str(source)
    return None
