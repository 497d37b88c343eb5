"""An unchecked answer, for the use cases that still build theirs from untyped records. See `geness.answer`."""

from typing import Any, TypeAlias

Answer: TypeAlias = Any
