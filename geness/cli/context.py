"""What all commands share: the two flags, calling the service, and ending with the answer's exit code."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from geness.cli import live_progress, render
from geness.problem import Problem
from geness.service.answers import Answer, guarded

if TYPE_CHECKING:
    from geness.service.session import Caller

Root = Annotated[Path | None, typer.Option("--root", metavar="DIR", help="The project's folder.", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and never prompt.")]
TaskName = Annotated[str | None, typer.Argument(metavar="TASK", help="An id, a slug or a prefix.", show_default=False)]
UseCase = Callable[["Caller", str | None], Answer]


def ask(prompt: str) -> str:
    import readline  # noqa: F401 (it gives `input` line editing, and a backspace that knows Hangul)

    try:
        return input(prompt).strip()
    except EOFError:
        raise KeyboardInterrupt from None


def agrees(question: str, usually: bool = False) -> bool:
    said = ask(f"{question} [{'Y/n' if usually else 'y/N'}] ").lower()
    return said in ("y", "yes", "네", "예", "응", "ㅛ") or (usually and not said)


def pick(question: str, choices: list[str]) -> int | None:
    print(*render.rows((str(number), choice) for number, choice in enumerate(choices, 1)), sep="\n")
    said = ask(f"{question} [1-{len(choices)}] ")
    return int(said) - 1 if said.isdecimal() and 0 < int(said) <= len(choices) else None


class CliContext:
    def __init__(self, root: Path | None, as_json: bool, detach: bool = False) -> None:
        self.root, self.as_json, self._detach = root, as_json, detach
        self.terminal = not as_json and sys.stdin.isatty() and sys.stdout.isatty()

    def call(self, use_case: UseCase, task: str | None = None, agreed: bool = False) -> Answer:
        """`agreed` is for a decision that the user has just said yes to, at this terminal."""
        from geness.service.session import Caller

        def once(name: str | None) -> Answer:
            with live_progress.progress() as watcher:
                patience = 0 if self._detach else None
                caller = Caller(self.root, "terminal" if agreed else None, patience, None if self.as_json else watcher)
                return use_case(caller, name)

        return self.read(once, task)

    def read(self, use_case: Callable[[str | None], Answer], task: str | None = None) -> Answer:
        answer = guarded(lambda: use_case(task))
        if self.terminal and answer["code"] == "TASK_CHOICE_REQUIRED" and (tasks := answer.get("tasks")):
            chosen = pick("Which task?", [f"{each['title']} ({each['state']})" for each in tasks])
            return answer if chosen is None else guarded(lambda: use_case(tasks[chosen]["id"]))
        return answer

    def leave(self, answer: Answer, bare: bool = False) -> NoReturn:
        raise typer.Exit(render.emit(answer, self.as_json, bare))

    def guide(self, answer: Answer, run: bool = True) -> NoReturn:
        """In a terminal a stage asks for its approval and offers the next stage."""
        from geness.cli.interactive import InteractiveSession

        self.leave(InteractiveSession(self, run).follow(answer) if self.terminal else answer)

    def stage(self, use_case: UseCase, task: str | None, run: bool = True) -> NoReturn:
        self.guide(self.call(use_case, task), run)


def interrupted() -> Answer:
    return Problem("NOT_COMPLETED", "Stopped. Nothing is lost.", next="gee status").answer()
