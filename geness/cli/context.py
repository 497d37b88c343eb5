"""What all commands share: the flags `--root` and `--json`, calling the service, and printing its answer."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Concatenate, NoReturn, ParamSpec

import typer

from geness.cli import live_progress, prompts
from geness.commands.faults import call_safely
from geness.reports import render
from geness.reports.answer import Answer
from geness_protocols.wording import tr

if TYPE_CHECKING:
    from geness.commands.session import Caller

P = ParamSpec("P")

Root = Annotated[Path | None, typer.Option("--root", metavar="DIR", help="The project's folder.", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and never prompt.")]
TaskName = Annotated[str | None, typer.Argument(metavar="TASK", help="An id, a slug or a prefix.", show_default=False)]


@dataclass(frozen=True)
class CliContext:
    """The first argument of every command.

    `query` calls a use case that only reads, and passes it the root. `change` calls one that writes, passes it a
    `Caller`, and shows its progress. Their `_task` forms also pass a task's name, and ask the user which task is meant
    if several fit. All of them return an answer, whatever the use case raises.
    """

    root: Path | None
    as_json: bool
    # Whether slow work goes on in the background.
    detach: bool = False
    # Whether the user has just said yes, at this terminal, to the decision that the call carries.
    user_agreed: bool = False

    @property
    def interactive(self) -> bool:
        return not self.as_json and sys.stdin.isatty() and sys.stdout.isatty()

    def query(
        self, use_case: Callable[Concatenate[Path | None, P], Answer], *args: P.args, **kwargs: P.kwargs
    ) -> Answer:
        return call_safely(use_case, self.root, *args, **kwargs)

    def change(self, use_case: Callable[Concatenate["Caller", P], Answer], *args: P.args, **kwargs: P.kwargs) -> Answer:
        from geness.commands.session import Caller

        with live_progress.show_progress() as progress:
            caller = Caller(
                self.root,
                channel="terminal" if self.user_agreed else None,
                background_wait=0 if self.detach else None,
                watcher=None if self.as_json else progress.on_commit,
            )
            return call_safely(use_case, caller, *args, **kwargs)

    def query_task(
        self,
        use_case: Callable[Concatenate[Path | None, str | None, P], Answer],
        task: str | None,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Answer:
        answer = self.query(use_case, task, *args, **kwargs)
        chosen = self._ask_which_task(answer)
        if chosen is None:
            return answer
        return self.query(use_case, chosen, *args, **kwargs)

    def change_task(
        self,
        use_case: Callable[Concatenate["Caller", str | None, P], Answer],
        task: str | None,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Answer:
        answer = self.change(use_case, task, *args, **kwargs)
        chosen = self._ask_which_task(answer)
        if chosen is None:
            return answer
        return self.change(use_case, chosen, *args, **kwargs)

    def _ask_which_task(self, answer: Answer) -> str | None:
        tasks = answer.get("tasks")
        if not self.interactive or answer["code"] != "TASK_CHOICE_REQUIRED" or not tasks:
            return None
        for line in render.warning_lines(answer):
            print(line)
        index = prompts.choose(tr("Which task?"), [f"{task['title']} ({task['state']})" for task in tasks])
        if index is None:
            return None
        return tasks[index]["id"]

    def with_users_yes(self) -> "CliContext":
        return replace(self, user_agreed=True)

    def finish(self, answer: Answer, text_only: bool = False, verbose: bool = False) -> NoReturn:
        """Prints the answer, and ends the command with its exit code."""
        raise typer.Exit(render.print_answer(answer, self.as_json, text_only, verbose))


def with_context(command: Callable[..., None]) -> Callable[..., None]:
    """Adapts a command for typer, which sees the options `--root` and `--json` in place of its `CliContext`."""

    @wraps(command)
    def run(root: Path | None, json: bool, **arguments: Any) -> None:
        command(CliContext(root, json), **arguments)

    _, *own_parameters = inspect.signature(command).parameters.values()
    root_option = inspect.Parameter("root", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Root)
    json_option = inspect.Parameter("json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Json)
    run.__dict__["__signature__"] = inspect.Signature([*own_parameters, root_option, json_option])
    return run
