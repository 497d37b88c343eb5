"""Tells the edits that can't change what a program does, and the files that are no part of the product."""

import re
from pathlib import PurePosixPath

from geness import runners
from geness.proof.changes import doctests
from geness.proof.changes.config_sections import changed_settings
from geness.proof.changes.erasing import python_at_run_time, typescript_at_run_time
from geness.proof.changes.file_kinds import FileVersions
from geness.tree.snapshots import as_text
from geness_protocols.agreement.scope import matches

_PROSE_ENDINGS = ("", ".md", ".mdx", ".markdown", ".rst", ".adoc", ".txt")
_PICTURE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".ico", ".pdf")
_DOC_FOLDERS = ("doc", "docs", "documentation", "changelog", "changelog.d", "changes", "newsfragments", ".changeset")
_DOC_NAME = re.compile(
    r"(readme|changelog|changes|history|news|license|licence|copying|notice|authors|contributing|contributors|"
    r"code.of.conduct|codeowners|security)\b",
    re.I,
)
_SUPPORTING = (
    "{scripts,tools,hack,ci,website,site}/**",
    "**/{doc,docs,example,examples,bench,benches,benchmark,benchmarks,fuzz}/**",
    "**/.*",
    "**/.*/**",
    "**/*.config.*",
    "{setup,noxfile,tasks,fabfile}.py",
    "{g,G}{ulp,runt}file.*",
)
# A name such as MIN_VERSION is left out, because the program is likely to decide something by it.
_VERSION = re.compile(
    rb"""^([ \t]*(?:(?:export|pub|const|var|let|static) )*"?(?:__version__|VERSION|[vV]ersion)"?"""
    rb"""(?:: ?[&\w' ]+| string)? *[=:] *["'`]v?)\d+\.\d[\w.+-]*""",
    re.M,
)
_MANIFEST_NAMES = ("package.json", "pyproject.toml", "Cargo.toml")
_OWN_VERSION_KEYS = frozenset(
    {"version", "project.version", "tool.poetry.version", "package.version", "workspace.package.version"}
)
_TYPESCRIPT_ENDINGS = (".ts", ".tsx", ".mts", ".cts")


def is_supporting(path: str) -> bool:
    """Whether a file is an example, a script, a tool's config or the like. Under `src`, every file is the product."""
    return matches(path, _SUPPORTING) and not path.startswith("src/")


def is_document(path: str) -> bool:
    """Whether only people read a file. Markdown deep in the source may be a template or a prompt, so it is not one."""
    file = PurePosixPath(path)
    is_prose = file.suffix.lower() in _PROSE_ENDINGS
    if is_prose and _DOC_NAME.match(file.name):
        return True
    is_marked_up = is_prose and file.suffix not in ("", ".txt")
    if is_marked_up and (len(file.parts) == 1 or is_supporting(path)):
        return True
    is_among_the_docs = any(folder in _DOC_FOLDERS for folder in file.parent.parts) and not path.startswith("src/")
    return is_among_the_docs and (is_marked_up or file.suffix.lower() in _PICTURE_ENDINGS)


def is_inert(file: FileVersions) -> bool:
    """An edited doctest may be a test, so only a run can tell what such an edit is."""
    if doctests.differ(file.path, file.old or b"", file.new or b""):
        return False
    return has_same_effect(file)


def has_same_effect(file: FileVersions) -> bool:
    """Whether the program does the same with either version of a file, whatever its doctests say."""
    if is_document(file.path) or file.path.endswith((".pyi", ".d.ts", ".d.mts", ".d.cts")):
        return True
    if file.old is None or file.new is None or file.added or file.deleted or file.old == file.new:
        return False
    if file.old_syntax and file.new_syntax and file.old_syntax.code_form == file.new_syntax.code_form:
        return True
    if PurePosixPath(file.path).name in _MANIFEST_NAMES:
        return _OWN_VERSION_KEYS.issuperset(changed_settings(file.path, as_text(file.old), as_text(file.new)))
    old = _at_run_time(file.path, file.old)
    return old is not None and old == _at_run_time(file.path, file.new)


def _at_run_time(path: str, content: bytes) -> object:
    """Returns a value that is equal for two versions that do the same, or None if the file can't be read."""
    content = content.replace(b"\r\n", b"\n")
    # Where a file has several versions, they are likely to be those of other programs.
    if len(_VERSION.findall(content)) == 1 and path.endswith(runners.SOURCE_ENDINGS):
        content = _VERSION.sub(rb"\g<1>0", content)
    if path.endswith(".py"):
        return python_at_run_time(content)
    if path.endswith(_TYPESCRIPT_ENDINGS):
        return typescript_at_run_time(content, has_jsx=path.endswith("x"))
    return content
