"""Events of the worker's loop."""

from geness_protocols.events.base import Event, counting_attempts_anew, merged, with_last_attempt, with_receipt
from geness_protocols.proof.evidence import Usage
from geness_protocols.proof.verdict import Feedback
from geness_protocols.replies import LessonText
from geness_protocols.task.lifecycle import Receipt, State
from geness_protocols.task.state import Attempt, StepReport, Task
from geness_protocols.wording import tr, tr_noop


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
        if self.step is None:
            return tr("waits for a person")
        return tr("attempt {attempt}: step {step} goes to the worker", attempt=self.attempt, step=self.step)


class TreeTouched(Event):
    """A worker changed these `paths`. `undone` holds those whose earlier content it undid or removed."""

    owners = ("impl_bridge",)
    paths: tuple[str, ...]
    injected: tuple[str, ...]
    branch: str | None
    undone: tuple[str, ...] = ()

    def apply(self, task: Task) -> Task:
        run = task.run
        return task.with_run(
            touched=merged(run.touched, self.paths),
            touched_in_step=merged(run.touched_in_step, self.paths),
            undone=self.undone,
            injected=merged(run.injected, self.injected),
            branch=self.branch,
        )


class StepEnded(Event):
    """The checkpoint after a step. A step that isn't `finished` also ends its attempt.

    The steps `alongside` went to the same worker, and end with it.
    """

    owners = ("impl_bridge",)
    attempt: int
    step: str
    finished: bool
    usage: Usage
    wording: LessonText | None
    remarks: tuple[str, ...] = ()
    alongside: tuple[str, ...] = ()

    def apply(self, task: Task) -> Task:
        attempt = Attempt(number=self.attempt)
        if len(task.run.attempts) == self.attempt:
            attempt = task.run.attempts[-1]
        steps = (self.step, *self.alongside)
        report = StepReport(step=", ".join(steps), summary=" ".join(self.remarks), files=task.run.touched_in_step)
        attempt = attempt.replace(
            steps=(*attempt.steps, *steps),
            reports=(*attempt.reports, report),
            step_feedback=(),
            usage=attempt.usage + self.usage,
            open=self.finished,
            outcome=None,
            wording=self.wording or attempt.wording,
            remarks=(*attempt.remarks, *self.remarks),
        )
        if self.finished:
            task = task.with_run(done_steps=merged(task.run.done_steps, steps))
        else:
            attempt = attempt.replace(outcome=tr_noop("stopped by the worker"))
        return with_last_attempt(task, attempt).with_run(verdict=None, touched_in_step=())

    def describe(self) -> str:
        if self.finished:
            return tr("the worker says it is done ({usage})", usage=self.usage)
        return tr("the worker stopped ({usage})", usage=self.usage)


class StepJudged(Event):
    """The checks of a step's own criteria ran. This is no verdict, and only says what that step has to repair."""

    owners = ("verifier",)
    feedback: tuple[Feedback, ...]
    byproducts: tuple[str, ...] = ()

    def apply(self, task: Task) -> Task:
        attempt = task.run.open_attempt
        if attempt:
            task = with_last_attempt(task, attempt.replace(step_feedback=self.feedback))
        return task.with_run(byproducts=merged(task.run.byproducts, self.byproducts))

    def describe(self) -> str:
        if self.feedback:
            return tr("the step goes back: {feedback}", feedback=self.feedback[0])
        return tr("the step's own checks found nothing")


class ReplanBegan(Event):
    """The work has stopped making progress, and the plan role is asked for another way before the task blocks."""

    owners = ("impl_bridge",)
    reason: str

    def apply(self, task: Task) -> Task:
        task = task.with_planning(reopened_because=self.reason)
        return task.moved(task.position).with_run(replanned_at=len(task.run.attempts))

    def describe(self) -> str:
        return tr("asked for a new plan: {reason}", reason=self.reason)


class OutcomeRecorded(Event):
    """The lesson evaluator has been told how it went, and nothing more is to be done for now."""

    owners = ("impl_bridge",)

    def apply(self, task: Task) -> Task:
        return task


class AttemptsGranted(Event):
    owners = ("impl_bridge",)
    receipt: Receipt
    count: int

    def apply(self, task: Task) -> Task:
        granted = max(task.run.granted, len(task.run.attempts) + self.count)
        task = with_receipt(task, self.receipt).replace(suspended=None)
        return counting_attempts_anew(task).with_run(granted=granted)

    def describe(self) -> str:
        return tr("the user granted {count} more", count=self.count)
