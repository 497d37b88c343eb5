"""Reads the author's waivers from the messages of the commits under judgment."""

import re
from collections.abc import Iterator
from pathlib import Path

from geness.tree import git
from geness_protocols.proof.policy import Waiver

_REFACTORING_TYPES = ("refactor", "perf", "style", "chore", "build")
# A commit of one of these types says that it leaves the product alone, so it neither declares nor denies a refactoring.
_NEUTRAL_TYPES = ("docs", "doc", "test", "tests", "ci")
_CONVENTIONAL_TYPE = re.compile(r"(\w+)(?:\([^)]*\))?: ")
# A squashed message has its commits' trailers in the middle, so they are taken from any line.
_TRAILER = re.compile(r"^[ \t]*Geness-(Accept|Refactor):[ \t]*(\S.*?)[ \t\r]*$", re.M | re.I)


def declared_in_commits(root: Path, base: str, has_uncommitted_code: bool) -> Iterator[Waiver]:
    """A commit's subject speaks only for that commit, so every commit since the base has to be of a fitting type."""
    subjects = {}
    for entry in git.names(root, "log", "--no-show-signature", "--format=%h%n%p%n%an%n%B", f"{base}..HEAD", "--"):
        commit, parents, author, message = entry.decode(errors="replace").split("\n", 3)
        declared_by = f"{author} in {commit}"
        for kind, value in _TRAILER.findall(message):
            if kind.lower() == "accept":
                yield Waiver(name=value, declared_by=declared_by)
            else:
                yield Waiver(name=None, declared_by=declared_by, why=value)
        is_merge = " " in parents
        if not is_merge:
            subjects[declared_by] = message.partition("\n")[0]

    about_the_product = {by: subject for by, subject in subjects.items() if _type_of(subject) not in _NEUTRAL_TYPES}
    are_all_refactorings = all(_type_of(subject) in _REFACTORING_TYPES for subject in about_the_product.values())
    if about_the_product and are_all_refactorings and not has_uncommitted_code:
        declared_by, subject = next(iter(about_the_product.items()))
        yield Waiver(name=None, declared_by=declared_by, why=subject)


def _type_of(subject: str) -> str | None:
    found = _CONVENTIONAL_TYPE.match(subject)
    return found[1].lower() if found else None
