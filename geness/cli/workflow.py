"""The commands that move a task forward, or stop it."""

from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

from geness.cli import project, prompts
from geness.cli.context import CliContext, TaskName
from geness.cli.usage import BadOptions
from geness.reports.answer import Answer
from geness_protocols.wording import tr

Source = Annotated[
    Path | None, Option("--from", metavar="FILE", help="One that you wrote yourself.", show_default=False)
]

# The ids of an interview's questions, findings and decisions start with these.
_SUBJECT_PREFIXES = ("Q-", "F-", "D-")
# After a sentence that means one of these commands, a terminal goes on as it would after the command.
_STAGE_INTENTS = ("brief", "contract", "plan", "impl", "verify", "resume")


class Stage(StrEnum):
    brief = "brief"
    contract = "contract"
    plan = "plan"


def _finish_stage(cli: CliContext, result: Answer, run: bool = True, amends: bool = False) -> NoReturn:
    """Ends a command. In a terminal, it first asks for the stage's approval and offers the next stage."""
    from geness.cli.interactive import InteractiveSession

    if cli.interactive:
        result = InteractiveSession(cli, run, amends).continue_from(result)
    cli.finish(result)


def _with_setup_if_needed(cli: CliContext, start: Callable[[CliContext], Answer]) -> tuple[CliContext, Answer]:
    """Starts a task. In a terminal, a project that is not set up yet is set up first, after asking."""
    result = start(cli)
    if not cli.interactive or result["code"] != "SETUP_REQUIRED":
        return cli, result
    cli, result = project.set_up(cli)
    if result["decision"] != "CLEAR":
        cli.finish(result)
    print()
    return cli, start(cli)


def do(
    cli: CliContext,
    words: Annotated[
        list[str] | None, Argument(metavar="SENTENCE", help="What you want, clearly.", show_default=False)
    ] = None,
    source: Annotated[
        Path | None, Option("--from", metavar="FILE", help="A contract that you wrote.", show_default=False)
    ] = None,
) -> None:
    """Get a clear job done and proved, with one approval."""
    from geness.commands.everyday import short_path

    if source and words:
        raise BadOptions(tr("Give a sentence or --from FILE, and not both."))
    if source:
        cli, result = _with_setup_if_needed(cli, lambda cli: cli.change(short_path.do_from_file, source))
    else:
        cli, result = _with_setup_if_needed(cli, lambda cli: cli.change(short_path.do, " ".join(words or [])))
    _finish_stage(cli, result, amends=source is None)


def amend(
    cli: CliContext,
    words: Annotated[list[str], Argument(metavar="[TASK] SENTENCE", help="What should be different.")],
) -> None:
    """Change your mind, during a task or after it."""
    from geness.commands.everyday import short_path

    task = None
    if short_path.starts_with_a_task(cli.root, words):
        task, *words = words
    cli, result = _with_setup_if_needed(cli, lambda cli: cli.change_task(short_path.amend, task, " ".join(words)))
    _finish_stage(cli, result, amends=True)


def brief(
    cli: CliContext,
    topic: Annotated[list[str] | None, Argument(metavar="TOPIC", help="What you want, however vaguely.")] = None,
    task: Annotated[str | None, Option(help="The interview to go on with.", show_default=False)] = None,
) -> None:
    """Start or continue an interview."""
    from geness.commands.agree import interviews

    sentence = " ".join(topic) if topic else None
    _finish_stage(cli, cli.change_task(interviews.brief, task, sentence))


def _is_subject(word: str) -> bool:
    return word == "restatement" or word.upper().startswith(_SUBJECT_PREFIXES)


def answer(
    cli: CliContext,
    words: Annotated[
        list[str], Argument(metavar="[TASK] ID [TEXT]", help="A question, finding or decision, or `restatement`.")
    ],
    defer: Annotated[bool, Option("--defer", help="Leave it undecided.")] = False,
    dismiss: Annotated[bool, Option("--dismiss", help="It doesn't matter, and won't return.")] = False,
) -> None:
    """Answer one question or finding, outside the prompts."""
    from geness.commands.agree import interviews

    if defer and dismiss:
        raise BadOptions(tr("Give --defer or --dismiss, and not both."))
    action: interviews.AnswerAction = "answer"
    if defer:
        action = "defer"
    if dismiss:
        action = "dismiss"

    task = None
    if len(words) > 1 and not _is_subject(words[0]):
        task, *words = words
    subject, *text = words
    if subject != "restatement":
        subject = subject.upper()
    cli.finish(cli.change_task(interviews.answer, task, subject, " ".join(text), action))


def contract(
    cli: CliContext,
    task: TaskName = None,
    source: Source = None,
    adopt: Annotated[str | None, Option(metavar="ID", help="Take one of QA's proposals.", show_default=False)] = None,
) -> None:
    """Draft or recheck the contract."""
    from geness.commands.agree import stages

    if adopt:
        result = cli.change_task(stages.adopt_proposal, task, adopt)
    else:
        result = cli.change_task(stages.contract, task, source)
    _finish_stage(cli, result)


def import_(
    cli: CliContext,
    path: Annotated[Path, Argument(metavar="PATH", help="A spec's folder, or any Markdown file.", readable=False)],
    only: Annotated[
        list[str] | None, Option(metavar="ID", help="Only this requirement. May be repeated.", show_default=False)
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what was read, and start nothing.")] = False,
) -> None:
    """Start from a Spec Kit, OpenSpec or Kiro spec."""
    from geness.commands.agree import importing

    if dry_run:
        cli.finish(cli.change(importing.preview, path, only or ()))
    _finish_stage(cli, cli.change(importing.import_spec, path, only or ()))


def plan(cli: CliContext, task: TaskName = None, source: Source = None) -> None:
    """Run the checks on the untouched tree, and plan."""
    from geness.commands.agree import stages

    _finish_stage(cli, cli.change_task(stages.plan, task, source))


def approve(
    cli: CliContext,
    task: TaskName = None,
    digest: Annotated[str | None, Option(metavar="D", help="Approve only this digest.", show_default=False)] = None,
    no_run: Annotated[bool, Option("--no-run", help="Don't start the approved plan.")] = False,
) -> None:
    """Approve what is pending. A plan then runs."""
    from geness.commands.agree import approvals

    result = cli.change_task(approvals.approve, task, digest, run=not no_run)
    _finish_stage(cli, result, run=not no_run)


def reject(
    cli: CliContext,
    task: TaskName = None,
    note: Annotated[str | None, Option(metavar="TEXT", help="Why, for the next draft.", show_default=False)] = None,
) -> None:
    """Turn down what is pending."""
    from geness.commands.agree import approvals

    cli.finish(cli.change_task(approvals.reject, task, note))


def impl(
    cli: CliContext,
    task: TaskName = None,
    detach: Annotated[bool, Option("--detach", help="Run in the background.")] = False,
) -> None:
    """Build, check and repair, until it is complete or stops."""
    from geness.commands.build import run_control

    cli = replace(cli, detach=detach)
    _finish_stage(cli, cli.change_task(run_control.resume, task))


def verify(cli: CliContext, task: TaskName = None) -> None:
    """Check the work as it is, and complete the task if it passes."""
    from geness.commands.build import run_control

    _finish_stage(cli, cli.change_task(run_control.verify, task))


def done(cli: CliContext, task: TaskName = None) -> None:
    """Audit the evidence, and complete the task."""
    from geness.commands.build import run_control

    cli.finish(cli.change_task(run_control.done, task))


def observe(
    cli: CliContext,
    task: Annotated[str, Argument(metavar="TASK")],
    criterion: Annotated[str, Argument(metavar="AC")],
    note: Annotated[str, Option(metavar="TEXT", help="What you saw.")],
    passed: Annotated[bool, Option("--pass", help="The criterion holds.")] = False,
    failed: Annotated[bool, Option("--fail", help="It doesn't.")] = False,
) -> None:
    """Record a manual observation."""
    from geness.commands.agree import approvals

    if passed == failed:
        raise BadOptions(tr("Give either --pass or --fail."))
    if cli.interactive:
        if passed:
            question = tr('Record that {criterion} passes: "{note}"?', criterion=criterion, note=note)
        else:
            question = tr('Record that {criterion} fails: "{note}"?', criterion=criterion, note=note)
        if not prompts.confirm(question):
            raise typer.Abort
        cli = cli.with_users_yes()
    cli.finish(cli.change_task(approvals.observe, task, criterion, passed, note))


def resume(
    cli: CliContext,
    task: TaskName = None,
    takeover: Annotated[
        bool, Option("--takeover", help="Take over from a Geness process that has gone silent.")
    ] = False,
    attempts: Annotated[
        int | None, Option(min=1, max=100, metavar="N", help="Grant more attempts.", show_default=False)
    ] = None,
    snapshot: Annotated[bool, Option("--snapshot", help="Take a new snapshot, as after a pull.")] = False,
) -> None:
    """Go on from the last checkpoint."""
    from geness.commands.build import run_control

    if attempts and snapshot:
        raise BadOptions(tr("--attempts and --snapshot are two decisions. Give one at a time."))
    _finish_stage(cli, cli.change_task(run_control.resume, task, takeover, attempts, snapshot))


def pause(cli: CliContext, task: TaskName = None) -> None:
    """Stop for now."""
    from geness.commands.build import run_control

    cli.finish(cli.change_task(run_control.pause, task))


def cancel(cli: CliContext, task: TaskName = None) -> None:
    """Give the task up for good. The work in the tree stays."""
    from geness.commands.build import run_control

    cli.finish(cli.change_task(run_control.cancel, task))


def reopen(
    cli: CliContext,
    task: TaskName = None,
    to: Annotated[Stage, Option(help="The stage to go back to.")] = Stage.contract,
    profile: Annotated[str | None, Option(metavar="P", help="Change who plays the roles.", show_default=False)] = None,
) -> None:
    """Go back to an earlier stage. The work stays."""
    from geness.commands.build import run_control

    _finish_stage(cli, cli.change_task(run_control.reopen, task, to.value, profile), run=False)


def restore(
    cli: CliContext,
    task: TaskName = None,
    path: Annotated[
        str | None, Option("--path", metavar="PATH", help="Write this one back.", show_default=False)
    ] = None,
) -> None:
    """List or bring back the content that a worker undid or removed."""
    from geness.commands.build import restore as restore_service

    cli.finish(cli.change_task(restore_service.restore, task, path))


def retire(
    cli: CliContext,
    task: Annotated[str, Argument(metavar="TASK")],
    note: Annotated[str, Option(metavar="TEXT", help="Why its proof no longer applies.")],
) -> None:
    """Stop `gee check` from running a completed task's checks."""
    from geness.commands.maintain import retire as retire_service

    result = cli.change(retire_service.retire, task, note)
    question = tr("Retire {task}, so that `gee check` no longer runs its checks?", task=task)
    if cli.interactive and result["code"] == "USER_APPROVAL_REQUIRED" and prompts.confirm(question):
        result = cli.with_users_yes().change(retire_service.retire, task, note)
    cli.finish(result)


def say(cli: CliContext, words: list[str]) -> None:
    """Act on a sentence."""
    from geness.commands.everyday import short_path
    from geness.commands.maintain import routing

    sentence = " ".join(words)
    offer = tr("That sounds clear. Draft a contract now, with no interview?")
    if cli.interactive and routing.is_clear_request(sentence) and prompts.confirm(offer, default=True):
        routed_from = "do: a clear request, confirmed by the user"
        cli, result = _with_setup_if_needed(cli, lambda cli: cli.change(short_path.do, sentence, routed_from))
        _finish_stage(cli, result, amends=True)
    result = cli.change_task(routing.run_sentence, None, sentence, may_start_task=cli.interactive)
    if cli.interactive and result["code"] == "ROUTE_CHOICE_REQUIRED":
        candidates = result["route"]["candidates"]
        index = prompts.choose(tr(routing.CHOICE_QUESTION), [routing.describe_choice(intent) for intent in candidates])
        if index is not None:
            result = cli.change_task(routing.run_sentence, None, sentence, candidates[index])
    if "route" in result and result["route"]["intent"] in _STAGE_INTENTS:
        _finish_stage(cli, result)
    cli.finish(result)
