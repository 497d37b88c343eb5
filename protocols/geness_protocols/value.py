"""Immutable values, and the digest that names one by its meaning."""

import hashlib
import unicodedata
from typing import Annotated, Any, Self

import rfc8785
from pydantic import AfterValidator, BaseModel, ConfigDict


class Value(BaseModel):
    """A frozen record that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def replace(self, **changes: Any) -> Self:
        """Returns a copy with some fields replaced. An unknown field is an error."""
        unknown = changes.keys() - type(self).model_fields.keys()
        if unknown:
            raise TypeError(f"{type(self).__name__} has no field named {', '.join(sorted(unknown))}")
        return self.model_copy(update=changes)


def normal(text: str) -> str:
    """The one spelling of a text: composed characters and LF line ends."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def _stated(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return normal(text)


Text = Annotated[str, AfterValidator(normal)]
NonEmptyText = Annotated[str, AfterValidator(_stated)]


def digest(data: Any) -> str:
    """SHA-256 of the RFC 8785 form of JSON data."""
    return "sha256:" + hashlib.sha256(rfc8785.dumps(data)).hexdigest()


def short_digest(*parts: Any) -> str:
    """Twelve hex digits, for keys that people see."""
    return digest(parts).removeprefix("sha256:")[:12]


def listed(names: tuple[str, ...] | list[str], most: int = 3) -> str:
    """A few names for a sentence: `a, b, c and 4 more`."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
