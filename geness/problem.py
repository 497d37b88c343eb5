"""The two ways in which a command ends: with a CLEAR answer, or with a `Problem` that becomes a HOLD."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack, cast

from geness_protocols.wording import tr_noop

# Defining these types would take a tenth of a hook's time.
if TYPE_CHECKING:
    from geness.reports.answer import Answer, CodeName, Sections

# The reason that is given when the user presses Ctrl-C.
STOPPED = tr_noop("Stopped. Nothing is lost.")


class Problem(Exception):
    """The one exception that reaches a user. It says what happened, and what to type next.

    `code` is a `geness_protocols.task.lifecycle.Code`, or its name in modules that must not load pydantic.
    """

    def __init__(self, code: str, *reasons: str, next: str | None = None, **sections: Unpack[Sections]) -> None:
        super().__init__(" ".join(reasons))
        self.code = cast("CodeName", str(code))
        self.reasons = reasons
        self.next = next
        self.sections = sections

    def answer(self) -> Answer:
        return {
            "decision": "HOLD",
            "code": self.code,
            "reasons": list(self.reasons),
            "next": self.next,
            **self.sections,
        }

    def with_reasons(self, *reasons: str) -> Problem:
        """Returns the same problem with another explanation."""
        return Problem(self.code, *reasons, next=self.next, **self.sections)


def bad_input(*reasons: str, next: str | None = None) -> Problem:
    return Problem("BAD_INPUT", *reasons, next=next)


def clear(*reasons: str, next: str | None = None, **sections: Unpack[Sections]) -> Answer:
    """Returns the answer of a command that did its job."""
    return {"decision": "CLEAR", "code": None, "reasons": list(reasons), "next": next, **sections}


class EffectBlocked(Exception):
    """Something outside the task stops an effect. It becomes the task's blocker."""

    def __init__(self, reason: str, action: str, category: str = "environment") -> None:
        super().__init__(reason)
        self.reason = reason
        self.action = action
        self.category = category
