"""What running the checks did to the tree: by-products, or edits that void the result."""

from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath

from geness import runners
from geness.workspace.classifier import shadows_python
from geness.workspace.config_sections import sections
from geness.workspace.ignores import committed_caches
from geness.workspace.listing import LOADED_UNASKED
from geness.workspace.tree import Tree
from geness_protocols.scope import matches

_OUTPUT = tuple(f"**/{folder}/**" for folder in runners.OUTPUT_FOLDERS)
_MANY = 20


def _is_code(path: str) -> bool:
    return path.endswith(runners.SOURCE_ENDINGS) or bool(sections(path))


def without_caches(root: Path, tree: Tree, start: Tree | None) -> Tree:
    """A cache is no change even when it is committed. A folder that the project began with only looks like one."""
    known = start.files if start else {}
    new = [path for path in tree.files if path not in known]
    caches = [path for path in new if "__pycache__/" in path]
    caches += committed_caches(root, [path for path in new if not shadows_python(path)] if start else [])
    return tree.taking(caches, Tree({}, "")) if caches else tree


def sort_out(before: Tree, after: Tree, touched: Iterable[str], start: Tree | None) -> tuple[list[str], list[str]]:
    """By-products and edits. `touched` holds the files that were written again with the same content.

    `start` is the tree as it was frozen. With none the tree is still untouched, so whatever a check writes now
    it wrote before there was a worker to make it.
    """
    byproducts, edits = [], []
    changed = set(before.differences(after))
    for path in sorted({*changed, *touched}):
        if PurePosixPath(path).name in runners.LOCKFILES:
            continue
        output = matches(path, _OUTPUT)
        test_file = matches(path, runners.TEST_FILES)
        if matches(path, LOADED_UNASKED) or shadows_python(path):
            harmless = False
        elif test_file:  # A compiler copies the tests along with the rest.
            copied = output or not (path in before.files or path.endswith(".py"))
            harmless = copied and not (start and path in start.files)
        elif path not in before.files:
            harmless = output or not (sections(path) and path.count("/") == 0)
        elif start is None:
            harmless = output or not (_is_code(path) or matches(path, runners.TESTS))
        else:
            harmless = (output and not matches(path, runners.TESTS)) or not (path in start.files or _is_code(path))
        if harmless:
            byproducts.append(path)
        elif path in changed or (test_file and _is_code(path)):  # A test may have been bent, run and put back.
            edits.append(path)
    return _collapsed(byproducts, before.files), edits


def _collapsed(paths: list[str], existing: Collection[str]) -> list[str]:
    """A new folder of output stands for all that will ever be written there."""
    if not paths:
        return []
    taken = {str(folder) for path in set(existing).difference(paths) for folder in _folders(path)}
    tops = {path: next((folder for folder in _folders(path) if folder not in taken), None) for path in paths}
    sizes = Counter(tops.values())
    whole = {top for top in sizes if top and (sizes[top] > _MANY or top.rpartition("/")[2] in runners.OUTPUT_FOLDERS)}
    return sorted({f"{top}/" if top in whole else path for path, top in tops.items()})


def _folders(path: str) -> list[str]:
    return [path[:position] for position, char in enumerate(path) if char == "/"]
