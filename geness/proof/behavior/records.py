"""What the scripts inside a check write for Geness. It is JSON, and Geness never loads or runs any part of it.

Plain data is JSON too. A value for which JSON has no type is an object with one key, such as `{"tuple": [1, 2]}`,
`{"bytes": "abc"}` or `{"dict": [["key", 1]]}`.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

from geness_protocols.proof.behavior import Obstacle
from geness_protocols.value import Value

_LARGEST_FILE = 96 << 20

Plain = Any
Record = TypeVar("Record", bound=Value)


class Slot(Value):
    """A place in a call's arguments that holds plain data, such as `days` or `self.rate`."""

    name: str
    route: list[Any]  # The steps by which the script finds it.
    value: Plain
    is_default: bool = False  # The test left the argument out.
    is_private: bool = False  # Changing it may put an object in a state that it could never reach.


class Interpreter(Value):
    """How the tests were started. `context` is whatever else the script needs in order to load the project."""

    program: str
    context: dict[str, Any] = {}  # noqa: RUF012


class Call(Value):
    """One call that a test made. With no `arguments`, it says that some call was `lost`."""

    function: int
    arguments: str | None = None
    slots: tuple[Slot, ...] = ()
    module: str = ""
    interpreter: Interpreter | None = None
    lost: Literal["arguments", "limits"] | None = None


class Outcome(Value):
    """What one version of a function did with one input."""

    function: int
    input: int
    kind: Literal["returns", "raises", "hangs"] | Obstacle
    call: str = ""
    text: str = ""
    digest: str = ""  # It covers the result, the arguments that were changed, and what was printed.
    detail: str = ""  # A digest of what a test could see and the comparison ignores, such as an exception's message.
    plain: list[Plain] = []  # noqa: RUF012 - It holds the result, if that is plain data.
    is_partial: bool = False  # Some part of the result has no value that could be compared.
    is_quick: bool = False
    lines: tuple[int, ...] = ()  # The changed lines that the call was seen to run.
    expected_lines: tuple[int, ...] = ()  # The changed lines that hold code. Only the first outcome has them.

    @property
    def has_answer(self) -> bool:
        return self.kind in ("returns", "raises")


def read_records(file: Path, kind: type[Record]) -> Iterator[Record]:
    """Passes over a damaged line, such as the last one of a process that was killed."""
    if not os.path.isfile(file):
        return
    with file.open("rb") as opened:
        lines = opened.read(_LARGEST_FILE).splitlines()
    for line in lines:
        with suppress(ValueError, RecursionError):
            yield kind.model_validate(json.loads(line))


def leaves(value: Plain) -> list[Any]:
    """Returns the numbers, strings, booleans and nulls in plain data."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def key_of(value: Plain) -> str:
    """Returns a key that tells apart 1, 1.0 and True."""
    return json.dumps(value)
