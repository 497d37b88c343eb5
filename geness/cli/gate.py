"""The command of the gate."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from geness.cli import live_progress, prompts
from geness.cli.context import CliContext
from geness.cli.usage import BadOptions
from geness.commands.faults import call_safely
from geness.reports import render
from geness.reports.answer import Answer, Row
from geness.reports.style import Style, padded, styled, wrapped
from geness_protocols.wording import tr, tr_noop

_SPEAKER_WIDTH = 11
_STYLE_OF_SPEAKER: dict[str, Style] = {tr_noop("Sent back"): "red", tr_noop("To you"): "green"}


class Position(StrEnum):
    on = "on"
    off = "off"


def gate(
    cli: CliContext,
    position: Annotated[Position | None, Argument(help="Left out, it lists past turns.", show_default=False)] = None,
    commands: Annotated[
        list[str] | None, Option("--run", metavar="COMMAND", help="Runs the tests. Repeatable.", show_default=False)
    ] = None,
    network: Annotated[bool, Option("--network", help="Let the checks reach the network.")] = False,
) -> None:
    """Prove each turn of your agent's chat before it says "done"."""
    from geness.commands.everyday import gate as gate_service

    if position is Position.on:
        cli.finish(switch_on(cli, commands or (), network))
    if commands or network:
        raise BadOptions(tr("--run and --network go with `gee gate on`."))
    if position is Position.off:
        cli.finish(cli.query(gate_service.switch_off, cli.interactive))
    cli.finish(cli.query(gate_service.show))


def switch_on(cli: CliContext, commands: Sequence[str] = (), network: bool = False) -> Answer:
    from geness.commands.everyday import gate as gate_service

    def attempt(agreed: bool) -> Answer:
        with live_progress.waiting(tr("Running the checks once"), shown=not cli.as_json):
            return cli.query(gate_service.switch_on, commands, network, cli.interactive, agreed)

    answer = attempt(agreed=False)
    if answer["code"] == "USER_APPROVAL_REQUIRED" and cli.interactive:
        print(render.screen(answer, before_prompt=True))
        if prompts.confirm(tr("{reason} Go on?", reason=answer["reasons"][0])):
            return attempt(agreed=True)
        answer["details"] = []  # They are on the screen already.
    return answer


def demo(cli: CliContext) -> Answer:
    from geness.commands.start import gate_demo

    def show(row: Row) -> None:
        speaker, words = row
        label = styled(padded(tr(speaker), _SPEAKER_WIDTH), _STYLE_OF_SPEAKER.get(speaker, "cyan"))
        print(wrapped(words, _SPEAKER_WIDTH, label), end="\n\n", flush=True)

    if cli.as_json:
        return call_safely(gate_demo.demo, lambda _: None)
    print(wrapped(tr(gate_demo.LABEL)), end="\n\n")
    return call_safely(gate_demo.demo, show)
