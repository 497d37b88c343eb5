"""The commands that look after a project and the machine."""

from enum import StrEnum
from typing import Annotated

import typer
from typer import Argument, Option

from geness.cli import render
from geness.cli.context import CliContext, Json, Root, agrees, ask

Yes = Annotated[bool, Option("--yes", "-y", help="Don't ask first.")]


class Host(StrEnum):
    claude = "claude"
    codex = "codex"


Hosts = Annotated[Host | None, Argument(help="Left out, each host that is installed.", show_default=False)]


def demo(root: Root = None, json: Json = False) -> None:
    """Watch the whole loop catch a scripted worker that cheats."""
    from geness.service import demo as show

    cli = CliContext(root, json)
    if not json:
        print(render.wrapped(show.LABEL), *["", *render.rows(show.SYNOPSIS), ""], sep="\n")
    cli.leave(cli.call(lambda caller, _: show.demo(caller)))


def setup(
    profile: Annotated[
        str | None, Option(metavar="P", help="auto, cross-model, claude-only, codex-only or custom.")
    ] = None,
    yes: Yes = False,
    new_id: Annotated[bool, Option("--new-id", help="Give a fork an id of its own.")] = False,
    adopt_id: Annotated[bool, Option("--adopt-id", help="Take the id that project.json now has.")] = False,
    root: Root = None,
    json: Json = False,
) -> None:
    """Make the project ready. It can be repeated."""
    from geness.service import setup as project

    cli, folder = CliContext(root, json), str(root) if root else None
    while True:
        answer = cli.read(lambda _: project.setup(folder, profile, yes, new_id, adopt_id))
        step = answer["next"] if cli.terminal and answer["decision"] == "HOLD" else None
        if step == "gee setup --root DIR" and (
            folder := ask("This is no Git repository. Which folder is the project? ")
        ):
            continue
        if step == "gee setup --yes" and (
            yes := agrees(render.wrapped(f"{answer['reasons'][0]} Go on?"), usually=True)
        ):
            continue
        cli.leave(answer)


def install(host: Hosts = None, root: Root = None, json: Json = False) -> None:
    """Add the plugin to Claude Code and Codex, or update it."""
    from geness.service import plugin_install

    cli = CliContext(root, json)
    cli.leave(cli.read(lambda _: plugin_install.install(host.value if host else None)))


def uninstall(host: Hosts = None, root: Root = None, json: Json = False) -> None:
    """Remove the plugin. No data goes with it."""
    from geness.service import plugin_install

    cli = CliContext(root, json)
    cli.leave(cli.read(lambda _: plugin_install.uninstall(host.value if host else None)))


def config(
    words: Annotated[list[str] | None, Argument(metavar="get KEY | set KEY VALUE")] = None,
    root: Root = None,
    json: Json = False,
) -> None:
    """Show or change your settings."""
    from geness.service import config as settings

    cli = CliContext(root, json)
    match words or []:
        case []:
            cli.leave(cli.read(lambda _: settings.show(root)))
        case ["get", key]:
            cli.leave(cli.read(lambda _: settings.show(root, key)), bare=True)
        case ["set", key, value]:
            cli.leave(cli.read(lambda _: settings.change(root, key, value, cli.terminal)), bare=True)
    raise typer.BadParameter("Use `gee config get KEY` or `gee config set KEY VALUE`.")


def prune(
    days: Annotated[int, Option(min=0, help="Remove what is older.")] = 30,
    max_mb: Annotated[
        int | None, Option(min=0, help="Also remove the oldest, down to this size.", show_default=False)
    ] = None,
    yes: Yes = False,
    root: Root = None,
    json: Json = False,
) -> None:
    """Remove finished runs' logs and evidence. It lists first."""
    from geness.service import prune as pruning

    cli = CliContext(root, json)
    answer = cli.call(lambda caller, _: pruning.prune(caller, days, max_mb, yes))
    if cli.terminal and not yes and answer.get("paths"):
        print(render.text(answer, closing=False))
        if agrees(f"{answer['reasons'][0]} Go on?"):
            answer = cli.call(lambda caller, _: pruning.prune(caller, days, max_mb, remove=True))
        answer["paths"] = None
    cli.leave(answer)
