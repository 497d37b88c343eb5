"""Sorts what running the checks did to the tree into harmless by-products and edits that void the result."""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from geness import runners
from geness.proof.changes.shadowing import shadows_python
from geness.runners import sections
from geness.tree.ignores import committed_caches
from geness.tree.listing import LOADED_UNASKED
from geness.tree.scanning import Tree
from geness_protocols.agreement.scope import matches

_OUTPUT_GLOBS = tuple(f"**/{folder}/**" for folder in runners.OUTPUT_FOLDERS)
# A new folder with more by-products than this is taken for an output folder, whatever its name.
_MAX_SINGLE_FILES = 20


def without_caches(root: Path, tree: Tree, start: Tree | None) -> Tree:
    """Leaves out new caches, even committed ones. A file that the project began with stays, whatever its name."""
    new = [path for path in tree.files if start is None or path not in start.files]
    caches = [path for path in new if "__pycache__/" in path]
    if start is not None:
        caches += committed_caches(root, [path for path in new if not shadows_python(path)])
    return tree.dropping(caches)


def sort_out(before: Tree, after: Tree, touched: Iterable[str], start: Tree | None) -> tuple[list[str], list[str]]:
    """Returns the by-products and the edits that a run of the checks made between two trees.

    `touched` holds the files that were written again with the same content. `start` is the tree as it was when the
    task began. It is None until then, when nothing that a check writes can be a worker's doing.
    """
    byproducts = []
    edits = []
    changed = set(before.differences(after))
    for path in sorted(changed.union(touched)):
        if posixpath.basename(path) in runners.LOCKFILES:
            continue
        if _is_byproduct(path, before, start):
            byproducts.append(path)
        elif path in changed:
            edits.append(path)
        elif matches(path, runners.TEST_FILES) and _is_code(path):
            # A test with its old content may have been altered, run and then put back.
            edits.append(path)
    return _with_whole_folders(byproducts, before.files), edits


def _is_code(path: str) -> bool:
    return path.endswith(runners.SOURCE_ENDINGS) or bool(sections(path))


def _is_byproduct(path: str, before: Tree, start: Tree | None) -> bool:
    if matches(path, LOADED_UNASKED) or shadows_python(path):
        return False
    is_new = path not in before.files
    is_original = start is not None and path in start.files
    in_output_folder = matches(path, _OUTPUT_GLOBS)
    if matches(path, runners.TEST_FILES):
        # A compiler copies the tests along with the rest of the code.
        is_copy = in_output_folder or (is_new and not path.endswith(".py"))
        return is_copy and not is_original
    if is_new:
        is_root_config = "/" not in path and bool(sections(path))
        return in_output_folder or not is_root_config
    is_test_data = matches(path, runners.TESTS)
    if start is None:
        return in_output_folder or not (_is_code(path) or is_test_data)
    if in_output_folder and not is_test_data:
        return True
    return not (is_original or _is_code(path))


def _with_whole_folders(paths: list[str], existing: Collection[str]) -> list[str]:
    """Replaces the files of a new output folder with that folder, which then covers whatever is written there later."""
    if not paths:
        return []
    project_folders: set[str] = set()
    for path in set(existing).difference(paths):
        project_folders.update(_parents(path))
    new_folders = {path: _outermost_new_folder(path, project_folders) for path in paths}
    sizes = Counter(new_folders.values())
    byproducts = set()
    for path, folder in new_folders.items():
        if folder and (sizes[folder] > _MAX_SINGLE_FILES or posixpath.basename(folder) in runners.OUTPUT_FOLDERS):
            byproducts.add(f"{folder}/")
        else:
            byproducts.add(path)
    return sorted(byproducts)


def _outermost_new_folder(path: str, project_folders: Collection[str]) -> str | None:
    for folder in _parents(path):
        if folder not in project_folders:
            return folder
    return None


def _parents(path: str) -> list[str]:
    """Returns the folders above a path, outermost first."""
    return [path[:position] for position, character in enumerate(path) if character == "/"]
