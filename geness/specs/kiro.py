"""Reads Kiro's `requirements.md` and `bugfix.md`, in which numbered acceptance criteria are the scenarios."""

import re
from dataclasses import replace

from geness.specs.markdown import Block, Section
from geness.specs.reading import (
    WRITTEN_ID,
    Reading,
    SpecFile,
    description,
    folded,
    joined,
    numbered_heading,
    numbered_scenarios,
    one_line,
    outermost,
    with_ancestors,
)
from geness_protocols.agreement.imported import SpecRequirement

# Markdown doesn't take `2.1 WHEN ...` for a list item.
_CLAUSE = re.compile(r"(?P<group>[0-9]{1,3})\.(?P<number>[0-9]{1,3})[.:)]?\s+")
_HEADING_ID = re.compile(rf"(?<![A-Za-z]){WRITTEN_ID}(?![A-Za-z0-9])")
_EARS_KEYWORD = re.compile(r"\bSHALL\b|\bWHEN\b.*THEN\b")
# A bugfix has three groups of clauses: the defect, the right behaviour, and what must stay as it is.
_BUGFIX_GROUPS = 3


def recognises(file: SpecFile) -> bool:
    """Whether a file of any name has numbered requirements, as opposed to the numbered steps of a plan."""
    for section in _requirement_sections(file.document):
        heading = numbered_heading(section)
        criteria = _criteria(section)
        if criteria and heading and heading.label == "requirement":
            return True
        if any(_EARS_KEYWORD.search(block.prose) for block in criteria):
            return True
    return False


def read(file: SpecFile, reading: Reading) -> None:
    for position, section in enumerate(_requirement_sections(file.document), 1):
        name = reading.unused_id(_id_of(section, position))
        criteria = _criteria(section)
        requirement = SpecRequirement(
            id=name,
            title=one_line(section.title),
            text=joined(section.title, description(section, criteria)) or name,
            source=file.place(section),
            scenarios=numbered_scenarios(file, name, criteria),
        )
        reading.add_requirement(requirement, section.all_blocks())


def _id_of(section: Section, position: int) -> str:
    heading = numbered_heading(section)
    if heading is None:
        return f"REQ-{position}"
    written = _HEADING_ID.search(folded(section.title))
    if written and written[0].endswith(heading.number):
        return written[0]
    return f"REQ-{heading.number}"


def _clauses(block: Block) -> list[tuple[int, Block]]:
    """Splits a block into its clauses such as `2.1 WHEN ...`, each with the number of its group."""
    if block.kind not in ("paragraph", "bullet"):
        return []
    clauses: list[tuple[int, Block]] = []
    for offset, line in enumerate(block.text.splitlines()):
        start = _CLAUSE.match(line)
        if start:
            clause = replace(block, text=line[start.end() :], number=start["number"], line=block.line + offset)
            clauses.append((int(start["group"]), clause))
        elif clauses:
            clauses[-1][1].text += f"\n{line}"
    return clauses


def _criteria_among(blocks: list[Block]) -> list[Block]:
    criteria = []
    for block in blocks:
        if block.kind == "numbered":
            criteria.append(block)
        else:
            criteria.extend(clause for _, clause in _clauses(block))
    return criteria or [block for block in blocks if block.kind == "bullet"]


def _criteria(section: Section) -> list[Block]:
    """The criteria stand under a heading of their own or, if there is none, in the requirement itself."""
    own = _criteria_among(section.blocks)
    below: list[Block] = []
    for child in section.children:
        below.extend(child.all_blocks())
    if any(block.number for block in own):
        return _criteria_among([*section.blocks, *below])
    return _criteria_among(below) or own


def _requirement_sections(document: Section) -> list[Section]:
    """Requirements are numbered headings with criteria. So is any other heading that is built or labelled like them."""
    headings = {}
    for section in document.walk():
        heading = numbered_heading(section)
        if heading:
            headings[section] = heading
    with_criteria = [section for section in headings if _criteria(section)]
    labelled = [section for section in with_criteria if headings[section].label]
    certain = _without_groups(labelled or with_criteria)

    series = {(section.level, headings[section].label) for section in certain}
    subheadings = _repeated_subheadings(document)
    found = []
    for section in document.walk():
        is_in_series = section in headings and (section.level, headings[section].label) in series
        is_built_alike = section.level > 1 and any(child.title in subheadings for child in section.children)
        if is_in_series or is_built_alike:
            found.append(section)
    return _without_groups(found)


def _without_groups(sections: list[Section]) -> list[Section]:
    """Leaves out each heading that only groups others, and each heading that only divides a requirement's criteria."""
    groups: set[Section] = set()
    for section in sections:
        is_whole_requirement = section.children or any(block.kind == "paragraph" for block in section.blocks)
        if is_whole_requirement or section.level == 3:
            groups.update(with_ancestors(section)[1:])
    return outermost([section for section in sections if section not in groups or _has_own_criteria(section)])


def _has_own_criteria(section: Section) -> bool:
    return any(block.kind == "numbered" for block in section.blocks)


def _repeated_subheadings(document: Section) -> set[str]:
    """Returns the titles, such as `Acceptance Criteria`, that stand above a numbered list more than once."""
    seen = set()
    repeated = set()
    for section in document.walk():
        if section.level > 2 and _has_own_criteria(section):
            if section.title in seen:
                repeated.add(section.title)
            seen.add(section.title)
    return repeated


def read_bugfix(file: SpecFile, reading: Reading) -> None:
    """The clauses on the defect describe what is wrong today, so they are context and no requirement."""
    groups = _bugfix_groups(file.document)
    if len(groups) < 2:
        read(file, reading)
        return
    for group, (section, clauses) in groups.items():
        if group % _BUGFIX_GROUPS == 1:
            continue
        name = reading.unused_id(f"REQ-{group}")
        title = one_line(section.title) or name
        requirement = SpecRequirement(
            id=name,
            title=title,
            text=title,
            source=file.place(section),
            scenarios=numbered_scenarios(file, name, clauses),
            guard=group % _BUGFIX_GROUPS == 0,
        )
        reading.add_requirement(requirement, clauses)


def _bugfix_groups(document: Section) -> dict[int, tuple[Section, list[Block]]]:
    """Returns the heading and the clauses of each group, by the group's number."""
    groups: dict[int, tuple[Section, list[Block]]] = {}
    for section in document.walk():
        for block in section.blocks:
            for group, clause in _clauses(block):
                _, clauses = groups.setdefault(group, (section, []))
                clauses.append(clause)
    if groups:
        return groups

    # With ordinary lists, only the order of three sections in a row tells which is which.
    for section in document.walk():
        listed = [child for child in section.children if _criteria(child)]
        if section.level == 2 and len(listed) == _BUGFIX_GROUPS and not any(map(numbered_heading, listed)):
            return {group: (child, _criteria(child)) for group, child in enumerate(listed, 1)}
    return {}
