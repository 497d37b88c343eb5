"""The list of commands, and the parsing of a command line.

To add a command, write a function that takes a `CliContext` and then its own typer arguments, and list it in
`_COMMANDS`. Its name is the command's name, and its docstring is its help. It should import its part of the service in
its body, so that `gee --help` and the other commands don't have to load it.
"""

import difflib
import os
import sys
from collections.abc import Callable
from typing import Annotated, Any, Protocol

import typer
from typer.main import get_command

from geness import __version__
from geness.cli import gate, lessons, project, queries, usage, workflow
from geness.cli.context import with_context
from geness.problem import STOPPED, Problem, bad_input
from geness.reports import render
from geness.translation import use_users_language
from geness_protocols.wording import ENGLISH, current_language, tr, tr_noop


class _Command(Protocol):
    __name__: str

    def __call__(self, *args: Any, **kwargs: Any) -> None: ...


# The keys are the headings in `gee --help`.
_COMMANDS: dict[str, list[_Command]] = {
    tr_noop("Every day"): [queries.prove, gate.gate, workflow.do, workflow.amend, queries.pr],
    tr_noop("Start"): [project.demo, project.setup, project.install, project.uninstall, project.config],
    tr_noop("Agree"): [
        workflow.brief,
        workflow.import_,
        workflow.answer,
        workflow.contract,
        workflow.plan,
        workflow.approve,
        workflow.reject,
    ],
    tr_noop("Build"): [workflow.impl, workflow.verify, workflow.observe, workflow.done],
    tr_noop("Control"): [workflow.resume, workflow.pause, workflow.reopen, workflow.cancel, workflow.restore],
    tr_noop("Inspect"): [
        queries.status,
        queries.tasks,
        queries.evidence,
        queries.trace,
        queries.handoff,
        queries.check,
    ],
    tr_noop("Maintain"): [workflow.retire, project.prune, queries.route, queries.schema, queries.hook],
}


def _name_of(command: Callable[..., None]) -> str:
    """A function that is named after a keyword ends in an underscore, which the command does not."""
    return command.__name__.removesuffix("_")


_HELP = 'A contract that you approve, and a "done" that rests on evidence.\n\nOr say it: gee "fix the login error"'


def build_app(only: str | None = None) -> typer.Typer:
    """With `only`, the other commands are left out, which saves typer from reading all of their signatures."""
    app = typer.Typer(
        help=_HELP,
        pretty_exceptions_enable=False,
        context_settings=usage.CONTEXT_SETTINGS,
    )
    app.callback(invoke_without_command=True)(_print_version_or_help)
    for heading, commands in _COMMANDS.items():
        for command in commands:
            if only in (None, _name_of(command)):
                app.command(_name_of(command), rich_help_panel=heading)(with_context(command))
    app.command(hidden=True)(with_context(workflow.say))
    if only in (None, "lessons"):
        app.add_typer(lessons.app, name="lessons", rich_help_panel="Maintain")
    return app


def _print_version_or_help(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    if version:
        print(f"geness {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())
        raise typer.Exit


def _command_names() -> list[str]:
    names = ["lessons"]
    for commands in _COMMANDS.values():
        names += [_name_of(command) for command in commands]
    return names


def _is_sentence(words: list[str]) -> bool:
    """Whether the words start with neither a flag, nor a command, nor a misspelling of a command."""
    if not words or words[0].startswith("-"):
        return False
    first = words[0]
    names = _command_names()
    if first in names:
        return False
    is_misspelling = first.isascii() and first.isalpha() and difflib.get_close_matches(first, names, cutoff=0.8)
    return not is_misspelling


def _normalize(words: list[str]) -> list[str]:
    """Turns `help COMMAND` into `COMMAND --help`, and a sentence into the hidden command `say`."""
    if words[:1] == ["help"] and not _is_sentence(words[1:]):
        return [*words[1:], "--help"]
    if _is_sentence(words):
        return ["say", *words]
    return words


def _hide_flag_values(top_command: Any) -> None:
    """Stops typer's help from showing each flag as if it took a `<bool>`."""
    for command in usage.commands_within(top_command):
        for parameter in usage.parameters_of(command):
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""


def _may_show_help(arguments: list[str]) -> bool:
    """Translating the help loads rich, which no other command should wait for."""
    return not arguments or not {"-h", "--help"}.isdisjoint(arguments)


def run(words: list[str]) -> int:
    """Runs a command line, and returns its exit code."""
    use_users_language()
    program = os.path.basename(sys.argv[0]).replace("__main__.py", "gee")
    arguments = _normalize(words)
    named_command = next((word for word in arguments[:1] if word in _command_names()), None)
    top_command = get_command(build_app(only=named_command))
    _hide_flag_values(top_command)
    if current_language() is not ENGLISH and _may_show_help(arguments):
        usage.translate_help(top_command)
    try:
        code = top_command.main(arguments, program, standalone_mode=False)
        return int(code or 0)
    except typer.Abort:
        problem = Problem("NOT_COMPLETED", tr(STOPPED), next="gee status")
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        command_path = context.command_path if context else program
        problem = bad_input(usage.explain(error, arguments), next=f"{command_path} --help")
    return render.print_answer(problem.answer(), as_json="--json" in words)
