"""Checks, what Geness saw when it ran them, and how the two compare."""

from typing import Literal

from pydantic import Field

from geness_protocols.contract import Artifact, Contract, Criterion, Expect, Service
from geness_protocols.plan import Plan
from geness_protocols.value import Value, listed, short_digest

Layer = Literal["mechanical", "acting", "artifact", "guard", "review"]


class Check(Value):
    """One command to run or file to inspect, on behalf of a criterion or a lesson's guard."""

    owner: str
    layer: Layer
    command: str
    expect: Expect = Expect()
    timeout_seconds: int = 600
    service: Service | None = None
    artifact: Artifact | None = None
    required: bool = True

    @property
    def key(self) -> str:
        """Equal for checks that do the same, so an unchanged check keeps its baseline."""
        return short_digest(self.model_dump(mode="json", include={"command", "expect", "service", "artifact"}))


def checks_of(criterion: Criterion, plan: Plan | None = None) -> tuple[Check, ...]:
    name, acting = criterion.name, criterion.acting
    checks = [Check(owner=name, layer="mechanical", **dict(criterion.mechanical))] if criterion.mechanical else []
    acts = [(acting.command, acting.expect)] if acting.command else []
    acts += [(probe.command, probe.expect) for probe in (plan.probes if plan else ()) if probe.criterion == name]
    checks += [acting_check(criterion, command, expect) for command, expect in acts]
    checks += [Check(owner=name, layer="artifact", command=a.path, artifact=a) for a in criterion.artifacts]
    return tuple(checks)


def acting_check(criterion: Criterion, command: str, expect: Expect) -> Check:
    acting = criterion.acting
    return Check(
        owner=criterion.name,
        layer="acting",
        command=command,
        expect=expect,
        timeout_seconds=acting.timeout_seconds,
        service=acting.service,
        required=acting.required or not (acting.command or acting.procedure),
    )


def all_checks(contract: Contract, plan: Plan | None = None) -> tuple[Check, ...]:
    return tuple(check for criterion in contract.acceptance_criteria for check in checks_of(criterion, plan))


class Test(Value):
    """One test in a report. `file` is known for some runners only.

    `failed_before` is whether the test failed before the change too, or lay in a file that could not be loaded then.
    `unloaded` marks an entry that stands for a whole file or package that could not be loaded or compiled.
    """

    __test__ = False

    name: str
    file: str | None = None
    error: str | None = None
    failed_before: bool = False
    unloaded: bool = False


class ReportSummary(Value):
    """A per-test report, set against the one from before the change. `added_to` counts new tests by file."""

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

    def __str__(self) -> str:
        counts = {"failed": len(self.failing), "passed": self.passed, "skipped": self.skipped}
        return ", ".join(f"{count} {word}" for word, count in counts.items() if count) or "no tests"


def names(tests: tuple[Test, ...]) -> str:
    return listed(list(dict.fromkeys(test.name for test in tests)))


Ending = Literal["exited", "timeout", "missing", "service_failed", "service_foreign"]
_COULD_NOT_RUN: dict[Ending, str] = {
    "timeout": "timed out",
    "missing": "could not run: a program that it needs is missing",
    "service_failed": "could not run: its service never became ready",
    "service_foreign": "could not run: its service answered before Geness started it, so it is somebody else's",
}


class CheckRun(Value):
    """What one run of a check showed. The output stays in the evidence file that `evidence` names."""

    check: Check
    ending: Ending = "exited"
    exit_code: int | None = None
    found: tuple[str, ...] = ()
    matched: bool = False
    tests: ReportSummary | None = None
    runs_tests: bool = False
    counted_by: tuple[str, ...] = ()  # the runners, where they gave counts and no names
    missing: str | None = None  # the program, if the output names it
    names_own_file: bool = False  # the output speaks of a file in scope that the command runs
    error: str | None = None
    signature: str = ""
    milliseconds: int = 0
    sandbox: str | None = None
    without: tuple[str, ...] = ()
    report: str | None = None
    tree: str = ""
    evidence: str = ""

    @property
    def ran(self) -> bool:
        return self.ending == "exited"

    @property
    def no_tests(self) -> bool:
        return self.tests is not None and not self.tests.passed and not self.tests.failing

    @property
    def failure_reason(self) -> str | None:
        """How the run falls short of what its check expects, or None."""
        if not self.ran:
            return _COULD_NOT_RUN[self.ending] + (f" ({self.missing})" if self.missing else "")
        if self.check.artifact:
            return self._artifact_failure_reason()
        expect = self.check.expect
        if expect.exit_code == 0 and self.tests and self.tests.failing:
            forced = ", although it exited 0" if self.exit_code == 0 else ""
            return f"{names(self.tests.failing)} failed{forced}"
        if expect.exit_code == 0 and self.no_tests:
            return "ran no test"
        if self.exit_code != expect.exit_code:
            return f"exited {self.exit_code}, not {expect.exit_code}"
        faults = [f'did not print "{text}"' for text in expect.contains if text not in self.found]
        faults += [f'printed "{text}"' for text in expect.absent if text in self.found]
        faults += [f"did not match /{expect.matches}/"] if expect.matches and not self.matched else []
        return faults[0] if faults else None

    def _artifact_failure_reason(self) -> str | None:
        if self.exit_code:
            return f"{self.check.command} does not exist"
        return None if self.matched else f"{self.check.command} lacks the expected content"

    def __str__(self) -> str:
        if self.tests and self.ran:
            return str(self.tests)
        return self.failure_reason or ("present" if self.check.artifact else str(self.check.expect))


def runs_needed(run: CheckRun, baseline: CheckRun | None, failed_here: bool) -> int:
    """How many passes in a row make a pass.

    Three where the check has failed on this very tree. Two where a quick mechanical check has just turned
    green, so that one lucky run of a flaky check proves nothing.
    """
    if run.check.artifact:
        return 1
    if failed_here:
        return 3
    turned = baseline is not None and baseline.failure_reason is not None
    return 2 if turned and run.check.layer == "mechanical" and run.milliseconds < 10_000 else 1
