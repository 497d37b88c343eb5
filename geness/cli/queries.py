"""The commands that only read."""

import sys
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from geness.cli import live_progress, render
from geness.cli.context import CliContext, Json, Root, TaskName
from geness.service import status as statuses


class TraceForm(StrEnum):
    text = "text"
    jsonl = "jsonl"
    mermaid = "mermaid"


class CheckForm(StrEnum):
    table = "table"
    markdown = "markdown"
    junit = "junit"


def status(
    task: TaskName = None,
    verbose: Annotated[bool, Option("--verbose", "-v", help="With attempts, checks and approvals.")] = False,
    watch: Annotated[bool, Option("--watch", help="Follow a run until it ends.")] = False,
    root: Root = None,
    json: Json = False,
) -> None:
    """Where the task stands, and the next step."""
    cli = CliContext(root, json)
    answer = cli.read(lambda name: statuses.status(root, name), task)
    with live_progress.progress() as show:
        while watch and (answer.get("task") or {}).get("running"):
            if not json:
                show.standing(answer)
            answer = cli.read(lambda name: statuses.status(root, name, wait_seconds=2), answer["task"]["id"])
    if verbose and answer.get("task"):
        from geness.service import task_queries

        answer = cli.read(lambda name: task_queries.verbose(root, name), answer["task"]["id"])
    cli.leave(answer)


def tasks(root: Root = None, json: Json = False) -> None:
    """List this workspace's tasks."""
    cli = CliContext(root, json)
    cli.leave(cli.read(lambda _: statuses.tasks(root)))


def evidence(name: Annotated[str, Argument(metavar="ID")], root: Root = None, json: Json = False) -> None:
    """Show one piece of evidence, with its output."""
    from geness.service import task_queries

    cli = CliContext(root, json)
    cli.leave(cli.read(lambda _: task_queries.evidence(root, name)))


def trace(
    task: TaskName = None,
    replay: Annotated[bool, Option("--replay", help="Decide each message again, and compare.")] = False,
    until: Annotated[int | None, Option(metavar="SEQ", min=1, help="Stop at this message.", show_default=False)] = None,
    form: Annotated[TraceForm, Option("--format")] = TraceForm.text,
    root: Root = None,
    json: Json = False,
) -> None:
    """The task's story, from its journal."""
    from geness.service import task_queries

    cli, wanted = CliContext(root, json), None if json and form == "text" else form.value
    answer = cli.read(lambda name: task_queries.trace(root, name, replay, until, wanted), task)
    if cli.terminal and wanted == "text" and answer.get("text"):
        lines, margin = answer["text"].split("\n"), task_queries.STORY_MARGIN
        answer["text"] = "\n".join(render.wrapped(line[margin:], margin, line[:margin]) for line in lines)
    cli.leave(answer, bare=True)


def handoff(
    task: TaskName = None,
    checkpoint: Annotated[bool, Option("--checkpoint", help="As a comment on where it stands.")] = False,
    root: Root = None,
    json: Json = False,
) -> None:
    """Print the task as the body of a GitHub issue."""
    from geness.service import task_queries

    cli = CliContext(root, json)
    cli.leave(
        cli.read(lambda name: task_queries.handoff(root, name, "checkpoint" if checkpoint else "issue"), task),
        bare=True,
    )


def check(
    base: Annotated[
        str | None, Option(metavar="REF", help="Only the tasks since REF, and their diff.", show_default=False)
    ] = None,
    form: Annotated[CheckForm, Option("--format")] = CheckForm.table,
    root: Root = None,
    json: Json = False,
) -> None:
    """Repeat the proofs of completed tasks, as CI would."""
    from geness.service import ci_check

    cli = CliContext(root, json)
    cli.leave(cli.read(lambda _: ci_check.check(root, base, form.value)), bare=True)


def route(sentence: Annotated[list[str], Argument(metavar="SENTENCE")], root: Root = None, json: Json = False) -> None:
    """Say which command a sentence means."""
    from geness.service import routing

    cli = CliContext(root, json)
    cli.leave(cli.read(lambda _: routing.route(" ".join(sentence))))


def schema(name: Annotated[str | None, Argument(metavar="NAME")] = None, root: Root = None, json: Json = False) -> None:
    """Print a JSON Schema, or list them."""
    from geness.service import schemas

    cli = CliContext(root, json)
    cli.leave(cli.read(lambda _: schemas.schema(name)), bare=True)


def hook(event: Annotated[str, Argument(metavar="EVENT")], root: Root = None, json: Json = False) -> None:
    """For the plugin: session-start, prompt, stop or tool-failed."""
    from geness.service import hooks

    sys.stdout.write(
        hooks.hook(event, b"" if sys.stdin.isatty() else sys.stdin.buffer.read(), str(root) if root else None)
    )
