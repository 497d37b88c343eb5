"""A scenario names one thing that a proof tries: a version of the tree, and the tests to run on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from geness.proof.running.tree_copy import TreeVersion
from geness.runners.base import Instrument, Selection

ScenarioName = Literal[
    "baseline",  # The old tests on the old code.
    "old tests",  # The old tests on the new code.
    "old code",  # The new tests on the old code.
    "result",  # The new tests on the new code, which is the working tree.
    "old set-up",  # The new tests, with the runner's config and the check's scripts as they were.
    "control",  # The working tree again, in the copy, to tell a fault of the copy from a fault of the change.
    "broken",  # Some files are made unreadable, to see whether the check reads them at all.
    "clean clone",  # Some files that Git ignores are left out.
    "mutant",  # One changed line has a deliberate fault.
    "calls",  # Functions are called with generated arguments.
    "probe",  # A command that the user has not approved for this task: a reviewer's, or an earlier task's.
]


@dataclass(frozen=True)
class Scenario:
    """`files` holds what differs from the working tree. With no `tests`, the check runs all of its own."""

    name: ScenarioName
    files: TreeVersion = field(default_factory=dict)
    tests: Selection | None = None
    instruments: Sequence[Instrument] = ()
    seconds: int | None = None  # A time limit that takes the place of the check's own, if it is shorter.

    @property
    def is_generated(self) -> bool:
        """Whether it runs code that nobody wrote or approved, which could do anything to whatever it can reach."""
        return self.name in ("mutant", "calls", "probe")
