"""What one run of a check was seen to do with the changed source."""

from dataclasses import dataclass, field
from typing import Protocol

from geness.runners.base import Instrument, Selection


@dataclass
class FileTrace:
    """The lines of one changed file. A line that holds no statement is in neither set."""

    ran: set[int] = field(default_factory=set)
    missed: set[int] = field(default_factory=set)
    # The tests that ran each line. A line is left out if that isn't known, or if it also ran outside any test.
    reached_by: dict[int, Selection] = field(default_factory=dict)


@dataclass
class Trace:
    """Paths are from the project's root, or absolute where they lie outside it."""

    # The changed files whose language was watched while tests ran. Only for these does "not loaded" mean anything.
    watched: set[str] = field(default_factory=set)
    # Those of them that were loaded.
    files: dict[str, FileTrace] = field(default_factory=dict)
    # Every file of code that was loaded, compiled modules included, apart from the language's own library.
    loaded: set[str] = field(default_factory=set)


class Tracer(Instrument, Protocol):
    """Traces one language. It is built with the changed source files, as a mapping of each path to its content."""

    trace: Trace
