"""Events of verification: the evidence, the verdict, and the user's decisions about it."""

from typing import ClassVar

from geness_protocols.events.base import (
    Event,
    counting_attempts_anew,
    merged,
    sending_work_back,
    with_last_attempt,
    with_receipt,
)
from geness_protocols.lesson import Failure
from geness_protocols.proof.check import CheckRun
from geness_protocols.proof.evidence import ManualObservation, Observation, Review, TestStrength, Usage
from geness_protocols.proof.verdict import Verdict
from geness_protocols.task.lifecycle import Receipt, State
from geness_protocols.task.state import Task
from geness_protocols.wording import tr


class VerificationBegan(Event):
    owners = ("impl_bridge", "verifier")
    looping: bool

    def apply(self, task: Task) -> Task:
        task = task.moved(State.VERIFYING)
        return task.with_run(looping=self.looping, ready=False, verdict=None, check_first=False)


class TreeObserved(Event):
    """The checks ran. `drops_review` is set where the stored review left a criterion out, so that it is asked again."""

    owners = ("verifier",)
    observation: Observation
    failed_on: tuple[str, ...]
    drops_review: bool = False

    def apply(self, task: Task) -> Task:
        run = task.run
        passed = {each.check.key for each in self.observation.runs if each.failure_reason is None}
        task = task.moved(State.VERIFYING).with_run(
            observation=self.observation,
            failed_on=merged(run.failed_on, self.failed_on),
            failed_probes=tuple(probe for probe in run.failed_probes if probe.key not in passed),
            byproducts=merged(run.byproducts, self.observation.byproducts),
            runner=self.observation.runner or run.runner,
        )
        if self.drops_review:
            return task.with_run(review=None)
        return task

    def describe(self) -> str | None:
        return "; ".join(f"{run.check.owner} {run}" for run in self.observation.last_runs) or None


class TestsFrozen(Event):
    """Under `test-first`, the new tests in `paths` were seen to fail. Their runs are the baselines from now on."""

    __test__: ClassVar[bool] = False

    owners = ("verifier",)
    tree: str
    baselines: dict[str, CheckRun]
    paths: tuple[str, ...] = ()

    def apply(self, task: Task) -> Task:
        task = task.with_planning(baselines=task.planning.baselines | self.baselines)
        return task.with_run(
            frozen=self.tree,
            tests_frozen_for=task.contract_digest,
            frozen_tests=self.paths,
            feedback=(),
            verdict=None,
        )

    def describe(self) -> str:
        return tr("saw the new tests fail, and froze them")


class ReviewReceived(Event):
    """`excused` holds the keys of the probes whose failure is not the change's doing."""

    owners = ("verifier",)
    review: Review
    excused: tuple[str, ...] = ()

    def apply(self, task: Task) -> Task:
        failed = [run.check for run in self.review.probes if run.ran and run.failure_reason]
        probes = {probe.key: probe for probe in (*task.run.failed_probes, *failed)}
        standing = tuple(probe for key, probe in probes.items() if key not in self.excused)
        raised = {finding.key: finding for finding in (*task.run.raised, *self.review.reply.findings)}
        return task.with_run(review=self.review, failed_probes=standing, raised=tuple(raised.values()))

    def describe(self) -> str:
        return tr(
            "{by} reviewed the change. Findings: {count}", by=self.review.by, count=len(self.review.reply.findings)
        )


class VerdictGiven(Event):
    owners = ("verifier",)
    verdict: Verdict
    failures: tuple[Failure, ...] = ()

    def apply(self, task: Task) -> Task:
        verdict = self.verdict
        attempt = task.run.open_attempt
        if attempt and task.run.observation:
            judged = attempt.replace(
                open=False,
                usage=attempt.usage + Usage(milliseconds=task.run.observation.milliseconds),
                tree=verdict.tree,
                outcome=verdict.outcome,
                signature=verdict.signature,
                summary=self._summary,
                failures=self.failures,
                evidence=tuple(run.evidence for run in task.run.observation.last_runs),
                violations=tuple(violation.change.path for violation in verdict.violations),
                undetected=verdict.undetected,
            )
            task = with_last_attempt(task, judged)
        return task.with_run(verdict=verdict, feedback=verdict.feedback)

    @property
    def _summary(self) -> str:
        return "; ".join(str(item) for item in self.verdict.feedback[:3])

    def describe(self) -> str:
        if self._summary:
            return f"{self.verdict.outcome}: {self._summary}"
        return self.verdict.outcome


class VerdictWaived(Event):
    """The user accepted the violations with the keys in `changes`, or overruled the `findings`."""

    owners = ("verifier",)
    receipt: Receipt
    changes: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()

    def apply(self, task: Task) -> Task:
        run = task.run
        task = task.with_run(
            accepted=merged(run.accepted, self.changes), overruled=merged(run.overruled, self.findings)
        )
        if self.findings:
            task = task.with_run(failed_probes=())
        return counting_attempts_anew(with_receipt(task, self.receipt))

    def describe(self) -> str:
        if self.changes:
            return tr("the user accepted the changes")
        return tr("the user overruled the findings")


class ChangesRefused(Event):
    """The user wants these files restored, whoever changed them."""

    owners = ("verifier",)
    paths: tuple[str, ...]

    def apply(self, task: Task) -> Task:
        return sending_work_back(task.with_run(touched=merged(task.run.touched, self.paths)))

    def describe(self) -> str:
        return tr("the user refused the changes")


class SupersedingRefused(Event):
    """The user wants what earlier tasks proved to go on holding."""

    owners = ("verifier",)

    def apply(self, task: Task) -> Task:
        return sending_work_back(task.with_run(refused_to_supersede=True))

    def describe(self) -> str:
        return tr("the user refused to supersede an earlier task")


class CriterionObserved(Event):
    owners = ("verifier",)
    observation: ManualObservation
    receipt: Receipt

    def apply(self, task: Task) -> Task:
        others = tuple(old for old in task.run.manual if old.criterion != self.observation.criterion)
        return with_receipt(task, self.receipt).with_run(manual=(*others, self.observation))

    def describe(self) -> str:
        seen = self.observation
        if seen.passed:
            return tr("{criterion} observed to pass: {note}", criterion=seen.criterion, note=seen.note)
        return tr("{criterion} observed to fail: {note}", criterion=seen.criterion, note=seen.note)


class StrengthRecorded(Event):
    owners = ("verifier",)
    strength: TestStrength

    def apply(self, task: Task) -> Task:
        return task.with_run(strength=self.strength)

    def describe(self) -> str | None:
        tried = len(self.strength.mutants)
        if not tried:
            return None
        return tr(
            "the tests noticed {noticed} of {tried} deliberate faults",
            noticed=tried - len(self.strength.survivors),
            tried=tried,
        )
