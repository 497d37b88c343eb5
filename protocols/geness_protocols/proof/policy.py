"""All that the verifier may know: what a change is held to, and the evidence.

None of it is prose or a worker's words.
"""

from typing import Literal

from pydantic import Field

from geness_protocols.agreement.contract import Criterion, Execution
from geness_protocols.agreement.plan import Plan
from geness_protocols.agreement.scope import matches
from geness_protocols.proof.check import Check, CheckRun, checks_of
from geness_protocols.proof.evidence import ManualObservation, Observation, Review
from geness_protocols.proof.verdict import Verdict
from geness_protocols.task.lifecycle import Refusal
from geness_protocols.value import Value


class CriterionPolicy(Value):
    """A criterion without its wording. `observer` is set if a person must observe it."""

    id: str
    required: bool = True
    baseline: Literal["fails", "passes"] = "fails"
    checks: tuple[Check, ...] = ()
    needs_acting_check: bool = False
    observer: str | None = None

    @classmethod
    def of(cls, criterion: Criterion, plan: Plan | None) -> "CriterionPolicy":
        observer = None
        if criterion.manual:
            observer = criterion.manual.observer
        return cls(
            id=criterion.name,
            required=criterion.required,
            baseline=criterion.baseline,
            checks=checks_of(criterion, plan),
            needs_acting_check=criterion.acting.required,
            observer=observer,
        )

    @property
    def is_guard(self) -> bool:
        return self.baseline == "passes"

    @property
    def required_checks(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.required)


class Waiver(Value):
    """The author's word that a finding is meant. With no `name`, it declares the change a refactoring."""

    name: str | None  # A test, a function or a path.
    declared_by: str
    why: str = ""


class Policy(Value):
    """What a change is held to. `rules` has one entry for each contract that the change serves."""

    criteria: tuple[CriterionPolicy, ...]
    rules: tuple[Execution, ...]
    needs_review: bool = False
    needs_change: bool = True
    # A contract freezes hooks and check scripts, and has a scope. With none, their old versions judge the change.
    has_contract: bool = True
    # If source changed, some test must fail without that change, whatever the criteria's baselines say.
    needs_detection: bool = False
    waivers: tuple[Waiver, ...] = ()
    # Under `test-first`: this is the step that writes the tests.
    writing_tests: bool = False
    # The task was reopened with source already changed, so new tests may pass from the start.
    reworked: bool = False
    # Under `test-first`: the files that the step for tests wrote, and that are frozen since.
    frozen_tests: tuple[str, ...] = ()

    @property
    def required(self) -> tuple[CriterionPolicy, ...]:
        return tuple(criterion for criterion in self.criteria if criterion.required)

    @property
    def checks(self) -> tuple[Check, ...]:
        checks: list[Check] = []
        for criterion in self.criteria:
            checks.extend(criterion.checks)
        return tuple(checks)

    @property
    def refactoring(self) -> Waiver | None:
        return next((waiver for waiver in self.waivers if waiver.name is None), None)

    @property
    def tests_are_open(self) -> bool:
        return any(rules.test_policy == "open" for rules in self.rules)

    def is_guard(self, check: Check) -> bool:
        """Whether the check only has to show that nothing got worse."""
        owners = [criterion for criterion in self.criteria if any(each.key == check.key for each in criterion.checks)]
        return bool(owners) and all(criterion.is_guard for criterion in owners)

    def allows(self, path: str) -> bool:
        return any(rules.allows(path) for rules in self.rules)

    def forbids(self, path: str) -> bool:
        return all(matches(path, rules.forbidden_scope) for rules in self.rules)

    def protects(self, path: str) -> bool:
        return all(matches(path, rules.protected_paths) for rules in self.rules)

    def is_editable(self, path: str) -> bool:
        return any(matches(path, rules.editable_tests) for rules in self.rules)


class History(Value):
    """What was seen or decided before the latest pass of the checks."""

    # Each check's run before the change, by its key.
    baselines: dict[str, CheckRun] = Field(default_factory=dict)
    # Where there is no baseline: how many tests each check passed when its task completed.
    passed_at_completion: dict[str, int] = Field(default_factory=dict)
    failed_at_completion: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # The known failures, likewise.
    failed_on: tuple[str, ...] = ()  # Each is a check's key and a tree's id, joined by `failure_key`.
    manual: tuple[ManualObservation, ...] = ()
    review: Review | None = None
    accepted: tuple[str, ...] = ()  # The keys of the violations that the user accepted.
    overruled: tuple[str, ...] = ()  # The findings that the user overruled.


def failure_key(check: Check, tree: str) -> str:
    """Names the fact that a check failed on a tree."""
    return f"{check.key}@{tree}"


class VerifierState(Value):
    """The part of a task that the verifier is given, in place of the task itself."""

    task_id: str
    refusal: Refusal  # The answer to a message that doesn't fit the task's state.
    policy: Policy | None = None  # It is None unless the task is being built under current approvals.
    history: History = History()
    contract_digest: str = ""
    plan_digest: str = ""
    has_snapshot: bool = False
    looping: bool = False
    observation: Observation | None = None
    verdict: Verdict | None = None
    touched_by_worker: tuple[str, ...] = ()
