"""Events of the worker's loop."""

from geness_protocols.events.base import Event, counting_attempts_anew, merged, with_last_attempt, with_receipt
from geness_protocols.proof.evidence import Usage
from geness_protocols.replies import LessonText
from geness_protocols.task.lifecycle import Receipt, State
from geness_protocols.task.state import Attempt, Task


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
            return "waits for a person"
        return f"attempt {self.attempt}: step {self.step} goes to the worker"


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
            undone=self.undone,
            injected=merged(run.injected, self.injected),
            branch=self.branch,
        )


class StepEnded(Event):
    """The checkpoint after a step. A step that isn't `finished` also ends its attempt."""

    owners = ("impl_bridge",)
    attempt: int
    step: str
    finished: bool
    usage: Usage
    wording: LessonText | None
    remarks: tuple[str, ...] = ()

    def apply(self, task: Task) -> Task:
        attempt = Attempt(number=self.attempt)
        if len(task.run.attempts) == self.attempt:
            attempt = task.run.attempts[-1]
        attempt = attempt.replace(
            steps=(*attempt.steps, self.step),
            usage=attempt.usage + self.usage,
            open=self.finished,
            outcome=None,
            wording=self.wording or attempt.wording,
            remarks=(*attempt.remarks, *self.remarks),
        )
        if self.finished:
            task = task.with_run(done_steps=merged(task.run.done_steps, (self.step,)))
        else:
            attempt = attempt.replace(outcome="stopped by the worker")
        return with_last_attempt(task, attempt).with_run(verdict=None)

    def describe(self) -> str:
        if self.finished:
            return f"the worker says it is done ({self.usage})"
        return f"the worker stopped ({self.usage})"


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
        return f"the user granted {self.count} more"
