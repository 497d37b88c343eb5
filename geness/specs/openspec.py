"""Reads OpenSpec's `spec.md` files, in which a requirement is a heading and each scenario is a heading below it."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from geness.specs.markdown import Block, Section
from geness.specs.reading import Reading, SpecFile, folded, joined, one_line, outermost, scenario_text
from geness_protocols.agreement.imported import SpecRequirement, Statement

_LABELLED = re.compile(r"(?P<label>[^:：]{1,40})[:：]\s*(?P<name>.+)", re.DOTALL)
# OpenSpec's own parser needs these words, so most translated specs keep them.
_REQUIREMENT_LABEL = "requirement"
_DELTA_HEADING = re.compile(r"(ADDED|MODIFIED|REMOVED|RENAMED)\b", re.IGNORECASE)
_PLAIN_HEADING = re.compile(r"(ADDED |New )?Requirements", re.IGNORECASE)
_LONGEST_CAPABILITY = 28


def recognises(file: SpecFile) -> bool:
    """Whether a file of any name has a `Label: name` heading with a scenario of bold steps below it."""
    for section in file.document.walk():
        is_numbered = any(map(str.isdigit, section.title.partition(":")[0]))
        if _label(section) == _REQUIREMENT_LABEL and section.level > 1 and not is_numbered:
            return True
        if section.level == 3 and _label(section) and not is_numbered and any(map(_has_steps, section.children)):
            return True
    return False


def read(files: Iterable[SpecFile]) -> Reading:
    reading = Reading()
    for file in files:
        capability = _capability(file)
        for position, section in enumerate(_requirement_sections(file.document), 1):
            _read_requirement(file, section, reading.unused_id(f"{capability}-{position}"), reading)
        _read_listed_changes(file, capability, reading)
    return reading


def _label(section: Section) -> str | None:
    """Returns the words before a heading's colon, without any number or id."""
    match = _LABELLED.match(section.title)
    if match is None:
        return None
    words = re.findall(r"[^\W\d]+", folded(match["label"]).casefold())
    return words[0] if words else None


def _name(section: Section) -> str:
    match = _LABELLED.match(section.title)
    if match and not any(map(str.isdigit, match["label"])):
        return one_line(match["name"])
    return one_line(section.title)


def _has_steps(section: Section) -> bool:
    bold_phrases = sum(block.bold_phrases for block in section.blocks)
    return _label(section) is not None and bold_phrases >= 2


def _capability(file: SpecFile) -> str:
    """A requirement has a name and no id, so its id is made from the folder that names its capability."""
    path = PurePosixPath(file.path)
    name = path.parent.name if path.stem.lower() == "spec" else path.stem
    words = re.findall(r"[A-Za-z0-9]+", name)
    return "-".join(words)[:_LONGEST_CAPABILITY].rstrip("-") or "REQ"


def _requirement_sections(document: Section) -> list[Section]:
    third_level = [section for section in document.walk() if section.level == 3]
    with_scenarios = [section for section in third_level if any(map(_label, section.children))]
    labels = {_label(section) for section in with_scenarios or third_level}
    labels.discard(None)

    found = []
    for section in document.walk():
        is_in_delta = section.parent is not None and _DELTA_HEADING.match(section.parent.title) is not None
        is_built_like_one = is_in_delta or section in with_scenarios or _label(section) in labels
        is_named_as_one = section.level > 1 and _label(section) == _REQUIREMENT_LABEL
        if is_named_as_one or (section.level == 3 and is_built_like_one and not _groups_requirements(section)):
            found.append(section)
    return outermost(found)


def _groups_requirements(section: Section) -> bool:
    return any(_label(child) == _REQUIREMENT_LABEL for child in section.children)


def _title(section: Section) -> str:
    """Adds the heading above, which says in any language whether the requirement is modified or removed."""
    parent = section.parent
    if parent is None or parent.level < 2 or _PLAIN_HEADING.fullmatch(parent.title):
        return _name(section)
    delta = _DELTA_HEADING.match(parent.title)
    if delta:
        return f"{_name(section)} ({delta[0].upper()})"
    return f"{_name(section)} ({one_line(parent.title)})"


def _read_requirement(file: SpecFile, section: Section, name: str, reading: Reading) -> None:
    scenario_sections = [child for child in section.children if _label(child)] or section.children
    scenarios = []
    for position, child in enumerate(scenario_sections, 1):
        text = scenario_text(child).replace(one_line(child.title), _name(child), 1)
        if text:
            scenarios.append(Statement(id=f"{name}.{position}", text=text, source=file.place(child)))

    parts = [joined(_title(section), section.blocks)]
    for child in section.children:
        if child not in scenario_sections:
            parts.append(scenario_text(child))
    requirement = SpecRequirement(
        id=name,
        title=_title(section),
        text=" ".join(parts) or name,
        source=file.place(section),
        scenarios=tuple(scenarios),
    )
    reading.add_requirement(requirement, section.all_blocks())


def _quotes_a_heading(block: Block) -> bool:
    return block.is_item and "###" in block.text


def _read_listed_changes(file: SpecFile, capability: str, reading: Reading) -> None:
    """Requirements that are renamed, and sometimes those that are removed, are list items that quote their headings."""
    for section in file.document.walk():
        items = [block for block in section.blocks if _quotes_a_heading(block)]
        if section.level != 2 or not items:
            continue
        delta = _DELTA_HEADING.match(section.title)
        suffix = delta[0].lower() if delta else "listed"
        name = reading.unused_id(f"{capability}-{suffix}")
        reading.add_rule(Statement(id=name, text=joined(section.title, items), source=file.place(section)), items)
