"""The commands, grouped by stage. Each loads its part of the service only when it runs."""

import difflib
import os
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.main import get_command

from geness import __version__
from geness.cli import lessons, project, queries, render, workflow
from geness.cli.context import interrupted
from geness.problem import bad_input

_GROUPS: dict[str, list[Callable[..., None]]] = {
    "Start": [project.demo, project.setup, project.install, project.uninstall, project.config],
    "Agree": [workflow.brief, workflow.answer, workflow.contract, workflow.plan, workflow.approve, workflow.reject],
    "Build": [workflow.impl, workflow.verify, workflow.observe, workflow.done],
    "Steer": [workflow.resume, workflow.pause, workflow.reopen, workflow.cancel],
    "Look": [queries.status, queries.tasks, queries.evidence, queries.trace, queries.handoff, queries.check],
    "Tend": [project.prune, queries.route, queries.schema, queries.hook],
}

app = typer.Typer(
    help='A contract that you approve, and a "done" that rests on evidence.\n\nOr say it: gee "fix the login error"',
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for panel, commands in _GROUPS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.command(hidden=True)(workflow.say)
app.add_typer(lessons.app, name="lessons", rich_help_panel="Tend")


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    if version or context.invoked_subcommand is None:
        print(f"geness {__version__}" if version else context.get_help())
        raise typer.Exit


def _is_sentence(words: list[str]) -> bool:
    """Anything that is no command, and no slip of the finger for one."""
    names = ["lessons", *(command.__name__ for commands in _GROUPS.values() for command in commands)]
    if not words or words[0].startswith("-") or words[0] in names:
        return False
    return not (words[0].isascii() and words[0].isalpha() and difflib.get_close_matches(words[0], names, cutoff=0.8))


def _plain_flags(command: Any) -> Any:
    """Typer's help would show each flag as taking a `<bool>`."""
    for param in command.get_params(command.context_class(command, **app.info.context_settings or {})):
        param.metavar = "" if getattr(param, "is_flag", False) else param.metavar
    for subcommand in getattr(command, "commands", {}).values():
        _plain_flags(subcommand)
    return command


def run(words: list[str]) -> int:
    as_json, name = "--json" in words, os.path.basename(sys.argv[0]).replace("__main__.py", "gee")
    words = [*words[1:], "--help"] if words[:1] == ["help"] and not _is_sentence(words[1:]) else words
    try:
        return int(
            _plain_flags(get_command(app)).main(["say"] * _is_sentence(words) + words, name, standalone_mode=False) or 0
        )
    except typer.Abort:
        return render.emit(interrupted(), as_json)
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        return render.emit(
            bad_input(error.format_message(), next=f"{context.command_path if context else name} --help").answer(),
            as_json,
        )
