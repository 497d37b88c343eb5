"""A spec that was written for another tool, as `gee import` read it. All of its text is data."""

from typing import Literal

from geness_protocols.value import Value

SpecFormat = Literal["speckit", "openspec", "kiro", "markdown"]


class Statement(Value):
    """Something that the spec asks for. `source` is the file and line where it stands."""

    id: str
    text: str
    source: str


class SpecRequirement(Statement):
    """A user story or a requirement heading. A `guard` describes what works today and must go on working."""

    title: str
    scenarios: tuple[Statement, ...] = ()
    guard: bool = False


class OpenPoint(Value):
    """A question that the spec leaves open. `about` is the id of the requirement or rule that it belongs to."""

    text: str
    about: str | None = None


class SpecDocument(Value):
    path: str
    text: str


class ImportedSpec(Value):
    """The paths are relative to the project's root. For a spec that lies outside the project they are bare names."""

    format: SpecFormat
    path: str
    title: str
    requirements: tuple[SpecRequirement, ...] = ()
    # Numbered statements that belong to no requirement, such as Spec Kit's FR-001 and SC-001.
    rules: tuple[Statement, ...] = ()
    open_points: tuple[OpenPoint, ...] = ()
    # What `--only` did not pick.
    left_out: tuple[Statement, ...] = ()
    # The headings of the spec's other sections, such as its assumptions. Their text is in `context`.
    other_sections: tuple[str, ...] = ()
    context: tuple[SpecDocument, ...] = ()
    # The spec's own files or folder, if they lie in the project.
    protected_paths: tuple[str, ...] = ()
    # The scope that the project's layout suggests, for a contract that no model drafts.
    suggested_scope: tuple[str, ...] = ()

    @property
    def scenarios(self) -> tuple[Statement, ...]:
        found: list[Statement] = []
        for requirement in self.requirements:
            found.extend(requirement.scenarios)
        return tuple(found)

    @property
    def needs_interview(self) -> bool:
        return not self.requirements or bool(self.open_points)
