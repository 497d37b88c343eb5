"""The stored shapes of the models in `geness_protocols.lesson`.

They are typed dictionaries because the hooks read lessons, and must start without loading pydantic.
"""

from typing import NotRequired, TypedDict

RECALLED = ("verified", "enforced")  # The statuses of the lessons that are shown to a model.


class FailureRecord(TypedDict):
    phase: str
    module: str
    kind: str
    check: str
    command: str | None


class LessonSummary(TypedDict):
    """The part of a lesson that is listed, or shown to a model."""

    id: str
    status: str
    actual_rule: str
    guard: str | None
    why: NotRequired[str]  # Why it was recalled.


class LessonRecord(LessonSummary):
    """The fields of a stored lesson that are read without its model. `Lesson.model_validate` gives the others."""

    trigger: str
    wrong_assumption: str
    root_cause: str
    failure: FailureRecord
    scope: list[str]
    symbols: NotRequired[list[str]]
    task_types: NotRequired[list[str]]
    remembered: bool


class ChangeRecord(TypedDict):
    """One line of a lesson log. It holds the whole lesson as it was after the change."""

    schema_version: int
    at: str
    why: str
    lesson: LessonRecord
