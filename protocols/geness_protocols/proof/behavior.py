"""What the old and the new version of a changed function did when both were called with the same inputs."""

from typing import Literal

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
    "outside_functions",  # The entry stands for changed code of its file that no compared function holds or uses.
    "limits",  # The calls ran out of time or memory.
]


class Example(Value):
    """One call, such as `fee(40)`, with each version's result. An exception is written `raises IndexError`."""

    call: str
    old: str
    new: str


class Pin(Value):
    """A call from a test to which the new code gives an answer that it gives to no input nearby."""

    call: str
    # The arguments that must be just as the test has them, and the answer. A string is in double quotes.
    values: tuple[str, ...]
    result: str
    # The most telling of the values. A `plain` one is such as None, 0 or "-", and a `sample` is a text or a list.
    kind: Literal["plain", "small", "word", "number", "sample"]
    # Whether the answer is one that many inputs might have, such as True, None or 0.
    is_result_plain: bool = False
    # Whether the old code ran on the inputs nearby and agrees with the new code on them.
    is_only_change: bool = False
    # Whether the old code raised an exception for this call.
    was_refused: bool = False
    # How many other values have an answer of their own, which the old code knew or which no test uses.
    siblings: int = 0
    # Whether one of those stands in the same table or switch.
    is_table_row: bool = False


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
    # How many different results the compared calls had. With only one, the function's work may lie out of sight.
    distinct_results: int = 0
    # Whether the compared calls ran all of its changed lines, and it has the same parameters and no new number.
    covers_change: bool = False
    # Whether it uses a changed constant or function of its file whose change the input of some test does show.
    shares_tested_change: bool = False
    # Whether only its own file is meant to call it, so that a generated input may be one that it can never get.
    is_private: bool = False
