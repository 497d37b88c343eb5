"""`gee import --only`: picks some of a spec's requirements and rules, and records the others as left out."""

import re
from collections.abc import Sequence

from geness.problem import bad_input
from geness.specs.reading import WRITTEN_ID
from geness.text import clipped
from geness_protocols.agreement.imported import ImportedSpec, SpecRequirement, Statement
from geness_protocols.value import listed, normal
from geness_protocols.wording import ENGLISH, speaking, tr

_LONGEST_SUMMARY = 200
_MAX_IDS_SHOWN = 30


def select(spec: ImportedSpec, names: Sequence[str]) -> ImportedSpec:
    """Keeps what the names pick, and each rule that a picked requirement mentions."""
    if not names:
        return spec
    if not spec.requirements:
        raise bad_input(tr("{path} has no requirements to pick from. Import it without --only.", path=spec.path))
    picked: set[str] = set()
    for name in names:
        picked.update(_ids_for(spec, name))

    requirements = [requirement for requirement in spec.requirements if requirement.id in picked]
    for requirement in requirements:
        for statement in (requirement, *requirement.scenarios):
            picked.update(_rule_ids(spec).intersection(re.findall(WRITTEN_ID, statement.text)))
    rules = [rule for rule in spec.rules if rule.id in picked]
    if not requirements:
        requirements = [SpecRequirement(**dict(rule), title=rule.text) for rule in rules]
        rules = []

    left_out = []
    for requirement in spec.requirements:
        if requirement.id not in picked:
            left_out.append(Statement(id=requirement.id, text=requirement.title, source=requirement.source))
    for rule in spec.rules:
        if rule.id not in picked:
            left_out.append(rule.replace(text=clipped(rule.text, _LONGEST_SUMMARY)))
    with speaking(ENGLISH):  # A repeated import finds its task by the title.
        title = f"{spec.title} ({listed([requirement.id for requirement in requirements])})"
    return spec.replace(
        title=title,
        requirements=tuple(requirements),
        rules=tuple(rules),
        open_points=tuple(point for point in spec.open_points if point.about is None or point.about in picked),
        left_out=tuple(left_out),
    )


def _rule_ids(spec: ImportedSpec) -> set[str]:
    return {rule.id for rule in spec.rules}


def _comparable(name: str) -> str:
    return " ".join(normal(name).casefold().split())


def _spellings(statement: Statement) -> set[str]:
    """Besides its id, `US2` is named by `2`, `cli-init-3` by `cli-init`, and any requirement by its title."""
    spellings = {statement.id, re.sub(r"-[0-9]+$", "", statement.id)}
    if isinstance(statement, SpecRequirement):
        spellings.add(statement.title)
        spellings.add(re.split(r"[:：(]| - ", statement.title)[0])
        spellings.add(re.sub(r"^(US|REQ-)", "", statement.id))
    return {_comparable(spelling) for spelling in spellings}


def _ids_for(spec: ImportedSpec, name: str) -> list[str]:
    statements = (*spec.requirements, *spec.rules)
    wanted = _comparable(name)
    found = [statement.id for statement in statements if _comparable(statement.id) == wanted]
    found = found or [statement.id for statement in statements if wanted in _spellings(statement)]
    if found:
        return found
    if "," in name:
        for part in filter(str.strip, name.split(",")):
            found.extend(_ids_for(spec, part))
    if found:
        return found

    for requirement in spec.requirements:
        if any(_comparable(scenario.id) == wanted for scenario in requirement.scenarios):
            raise bad_input(
                tr(
                    "{name} is a scenario, and --only picks whole requirements. Name {requirement}.",
                    name=name,
                    requirement=requirement.id,
                )
            )
    known = listed([statement.id for statement in statements], _MAX_IDS_SHOWN)
    raise bad_input(tr("{path} has no requirement {name}. It has {known}.", path=spec.path, name=name, known=known))
