"""The commands that move a task."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from geness.cli import render
from geness.cli.context import CliContext, Json, Root, TaskName, agrees, pick

Source = Annotated[
    Path | None, Option("--from", metavar="FILE", help="One that you wrote yourself.", show_default=False)
]


class Stage(StrEnum):
    brief = "brief"
    contract = "contract"
    plan = "plan"


def brief(
    topic: Annotated[list[str] | None, Argument(metavar="TOPIC", help="What you want, however vaguely.")] = None,
    task: Annotated[str | None, Option(help="The interview to go on with.", show_default=False)] = None,
    root: Root = None,
    json: Json = False,
) -> None:
    """Start or continue an interview."""
    from geness.service import stages

    CliContext(root, json).stage(
        lambda caller, name: stages.brief(caller, " ".join(topic) if topic else None, name), task
    )


def answer(
    words: Annotated[
        list[str], Argument(metavar="[TASK] ID [TEXT]", help="A question, finding or decision, or `restatement`.")
    ],
    defer: Annotated[bool, Option("--defer", help="Leave it undecided.")] = False,
    dismiss: Annotated[bool, Option("--dismiss", help="It doesn't matter, and won't return.")] = False,
    root: Root = None,
    json: Json = False,
) -> None:
    """Answer one question or finding, outside the prompts."""
    from geness.service import stages

    named = len(words) > 1 and words[0][:2].upper() not in ("Q-", "F-", "D-") and words[0] != "restatement"
    subject, *text = words[named:]
    if defer and dismiss:
        raise typer.BadParameter("Give --defer or --dismiss, and not both.")
    action, cli = "defer" if defer else "dismiss" if dismiss else "answer", CliContext(root, json)
    subject = subject if subject == "restatement" else subject.upper()
    cli.leave(
        cli.call(
            lambda caller, name: stages.answer(caller, name, subject, " ".join(text), action),
            words[0] if named else None,
        )
    )


def contract(
    task: TaskName = None,
    source: Source = None,
    adopt: Annotated[str | None, Option(metavar="ID", help="Take one of QA's proposals.", show_default=False)] = None,
    root: Root = None,
    json: Json = False,
) -> None:
    """Draft or recheck the contract."""
    from geness.service import stages

    if adopt:
        CliContext(root, json).stage(lambda caller, name: stages.adopt_advice(caller, name, adopt), task)
    CliContext(root, json).stage(lambda caller, name: stages.contract(caller, name, source), task)


def plan(task: TaskName = None, source: Source = None, root: Root = None, json: Json = False) -> None:
    """Run the checks on the untouched tree, and plan."""
    from geness.service import stages

    CliContext(root, json).stage(lambda caller, name: stages.plan(caller, name, source), task)


def approve(
    task: TaskName = None,
    digest: Annotated[str | None, Option(metavar="D", help="Approve only this digest.", show_default=False)] = None,
    no_run: Annotated[bool, Option("--no-run", help="Don't start the approved plan.")] = False,
    root: Root = None,
    json: Json = False,
) -> None:
    """Approve what is pending. A plan then runs."""
    from geness.service import approvals

    CliContext(root, json).stage(
        lambda caller, name: approvals.approve(caller, name, digest, not no_run), task, not no_run
    )


def reject(
    task: TaskName = None,
    note: Annotated[str | None, Option(metavar="TEXT", help="Why, for the next draft.", show_default=False)] = None,
    root: Root = None,
    json: Json = False,
) -> None:
    """Turn down what is pending."""
    from geness.service import approvals

    cli = CliContext(root, json)
    cli.leave(cli.call(lambda caller, name: approvals.reject(caller, name, note), task))


def impl(
    task: TaskName = None,
    detach: Annotated[bool, Option("--detach", help="Run in the background.")] = False,
    root: Root = None,
    json: Json = False,
) -> None:
    """Build, check and repair, until it is complete or stops."""
    from geness.service import run_control

    CliContext(root, json, detach).stage(run_control.resume, task)


def verify(task: TaskName = None, root: Root = None, json: Json = False) -> None:
    """Check the work as it is, and complete the task if it passes."""
    from geness.service import run_control

    CliContext(root, json).stage(run_control.verify, task)


def done(task: TaskName = None, root: Root = None, json: Json = False) -> None:
    """Audit the evidence, and complete the task."""
    from geness.service import run_control

    cli = CliContext(root, json)
    cli.leave(cli.call(run_control.done, task))


def observe(
    task: Annotated[str, Argument(metavar="TASK")],
    criterion: Annotated[str, Argument(metavar="AC")],
    note: Annotated[str, Option(metavar="TEXT", help="What you saw.")],
    passed: Annotated[bool, Option("--pass", help="The criterion holds.")] = False,
    failed: Annotated[bool, Option("--fail", help="It doesn't.")] = False,
    root: Root = None,
    json: Json = False,
) -> None:
    """Record a manual observation."""
    from geness.service import approvals

    if passed == failed:
        raise typer.BadParameter("Give either --pass or --fail.")
    cli = CliContext(root, json)
    agreed = cli.terminal and agrees(
        render.wrapped(f'Record that {criterion} {"passes" if passed else "fails"}: "{note}"?')
    )
    if cli.terminal and not agreed:
        raise typer.Abort
    cli.leave(cli.call(lambda caller, name: approvals.observe(caller, name, criterion, passed, note), task, agreed))


def resume(
    task: TaskName = None,
    takeover: Annotated[bool, Option("--takeover", help="Replace a writer that has gone silent.")] = False,
    attempts: Annotated[
        int | None, Option(min=1, max=100, metavar="N", help="Grant more attempts.", show_default=False)
    ] = None,
    snapshot: Annotated[bool, Option("--snapshot", help="Take a new snapshot, as after a pull.")] = False,
    root: Root = None,
    json: Json = False,
) -> None:
    """Go on from the last checkpoint."""
    from geness.service import run_control

    if attempts and snapshot:
        raise typer.BadParameter("--attempts and --snapshot are two decisions. Give one at a time.")
    CliContext(root, json).stage(
        lambda caller, name: run_control.resume(caller, name, takeover, attempts, snapshot), task
    )


def pause(task: TaskName = None, root: Root = None, json: Json = False) -> None:
    """Stop for now."""
    from geness.service import run_control

    cli = CliContext(root, json)
    cli.leave(cli.call(run_control.pause, task))


def cancel(task: TaskName = None, root: Root = None, json: Json = False) -> None:
    """Give the task up for good. The work in the tree stays."""
    from geness.service import run_control

    cli = CliContext(root, json)
    cli.leave(cli.call(run_control.cancel, task))


def reopen(
    task: TaskName = None,
    to: Annotated[Stage, Option(help="The stage to go back to.")] = Stage.contract,
    profile: Annotated[str | None, Option(metavar="P", help="Change who plays the roles.", show_default=False)] = None,
    root: Root = None,
    json: Json = False,
) -> None:
    """Go back to an earlier stage. The work stays."""
    from geness.service import run_control

    CliContext(root, json).stage(
        lambda caller, name: run_control.reopen(caller, name, to.value, profile), task, run=False
    )


def say(words: list[str], root: Root = None, json: Json = False) -> None:
    """Act on a sentence."""
    from geness.service import routing

    cli, sentence = CliContext(root, json), " ".join(words)
    said = cli.call(lambda caller, _: routing.obey(caller, sentence))
    if cli.terminal and said["code"] == "ROUTE_CHOICE_REQUIRED":
        chosen = pick(said["reasons"][0], said["reasons"][1:])
        if chosen is not None:
            intent = said["route"]["candidates"][chosen]
            said = cli.call(lambda caller, _: routing.obey(caller, sentence, intent))
    if (said.get("route") or {}).get("intent") in ("brief", "contract", "plan", "impl", "verify", "resume"):
        cli.guide(said)
    cli.leave(said)
