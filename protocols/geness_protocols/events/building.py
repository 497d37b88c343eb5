"""Events of impl and verify."""

from typing import ClassVar

from geness_protocols.check import CheckRun
from geness_protocols.events.base import Event, merged, with_last_attempt, with_receipt
from geness_protocols.evidence import ManualObservation, Observation, Review, Usage, Verdict
from geness_protocols.lesson import Failure
from geness_protocols.lifecycle import Receipt, State
from geness_protocols.replies import LessonText
from geness_protocols.task import Attempt, Task


class RunStarted(Event):
    owners = ("impl_bridge",)

    def apply(self, task: Task) -> Task:
        return task.with_run(looping=True)


class WorkBegan(Event):
    """A step goes to the worker or, with no impl role, the work waits for a person."""

    owners = ("impl_bridge",)
    attempt: int | None = None
    step: str | None = None

    def apply(self, task: Task) -> Task:
        return task.moved(State.RUNNING).with_run(ready=False)

    def describe(self) -> str:
        return f"attempt {self.attempt}: step {self.step} goes to the worker" if self.step else "waits for a person"


class TreeTouched(Event):
    owners = ("impl_bridge",)
    paths: tuple[str, ...]
    injected: tuple[str, ...]
    branch: str | None

    def apply(self, task: Task) -> Task:
        touched, injected = merged(task.run.touched, self.paths), merged(task.run.injected, self.injected)
        return task.with_run(touched=touched, injected=injected, branch=self.branch)


class StepEnded(Event):
    """The checkpoint after a step. One that isn't `finished` also ends its attempt."""

    owners = ("impl_bridge",)
    attempt: int
    step: str
    finished: bool
    usage: Usage
    wording: LessonText | None

    def apply(self, task: Task) -> Task:
        run = task.run
        old = run.attempts[-1] if len(run.attempts) == self.attempt else Attempt(number=self.attempt)
        attempt = old.replace(
            steps=(*old.steps, self.step),
            usage=old.usage + self.usage,
            open=self.finished,
            outcome=None if self.finished else "stopped by the worker",
            wording=self.wording or old.wording,
        )
        done = merged(run.done_steps, (self.step,) if self.finished else ())
        return with_last_attempt(task, attempt).with_run(done_steps=done, verdict=None)

    def describe(self) -> str:
        return f"the worker {'says it is done' if self.finished else 'stopped'} ({self.usage})"


class OutcomeRecorded(Event):
    """The lesson evaluator has heard how it went, and nothing more is to be done for now."""

    owners = ("impl_bridge",)

    def apply(self, task: Task) -> Task:
        return task


class AttemptsGranted(Event):
    owners = ("impl_bridge",)
    receipt: Receipt
    count: int

    def apply(self, task: Task) -> Task:
        made = len(task.run.attempts)
        task = with_receipt(task, self.receipt).replace(suspended=None)
        return task.with_run(granted=max(task.run.granted, made + self.count), fresh_from=made)

    def describe(self) -> str:
        return f"the user granted {self.count} more"


class VerificationBegan(Event):
    owners = ("impl_bridge", "verifier")
    looping: bool

    def apply(self, task: Task) -> Task:
        return task.moved(State.VERIFYING).with_run(looping=self.looping, ready=False, verdict=None)


class TreeObserved(Event):
    owners = ("verifier",)
    observation: Observation
    failed_on: tuple[str, ...]

    def apply(self, task: Task) -> Task:
        run, seen = task.run, self.observation
        judged = {judgement.criterion for judgement in run.review.reply.criteria} if run.review else set()
        whole = all(criterion.name in judged for criterion in task.contract.required)
        return task.moved(State.VERIFYING).with_run(
            observation=seen,
            review=run.review if whole else None,
            failed_on=merged(run.failed_on, self.failed_on),
            byproducts=merged(run.byproducts, seen.byproducts),
            runner=seen.runner or run.runner,
        )

    def describe(self) -> str | None:
        last = {run.check.key: run for run in self.observation.runs if not run.without}
        return "; ".join(f"{run.check.owner} {run}" for run in last.values()) or None


class TestsFrozen(Event):
    __test__: ClassVar[bool] = False

    owners = ("verifier",)
    tree: str
    baselines: dict[str, CheckRun]

    def apply(self, task: Task) -> Task:
        task = task.with_planning(baselines=task.planning.baselines | self.baselines)
        digest = task.spec and task.spec.digest
        return task.with_run(frozen=self.tree, tests_frozen_for=digest, feedback=(), verdict=None)

    def describe(self) -> str:
        return "saw the new tests fail, and froze them"


class ReviewReceived(Event):
    owners = ("verifier",)
    review: Review

    def apply(self, task: Task) -> Task:
        return task.with_run(review=self.review)

    def describe(self) -> str:
        return f"{self.review.by} reviewed the change: {len(self.review.reply.findings)} findings"


class VerdictGiven(Event):
    owners = ("verifier",)
    verdict: Verdict
    failures: tuple[Failure, ...] = ()

    def apply(self, task: Task) -> Task:
        verdict, run = self.verdict, task.run
        if run.attempts and run.attempts[-1].open:
            checking = Usage(milliseconds=run.observation.milliseconds if run.observation else 0)
            judged = run.attempts[-1].replace(
                open=False,
                usage=run.attempts[-1].usage + checking,
                tree=verdict.tree,
                outcome=verdict.outcome,
                signature=verdict.signature,
                summary="; ".join(map(str, verdict.feedback[:3])),
                failures=self.failures,
                violations=tuple(violation.change.path for violation in verdict.violations),
            )
            task = with_last_attempt(task, judged)
        return task.with_run(verdict=verdict, feedback=verdict.feedback)

    def describe(self) -> str:
        return ": ".join(filter(None, [self.verdict.outcome, "; ".join(map(str, self.verdict.feedback[:3]))]))


class VerdictWaived(Event):
    """The user accepted an exact diff, or overruled the reviewer's findings."""

    owners = ("verifier",)
    receipt: Receipt
    changes: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()

    def apply(self, task: Task) -> Task:
        run = task.run
        waived = {"accepted": merged(run.accepted, self.changes), "overruled": merged(run.overruled, self.findings)}
        return with_receipt(task, self.receipt).with_run(fresh_from=len(run.attempts), **waived)

    def describe(self) -> str:
        return "the user accepted the changes" if self.changes else "the user overruled the reviewer"


class ChangesRefused(Event):
    """The user wants these files restored, whoever changed them."""

    owners = ("verifier",)
    paths: tuple[str, ...]

    def apply(self, task: Task) -> Task:
        touched = merged(task.run.touched, self.paths)
        return task.replace(request=None).with_run(touched=touched, fresh_from=len(task.run.attempts))

    def describe(self) -> str:
        return "the user refused the changes"


class CriterionObserved(Event):
    owners = ("verifier",)
    observation: ManualObservation
    receipt: Receipt

    def apply(self, task: Task) -> Task:
        others = tuple(old for old in task.run.manual if old.criterion != self.observation.criterion)
        return with_receipt(task, self.receipt).with_run(manual=(*others, self.observation))

    def describe(self) -> str:
        seen = self.observation
        return f"{seen.criterion} observed to {'pass' if seen.passed else 'fail'}: {seen.note}"
