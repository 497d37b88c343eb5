"""What Geness observed of a tree: its changes, the runs of its checks, and what a reviewer or a person saw."""

from typing import Any, Literal

from pydantic import field_validator

from geness_protocols.proof.behavior import Behavior
from geness_protocols.proof.changes import Change, SpecialCase
from geness_protocols.proof.check import CheckRun, Comparison
from geness_protocols.proof.verdict import Objection
from geness_protocols.replies import ReviewReply
from geness_protocols.value import Value, added_field
from geness_protocols.wording import ENGLISH, speaking, tr, tr_noop


class Line(Value):
    path: str
    line: int


class StandIn(Value):
    """A build or an installed copy that the tests loaded in place of a changed source file."""

    path: str
    loaded: str


class BrokenCriterion(Value):
    """A criterion of a completed task whose check passes without the change. `run` is its failure with it."""

    folder: str
    criterion: str
    run: CheckRun

    @property
    def name(self) -> str:
        """The task's id and the criterion's, as a later task's proof records what it supersedes."""
        return f"{self.folder.rpartition('--')[2]} {self.criterion}"

    @property
    def key(self) -> str:
        """What the user's overruling of the objection is recorded as."""
        with speaking(ENGLISH):
            return self.objection.key

    @property
    def objection(self) -> Objection:
        text = tr("The change breaks {criterion} of this earlier task", criterion=self.criterion)
        example = f"`{self.run.check.command}` {self.run.regression}"
        return Objection(criterion=None, path=self.folder, line=0, text=text, rule="earlier_task", example=example)


class Observation(Value):
    """One pass of the checks over one tree."""

    tree: str
    changes: tuple[Change, ...] = ()
    runs: tuple[CheckRun, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    special_cases: tuple[SpecialCase, ...] = ()
    edited_by_checks: tuple[str, ...] = ()
    byproducts: tuple[str, ...] = ()
    runner: str | None = None  # The id of the stored list of installed test runners.
    prepare_failure: str | None = None
    # A file that the checks loaded from another checkout of the project, in place of this tree's own.
    foreign_import: str | None = None
    milliseconds: int = 0
    # The changed files that some check was shown to use. It is None if nobody looked.
    used: tuple[str, ...] | None = added_field(None)
    not_run: tuple[Line, ...] = added_field(())  # The changed lines of those files that no test ran.
    reach: str | None = added_field(None)  # The id of the stored record of which tests run which changed line.
    behavior: tuple[Behavior, ...] = added_field(())
    stand_ins: tuple[StandIn, ...] = added_field(())
    needed_ignored_files: tuple[str, ...] = added_field(())  # Git ignores them, and a check fails without them.
    flaky: tuple[str, ...] = added_field(())  # The tests that both passed and failed on one version of the tree.
    changed_since: tuple[str, ...] = added_field(())  # The files that were edited while the checks ran in a copy.
    broken_criteria: tuple[BrokenCriterion, ...] = added_field(())

    @field_validator("runs", mode="before")
    @classmethod
    def _drop_partial_runs(cls, given: Any) -> Any:
        """The first release also stored runs that left out the new test files."""
        return [run for run in given if not (isinstance(run, dict) and run.get("without"))]

    def runs_of(self, key: str) -> tuple[CheckRun, ...]:
        return tuple(run for run in self.runs if run.check.key == key)

    def last_run_of(self, key: str) -> CheckRun | None:
        return next(reversed(self.runs_of(key)), None)

    def comparison_of(self, key: str) -> Comparison | None:
        return next((comparison for comparison in self.comparisons if comparison.check.key == key), None)

    @property
    def last_runs(self) -> tuple[CheckRun, ...]:
        """The last run of each check."""
        by_key = {run.check.key: run for run in self.runs}
        return tuple(by_key.values())


class Survey(Value):
    """What preflight saw, on the untouched tree."""

    observation: Observation
    branch: str | None = None
    dirty: tuple[str, ...] = ()  # The files with uncommitted changes.
    absent: tuple[str, ...] = ()  # The paths that the contract refers to and that aren't there.
    stale_facts: tuple[str, ...] = added_field(())  # The verified facts whose quotations are no longer in their files.
    empty_scope: tuple[str, ...] = ()  # The globs of the scope that match no file yet.
    harness: tuple[str, ...] = ()
    sandbox: str | None = None
    tests_in_scope: bool = False  # The scope lets the task add a test.
    manifest_in_scope: bool = False  # The scope lets the task add a package.
    # The state of the lesson memory. A survey from an earlier release has none.
    memory: Literal["UNINITIALIZED", "EMPTY", "AVAILABLE"] | None = None
    test_folders: tuple[str, ...] = ()  # Globs for the project's tests, to offer where the scope has none.


class Review(Value):
    """The reviewer's reply for one tree, and the runs of the probes that it asked for."""

    tree: str
    by: str
    reply: ReviewReply
    probes: tuple[CheckRun, ...] = ()
    lapse: str = tr_noop("the reviewer left it out")  # Why a criterion that the reply doesn't judge was not reviewed.
    probes_on_old_code: tuple[CheckRun, ...] = added_field(())

    def on_old_code(self, probe: CheckRun) -> CheckRun | None:
        return next((run for run in self.probes_on_old_code if run.check == probe.check), None)


class ManualObservation(Value):
    """What a person saw when they carried out a criterion's manual procedure."""

    criterion: str
    passed: bool
    note: str
    tree: str
    channel: str
    at: str


class Mutant(Value):
    """A deliberate fault in one changed line, and whether the tests noticed it."""

    path: str
    line: int
    description: str
    noticed: bool


class TestStrength(Value):
    """How well the tests notice faults in the changed lines. It is advice, and never part of a verdict."""

    __test__ = False

    tree: str
    mutants: tuple[Mutant, ...] = ()
    left_out: str | None = None  # What was not tried, and why.

    @property
    def survivors(self) -> tuple[Mutant, ...]:
        return tuple(mutant for mutant in self.mutants if not mutant.noticed)


class Inspection(Value):
    """What the completion audit finds on disk."""

    tree: str
    contract_digest: str | None
    runs: tuple[CheckRun, ...]
    leaky_documents: tuple[str, ...] = ()


class Usage(Value):
    """The tokens, money and time that some work took."""

    input_tokens: int = 0
    output_tokens: int = 0
    microdollars: int | None = None
    milliseconds: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        microdollars = None
        if self.microdollars is not None or other.microdollars is not None:
            microdollars = (self.microdollars or 0) + (other.microdollars or 0)
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            microdollars=microdollars,
            milliseconds=self.milliseconds + other.milliseconds,
        )

    def __str__(self) -> str:
        parts = [tr("{seconds:.1f} s", seconds=self.milliseconds / 1000)]
        tokens = self.input_tokens + self.output_tokens
        if tokens:
            parts.append(tr("{tokens:,} tokens", tokens=tokens))
        if self.microdollars:
            parts.append(f"${self.microdollars / 1e6:.2f}")
        return ", ".join(parts)
