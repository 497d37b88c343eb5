"""The commands that look after a project and the machine."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from geness.cli import prompts, render
from geness.cli.context import CliContext
from geness.cli.style import table, wrapped
from geness.problem import Problem
from geness.service.faults import call_safely
from geness.workspace.identity import find_root

Yes = Annotated[bool, Option("--yes", "-y", help="Don't ask first.")]


class Host(StrEnum):
    claude = "claude"
    codex = "codex"


HostName = Annotated[Host | None, Argument(help="Left out, each host that is installed.", show_default=False)]


def demo(cli: CliContext) -> None:
    """Watch the whole loop catch a scripted worker that cheats."""
    from geness.service import demo as demo_service

    if not cli.as_json:
        print(wrapped(demo_service.LABEL), end="\n\n")
        print(*table(demo_service.SYNOPSIS), sep="\n", end="\n\n")
    cli.finish(cli.change(demo_service.demo))


def _knows_root(cli: CliContext) -> bool:
    try:
        find_root(cli.root)
    except Problem:
        return False
    return True


def setup(
    cli: CliContext,
    profile: Annotated[
        str | None, Option(metavar="P", help="auto, cross-model, claude-only, codex-only or custom.")
    ] = None,
    yes: Yes = False,
    new_id: Annotated[bool, Option("--new-id", help="Give a fork an id of its own.")] = False,
    adopt_id: Annotated[bool, Option("--adopt-id", help="Take the id that project.json now has.")] = False,
) -> None:
    """Make the project ready. It can be repeated."""
    from geness.service import setup as setup_service

    answer = cli.query(setup_service.setup, profile, yes, new_id, adopt_id)
    if not cli.interactive:
        cli.finish(answer)

    # Setup gives this code when it can't tell the project's folder, and when it needs consent to create `.geness`.
    if answer["code"] == "SETUP_REQUIRED" and not _knows_root(cli):
        folder = prompts.ask("This is no Git repository. Which folder is the project? ")
        if not folder:
            cli.finish(answer)
        cli = replace(cli, root=Path(folder))
        answer = cli.query(setup_service.setup, profile, yes, new_id, adopt_id)
    if answer["code"] == "SETUP_REQUIRED" and not yes:
        question = wrapped(f"{answer['reasons'][0]} Go on?")
        if prompts.confirm(question, default=True):
            answer = cli.query(setup_service.setup, profile, yes=True, new_id=new_id, adopt_id=adopt_id)
    cli.finish(answer)


def install(cli: CliContext, host: HostName = None) -> None:
    """Add the plugin to Claude Code and Codex, or update it."""
    from geness.service import plugin_install

    cli.finish(call_safely(plugin_install.install, host.value if host else None))


def uninstall(cli: CliContext, host: HostName = None) -> None:
    """Remove the plugin. No data goes with it."""
    from geness.service import plugin_install

    cli.finish(call_safely(plugin_install.uninstall, host.value if host else None))


def config(
    cli: CliContext, words: Annotated[list[str] | None, Argument(metavar="get KEY | set KEY VALUE")] = None
) -> None:
    """Show or change your settings."""
    from geness.service import config as config_service

    match words:
        case None | []:
            cli.finish(cli.query(config_service.show))
        case ["get", key]:
            cli.finish(cli.query(config_service.get, key), text_only=True)
        case ["set", key, value]:
            cli.finish(cli.query(config_service.change, key, value, at_terminal=cli.interactive), text_only=True)
        case _:
            raise typer.BadParameter("Use `gee config get KEY` or `gee config set KEY VALUE`.")


def prune(
    cli: CliContext,
    days: Annotated[int, Option(min=0, help="Remove what is older.")] = 30,
    max_mb: Annotated[
        int | None, Option(min=0, help="Also remove the oldest, down to this size.", show_default=False)
    ] = None,
    yes: Yes = False,
) -> None:
    """Remove finished runs' logs and evidence. It lists first."""
    from geness.service import prune as prune_service

    answer = cli.change(prune_service.prune, days, max_mb, remove=yes)
    if cli.interactive and not yes and answer.get("paths"):
        print(render.screen(answer, before_prompt=True))
        if prompts.confirm(f"{answer['reasons'][0]} Go on?"):
            answer = cli.change(prune_service.prune, days, max_mb, remove=True)
        answer["paths"] = []  # They are on the screen already.
    cli.finish(answer)
