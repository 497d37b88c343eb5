"""The one exception that reaches a user. It says what happened, and what to type next."""

from typing import Any


class Problem(Exception):
    """`code` is a `geness_protocols.lifecycle.Code`, spelled as text so that quick commands needn't load pydantic."""

    def __init__(self, code: str, *reasons: str, next: str | None = None, **more: Any) -> None:
        super().__init__(" ".join(reasons))
        self.code, self.reasons, self.next, self.more = str(code), reasons, next, more

    def answer(self) -> dict[str, Any]:
        return {"decision": "HOLD", "code": self.code, "reasons": list(self.reasons), "next": self.next} | self.more


def bad_input(*reasons: str, next: str | None = None) -> Problem:
    return Problem("BAD_INPUT", *reasons, next=next)


def clear(*reasons: str, next: str | None = None, **more: Any) -> dict[str, Any]:
    """The answer of a command that did its job."""
    return {"decision": "CLEAR", "code": None, "reasons": list(reasons), "next": next} | more


class EffectBlocked(Exception):
    """Something outside the task stops an effect. It becomes the task's blocker."""

    def __init__(self, reason: str, action: str, category: str = "environment") -> None:
        super().__init__(reason)
        self.reason, self.action, self.category = reason, action, category
