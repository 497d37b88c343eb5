"""Reads a spec in any format into an `ImportedSpec`."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from geness.documents.text_files import read_text
from geness.problem import bad_input
from geness.specs import kiro, layout, markdown, open_points, openspec, speckit
from geness.specs.reading import Reading, SpecFile, one_line
from geness.text import clipped
from geness.tree.file_names import stored_name
from geness_protocols.agreement.imported import ImportedSpec, OpenPoint, SpecDocument, SpecFormat
from geness_protocols.wording import tr

MAX_CHARACTERS = 400_000
MAX_HEADINGS = 2_000
MAX_OPEN_POINTS = 60
# The roles are given this much of each plan, design or task list, and can read the rest in the project.
_LONGEST_COMPANION = 20_000
_LONGEST_TITLE = 200
_SPECKIT_FOLDER = re.compile(r"[0-9]{3,}-")


def load(path: Path, label: str, root: Path | None, redact: Callable[[str], str]) -> ImportedSpec:
    """Reads the spec at the resolved `path`, which errors call `label`. `redact` removes secrets from a text."""
    found = layout.find(path, label)
    is_in_project = root is not None and found.path.is_relative_to(root)
    base = root if root and is_in_project else found.path.parent
    texts = _read_files(found, base, label)
    files = {path: _parsed(_shown(path, base), redact(text)) for path, text in texts.items()}
    main = [files[path] for path in found.main]
    companions = [files[path] for path in found.companions]
    if not any(_has_content(file) for file in main):
        raise bad_input(tr("{path} is empty, so there is nothing to import.", path=main[0].path))

    spec_format, reading = _read(found, main)
    if not reading.requirements:
        reading = Reading()
    context = [_context_of(file, reading) for file in main]
    for file in companions:
        context.append(SpecDocument(path=file.path, text=clipped(file.text, _LONGEST_COMPANION)))
    return ImportedSpec(
        format=spec_format,
        path=_shown(found.path, base),
        title=clipped(_title(found, spec_format, main[0]), _LONGEST_TITLE),
        requirements=tuple(reading.requirements),
        rules=tuple(reading.rules),
        open_points=_open_points([*main, *companions], reading),
        other_sections=_other_sections(main, reading),
        context=tuple(document for document in context if document.text),
        protected_paths=_protected_paths(found, base) if is_in_project else (),
    )


def _shown(path: Path, base: Path) -> str:
    return stored_name(os.fsencode(path.relative_to(base)))


def _read_files(found: layout.Layout, base: Path, label: str) -> dict[Path, str]:
    texts = {}
    length = 0
    for path in found.files:
        name = _shown(path, base)
        if not path.resolve().is_relative_to(base):
            raise bad_input(
                tr("{name} is a link to a file elsewhere. To import that file, name it or copy it here.", name=name)
            )
        texts[path] = read_text(path, name)
        length += len(texts[path])
        if length > MAX_CHARACTERS:
            raise bad_input(
                tr(
                    "{label} is longer than the limit of {max_characters:,} characters. Import a part of it.",
                    label=label,
                    max_characters=MAX_CHARACTERS,
                )
            )
    return texts


def _parsed(path: str, text: str) -> SpecFile:
    # This is counted roughly and before parsing, so that a file past the limit is refused at once.
    if text.count("\n#") > MAX_HEADINGS:
        raise bad_input(
            tr(
                "{path} has more than the limit of {max_headings:,} headings. Import a part of it.",
                path=path,
                max_headings=MAX_HEADINGS,
            )
        )
    try:
        return SpecFile(path, text, markdown.parse(text))
    except RecursionError:
        raise bad_input(
            tr("{path} is nested too deeply to be read. Put any pasted output in a code block.", path=path)
        ) from None


def _has_content(file: SpecFile) -> bool:
    return any(section.title or section.blocks for section in file.document.walk())


def _read(found: layout.Layout, main: list[SpecFile]) -> tuple[SpecFormat, Reading]:
    """A file's name says which format to expect. Under any other name, its structure must leave no doubt."""
    first = main[0]
    name = found.main[0].name.lower()
    if found.is_openspec_change:
        return "openspec", openspec.read(file for file in main if name != "proposal.md")
    if layout.is_kiro_file(found.main[0]):
        reading = _read_kiro(found, main)
        if reading.requirements:
            return "kiro", reading
    if speckit.recognises(first):
        return "speckit", speckit.read(first)
    if openspec.recognises(first):
        return "openspec", openspec.read(main)
    if kiro.recognises(first):
        return "kiro", _read_kiro(found, main)
    if name == "spec.md":
        reading = speckit.read(first)
        if reading.requirements or _SPECKIT_FOLDER.match(found.path.name):
            return "speckit", reading
    return "markdown", Reading()


def _read_kiro(found: layout.Layout, main: list[SpecFile]) -> Reading:
    reading = Reading()
    for path, file in zip(found.main, main, strict=True):
        if path.name.lower() == "bugfix.md":
            kiro.read_bugfix(file, reading)
        else:
            kiro.read(file, reading)
    return reading


def _title(found: layout.Layout, spec_format: SpecFormat, first: SpecFile) -> str:
    """Kiro's and OpenSpec's first headings are the same in every spec, so there the folder's name is the title."""
    name = found.path.name if found.path.is_dir() else found.path.stem
    from_name = one_line(re.sub(r"[-_]+", " ", stored_name(os.fsencode(name)))) or "Imported spec"
    headings = [section.title for section in first.document.children if section.level == 1]
    if not headings or (spec_format in ("kiro", "openspec") and found.path.is_dir()):
        return from_name
    heading = headings[0]
    if spec_format == "speckit":
        heading = re.split("[:：]", heading, maxsplit=1)[-1]
    return one_line(heading) or from_name


def _owners(file: SpecFile, reading: Reading) -> dict[int, str]:
    """Maps the first line of each of the file's blocks that was read to the id of its requirement or rule."""
    owners: dict[int, str] = {}
    for statement in (*reading.requirements, *reading.rules):
        if statement.source.rpartition(":")[0] == file.path:
            for block in reading.blocks[statement.id]:
                owners.setdefault(block.line, statement.id)
    return owners


def _context_of(file: SpecFile, reading: Reading) -> SpecDocument:
    """Returns the text of a main file that is in no requirement or rule."""
    if not reading.requirements:
        return SpecDocument(path=file.path, text=file.text)
    owners = _owners(file, reading)
    lines = []
    for section in file.document.walk():
        blocks = [block.text for block in section.blocks if block.line not in owners]
        if blocks:
            lines.append(f"{'#' * section.level} {section.title}")
            lines.extend(blocks)
    return SpecDocument(path=file.path, text="\n".join(lines).strip())


def _other_sections(main: list[SpecFile], reading: Reading) -> tuple[str, ...]:
    if not reading.requirements:
        return ()
    titles = []
    for file in main:
        owners = _owners(file, reading)
        for section in file.document.walk():
            unread = [block for block in section.blocks if block.line not in owners]
            has_unread_items = any(block.is_item for block in unread)
            is_wholly_unread = bool(unread) and len(unread) == len(section.blocks)
            if section.level > 1 and (has_unread_items or is_wholly_unread):
                titles.append(one_line(section.title))
    return tuple(dict.fromkeys(titles))


def _open_points(files: list[SpecFile], reading: Reading) -> tuple[OpenPoint, ...]:
    points = []
    for file in files:
        for point in _open_points_in(file, _owners(file, reading)):
            points.append(point)
            if len(points) > MAX_OPEN_POINTS:
                limit = tr(
                    "With {path}, the spec has more than the limit of {max_open_points} open points.",
                    path=file.path,
                    max_open_points=MAX_OPEN_POINTS,
                )
                raise bad_input(limit, tr("Settle some of them in the spec first."))
    return tuple(dict.fromkeys(points))


def _open_points_in(file: SpecFile, owners: dict[int, str]) -> Iterator[OpenPoint]:
    for section in file.document.walk():
        for block in section.blocks:
            for question in open_points.in_block(block):
                yield OpenPoint(text=question, about=owners.get(block.line))
        for question in open_points.listed_in(section):
            yield OpenPoint(text=question)


def _protected_paths(found: layout.Layout, root: Path) -> tuple[str, ...]:
    """A folder among a project's specs belongs to the spec as a whole. Any other folder may also hold code."""
    if found.path != root and found.path.is_dir() and found.path.parent.name in ("specs", "changes"):
        return (_shown(found.path, root),)
    return tuple(_shown(path, root) for path in found.files)
