"""A base for values that earlier releases stored with fields that are no longer used."""

from typing import Any, ClassVar

from pydantic import model_validator

from geness_protocols.value import Value


class StoredValue(Value):
    """A value that ignores its `retired_fields` when it is read, and still refuses every other unknown key."""

    retired_fields: ClassVar[frozenset[str]] = frozenset()

    @model_validator(mode="before")
    @classmethod
    def _drop_retired_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict) or cls.retired_fields.isdisjoint(given):
            return given
        return {name: value for name, value in given.items() if name not in cls.retired_fields}
