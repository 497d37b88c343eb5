"""The rules of a turn, which lasts from the user's prompt until the agent may stop. They are pure functions."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from geness_protocols.wording import tr

MAX_BLOCKS = 2
# Every block begins with this, so that it is known again where a host hands it to the prompt hook.
BLOCK_TAG = "[Geness gate]"
# Claude Code submits the end of a background command as a prompt.
_NOT_FROM_THE_USER = (BLOCK_TAG, "<task-notification>")


class Verdict(NamedTuple):
    """What the proof of a tree showed. `line` is for the user. `repair` is for the agent, if it has anything to mend.

    `tree` and `base` are the ids of the two trees that were compared.
    """

    tree: str
    outcome: Literal["proved", "not proved", "not run"]
    line: str
    repair: str = ""
    other_findings: Sequence[str] = ()
    base: str = ""


class Turn(NamedTuple):
    """`prompt` is a digest of the user's words, `blocked` holds the trees that were sent back, in order."""

    prompt: str
    blocked: tuple[str, ...] = ()
    verdict: Verdict | None = None
    is_over: bool = False


class Reply(NamedTuple):
    """A `block` sends the agent back to work with its text. A `message` is shown to the user."""

    block: str = ""
    message: str = ""


def goes_on(turn: Turn, prompt: str, prompt_digest: str) -> bool:
    """Whether a prompt belongs to the turn under way, and so must not move its base."""
    if turn.is_over:
        return False
    if any(tag in prompt for tag in _NOT_FROM_THE_USER):
        return True
    return bool(turn.blocked) and (not prompt or prompt_digest == turn.prompt)


def at_stop(turn: Turn, verdict: Verdict | None, is_own_work: bool = True) -> tuple[Turn, Reply]:
    """Decides whether the agent may stop. There is no verdict if the tree is as it was at the prompt."""
    if verdict is None:
        was_just_sent_back = bool(turn.blocked) and not turn.is_over
        message = (
            tr("The agent undid the change that was sent back, so nothing has changed.") if was_just_sent_back else ""
        )
        return turn._replace(verdict=None, is_over=True), Reply(message=message)
    has_been_told = turn.is_over and turn.verdict and turn.verdict.tree == verdict.tree
    if has_been_told and verdict.outcome != "not run":
        return turn, Reply()
    may_block = is_own_work and len(turn.blocked) < MAX_BLOCKS and verdict.tree not in turn.blocked
    if verdict.repair and may_block:
        return Turn(turn.prompt, (*turn.blocked, verdict.tree), verdict), Reply(block=f"{BLOCK_TAG} {verdict.repair}")
    return turn._replace(verdict=verdict, is_over=True), Reply(message=verdict.line)
