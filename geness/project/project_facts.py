"""Facts that a repository states about itself, and checks of what others claim that it holds."""

import glob
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import bracex

from geness import runners
from geness.languages import registry
from geness.problem import bad_input
from geness.process.secrets import MARK
from geness.project.commands import detect_toolchains
from geness.project.toolchains.base import Toolchain, read_text
from geness.tree.file_names import os_name, stored_name
from geness_protocols.agreement.contract import Execution
from geness_protocols.agreement.interview import Fact
from geness_protocols.agreement.scope import fixed_part, flaw, stays_inside
from geness_protocols.wording import tr

_SOURCE_FOLDERS = ("src", "lib", "app", "cmd", "internal", "pkg", "tests", "test")
_LOOSE_SOURCE_GLOBS = ("*.py", "*.js", "*.go")
_MAX_LOOSE_FILES = 5
_LONGEST_PATH = 250
_LONGEST_QUOTE = 200
# A verified fact ends with its source, as in `add subtracts (calc.py: return a - b)`.
_CITATION = re.compile(r"(?<= \()(?=([^\s:()][^:()]*): (.+)\)$)", re.S)


@dataclass(frozen=True)
class LinkedGlob:
    """A glob that leads through a symbolic link to a folder. It matches nothing, because a tree holds real paths."""

    glob: str
    link: str
    # The glob that names the same files by their real path, or None if the link leads out of the project.
    real_glob: str | None


def holds(root: Path, path: str, quote: str) -> bool:
    """Whether a file of the project contains this text."""
    quote = quote.strip()
    if not quote or len(path) >= _LONGEST_PATH or "\0" in path:
        return False
    return quote in read_text(root, os_name(path))


def cited(root: Path, source: str | None) -> bool:
    """Whether a source of the form `path: text` quotes its file correctly."""
    path, _, quote = (source or "").partition(":")
    path = path.strip()
    return holds(root, path, quote) or holds(root, path, quote.strip(" \"'`"))


def absent(root: Path, paths: Iterable[str]) -> tuple[str, ...]:
    """Returns those of some paths, globs and `path::symbol` references that name nothing."""
    return tuple(path for path in paths if stays_inside(path) and not _exists(root, path))


def _exists(root: Path, reference: str) -> bool:
    name, _, symbol = reference.partition("::")
    path = os_name(name)
    if symbol:
        return _has_symbol(name, read_text(root, path), symbol)
    return os.path.lexists(root / path) or any(glob.iglob(path, root_dir=root, recursive=True))


def _has_symbol(path: str, text: str, symbol: str) -> bool:
    """In a file that can be parsed, a comment or a longer name doesn't count. `Cart.total` needs both of its names."""
    names = re.split(r"::|\.", symbol.removesuffix("()").partition("[")[0])
    parsed = registry.parse(path, text.encode(errors="replace"))
    if parsed is None or not all(name.isidentifier() for name in names):
        return symbol in text
    titles = {title for test in parsed.tests for title in test.qualified_name}
    return all(name in parsed.identifiers or name in parsed.literals or name in titles for name in names)


def stale_facts(root: Path, statements: Iterable[str]) -> tuple[str, ...]:
    """Returns the facts that quote a file which no longer says so. One that quotes no file can't be checked."""
    stale = []
    for statement in statements:
        citations = [(path, quote) for path, quote in _CITATION.findall(statement) if _names_a_file(root, path)]
        is_checkable = bool(citations) and MARK not in statement
        if is_checkable and not any(cited(root, f"{path}: {quote}") for path, quote in citations):
            stale.append(statement)
    return tuple(stale)


def _names_a_file(root: Path, path: str) -> bool:
    looks_like_source = " " not in path and path.endswith(runners.SOURCE_ENDINGS) and path[0].islower()
    return stays_inside(path) and (looks_like_source or os.path.isfile(root / os_name(path)))


def linked_globs(root: Path, globs: Iterable[str]) -> tuple[LinkedGlob, ...]:
    """Returns the globs that lead through a symbolic link to a folder, each with what to write instead."""
    found = []
    for pattern in globs:
        if flaw(pattern) or not stays_inside(pattern):
            continue
        for alternative in bracex.expand(pattern):
            if linked := _through_link(root, pattern, posixpath.normpath(alternative)):
                found.append(linked)
    return tuple(dict.fromkeys(found))


def link_faults(root: Path, rules: Execution) -> list[str]:
    """Returns a sentence for each glob that leads through a link, unless its real path is listed beside it."""
    faults = []
    for globs in (rules.allowed_scope, rules.forbidden_scope, rules.protected_paths, rules.editable_tests):
        for linked in linked_globs(root, globs):
            cause = tr("{glob} leads through the symbolic link {link}", glob=linked.glob, link=linked.link)
            if linked.real_glob is not None and linked.real_glob not in globs:
                faults.append(
                    tr(
                        "{cause}, and Geness knows files by their real paths. Write {real_glob} instead.",
                        cause=cause,
                        real_glob=linked.real_glob,
                    )
                )
            elif linked.real_glob is None and globs is rules.allowed_scope:
                faults.append(
                    tr("{cause} and out of the project, where Geness can't see changes. Leave it out.", cause=cause)
                )
    return faults


def refuse_linked_globs(root: Path, rules: Execution, name: str) -> None:
    """Refuses a contract that has such globs. `name` is its file's."""
    faults = link_faults(root, rules)
    if faults:
        raise bad_input(f"{name}: {' '.join(faults)}")


def with_real_paths(root: Path, globs: tuple[str, ...]) -> tuple[str, ...]:
    """Adds to the globs that a model drafted the real path of each one that leads through a link."""
    real = [linked.real_glob for linked in linked_globs(root, globs) if linked.real_glob is not None]
    return tuple(dict.fromkeys([*globs, *real]))


def _through_link(root: Path, pattern: str, alternative: str) -> LinkedGlob | None:
    fixed = fixed_part(alternative)
    parts = fixed.split("/")
    for length in range(1, len(parts) + 1):
        link = "/".join(parts[:length])
        path = root / os_name(link)
        if not (link and os.path.islink(path) and os.path.isdir(path)):
            continue
        # Only folders are resolved, since a link to a file is itself a file of the tree.
        folder = fixed if os.path.isdir(root / os_name(fixed)) else posixpath.dirname(fixed)
        real = Path(os.path.realpath(root / os_name(folder)))
        if not real.is_relative_to(root.resolve()):
            return LinkedGlob(pattern, link, None)
        real_folder = stored_name(os.fsencode(real.relative_to(root.resolve())))
        return LinkedGlob(pattern, link, posixpath.normpath(real_folder + alternative.removeprefix(folder)))
    return None


def facts(root: Path) -> tuple[Fact, ...]:
    found: list[Fact] = []
    for toolchain in detect_toolchains(root):
        found.extend(_toolchain_facts(root, toolchain))
    found.extend(_layout_facts(root))
    return tuple(found)


def _toolchain_facts(root: Path, toolchain: Toolchain) -> Iterator[Fact]:
    path = toolchain.manifest
    manifest = read_text(root, path)
    if toolchain.language:
        yield Fact(text=f"The project is in {toolchain.language}", path=path, quote=_quote(manifest, "name"))
    if toolchain.prepare:
        text = f"In a clean clone, the commands need `{toolchain.prepare}` as their `prepare` step"
        yield Fact(text=text, path=path, quote=_quote(manifest, "dependencies", "Dependencies"))
    if toolchain.test:
        text = f"`{toolchain.test}` runs the tests"
        # An answer in the interview is one command, with no `prepare` beside it.
        suggestion = toolchain.test_without_prepare or toolchain.test
        yield Fact(
            text=text,
            path=path,
            quote=_quote(manifest, "test"),
            suggests="verification",
            suggestion=suggestion,
            is_sure=True,
        )
    if toolchain.lint:
        yield Fact(text=f"`{toolchain.lint}` lints", path=path, quote=_quote(manifest, "lint", "ruff", "flake8"))
    if toolchain.type_check:
        quote = _quote(manifest, "mypy", "pyright", "typescript", "check")
        yield Fact(text=f"`{toolchain.type_check}` checks types", path=path, quote=quote)
    if toolchain.build:
        yield Fact(text=f"`{toolchain.build}` builds", path=path, quote=_quote(manifest, "build"))


def _quote(text: str, *words: str) -> str:
    """Returns the line that best shows a fact: one that starts with one of the words, or has one, or else the first."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    starting = [line for line in lines if line.lstrip('"').startswith(words)]
    containing = [line for line in lines if any(word in line for word in words)]
    return [*starting, *containing, *lines, ""][0][:_LONGEST_QUOTE]


def _layout_facts(root: Path) -> Iterator[Fact]:
    packages = [file.parent.name for file in sorted(root.glob("*/__init__.py"))]
    folders = []
    for name in dict.fromkeys([*packages, *_SOURCE_FOLDERS]):
        if (root / name).is_dir() and not (root / name).is_symlink() and name.isprintable():
            folders.append(name)
    if not folders:
        return
    scope = [f"{name}/**" for name in folders]
    loose_files: list[str] = []
    for pattern in _LOOSE_SOURCE_GLOBS:
        loose_files.extend(file.name for file in sorted(root.glob(pattern)) if file.name.isprintable())
    covers_all_code = len(loose_files) <= _MAX_LOOSE_FILES
    if covers_all_code:
        scope.extend(loose_files)
    text = f"Code and tests lie in {', '.join(folders)}"
    fact = Fact(text=text, path=".", quote=f"{folders[0]}/", suggests="scope", suggestion=", ".join(scope))
    yield fact.replace(is_sure=covers_all_code)
