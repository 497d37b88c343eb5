"""Checks, and what Geness saw when it ran them."""

from collections.abc import Collection
from typing import Literal

from pydantic import Field

from geness_protocols.agreement.contract import Artifact, Contract, Criterion, Expect, Page, Service
from geness_protocols.agreement.plan import Plan
from geness_protocols.value import StoredValue, Value, added_field, listed, short_digest
from geness_protocols.wording import tr, tr_noop

Layer = Literal["mechanical", "acting", "artifact", "guard", "review"]
Ending = Literal["exited", "timeout", "missing", "service_failed", "service_foreign"]

_COULD_NOT_RUN: dict[Ending, str] = {
    "timeout": tr_noop("timed out"),
    "missing": tr_noop("could not run: a program that it needs is missing"),
    "service_failed": tr_noop("could not run: its service never became ready"),
    "service_foreign": tr_noop(
        "could not run: its service answered before Geness started it, so it is somebody else's"
    ),
}
_QUICK_MILLISECONDS = 10_000


class Check(Value):
    """One command to run or file to inspect. `owner` is the id of its criterion, or of the lesson that it guards."""

    owner: str
    layer: Layer
    command: str
    expect: Expect = Expect()
    timeout_seconds: int = 600
    service: Service | None = None
    artifact: Artifact | None = None
    required: bool = True
    page: Page | None = added_field(None)  # With a page, `command` only describes what the browser does.

    @property
    def key(self) -> str:
        """An id that is equal for checks that do the same, so that an unchanged check keeps its baseline."""
        doing = {"command", "expect", "service", "artifact", "page"}
        return short_digest(self.model_dump(mode="json", include=doing))


def checks_of(criterion: Criterion, plan: Plan | None = None) -> tuple[Check, ...]:
    """Returns a criterion's checks in the order in which they run, with the plan's probes among them."""
    checks = []
    if criterion.mechanical:
        checks.append(Check(owner=criterion.name, layer="mechanical", **dict(criterion.mechanical)))
    if criterion.acting.command:
        checks.append(acting_check(criterion, criterion.acting.command, criterion.acting.expect))
    if page := criterion.acting.page:
        checks.append(acting_check(criterion, str(page), Expect(contains=page.contains)).replace(page=page))
    checks.extend(acting_check(criterion, each.command, each.expect) for each in criterion.acting.probes)
    if plan:
        for probe in plan.probes:
            if probe.criterion == criterion.name:
                checks.append(acting_check(criterion, probe.command, probe.expect))
    for artifact in criterion.artifacts:
        checks.append(Check(owner=criterion.name, layer="artifact", command=artifact.path, artifact=artifact))
    return tuple(checks)


def acting_check(criterion: Criterion, command: str, expect: Expect) -> Check:
    """Returns a check that runs the real program, with the criterion's service and time limit."""
    acting = criterion.acting
    return Check(
        owner=criterion.name,
        layer="acting",
        command=command,
        expect=expect,
        timeout_seconds=acting.timeout_seconds,
        service=acting.service,
        required=acting.required or not acting.is_declared,
    )


def all_checks(contract: Contract, plan: Plan | None = None) -> tuple[Check, ...]:
    checks: list[Check] = []
    for criterion in contract.acceptance_criteria:
        checks.extend(checks_of(criterion, plan))
    return tuple(checks)


class Test(Value):
    """One test in a report. `file` is known for some runners only.

    `failed_before` is whether the test failed before the change too, or lay in a file that could not be loaded then.
    `unloaded` marks an entry that stands for a whole file or package that could not be loaded or compiled.
    """

    __test__ = False

    name: str
    file: str | None = None
    error: str | None = None
    message: str = added_field("")  # The first line of what a failing test said.
    failed_before: bool = False
    fails_differently: bool = added_field(False)  # It failed before too, and with another error or message.
    unloaded: bool = False

    def is_declared_as(self, path: str, qualified_name: tuple[str, ...]) -> bool:
        """Whether this entry is the test that a parser found under that name in that file."""
        *enclosing, own_name = qualified_name
        if self.file not in (None, path):
            return False
        # Node reports a test without the names of its suites.
        names_its_suites = self.file is not None and self.name != f"{self.file}::{own_name}"
        if names_its_suites and not all(name in self.name for name in enclosing):
            return False
        before, found, after = self.name.rpartition(own_name or "\0")
        if not found or before[-1:].isalnum() or before.endswith("_"):
            return False
        # A parameter or a subtest may follow the name.
        return not after or after.startswith(("[", "/", " (", "(", " [", "::"))


class ReportSummary(Value):
    """A per-test report, compared with the one from before the change. `added_to` counts new tests by file."""

    passed: int
    skipped: int = 0
    failing: tuple[Test, ...] = ()
    unloaded: bool = False
    missing: tuple[Test, ...] = ()
    newly_skipped: tuple[Test, ...] = ()
    newly_failing: int = 0
    turned_green: tuple[Test, ...] = ()
    added: int = 0
    added_to: dict[str, int] = Field(default_factory=dict)
    listed: int = added_field(0)  # How many tests the runner found, and a selection left out.
    stopped_early: bool = added_field(False)  # A failure kept the run from reaching every test.
    newly_passing: tuple[Test, ...] = added_field(())  # They pass, and are new or did not pass before.

    def __str__(self) -> str:
        counts = {
            tr_noop("{count} failed"): len(self.failing),
            tr_noop("{count} passed"): self.passed,
            tr_noop("{count} skipped"): self.skipped,
            tr_noop("{count} listed"): self.listed,
        }
        parts = [tr(message, count=count) for message, count in counts.items() if count]
        return ", ".join(parts) or tr("no tests")


def names(tests: tuple[Test, ...]) -> str:
    """Lists a few of the tests' names, for a sentence."""
    return listed(list(dict.fromkeys(test.name for test in tests)))


class Denial(Value):
    """Something that the sandbox kept a failed check from doing, with the line of its output that says so."""

    needs: Literal["network", "writable"]
    # The entry of `execution.writable` that would allow it. It is None if the output names none that is fit to grant.
    folder: str | None = None
    line: str

    def __str__(self) -> str:
        if self.needs == "network":
            return tr("reaching the network or a server on this machine ({line})", line=self.line)
        return tr("writing to {folder} ({line})", folder=self.folder or tr("a read-only place"), line=self.line)


class KeptFile(Value):
    """A file that a check left in `$GENESS_ARTIFACTS`. It has no `stored` name if it was past the limits."""

    name: str
    stored: str | None = None

    @property
    def is_picture(self) -> bool:
        return self.name.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg"))


class CheckRun(StoredValue):
    """What one run of a check showed. The output stays in the evidence file that `evidence` names."""

    retired_fields = frozenset({"without"})

    check: Check
    ending: Ending = "exited"
    exit_code: int | None = None
    found: tuple[str, ...] = ()  # The expected and the forbidden texts that the output holds.
    matched: bool = False
    tests: ReportSummary | None = None
    runs_tests: bool = False
    below_coverage: bool = False  # A coverage tool says that the tests cover too little of the code.
    checks_types: bool = False  # The command is a type checker or a compiler, which needs the code that tests call.
    counted_by: tuple[str, ...] = ()  # The runners that gave counts and no names.
    missing: str | None = None  # The program that was not found, if the output names it.
    names_own_file: bool = False  # The output speaks of a file in scope that the command runs.
    error: str | None = None
    signature: str = ""  # It is equal for failures that are the same.
    milliseconds: int = 0
    sandbox: str | None = None
    denials: tuple[Denial, ...] = ()
    selected: bool = added_field(False)  # It ran only the tests that could matter.
    was_below_coverage: bool = added_field(False)  # The baseline was under the coverage threshold too.
    # The baseline ran with the packages that are installed now, although the change names other ones.
    baseline_has_new_packages: bool = added_field(False)
    only_runs_tests: bool = added_field(False)  # It is an acting check that starts nothing but a test runner.
    files: tuple[KeptFile, ...] = added_field(())
    page_error: str | None = added_field(None)
    report: str | None = None  # The id of the stored per-test report, if later runs are compared with this one.
    tree: str = ""
    evidence: str = ""

    @property
    def ran(self) -> bool:
        return self.ending == "exited"

    @property
    def no_tests(self) -> bool:
        return self.tests is not None and not (self.tests.passed or self.tests.failing or self.selected)

    @property
    def failing_tests(self) -> tuple[Test, ...]:
        if self.tests is None:
            return ()
        return self.tests.failing

    @property
    def failing_names(self) -> set[str]:
        return {test.name for test in self.failing_tests}

    @property
    def failure_reason(self) -> str | None:
        """How the run falls short of what its check expects, or None if it passes."""
        if not self.ran:
            if self.missing:
                return f"{tr(_COULD_NOT_RUN[self.ending])} ({self.missing})"
            return tr(_COULD_NOT_RUN[self.ending])
        if self.check.artifact:
            return self._artifact_failure()
        if self.page_error:
            return self.page_error
        return self._test_failure() or self._exit_code_failure() or self._output_failure()

    @property
    def fails_outside_its_report(self) -> bool:
        """Whether the command exits with a failure that neither a reported test nor too little coverage explains."""
        if self.tests is None or self.failing_tests or self.no_tests or self.below_coverage:
            return False
        return self.exit_code != self.check.expect.exit_code

    @property
    def can_guard(self) -> bool:
        """Whether the run names its tests and some pass, so that it can guard those even though others fail."""
        has_passing_tests = self.tests is not None and (self.tests.passed > 0 or self.selected)
        return self.ran and has_passing_tests and not self.counted_by and self.check.expect.exit_code == 0

    @property
    def has_only_known_failures(self) -> bool:
        """Whether tests fail, and the base really had every one of those failures."""
        return self._all_failed_before and self._doubt_about_failures is None

    @property
    def has_only_known_low_coverage(self) -> bool:
        """Whether every test passes, and the command fails on a coverage threshold that the base missed too."""
        return self.below_coverage and self.was_below_coverage and self.can_guard and not self.failing_tests

    @property
    def _all_failed_before(self) -> bool:
        if self.tests is None or not self.tests.failing or not self.can_guard:
            return False
        return not self.tests.newly_failing and all(test.failed_before for test in self.tests.failing)

    @property
    def _doubt_about_failures(self) -> str | None:
        """Why tests that failed before the change too may still hide a failure that the change made."""
        failing = names(self.failing_tests)
        different = tuple(test for test in self.failing_tests if test.fails_differently)
        if self.denials:
            return tr("{failing} failed, and can't pass in the sandbox on any version of the code", failing=failing)
        if self.baseline_has_new_packages:
            return tr(
                "{failing} failed. The dependencies changed, and the old code could only be run with the packages that"
                " are installed now, so that may be their doing",
                failing=failing,
            )
        if different:
            return tr("{different} failed before too, and now fails in another way", different=names(different))
        if self.tests and self.tests.stopped_early:
            return tr(
                "{failing} failed as before, and kept the run from reaching the other tests. Mend or skip it",
                failing=failing,
            )
        return None

    @property
    def regression(self) -> str | None:
        """The same as `failure_reason`, but for a guard, which isn't blamed for what already failed."""
        if self._all_failed_before:
            return self._doubt_about_failures or self._output_failure()
        if self.has_only_known_low_coverage:
            return self._output_failure()
        new_failures = tuple(test for test in self.failing_tests if not test.failed_before)
        if new_failures and self.can_guard and self.exit_code:
            return tr("{new_failures} failed", new_failures=names(new_failures))
        return self.failure_reason

    def has_failure_beyond(self, other: "CheckRun") -> bool:
        """Whether this run fails in some way in which another run of the same check doesn't."""
        if self.failure_reason is None:
            return False
        if self.failing_tests and other.tests:
            return not self.failing_names <= other.failing_names
        return other.failure_reason is None or (other.tests is not None and self.tests is None)

    def without_failures(self, names: Collection[str]) -> "CheckRun":
        """Returns the run as if some failing tests had not been part of it."""
        if self.tests is None:
            return self
        failing = tuple(test for test in self.tests.failing if test.name not in names)
        exit_code = self.exit_code
        if self.tests.failing and not failing:
            exit_code = self.check.expect.exit_code  # Those tests explain the exit code too.
        return self.replace(tests=self.tests.replace(failing=failing), exit_code=exit_code)

    def _artifact_failure(self) -> str | None:
        if self.exit_code:
            return tr("{command} does not exist", command=self.check.command)
        if not self.matched:
            return tr("{command} lacks the expected content", command=self.check.command)
        return None

    def _test_failure(self) -> str | None:
        if self.check.expect.exit_code != 0:
            return None
        if self.failing_tests and self.exit_code == 0:
            return tr("{failing_tests} failed, although it exited 0", failing_tests=names(self.failing_tests))
        if self.failing_tests:
            return tr("{failing_tests} failed", failing_tests=names(self.failing_tests))
        if self.no_tests:
            return tr("ran no test")
        return None

    def _exit_code_failure(self) -> str | None:
        if self.exit_code == self.check.expect.exit_code:
            return None
        return tr(
            "exited {exit_code}, not {expected}",
            exit_code=self.exit_code,
            expected=self.check.expect.exit_code,
        )

    def _output_failure(self) -> str | None:
        expect = self.check.expect
        for text in expect.contains:
            if text not in self.found:
                return (
                    tr('did not show "{text}"', text=text)
                    if self.check.page
                    else tr('did not print "{text}"', text=text)
                )
        for text in expect.absent:
            if text in self.found:
                return tr('printed "{text}"', text=text)
        if expect.matches and not self.matched:
            return tr("did not match /{matches}/", matches=expect.matches)
        return None

    def __str__(self) -> str:
        if self.tests and self.ran:
            return str(self.tests)
        if self.failure_reason:
            return self.failure_reason
        if self.check.artifact:
            return tr("present")
        if self.check.page:
            return ", ".join(tr('shows "{text}"', text=text) for text in self.check.page.contains)
        return str(self.check.expect)


class Comparison(StoredValue):
    """A check that runs tests, run on the two mixed versions of the tree.

    Either run is left out if it is not needed.
    """

    retired_fields = frozenset({"ignores_changed_code"})

    check: Check
    old_tests: CheckRun | None = None  # The tests as they were, on the new code.
    old_code: CheckRun | None = None  # The new tests, on the code as it was.
    # The edited test files that `old_tests` ran, as far as its report tells.
    files_run: tuple[str, ...] = ()
    # New tests that the old set-up runs, and that the new set-up leaves out.
    dropped: tuple[Test, ...] = added_field(())
    # On faulty code the check fails with its old set-up, and passes with the new one.
    cannot_fail: bool = added_field(False)
    # Why the runs can't be relied on, for example because the check fails in any copy of the tree.
    doubt: str | None = None


def runs_needed(run: CheckRun, baseline: CheckRun | None, failed_here: bool) -> int:
    """Returns how many passes in a row make a pass.

    It is three where the check has failed on this very tree. It is two where a quick mechanical check has just
    begun to pass, so that one lucky run of a flaky check proves nothing.
    """
    if run.check.artifact:
        return 1
    if failed_here:
        return 3
    began_to_pass = baseline is not None and baseline.failure_reason is not None and run.failure_reason is None
    is_quick = run.check.layer == "mechanical" and run.milliseconds < _QUICK_MILLISECONDS
    if began_to_pass and is_quick:
        return 2
    return 1
