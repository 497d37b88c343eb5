"""The commands that look after a project and the machine."""

from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from geness.cli import gate, prompts
from geness.cli.context import CliContext
from geness.cli.usage import BadOptions
from geness.commands.faults import call_safely
from geness.problem import Problem, clear
from geness.project.identity import find_root
from geness.reports import render
from geness.reports.answer import Answer, TrialData
from geness.reports.style import result_line, table, wrapped
from geness_protocols.wording import tr

Yes = Annotated[bool, Option("--yes", "-y", help="Don't ask first.")]


class Host(StrEnum):
    claude = "claude"
    codex = "codex"
    gemini = "gemini"
    copilot = "copilot"
    cursor = "cursor"


HostName = Annotated[Host | None, Argument(help="Left out, each host that is installed.", show_default=False)]


def demo(
    cli: CliContext, of_the_gate: Annotated[bool, Option("--gate", help="Watch the gate in a chat instead.")] = False
) -> None:
    """Watch the whole loop catch a scripted worker that cheats."""
    from geness.commands.start import demo as demo_service

    if of_the_gate:
        cli.finish(gate.demo(cli))
    if not cli.as_json:
        print(wrapped(tr(demo_service.LABEL)), end="\n\n")
        print(*table((label, tr(text)) for label, text in demo_service.SYNOPSIS), sep="\n", end="\n\n")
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
    checks: Annotated[bool, Option("--checks", help="Have each new task run the detected checks.")] = False,
    try_roles: Annotated[bool, Option("--try", help="Also send each role's prompt once through your hosts.")] = False,
) -> None:
    """Make the project ready. It can be repeated."""
    cli, answer = set_up(cli, profile, yes, new_id, adopt_id, checks)
    if try_roles and answer["decision"] == "CLEAR":
        answer = _try_roles(cli, answer, yes)
    cli.finish(answer)


def set_up(
    cli: CliContext,
    profile: str | None = None,
    yes: bool = False,
    new_id: bool = False,
    adopt_id: bool = False,
    checks: bool = False,
) -> tuple[CliContext, Answer]:
    """Returns setup's answer, and a context with the root that the user may have been asked for."""
    from geness.commands.start import setup as setup_service

    run_setup = partial(setup_service.setup, profile=profile, new_id=new_id, adopt_id=adopt_id)
    answer = cli.query(run_setup, yes=yes, record_checks=checks)
    if not cli.interactive:
        return cli, answer

    # Setup gives this code when it can't tell the project's folder, and when it needs consent to create `.geness`.
    if answer["code"] == "SETUP_REQUIRED" and not _knows_root(cli):
        folder = prompts.ask(tr("This is not a Git repository. Which folder is the project?"))
        if not folder:
            cli.finish(answer)
        cli = replace(cli, root=Path(folder))
        answer = cli.query(run_setup, yes=yes, record_checks=checks)
    if answer["code"] == "SETUP_REQUIRED" and not yes:
        question = tr("{reason} Go on?", reason=answer["reasons"][0])
        if prompts.confirm(question, default=True):
            answer = cli.query(run_setup, yes=True, record_checks=checks)
    if answer["decision"] == "CLEAR" and not yes:
        wants_checks = _offer_checks(cli)
        has_new_reviewer = _offer_reviewer(cli)
        if wants_checks or has_new_reviewer:
            answer = cli.query(setup_service.setup, record_checks=wants_checks)
    return cli, answer


def _offer_checks(cli: CliContext) -> bool:
    from geness.commands.start import setup as setup_service

    detected = setup_service.unrecorded_checks(cli.root)
    if not detected:
        return False
    print(tr("Geness found these checks in the project:"))
    print(*table(("$", command) for command in detected), sep="\n")
    return prompts.confirm(tr("Have every task keep them passing?"), default=True)


def _offer_reviewer(cli: CliContext) -> bool:
    """Returns whether the user made an installed host their reviewer."""
    from geness.commands.start import config as config_service
    from geness.commands.start import setup as setup_service

    host = setup_service.possible_reviewer(cli.root)
    if host is None:
        return False
    question = tr("You or your chat agent will do the work. Have {host} review each change independently?", host=host)
    if not prompts.confirm(question, default=True):
        return False
    cli.query(config_service.change, "roles.verify", host, at_terminal=True)
    return True


def _try_roles(cli: CliContext, setup_answer: Answer, yes: bool) -> Answer:
    from geness.commands.start import trial

    if cli.as_json:
        return {**setup_answer, **cli.query(trial.try_roles, yes)}

    print(render.screen(setup_answer, before_prompt=True), end="\n\n")
    answer = cli.query(trial.try_roles, yes, _print_trial)
    if answer["code"] == "USER_APPROVAL_REQUIRED" and cli.interactive:
        if not prompts.confirm(tr("{reason} Go on?", reason=answer["reasons"][0])):
            return clear(tr("No model was called."), next=setup_answer["next"])
        answer = cli.query(trial.try_roles, True, _print_trial)
    if answer.get("trials"):
        print()
    return answer


def _print_trial(trial: TrialData) -> None:
    label = f"{trial['role']} ({trial['job']})"
    seconds = tr("{seconds:.0f} s", seconds=trial["usage"]["milliseconds"] / 1000)
    spent = ", ".join(filter(None, [trial["agent"], seconds, render.cost(trial["usage"])]))
    sentences = filter(None, [f"{spent}.", trial["detail"], trial["remedy"]])
    print(result_line("PASS" if trial["ok"] else "FAIL", label.ljust(17), " ".join(sentences)), flush=True)


def install(cli: CliContext, host: HostName = None) -> None:
    """Add the plugin, or the gate's hooks, to your agents. It also updates them."""
    from geness.commands.everyday import gate as gate_service
    from geness.commands.start import plugin_install

    answer = call_safely(plugin_install.install, host.value if host else None)
    if answer["decision"] == "CLEAR" and cli.interactive and gate_service.can_offer(cli.root):
        print(*map(wrapped, answer["reasons"]), sep="\n", end="\n\n")
        answer["reasons"] = []  # They are on the screen already.
        if prompts.confirm(tr("Switch the gate on here, so that each turn of a chat is proved?"), default=True):
            answer = gate.switch_on(cli)
    cli.finish(answer)


def uninstall(cli: CliContext, host: HostName = None) -> None:
    """Remove the plugin. No data goes with it."""
    from geness.commands.start import plugin_install

    cli.finish(call_safely(plugin_install.uninstall, host.value if host else None, cli.interactive))


def config(
    cli: CliContext,
    words: Annotated[list[str] | None, Argument(metavar="get KEY | set KEY VALUE")] = None,
    project: Annotated[bool, Option("--project", help="Set the profile of this project, and not your own.")] = False,
) -> None:
    """Show or change your settings, and see what each host can do."""
    from geness.commands.start import config as config_service

    match words:
        case None | []:
            cli.finish(cli.query(config_service.show))
        case ["get", key]:
            cli.finish(cli.query(config_service.get, key), text_only=True)
        case ["set", key, value] if project:
            cli.finish(cli.query(config_service.change_in_project, key, value), text_only=True)
        case ["set", key, value]:
            cli.finish(cli.query(config_service.change, key, value, at_terminal=cli.interactive), text_only=True)
        case _:
            raise BadOptions(tr("Use `gee config get KEY` or `gee config set KEY VALUE`."))


def prune(
    cli: CliContext,
    days: Annotated[int, Option(min=0, help="Remove what is older.")] = 30,
    max_mb: Annotated[
        int | None, Option(min=0, help="Also remove the oldest, down to this size.", show_default=False)
    ] = None,
    yes: Yes = False,
) -> None:
    """Remove finished runs' logs and evidence. It lists first."""
    from geness.commands.maintain import prune as prune_service

    answer = cli.change(prune_service.prune, days, max_mb, remove=yes)
    if cli.interactive and not yes and answer.get("paths"):
        print(render.screen(answer, before_prompt=True))
        if prompts.confirm(tr("{reason} Go on?", reason=answer["reasons"][0])):
            answer = cli.change(prune_service.prune, days, max_mb, remove=True)
        answer["paths"] = []  # They are on the screen already.
    cli.finish(answer)
