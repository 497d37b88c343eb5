"""Finds a spec's files on disk, and tells its format from their names."""

import os
from dataclasses import dataclass
from pathlib import Path

from geness.problem import bad_input
from geness_protocols.value import listed
from geness_protocols.wording import tr

_KIRO_FILES = ("requirements.md", "bugfix.md")
_MAIN_FILES = (*_KIRO_FILES, "spec.md", "proposal.md")
_COMPANION_FILES = ("proposal.md", "plan.md", "design.md", "tasks.md")
_FOLDERS_OF_SPECS = (".", "specs", ".kiro/specs", "openspec/changes", "changes")
_MARKDOWN_SUFFIXES = (".md", ".markdown")
_MAX_FILES = 100


@dataclass(frozen=True)
class Layout:
    """`main` holds the files with the requirements, and `companions` the plan, design and tasks beside them."""

    path: Path
    main: tuple[Path, ...]
    companions: tuple[Path, ...] = ()
    is_openspec_change: bool = False

    @property
    def files(self) -> tuple[Path, ...]:
        return self.main + self.companions


def is_kiro_file(path: Path) -> bool:
    return path.name.lower() in _KIRO_FILES


def find(path: Path, label: str) -> Layout:
    """Errors call the path `label`."""
    if not os.path.exists(path):
        raise bad_input(tr("{label} doesn't exist. Name a spec's folder, or a Markdown file.", label=label))
    if path.is_dir():
        return _of_folder(path, label) or _only_spec_below(path, label)
    if not path.is_file():
        raise bad_input(
            tr("{label} is neither a file nor a folder. Save the text in a file, and name that.", label=label)
        )
    if path.name.lower() not in _MAIN_FILES:
        return Layout(path, (path,))

    whole = _of_folder(path.parent, label)
    if whole is None or (whole.is_openspec_change and path not in whole.files):
        return Layout(path, (path,))
    if whole.is_openspec_change:
        return whole
    return Layout(path.parent, (path,), tuple(file for file in whole.companions if file != path))


def _markdown_files(folder: Path, label: str) -> dict[str, Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise bad_input(tr("{label} can't be read: {strerror}.", label=label, strerror=error.strerror)) from None
    files = [entry for entry in entries if entry.suffix.lower() in _MARKDOWN_SUFFIXES and entry.is_file()]
    return {file.name.lower(): file for file in files}


def _of_folder(folder: Path, label: str) -> Layout | None:
    files = _markdown_files(folder, label)
    companions = tuple(files[name] for name in _COMPANION_FILES if name in files)
    kiro_files = tuple(files[name] for name in _KIRO_FILES if name in files)
    if "proposal.md" in files or folder.parent.name in ("changes", "archive"):
        deltas = _deltas(folder, label)
        if deltas:
            return Layout(folder, deltas, companions, is_openspec_change=True)
    if "spec.md" in files:
        other_requirements = tuple(file for file in kiro_files if file not in companions)
        return Layout(folder, (files["spec.md"],), companions + other_requirements)
    if kiro_files:
        return Layout(folder, kiro_files, companions)
    if "proposal.md" in files:
        return Layout(folder, companions[:1], companions[1:], is_openspec_change=True)
    return None


def _deltas(folder: Path, label: str) -> tuple[Path, ...]:
    deltas = []
    for file in (folder / "specs").rglob("*.md"):
        is_hidden = file.name.startswith(".")  # Such as the `._spec.md` that macOS leaves in an archive.
        if file.is_file() and not is_hidden:
            deltas.append(file)
        if len(deltas) > _MAX_FILES:
            raise bad_input(
                tr(
                    "{label} has more than the limit of {max_files} spec files. Import one at a time.",
                    label=label,
                    max_files=_MAX_FILES,
                )
            )
    return tuple(sorted(deltas))


def _only_spec_below(folder: Path, label: str) -> Layout:
    """A folder that holds specs, or a project's root, stands for its spec if there is only one."""
    found = []
    for name in _FOLDERS_OF_SPECS:
        for candidate in sorted((folder / name).glob("*/")):
            if any((candidate / file).is_file() for file in _MAIN_FILES):
                found.append(candidate)
    if len(found) == 1:
        return find(found[0], label)
    if found:
        names = [str(Path(label) / candidate.relative_to(folder)) for candidate in found]
        raise bad_input(
            tr(
                "{label} holds {count} specs. Name one: {names}.",
                label=label,
                count=len(found),
                names=listed(names, 10),
            )
        )

    names = [str(Path(label) / file.name) for file in _markdown_files(folder, label).values()]
    reason = tr(
        "{label} has no {main_files} or {main_file}.",
        label=label,
        main_files=", ".join(_MAIN_FILES[:-1]),
        main_file=_MAIN_FILES[-1],
    )
    if names:
        raise bad_input(reason, tr("To start from another Markdown file, name it: {names}.", names=listed(names, 10)))
    raise bad_input(reason, tr("Name a spec's folder, or a Markdown file."))
