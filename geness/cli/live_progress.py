"""Progress while a task runs: a line for each notable event, above a status line that changes in place."""

import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from geness.reports import render
from geness.reports.answer import TaskData
from geness.reports.style import result_line, styled, wrapped
from geness_protocols.wording import tr

if TYPE_CHECKING:
    from rich.live import Live
    from rich.text import Text

    from geness_protocols.events import Event
    from geness_protocols.proof.verdict import Result, Verdict

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FRAMES_PER_SECOND = 8
_MAX_FEEDBACK = 3
_RESULTS: "dict[str, Result]" = {"APPROVED": "PASS", "REVISE": "FAIL", "BLOCKED": "INDETERMINATE"}


def _verdict_lines(verdict: "Verdict") -> Iterator[str]:
    texts = [str(item) for item in verdict.feedback[:_MAX_FEEDBACK]]
    if len(verdict.feedback) > _MAX_FEEDBACK:
        texts.append(tr("and {count} more", count=len(verdict.feedback) - _MAX_FEEDBACK))
    if not texts:
        texts.append(tr("every required criterion passes") if verdict.outcome == "APPROVED" else "")
    for text in texts:
        yield result_line(_RESULTS[verdict.outcome], verdict.outcome, text)


def _event_lines(event: "Event", task: TaskData) -> Iterator[str]:
    from geness_protocols import events

    match event:
        case events.WorkBegan() if event.attempt:
            yield styled(
                tr(
                    "Attempt {attempt}/{max_attempts}, step {step}",
                    attempt=event.attempt,
                    max_attempts=task["max_attempts"],
                    step=event.step,
                ),
                "bold",
            )
        case events.VerdictGiven() if task["attempts"]:
            yield from _verdict_lines(event.verdict)
        case (
            events.StepEnded()
            | events.StepJudged()
            | events.ReplanBegan()
            | events.TestsFrozen()
            | events.ReviewReceived()
            | events.LeaseGranted()
        ):
            description = event.describe()
            if description:
                yield wrapped(description, 4, f"  {styled('·', 'dim')} ")


class Progress:
    def __init__(self, exit_stack: ExitStack) -> None:
        self._exit_stack = exit_stack
        self._started = time.monotonic()
        self._task: TaskData | None = None
        self._status_line = ""
        self._live: Live | None = None
        self.has_printed = False

    def on_commit(self, view: Mapping[str, Any], events: Sequence["Event"]) -> None:
        """The supervisor calls this with the task's new view, and the events that led to it."""
        task: TaskData = view["task"]
        self._task = task
        for event in events:
            for line in _event_lines(event, task):
                self._print(line)
        # While the task is built, its attempts tell a pipe enough.
        is_building = task["stage"] in ("impl", "verify")
        if task["doing"]:
            self.show_status(task, in_pipe=not is_building)

    def show_status(self, task: TaskData, in_pipe: bool = True) -> None:
        """A terminal shows the status line in place. A pipe gets it each time that it changes, if `in_pipe` is set."""
        previous_line = self._status_line
        self._task = task
        self._status_line = render.running_line(task)
        if sys.stdout.isatty():
            self._start_live_display()
        elif in_pipe and self._status_line != previous_line:
            self._print(self._status_line)

    def _start_live_display(self) -> None:
        from rich.live import Live

        if self._live is None:
            live = Live(self, transient=True, refresh_per_second=_FRAMES_PER_SECOND)
            self._live = self._exit_stack.enter_context(live)

    def _print(self, line: str) -> None:
        self.has_printed = True
        if self._live is None:
            print(line, flush=True)
            return
        from rich.text import Text

        self._live.console.print(Text.from_ansi(line), soft_wrap=True)

    def __rich__(self) -> "Text":
        """Draws one frame of the live display."""
        from rich.text import Text

        if self._task is None:
            return Text()
        elapsed = time.monotonic() - self._started
        spinner = _SPINNER[int(elapsed * _FRAMES_PER_SECOND) % len(_SPINNER)]
        minutes, seconds = divmod(int(elapsed), 60)
        facts = [tr(self._task["doing"] or ""), f"{minutes}:{seconds:02}", render.cost(self._task["usage"])]
        second_line = styled(" · ".join(filter(None, facts)), "dim")
        return Text.from_ansi(f"{spinner} {self._status_line}\n  {second_line}")


@contextmanager
def show_progress() -> Iterator[Progress]:
    with ExitStack() as exit_stack:
        progress = Progress(exit_stack)
        yield progress
    if progress.has_printed:
        print()


@contextmanager
def waiting(activity: str, shown: bool) -> Iterator[None]:
    """Shows a spinner on a terminal's stderr, for slow work that has no task."""
    if not (shown and sys.stderr.isatty()):
        yield
        return
    from rich.console import Console

    with Console(stderr=True).status(activity):
        yield
