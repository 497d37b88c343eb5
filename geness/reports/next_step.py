"""The step that an answer names under `next`, as a value that code can decide on.

Answers and stored views hold the step as a command line. This is the only module that takes one apart.
"""

from enum import StrEnum, auto
from typing import NamedTuple


class TaskCommand(StrEnum):
    """The commands that can be told which task to work on."""

    BRIEF = auto()
    ANSWER = auto()
    CONTRACT = auto()
    PLAN = auto()
    APPROVE = auto()
    REJECT = auto()
    IMPL = auto()
    VERIFY = auto()
    OBSERVE = auto()
    DONE = auto()
    RESUME = auto()
    PAUSE = auto()
    REOPEN = auto()
    CANCEL = auto()
    STATUS = auto()
    TRACE = auto()
    HANDOFF = auto()
    RESTORE = auto()
    RETIRE = auto()
    PR = auto()


class NextStep(NamedTuple):
    command: TaskCommand
    arguments: tuple[str, ...] = ()

    def for_task(self, task_id: str) -> "NextStep":
        """Returns the same step with the task named in it."""
        if task_id in self.arguments:
            return self
        if self.command is TaskCommand.BRIEF:
            return NextStep(self.command, ("--task", task_id, *self.arguments))
        return NextStep(self.command, (task_id, *self.arguments))

    def __str__(self) -> str:
        return " ".join(["gee", self.command, *self.arguments])


def parse_step(command_line: str | None) -> NextStep | None:
    """Returns None if there is no step, or if it doesn't work on a task, as with `gee setup` or `git init`."""
    if command_line is None:
        return None
    match command_line.split(" "):
        case ["gee", name, *arguments] if name in list(TaskCommand):
            return NextStep(TaskCommand(name), tuple(arguments))
    return None


def command_of(command_line: str | None) -> TaskCommand | None:
    step = parse_step(command_line)
    if step is None:
        return None
    return step.command
