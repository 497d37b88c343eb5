"""Reads Spec Kit's `spec.md`: user stories with their scenarios, and numbered rules such as FR-001."""

import re
from dataclasses import replace

from geness.specs.markdown import Block, Section
from geness.specs.reading import (
    WRITTEN_ID,
    Reading,
    SpecFile,
    description,
    folded,
    is_label,
    joined,
    numbered_heading,
    numbered_scenarios,
    one_line,
    outermost,
    scenario_text,
)
from geness_protocols.agreement.imported import SpecRequirement, Statement

_PRIORITY = re.compile(r"[(\[][^()\[\]]*(?<![A-Za-z])P[0-9]\b")
_RULE = re.compile(rf"\W{{0,3}}(?P<id>(?=[A-Z]+-){WRITTEN_ID})(?![\w-])[\]:：|.\s–—-]*")
_STEPS_WITHOUT_BOLD = re.compile(r"(given|when)\b.{1,2000}\bthen\b", re.IGNORECASE | re.DOTALL)
_STORY_PREFIXES = ("US", "HU", "STORY")
_FUNCTIONAL_PREFIXES = ("FR-", "RF-", "REQ-")


def recognises(file: SpecFile) -> bool:
    """Whether a file of any name has a story with both a priority and a scenario."""
    for section in file.document.walk():
        if _has_priority(section) and any(map(_is_scenario, section.all_blocks())):
            return True
    return False


def read(file: SpecFile) -> Reading:
    reading = Reading()
    for story in _stories(file.document):
        _read_story(file, story, reading)
    if not reading.requirements:
        _read_single_story(file, reading)
    _read_rules(file, reading)
    if not reading.requirements:
        _promote_functional_rules(reading)
    return reading


def _has_priority(section: Section) -> bool:
    return section.level > 1 and _PRIORITY.search(folded(section.title)) is not None


def _is_scenario(block: Block) -> bool:
    """In any language, a scenario's Given, When and Then are bold."""
    if block.kind in ("code", "header"):
        return False
    if _STEPS_WITHOUT_BOLD.match(block.text):
        return True
    return block.kind == "numbered" and block.bold_phrases >= 2


def _stories(document: Section) -> list[Section]:
    """A story has a priority, or a number and scenarios. Headings with the same label are stories too."""
    candidates = []
    for section in document.walk():
        is_rule = _RULE.match(section.title) and not section.title.startswith(_STORY_PREFIXES)
        if not is_rule:
            candidates.append(section)

    certain = [section for section in candidates if _has_priority(section)]
    if not certain:
        for section in candidates:
            if _series(section) and any(map(_is_scenario, section.all_blocks())):
                certain.append(section)
    series = {_series(section) for section in outermost(certain)} - {None}
    return outermost([section for section in candidates if _has_priority(section) or _series(section) in series])


def _series(section: Section) -> tuple[int, str] | None:
    """Returns what `User Story 1` has in common with `User Story 2`."""
    heading = numbered_heading(section)
    if heading is None or not heading.label:
        return None
    return section.level, heading.label


def _scenario_blocks(story: Section) -> list[Block]:
    """Scenarios are a numbered list, or else whatever is listed under the story's last label."""
    blocks = list(story.all_blocks())
    numbered = [block for block in blocks if block.kind == "numbered"]
    if numbered:
        return _lists_with_scenarios(blocks) or numbered
    whole_scenarios = [block for block in blocks if _is_scenario(block)]
    if whole_scenarios:
        return whole_scenarios

    listed: list[Block] = []
    for block in blocks:
        if is_label(block):
            listed = []
        elif block.kind in ("bullet", "row"):
            listed.append(block)
    return listed


def _with_steps_joined(blocks: list[Block]) -> list[Block]:
    """Joins steps that each have a bullet of their own. A scenario begins where the first keyword comes again."""
    keywords = [block.text.split()[0] for block in blocks]
    are_steps = all(block.kind == "bullet" and block.bold_phrases == 1 for block in blocks)
    if not are_steps or not all(map(str.isalpha, keywords)):
        return blocks
    scenarios: list[Block] = []
    for keyword, block in zip(keywords, blocks, strict=True):
        if keyword == keywords[0]:
            scenarios.append(replace(block))
        else:
            scenarios[-1].text += f" {block.text}"
    return scenarios


def _lists_with_scenarios(blocks: list[Block]) -> list[Block]:
    """Returns the items of each numbered list that holds a scenario. Another list may be the steps of a journey."""
    lists: list[list[Block]] = [[]]
    for block in blocks:
        if block.kind != "numbered":
            continue
        if block.number == "1" and lists[-1] and lists[-1][-1].number != "1":
            lists.append([])
        lists[-1].append(block)
    items = []
    for one_list in lists:
        if any(map(_is_scenario, one_list)):
            items.extend(one_list)
    return items


def _read_story(file: SpecFile, story: Section, reading: Reading) -> None:
    heading = numbered_heading(story)
    number = heading.number if heading else len(reading.requirements) + 1
    name = reading.unused_id(f"US{number}")
    scenario_sections = [section for section in story.walk() if section is not story and numbered_heading(section)]
    scenario_sections = outermost(scenario_sections)
    blocks = _lists_with_scenarios(list(story.all_blocks()))
    if scenario_sections and not blocks:
        scenarios = []
        for position, section in enumerate(scenario_sections, 1):
            text = scenario_text(section)
            scenarios.append(Statement(id=f"{name}.{position}", text=text, source=file.place(section)))
            blocks.extend(section.all_blocks())
    else:
        blocks = _scenario_blocks(story)
        scenarios = list(numbered_scenarios(file, name, _with_steps_joined(blocks)))

    requirement = SpecRequirement(
        id=name,
        title=one_line(story.title),
        text=joined(story.title, description(story, blocks)),
        source=file.place(story),
        scenarios=tuple(scenarios),
    )
    reading.add_requirement(requirement, story.all_blocks())


def _read_single_story(file: SpecFile, reading: Reading) -> None:
    """Spec Kit's first template has one story, which has no number, and its scenarios under the next heading."""
    story = None
    blocks: list[Block] = []
    for section in file.document.walk():
        found = [block for block in section.blocks if _is_scenario(block) and block.bold_phrases != 2]
        if found and story is None:
            story = _story_before(section)
        if found:
            blocks.extend(_lists_with_scenarios(section.blocks) or found)
    if story is None:
        return

    scenario_lines = {block.line for block in blocks}
    told = [block for block in story.blocks if block.line not in scenario_lines]
    requirement = SpecRequirement(
        id="US1",
        title=one_line(story.title),
        text=joined(story.title, told) or file.path,
        source=file.place(story),
        scenarios=numbered_scenarios(file, "US1", blocks),
    )
    reading.add_requirement(requirement, [*told, *blocks])


def _story_before(scenarios: Section) -> Section:
    if scenarios.level < 3 or scenarios.parent is None:
        return scenarios
    return scenarios.parent.children[0]


def _read_rules(file: SpecFile, reading: Reading) -> None:
    """A rule starts with its id, and is a list item, a paragraph, a table's row or a heading."""
    taken_lines: set[int] = set()
    for blocks in reading.blocks.values():
        taken_lines.update(block.line for block in blocks)

    for section in file.document.walk():
        heading = _RULE.match(section.title)
        own_blocks = [block for block in section.blocks if block.line not in taken_lines]
        rule_blocks = [block for block in own_blocks if block.kind != "code" and _RULE.match(block.text)]
        if heading and own_blocks and not rule_blocks:
            text = joined(section.title[heading.end() :], own_blocks)
            _add_rule(reading, Statement(id=heading["id"], text=text, source=file.place(section)), own_blocks)
        for block in rule_blocks:
            for name, text in _rules_in(block):
                _add_rule(reading, Statement(id=name, text=text, source=file.place(block)), [block])


def _rules_in(block: Block) -> list[tuple[str, str]]:
    """Returns the id and text of each rule in a block. Several may stand on consecutive lines, or be nested."""
    rules: list[tuple[str, str]] = []
    for line in block.text.splitlines():
        start = _RULE.match(line)
        is_new_rule = start is not None and (not rules or folded(start[0]).rstrip().endswith(":"))
        if start and is_new_rule:
            rules.append((start["id"], one_line(line[start.end() :])))
        elif rules:
            name, text = rules[-1]
            rules[-1] = (name, one_line(f"{text} {line}"))
    return rules


def _add_rule(reading: Reading, rule: Statement, blocks: list[Block]) -> None:
    if rule.text:
        reading.add_rule(rule.replace(id=reading.unused_id(rule.id)), blocks)


def _promote_functional_rules(reading: Reading) -> None:
    """In a spec without stories, the functional rules are the requirements."""
    other_rules = []
    for rule in reading.rules:
        if rule.id.startswith(_FUNCTIONAL_PREFIXES):
            reading.requirements.append(SpecRequirement(**dict(rule), title=rule.text))
        else:
            other_rules.append(rule)
    reading.rules = other_rules
