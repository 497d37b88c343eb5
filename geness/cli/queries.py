"""The commands that only read."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from geness.cli import live_progress
from geness.cli.context import CliContext, TaskName
from geness.commands.faults import call_safely
from geness.commands.inspect import status as status_service
from geness.commands.maintain.hooks import run_hook
from geness.reports.answer import Answer
from geness.reports.style import wrapped
from geness_protocols.wording import tr

_WATCH_SECONDS = 2


class TraceForm(StrEnum):
    text = "text"
    jsonl = "jsonl"
    mermaid = "mermaid"


class CheckForm(StrEnum):
    table = "table"
    markdown = "markdown"
    junit = "junit"


def _watch(cli: CliContext, answer: Answer) -> Answer:
    """Follows a task's run, and returns the task's status once it has ended."""
    with live_progress.show_progress() as progress:
        while True:
            task = answer.get("task")
            if not task or not task["running"]:
                return answer
            if not cli.as_json:
                progress.show_status(task)
            answer = cli.query(status_service.status, task["id"], _WATCH_SECONDS)


def status(
    cli: CliContext,
    task: TaskName = None,
    verbose: Annotated[bool, Option("--verbose", "-v", help="With attempts, checks and approvals.")] = False,
    watch: Annotated[bool, Option("--watch", help="Follow a run until it ends.")] = False,
) -> None:
    """Where the task stands, and the next step."""
    if task == "verbose":
        task = None
        verbose = True
    answer = cli.query_task(status_service.status, task)
    if watch:
        answer = _watch(cli, answer)
    found = answer.get("task")
    if found and (verbose or watch):
        from geness.commands.inspect import task_queries

        if verbose:
            answer = cli.query(task_queries.verbose_status, found["id"])
        else:
            answer = cli.query(task_queries.status_with_report, found["id"])
    cli.finish(answer, verbose=verbose)


def tasks(cli: CliContext) -> None:
    """List this workspace's tasks."""
    cli.finish(cli.query(status_service.tasks))


def evidence(cli: CliContext, name: Annotated[str, Argument(metavar="ID")]) -> None:
    """Show one piece of evidence, with its output."""
    from geness.commands.inspect import task_queries

    cli.finish(cli.query(task_queries.evidence, name))


def trace(
    cli: CliContext,
    task: TaskName = None,
    replay: Annotated[bool, Option("--replay", help="Decide each message again, and compare.")] = False,
    until: Annotated[int | None, Option(metavar="SEQ", min=1, help="Stop at this message.", show_default=False)] = None,
    form: Annotated[TraceForm, Option("--format")] = TraceForm.text,
) -> None:
    """The task's story, from its journal."""
    from geness.commands.inspect import task_queries, trace_formats

    # The default format needs the entries as data, for JSON to print them and for a terminal to wrap their lines.
    as_data = form is TraceForm.text and (cli.as_json or cli.interactive)
    answer = cli.query_task(task_queries.trace, task, None if as_data else form.value, replay, until)
    if cli.interactive and "trace" in answer:
        story = trace_formats.story(answer["trace"], answer["routes"])
        answer["text"] = "\n".join(wrapped(line.text, len(line.prefix), line.prefix) for line in story)
    cli.finish(answer, text_only=True)


def handoff(
    cli: CliContext,
    task: TaskName = None,
    checkpoint: Annotated[bool, Option("--checkpoint", help="As a comment on where it stands.")] = False,
    issue: Annotated[int | None, Option(min=1, metavar="N", help="The task's own issue.", show_default=False)] = None,
    parent: Annotated[int | None, Option(min=1, metavar="N", help="Its parent issue.", show_default=False)] = None,
    depends_on: Annotated[
        list[int] | None, Option(min=1, metavar="N", help="An issue that must be done first.", show_default=False)
    ] = None,
    phase: Annotated[str | None, Option(metavar="TEXT", help="The project's phase.", show_default=False)] = None,
    owner: Annotated[str | None, Option(metavar="NAME", help="Who owns the task.", show_default=False)] = None,
) -> None:
    """Print the task as the body of a GitHub issue."""
    from geness.commands.inspect import handoff as service

    tracking = service.Tracking(issue, parent, tuple(depends_on or ()), phase, owner)
    answer = cli.query_task(service.handoff, task, "checkpoint" if checkpoint else "issue", tracking)
    cli.finish(answer, text_only=True)


def check(
    cli: CliContext,
    names: Annotated[list[str] | None, Argument(metavar="[TASK]...", help="Only these.", show_default=False)] = None,
    base: Annotated[
        str | None, Option(metavar="REF", help="Only the tasks since REF, and their diff.", show_default=False)
    ] = None,
    form: Annotated[CheckForm, Option("--format")] = CheckForm.table,
) -> None:
    """Repeat the proofs of completed tasks, as CI would."""
    from geness.commands.inspect import ci_check

    cli.finish(cli.query(ci_check.check, base, form.value, names or ()), text_only=form is not CheckForm.table)


def prove(
    cli: CliContext,
    base: Annotated[
        str | None, Option(metavar="REF", help="Compare with where REF branched off, not HEAD.", show_default=False)
    ] = None,
    commands: Annotated[
        list[str] | None, Option("--run", metavar="COMMAND", help="Runs the tests. Repeatable.", show_default=False)
    ] = None,
    refactor: Annotated[bool, Option("--refactor", help="No test needs to detect the change.")] = False,
    accept: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Waive the findings on a test, function or path. Repeatable.", show_default=False),
    ] = None,
    network: Annotated[bool, Option("--network", help="Let the checks reach the network.")] = False,
    form: Annotated[CheckForm, Option("--format")] = CheckForm.table,
) -> None:
    """Judge any change by running its old and new tests on the old and new code."""
    from geness.commands.everyday import prove as prove_service

    with live_progress.waiting(tr("Running the old and new tests on the old and new code"), shown=not cli.as_json):
        options = prove_service.ProofOptions(base, commands or (), refactor, accept or (), network)
        answer = cli.query(prove_service.prove, options, form.value)
    cli.finish(answer, text_only=form is not CheckForm.table)


def pr(
    cli: CliContext,
    task: TaskName = None,
    base: Annotated[
        str | None, Option(metavar="REF", help="The branch that it is for, if not the default one.", show_default=False)
    ] = None,
) -> None:
    """Print the description of a pull request, with its proof."""
    from geness.commands.ci import pull_request

    cli.finish(cli.query(pull_request.describe, task, base), text_only=True)


def route(cli: CliContext, sentence: Annotated[list[str], Argument(metavar="SENTENCE")]) -> None:
    """Say which command a sentence means."""
    from geness.commands.maintain import routing

    cli.finish(call_safely(routing.route, " ".join(sentence)))


def schema(cli: CliContext, name: Annotated[str | None, Argument(metavar="NAME")] = None) -> None:
    """Print a JSON Schema, or list them."""
    from geness.commands.maintain import schemas

    cli.finish(call_safely(schemas.schema, name), text_only=True)


def hook(cli: CliContext, event: Annotated[str, Argument(metavar="EVENT")]) -> None:
    """For the plugin: session-start, prompt, stop or tool-failed."""
    run_hook(event, cli.root)
