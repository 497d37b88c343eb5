"""Asks the user what they see, for a criterion that only a person can check."""

from geness.cli import prompts
from geness.cli.context import CliContext
from geness.commands.agree import approvals
from geness.commands.build.looking import service_of
from geness.commands.session import Caller
from geness.reports.answer import Answer
from geness.reports.style import wrapped
from geness.text import visible
from geness_protocols.proof.observations import NOT_AN_OBSERVATION, is_only_a_verdict
from geness_protocols.wording import tr


def ask_observation(cli: CliContext, task_id: str, criterion: str) -> Answer | None:
    """Records the user's observation. Returns None if they leave it for later."""
    with service_of(Caller(cli.root), task_id, criterion) as served:
        if served.address:
            print(
                wrapped(tr("The service is up at {address} until you answer.", address=visible(served.address))),
                end="\n\n",
            )
        if served.failure:
            print(wrapped(visible(served.failure)), end="\n\n")
        while (note := prompts.ask(tr("Say what you saw, or Enter to leave it waiting:"))) and is_only_a_verdict(note):
            print(wrapped(tr(NOT_AN_OBSERVATION), 2))
        if not note:
            return None
        passed = prompts.confirm(tr("Is that what the criterion asks for?"))
    print()
    return cli.with_users_yes().change(approvals.observe, task_id, criterion, passed, note)
