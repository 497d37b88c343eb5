"""Immutable values, and digests that identify a value by its meaning."""

import hashlib
import unicodedata
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Self, TypeVar

import rfc8785
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from geness_protocols.wording import tr

T = TypeVar("T")


class Value(BaseModel):
    """A frozen record that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def replace(self, **changes: Any) -> Self:
        """Returns a copy with some fields replaced. An unknown field is an error."""
        unknown = changes.keys() - type(self).model_fields.keys()
        if unknown:
            raise TypeError(f"{type(self).__name__} has no field named {', '.join(sorted(unknown))}")
        return self.model_copy(update=changes)


class StoredValue(Value):
    """A value that ignores its `retired_fields` when it is read, and still refuses every other unknown key."""

    retired_fields: ClassVar[frozenset[str]] = frozenset()

    @model_validator(mode="before")
    @classmethod
    def _drop_retired_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict) or cls.retired_fields.isdisjoint(given):
            return given
        return {name: value for name, value in given.items() if name not in cls.retired_fields}


def added_field(default: T) -> T:
    """Declares a field that is added to a released model, as in `retries: int = added_field(0)`.

    A digest is computed from a model's dump, so an ordinary new field would change the digest of everything that
    users have approved. This field is left out of every dump while it has its default. The default must therefore
    mean what Geness did before the field existed, and it must never change.
    """
    return Field(default=default, exclude_if=lambda value: value == default)


def normal(text: str) -> str:
    """Returns the text with composed Unicode characters and LF line endings."""
    with_line_feeds = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", with_line_feeds)


def _require_text(text: str) -> str:
    if not text.strip():
        raise ValueError(tr("must not be empty"))
    return normal(text)


Text = Annotated[str, AfterValidator(normal)]
NonEmptyText = Annotated[str, AfterValidator(_require_text)]


def digest(data: Any) -> str:
    """Returns the SHA-256 of JSON data in its canonical form, as RFC 8785 defines it."""
    return "sha256:" + hashlib.sha256(rfc8785.dumps(data)).hexdigest()


def short_digest(*parts: Any) -> str:
    """Returns the first twelve hex digits of a digest, for keys that people see."""
    return digest(parts).removeprefix("sha256:")[:12]


def listed(names: Sequence[str], most: int = 3) -> str:
    """Joins the first few names for use in a sentence, such as `a, b, c and 4 more`."""
    shown = ", ".join(names[:most])
    if len(names) > most:
        return tr("{shown} and {count} more", shown=shown, count=len(names) - most)
    return shown
