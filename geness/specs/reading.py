"""What the readers of all formats share."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from geness.specs.markdown import Block, Section
from geness_protocols.agreement.imported import SpecRequirement, Statement

# An id that a spec's writer gave, such as FR-001, NFR-2a or REQ-AUTH-01.
WRITTEN_ID = r"[A-Z]{1,8}(?:-[A-Z]{1,8})?-?[0-9]{1,4}[a-z]?(?:[.-][0-9]{1,3}){0,2}"

_NUMBERED_HEADING = re.compile(
    r"(?P<label>[^0-9:(]{0,40}?)(?P<number>[0-9]{1,4}[A-Za-z]?(?:\.[0-9]{1,3}){0,2})(?![0-9A-Za-z])"
)


@dataclass(frozen=True)
class SpecFile:
    """A parsed file. `path` is how it is shown to the user."""

    path: str
    text: str
    document: Section

    def place(self, part: Section | Block) -> str:
        return f"{self.path}:{part.line}"

    def statement(self, name: str, block: Block) -> Statement:
        return Statement(id=name, text=one_line(block.text), source=self.place(block))


@dataclass
class Reading:
    """What a reader found, and which parts of the files that came from. All other parts are context."""

    requirements: list[SpecRequirement] = field(default_factory=list)
    rules: list[Statement] = field(default_factory=list)
    # The blocks that each requirement or rule was made from, by its id.
    blocks: dict[str, list[Block]] = field(default_factory=dict)

    def unused_id(self, wanted: str) -> str:
        """Returns the wanted id, with a suffix if the spec has used it before."""
        name = wanted
        count = 1
        while name in self.blocks:
            count += 1
            name = f"{wanted}_{count}"
        return name

    def add_requirement(self, requirement: SpecRequirement, blocks: Iterable[Block]) -> None:
        self.requirements.append(requirement)
        self.blocks[requirement.id] = list(blocks)
        for scenario in requirement.scenarios:
            self.blocks.setdefault(scenario.id, [])

    def add_rule(self, rule: Statement, blocks: Iterable[Block]) -> None:
        self.rules.append(rule)
        self.blocks[rule.id] = list(blocks)


class NumberedHeading(NamedTuple):
    """`User Story 2 - Pay` has the label `user story` and the number `2`."""

    label: str
    number: str


def folded(text: str) -> str:
    """Returns the text with ordinary digits and punctuation in place of their full-width forms."""
    return unicodedata.normalize("NFKC", text)


def numbered_heading(section: Section) -> NumberedHeading | None:
    match = _NUMBERED_HEADING.match(folded(section.title))
    if match is None or section.level < 2:
        return None
    words = re.findall(r"\w+", match["label"].casefold())
    return NumberedHeading(" ".join(words), match["number"])


def one_line(text: str) -> str:
    return " ".join(text.split())


def joined(title: str, blocks: Iterable[Block]) -> str:
    """Returns a title and the text below it as one line."""
    body = one_line(" ".join(block.text for block in blocks))
    if title and body:
        return f"{one_line(title)}: {body}"
    return one_line(title) or body


def scenario_text(section: Section) -> str:
    """Returns a scenario that is written under a heading of its own."""
    parts = [joined(part.title, part.blocks) for part in section.walk()]
    return " ".join(parts)


def is_label(block: Block) -> bool:
    """Whether a block is only a few words that introduce what follows, such as `Acceptance Scenarios:`."""
    return block.kind == "paragraph" and folded(block.text).endswith(":") and len(block.text.split()) <= 4


def description(section: Section, scenario_blocks: Iterable[Block]) -> list[Block]:
    """Returns the blocks of a requirement that are neither its scenarios nor a bare label such as `Scenarios:`."""
    scenario_lines = {block.line for block in scenario_blocks}
    blocks = list(section.all_blocks())
    kept = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        introduces_scenarios = is_label(block) and following is not None and following.line in scenario_lines
        if block.line not in scenario_lines and not introduces_scenarios:
            kept.append(block)
    return kept


def numbered_scenarios(file: SpecFile, requirement_id: str, blocks: list[Block]) -> tuple[Statement, ...]:
    """Numbers scenarios as their list does or, if that would give two the same number, by their position."""
    numbers = [block.number for block in blocks]
    if not all(numbers) or len(set(numbers)) < len(numbers):
        numbers = [str(position) for position in range(1, len(blocks) + 1)]
    scenarios = []
    for number, block in zip(numbers, blocks, strict=True):
        scenarios.append(file.statement(f"{requirement_id}.{number}", block))
    return tuple(scenarios)


def with_ancestors(section: Section) -> list[Section]:
    chain = [section]
    while chain[-1].parent:
        chain.append(chain[-1].parent)
    return chain


def outermost(sections: list[Section]) -> list[Section]:
    """Leaves out each section that lies inside another of these."""
    given = set(sections)
    return [section for section in sections if given.isdisjoint(with_ancestors(section)[1:])]
