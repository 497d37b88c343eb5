"""Puts `--help` and the errors of a command line, which typer writes, into the user's language."""

import difflib
from collections.abc import Iterator
from functools import partial
from typing import Any

import typer
from typer._click import exceptions

from geness_protocols.wording import ENGLISH, current_language, tr

CONTEXT_SETTINGS = {"help_option_names": ["-h", "--help"]}


def commands_within(command: Any) -> Iterator[Any]:
    yield command
    for subcommand in getattr(command, "commands", {}).values():
        yield from commands_within(subcommand)


def parameters_of(command: Any) -> list[Any]:
    """They include `--help` itself."""
    return list(command.get_params(command.context_class(command, **CONTEXT_SETTINGS)))


def parts_with_help(top_command: Any) -> Iterator[Any]:
    """Yields the commands and parameters that have a help text. Each such text is a message's id."""
    for command in commands_within(top_command):
        yield from (part for part in (command, *parameters_of(command)) if part.help)


def translate_help(top_command: Any) -> None:
    """Typer takes its texts from signatures and constants, which are made before the language is known."""
    for part in parts_with_help(top_command):
        part.help = tr(part.help)
    for command in commands_within(top_command):
        if isinstance(command.rich_help_panel, str):
            command.rich_help_panel = tr(command.rich_help_panel)
        command.format_usage = partial(_write_usage, command)

    from typer import rich_utils

    rich_utils.ARGUMENTS_PANEL_TITLE = tr("Arguments")
    rich_utils.OPTIONS_PANEL_TITLE = tr("Options")
    rich_utils.COMMANDS_PANEL_TITLE = tr("Commands")
    rich_utils.DEFAULT_STRING = tr("[default: {}]")
    rich_utils.REQUIRED_LONG_STRING = tr("[required]")


def _write_usage(command: Any, context: Any, formatter: Any) -> None:
    formatter.write_usage(context.command_path, " ".join(command.collect_usage_pieces(context)), tr("Usage: "))


class BadOptions(typer.BadParameter):
    """A mistake that one of Geness's commands found in its options, and has worded itself."""


def explain(error: typer.TyperException, words: list[str]) -> str:
    """Typer's errors are English sentences with no catalog, so another language words them from their fields."""
    if current_language() is ENGLISH:
        return error.format_message()
    match error:
        case BadOptions(message=message):
            return message
        case exceptions.NoSuchOption(option_name=name, possibilities=similar):
            return _with_suggestion(tr("There is no option {name}.", name=name), sorted(similar or ()))
        case exceptions.BadOptionUsage(option_name=name):
            return tr("The option {name} lacks its value, or takes none.", name=name)
        case exceptions.MissingParameter(param=parameter) if parameter:
            return tr("{name} is required.", name=parameter.get_error_hint())
        case exceptions.BadParameter(param=parameter, message=detail) if parameter:
            name = parameter.get_error_hint()
            if choices := parameter.type_descriptor.choices:
                return tr(
                    "{name} takes one of {choices}.",
                    name=name,
                    choices=", ".join(str(getattr(choice, "value", choice)) for choice in choices),
                )
            return tr("The value of {name} is invalid: {detail}", name=name, detail=detail)
        case exceptions.UsageError(ctx=context) if context and hasattr(context.command, "commands"):
            return _unknown_command(context, words) or error.format_message()
        case exceptions.UsageError():
            return tr("There are more arguments than the command takes.")
    return error.format_message()


def _unknown_command(context: Any, words: list[str]) -> str | None:
    path = context.command_path.split()
    typed = next((word for word in words if word not in path and not word.startswith("-")), None)
    if typed is None:
        return None
    similar = difflib.get_close_matches(typed, context.command.commands)
    return _with_suggestion(tr("There is no command {name}.", name=typed), similar)


def _with_suggestion(mistake: str, similar: list[str]) -> str:
    if not similar:
        return mistake
    return " ".join([mistake, tr("Did you mean {choices}?", choices=", ".join(similar))])
