"""Tells from its name and its commands whether a make target, a package script or a script file judges the work."""

import re
from collections.abc import Collection

from geness import runners

_TEST_WORDS = frozenset({"test", "tests", "pretest", "pretests", "posttest", "posttests", "e2e", "pree2e", "poste2e"})
_CHECK_WORDS = frozenset(
    {"test", "tests", "check", "checks", "verify", "validate", "ci", "e2e", "smoke", "accept", "acceptance", "assert"}
)
_JUDGING_TASK_WORDS = _CHECK_WORDS | {"lint", "typecheck", "spec", "diff", "cmp", "grep"}
_JUDGING_FILE_WORDS = _CHECK_WORDS | {
    "runtest", "runtests", "selftest", "selftests", "unittest", "unittests", "probe", "judge", "grade",
}  # fmt: skip
_WORD = re.compile(r"(?:pre|post)?e2e|[a-z]+")


def _has_word(text: str, words: frozenset[str]) -> bool:
    return not words.isdisjoint(_WORD.findall(text.lower()))


def judges(name: str, body: str, called: Collection[str]) -> bool:
    """Whether a target or package script runs tests, or does the judging for a check that calls it."""
    if _has_word(name, _TEST_WORDS):
        return True
    if runners.invoked_in(body) and "install" not in body:
        return True
    return name in called and _has_word(f"{name} {body}", _JUDGING_TASK_WORDS)


def is_named_like_check(file_stem: str) -> bool:
    return _has_word(file_stem, _JUDGING_FILE_WORDS)
