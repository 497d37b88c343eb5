"""What a contract's scope lets a task add to the project."""

import posixpath
from collections import Counter

from geness import runners
from geness.languages import registry
from geness.tree.scanning import Tree
from geness_protocols.agreement.contract import Execution
from geness_protocols.agreement.scope import example, filtered, matches

_USUAL_TEST_GLOBS = ("tests/**", "test/**")
_MAX_TEST_GLOBS = 3


def can_add_test(rules: Execution, tree: Tree) -> bool:
    """Whether the scope covers an existing test file, a place for a new one, or a source file that can hold tests."""
    existing = [*filtered(tree.files, runners.TEST_FILES), *filter(registry.keeps_tests_in_source, tree.files)]
    if any(rules.allows(path) for path in existing):
        return True
    for glob in (*rules.allowed_scope, *rules.editable_tests):
        named = example(glob)
        candidates = [named, f"{named}/x", "tests/test_x.py", "test/x.test.js"]
        if any(matches(path, runners.TESTS) and rules.allows(path) for path in candidates):
            return True
    # Some projects keep each test beside its source, and have none yet.
    beside_source = not existing and any(glob.endswith("*") or "." not in glob for glob in rules.allowed_scope)
    return beside_source and not any(path.endswith(".py") for path in tree.files)


def can_add_manifest_entry(rules: Execution) -> bool:
    return any(rules.allows(example(glob.removeprefix("**/"))) for glob in runners.MANIFESTS)


def test_globs(tree: Tree) -> tuple[str, ...]:
    """Returns globs for the places where the project keeps most of its tests."""
    counts: Counter[str] = Counter()
    for path in filtered(tree.files, runners.TEST_FILES):
        counts[_glob_for(path)] += 1
    return tuple(glob for glob, _ in counts.most_common(_MAX_TEST_GLOBS)) or _USUAL_TEST_GLOBS


def _glob_for(test_file: str) -> str:
    """Names the test folder that a file lies in or, for a test beside its source, the files that are named like it."""
    parts = test_file.split("/")
    for depth in range(1, len(parts)):
        folder = posixpath.join(*parts[:depth])
        if matches(f"{folder}/x", runners.TESTS):
            return f"{folder}/**"
    return next(glob for glob in runners.TEST_FILES if matches(test_file, (glob,)))
