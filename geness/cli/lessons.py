"""`gee lessons`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from geness.cli import render
from geness.cli.context import CliContext, Json, Root, agrees

app = typer.Typer(help="What earlier failures have taught.")
Name = Annotated[str, Argument(metavar="ID")]


@app.callback(invoke_without_command=True)
def _alone(context: typer.Context, root: Root = None, json: Json = False) -> None:
    if context.invoked_subcommand is None:
        every(root, json)
    else:  # The two flags may also stand before the subcommand.
        context.default_map = {context.invoked_subcommand: {"root": root, "json": json}}


@app.command("list")
def every(root: Root = None, json: Json = False) -> None:
    """Every lesson, candidates too."""
    from geness.service import lessons

    cli = CliContext(root, json)
    cli.leave(cli.read(lambda _: lessons.every(root)))


@app.command()
def search(
    query: Annotated[list[str] | None, Argument(metavar="Q")] = None, root: Root = None, json: Json = False
) -> None:
    """The three verified lessons that fit best."""
    from geness.service import lessons

    cli = CliContext(root, json)
    cli.leave(cli.read(lambda _: lessons.search(root, " ".join(query or []))))


@app.command()
def show(name: Name, root: Root = None, json: Json = False) -> None:
    """Why a lesson has its status, and what would change it."""
    from geness.service import lessons

    cli = CliContext(root, json)
    cli.leave(cli.read(lambda _: lessons.show(root, name)))


def _curate(root: Path | None, json: bool, name: str, action: str, text: str | None = None) -> None:
    from geness.service import lessons

    cli = CliContext(root, json)
    answer = cli.call(lambda caller, _: lessons.curate(caller, name, action, text))
    if cli.terminal and answer["code"] == "USER_APPROVAL_REQUIRED" and agrees("Its guard will stop running. Go on?"):
        answer = cli.call(lambda caller, _: lessons.curate(caller, name, action, text), agreed=True)
    cli.leave(answer)


@app.command()
def pin(name: Name, root: Root = None, json: Json = False) -> None:
    """Enforce it: a matching plan must address it."""
    _curate(root, json, name, "pin")


@app.command()
def edit(name: Name, rule: Annotated[str, Argument(metavar="TEXT")], root: Root = None, json: Json = False) -> None:
    """Reword its rule."""
    _curate(root, json, name, "edit", rule)


@app.command()
def reject(name: Name, root: Root = None, json: Json = False) -> None:
    """It was never true."""
    _curate(root, json, name, "reject")


@app.command()
def deprecate(name: Name, root: Root = None, json: Json = False) -> None:
    """It is no longer true."""
    _curate(root, json, name, "deprecate")


@app.command()
def supersede(
    name: Name, by: Annotated[str, Argument(metavar="NEW_ID")], root: Root = None, json: Json = False
) -> None:
    """Another lesson takes its place."""
    _curate(root, json, name, "supersede", by)


@app.command()
def guard(
    name: Name,
    command: Annotated[str | None, Argument(metavar="COMMAND")] = None,
    approve: Annotated[
        bool, Option("--compile", help="Approve the proven guard, so that verification runs it.")
    ] = False,
    root: Root = None,
    json: Json = False,
) -> None:
    """Prove that a command fails on the faulty code and passes on the fixed."""
    from geness.service import lessons

    cli = CliContext(root, json)
    answer = cli.call(
        lambda caller, _: (
            lessons.guard(caller, name, command or "") if command or not approve else lessons.show(root, name)
        )
    )
    if approve and answer["decision"] == "CLEAR":
        proven = answer["lessons"][0]["guard"]
        agreed = bool(cli.terminal and proven) and agrees(
            render.wrapped(f"Run `{proven}` whenever a matching task is verified?")
        )
        if cli.terminal and proven and not agreed:
            raise typer.Abort
        answer = cli.call(lambda caller, _: lessons.curate(caller, name, "compile", proven), agreed=agreed)
    cli.leave(answer)


@app.command()
def rebuild(
    salvage: Annotated[bool, Option("--salvage", help="Leave out damaged lines. The old log is kept.")] = False,
    root: Root = None,
    json: Json = False,
) -> None:
    """Rebuild the index from the log."""
    from geness.service import lessons

    cli = CliContext(root, json)
    cli.leave(cli.call(lambda caller, _: lessons.rebuild(caller, salvage)))
