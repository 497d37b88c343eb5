"""`gee lessons` and its subcommands."""

from typing import Annotated

import typer
from typer import Argument, Option

from geness.cli import prompts
from geness.cli.context import CliContext, Json, Root, with_context
from geness_protocols.wording import tr

app = typer.Typer(help="What earlier failures have taught.")
LessonId = Annotated[str, Argument(metavar="ID")]


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, root: Root = None, json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_lessons(root=root, json=json)
    else:
        # The two flags may also stand before the subcommand.
        context.default_map = {context.invoked_subcommand: {"root": root, "json": json}}


@app.command("list")
@with_context
def list_lessons(cli: CliContext) -> None:
    """Every lesson, candidates too."""
    from geness.commands.maintain import lessons

    cli.finish(cli.query(lessons.every))


@app.command()
@with_context
def search(cli: CliContext, query: Annotated[list[str] | None, Argument(metavar="Q")] = None) -> None:
    """The three verified lessons that fit best."""
    from geness.commands.maintain import lessons

    cli.finish(cli.query(lessons.search, " ".join(query or [])))


@app.command()
@with_context
def show(cli: CliContext, name: LessonId) -> None:
    """Why a lesson has its status, and what would change it."""
    from geness.commands.maintain import lessons

    cli.finish(cli.query(lessons.show, name))


def _curate(cli: CliContext, name: str, action: str, text: str | None = None) -> None:
    """Changes a lesson. If that would retire its guard, a terminal asks the user first."""
    from geness.commands.maintain import lessons

    answer = cli.change(lessons.curate, name, action, text)
    needs_consent = cli.interactive and answer["code"] == "USER_APPROVAL_REQUIRED"
    if needs_consent and prompts.confirm(tr("Its guard will stop running. Go on?")):
        answer = cli.with_users_yes().change(lessons.curate, name, action, text)
    cli.finish(answer)


@app.command()
@with_context
def pin(cli: CliContext, name: LessonId) -> None:
    """Enforce it: a matching plan must address it."""
    _curate(cli, name, "pin")


@app.command()
@with_context
def edit(cli: CliContext, name: LessonId, rule: Annotated[str, Argument(metavar="TEXT")]) -> None:
    """Reword its rule."""
    _curate(cli, name, "edit", rule)


@app.command()
@with_context
def reject(cli: CliContext, name: LessonId) -> None:
    """It was never true."""
    _curate(cli, name, "reject")


@app.command()
@with_context
def deprecate(cli: CliContext, name: LessonId) -> None:
    """It is no longer true."""
    _curate(cli, name, "deprecate")


@app.command()
@with_context
def supersede(cli: CliContext, name: LessonId, by: Annotated[str, Argument(metavar="NEW_ID")]) -> None:
    """Another lesson takes its place."""
    _curate(cli, name, "supersede", by)


@app.command()
@with_context
def guard(
    cli: CliContext,
    name: LessonId,
    command: Annotated[str | None, Argument(metavar="COMMAND")] = None,
    approve: Annotated[
        bool, Option("--compile", help="Approve the proven guard, so that verification runs it.")
    ] = False,
) -> None:
    """Prove that a command fails on the faulty code and passes on the fixed."""
    from geness.commands.maintain import lessons

    if approve and not command:
        answer = cli.query(lessons.show, name)
    else:
        answer = cli.change(lessons.guard, name, command or "")
    if not approve or answer["decision"] != "CLEAR":
        cli.finish(answer)

    proven_command = answer["lessons"][0]["guard"]
    if cli.interactive and proven_command:
        if not prompts.confirm(
            tr("Run `{proven_command}` whenever a matching task is verified?", proven_command=proven_command)
        ):
            raise typer.Abort
        cli = cli.with_users_yes()
    cli.finish(cli.change(lessons.curate, name, "compile", proven_command))


@app.command()
@with_context
def rebuild(
    cli: CliContext,
    salvage: Annotated[bool, Option("--salvage", help="Leave out damaged lines. The old log is kept.")] = False,
) -> None:
    """Rebuild the index from the log."""
    from geness.commands.maintain import lessons

    cli.finish(cli.change(lessons.rebuild, salvage))
