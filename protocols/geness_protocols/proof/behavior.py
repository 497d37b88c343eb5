"""What the old and the new version of a changed function did when both were called with the same inputs."""

from typing import Any, Literal

from geness_protocols.value import Value

Obstacle = Literal[
    "no_sandbox",  # Generated calls run only in a sandbox.
    "not_called",  # No test was seen to call it.
    "arguments",  # The arguments that the tests gave it can't be copied to another process.
    "unreachable",  # It can't be called from outside, and no caller in its file could stand in for it.
    "new",  # It has no old version.
    "signature",  # The old version takes none of the calls that the new one gets.
    "unloadable",  # One version of its file could not be loaded.
    "unrepeatable",  # The same call gave different results, or results that have no value to compare.
    "limits",  # The calls ran out of time or memory.
]


class Example(Value):
    """One call, such as `fee(40)`, with each version's result. An exception is written `raises IndexError`."""

    call: str
    old: str
    new: str


class Pin(Value):
    """A call from a test for which the new code has an answer of its own, which it gives to no input nearby."""

    call: str
    # The arguments that must be just as the test has them, and the answer, each as source would spell it.
    values: tuple[str, ...]
    result: str
    # How many inputs were tried that differ only in those arguments.
    neighbors: int
    # Whether the old code already singled out these values, or they are as plain as None, 0 and "".
    is_ordinary: bool = False
    # Whether the answer stays the same whatever the other arguments are, where a computed one would follow them.
    is_fixed: bool = True
    # How many values that no test uses also have an answer of their own, as the other rows of a real table do.
    untested_siblings: int = 0


class Behavior(Value):
    """One changed function. `function` is its name within the file, such as `Cart.total`."""

    path: str
    function: str
    line: int
    # Why it wasn't compared. A new function may have `pins` all the same.
    obstacle: Obstacle | None = None
    # The caller in the same file through which it was seen, if it couldn't be called itself.
    through: str | None = None

    # The inputs on which both versions gave a result that repeats, and those on which the two results differ.
    compared: int = 0
    changed: int = 0
    examples: tuple[Example, ...] = ()
    # The same two counts, for the inputs that the tests themselves used.
    tested: int = 0
    tested_changed: int = 0
    # Whether every call that the tests made is among `tested`. If not, a test may show a change that wasn't seen.
    has_all_tested: bool = False
    # The changed inputs on which both versions return, and those on which only the old one does.
    changed_results: int = 0
    new_exceptions: int = 0
    pins: tuple[Pin, ...] = ()

    def published(self) -> dict[str, Any]:
        """Returns its entry under `behavior` in the JSON of `gee prove`."""
        return self.model_dump(mode="json", include={"path", "function", "compared", "changed", "examples"})
