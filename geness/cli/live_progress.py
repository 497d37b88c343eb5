"""Progress while a task runs: a line for each thing that matters, above one that shows where it stands."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from geness.cli import render

if TYPE_CHECKING:
    from rich.text import Text

    from geness_protocols.events import Event

_TOLD = ("StepEnded", "TestsFrozen", "ReviewReceived", "LeaseGranted")
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Progress:
    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._began = stack, time.monotonic()
        self._view: dict[str, Any] = {}
        self._line = ""
        self._live: Any = None
        self.spoke = False

    def __rich__(self) -> "Text":
        from rich.text import Text

        elapsed, task = time.monotonic() - self._began, self._view["task"]
        clock = " · ".join(
            filter(None, [task["doing"], f"{elapsed // 60:.0f}:{int(elapsed) % 60:02}", render.cost(task["usage"])])
        )
        return Text.from_ansi(f"{_SPINNER[int(elapsed * 8) % 10]} {self._line}\n  {render.paint(clock, 'dim')}")

    def _say(self, text: str) -> None:
        self.spoke = True
        if self._live:
            from rich.text import Text

            self._live.console.print(Text.from_ansi(text), soft_wrap=True)
        else:
            print(text, flush=True)

    def _news(self, event: "Event") -> Iterator[str]:
        name, task = type(event).__name__, self._view["task"]
        if name == "WorkBegan" and (attempt := getattr(event, "attempt", None)):
            yield render.paint(f"Attempt {attempt}/{task['max_attempts']}, step {getattr(event, 'step', '')}", "bold")
        elif name == "VerdictGiven" and (verdict := getattr(event, "verdict", None)) and task["attempts"]:
            mark = {"APPROVED": "PASS", "REVISE": "FAIL"}.get(verdict.outcome, "INDETERMINATE")
            told = [str(item) for item in verdict.feedback[:3]] or [
                "every required criterion passes" * (mark == "PASS")
            ]
            yield from (render.marked(mark, verdict.outcome, line) for line in told)
        elif name in _TOLD and (line := event.describe()):
            yield render.wrapped(line, 4, f"  {render.paint('·', 'dim')} ")

    def __call__(self, view: dict[str, Any], events: Sequence["Event"]) -> None:
        self._view = view
        for told in (told for event in events for told in self._news(event)):
            self._say(told)
        if view["task"]["doing"]:
            self.standing(view, in_pipe=view["task"]["stage"] not in ("impl", "verify"))

    def standing(self, view: dict[str, Any], in_pipe: bool = True) -> None:
        """A terminal shows the line in place. A pipe gets it when it changes."""
        self._view = view | {"task": view["task"] | {"running": True}}
        before, self._line = self._line, render.progress_line(self._view)
        if not sys.stdout.isatty():
            if in_pipe and before != self._line:
                self._say(self._line)
        elif self._live is None:
            from rich.live import Live

            self._live = self._stack.enter_context(Live(self, transient=True, refresh_per_second=8))


@contextmanager
def progress() -> Iterator[Progress]:
    with ExitStack() as stack:
        shown = Progress(stack)
        yield shown
    if shown.spoke:
        print()
