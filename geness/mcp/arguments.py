"""The types of the tools' arguments."""

from typing import Annotated, Literal

from pydantic import BeforeValidator


def _empty_if_null(given: object) -> object:
    if given is None:
        return ""
    return given


def _as_list(given: object) -> object:
    if isinstance(given, str):
        return [given]
    return given or []


# Models send null for an argument that they mean to leave out, and a single text for a list of one.
Text = Annotated[str, BeforeValidator(_empty_if_null)]
Texts = Annotated[list[str], BeforeValidator(_as_list)]

Topic = Literal[
    "goal", "scope", "failure", "verification", "non_goals", "constraints", "outputs", "assumptions", "contradiction"
]
AnswerAction = Literal["answer", "defer", "dismiss", "from-code", "from-research"]
RunAction = Literal["impl", "verify", "done", "prove"]
ControlAction = Literal["pause", "cancel", "reject", "reopen", "profile", "attempts", "snapshot"]
LessonAction = Literal["search", "list", "show", "pin", "edit", "reject", "deprecate", "supersede"]
