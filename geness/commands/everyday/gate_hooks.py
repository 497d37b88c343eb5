"""What the gate does at a prompt and at a stop. Until there is a change, it needs only the standard library."""

import time
from contextlib import suppress
from pathlib import Path

from geness.gate.chats import Chat, ChatState, remove_idle_chats
from geness.gate.payloads import HookCall
from geness.gate.switch import Switch
from geness.gate.turn import Reply, Turn, Verdict, at_stop, goes_on
from geness.store.files import sha256
from geness.translation import use_users_language
from geness.tree import marks
from geness_protocols.wording import tr, tr_noop

_REMEMBERED_TREES = 20
_NO_BASE = tr_noop("Not proved: the gate has no record of how this turn began. To prove the work, run `gee prove`.")
_CUT_SHORT = tr_noop("Not proved: the last turn was cut short, and left a change. To prove it, run `gee prove`.")


def reply_to(event: str, call: HookCall, has_open_task: bool) -> Reply:
    """A fault lets the agent stop, and the user hears of it."""
    use_users_language()
    try:
        reply = _on_prompt(call) if event == "prompt" else _on_stop(call, has_open_task)
    except Exception as fault:
        cause = " ".join(f"{type(fault).__name__}: {fault}".split())
        reply = Reply(
            message=tr("Not proved: the gate failed with {cause}. To prove the work, run `gee prove`.", cause=cause)
        )
    if not reply.message:
        return reply
    from geness.text import visible

    return Reply(message=f"Geness: {visible(reply.message)}")


def _on_prompt(call: HookCall) -> Reply:
    """Takes the base of a new turn."""
    chat = Chat.named(call.session)
    last = chat.load()
    prompt_digest = sha256(ascii(call.prompt).encode())
    if last and goes_on(last.turn, call.prompt, prompt_digest):
        return Reply()
    # If this hook is killed, the stop must find no base, rather than an old one that would blame earlier work.
    chat.forget()
    switch = Switch.around(call.folder)
    if switch is None:
        return Reply()
    began = time.time()
    base = marks.mark_of(switch.top, switch.settings().caches)
    marks.keep_copies(switch.top, base, chat.copies)
    ignored = marks.ignored_stamps(switch.top)
    state = ChatState(str(switch.top), began, base, ignored, Turn(prompt_digest), call.transcript)
    if last is None:
        chat.save(state)
        remove_idle_chats()
        return Reply()
    earlier = [*last.earlier_trees, last.turn.verdict.base] if last.turn.verdict else last.earlier_trees
    chat.save(state._replace(changed_at=last.changed_at, earlier_trees=earlier[-_REMEMBERED_TREES:]))
    if not last.turn.is_over and last.top == str(switch.top) and not last.base.has_same_files(base):
        return _not_run(switch, began, tr(_CUT_SHORT))
    return Reply()


def _on_stop(call: HookCall, has_open_task: bool) -> Reply:
    """Proves the turn's change, and sends it back or tells the user. An open task has a verification of its own."""
    began = time.time()
    chat = Chat.named(call.session)
    state = chat.load()
    here = Switch.around(call.folder)
    if state and has_open_task:
        chat.save(state._replace(turn=state.turn._replace(is_over=True)))
    if has_open_task or call.was_interrupted:
        return Reply()
    if state is None:
        return _not_run(here, began, tr(_NO_BASE)) if here else Reply()
    # The agent may have left the folder in which the turn began.
    switch = Switch(Path(state.top))
    if not switch.is_on:
        return Reply()

    verdict, is_own_work = _judge(switch, chat, state)
    turn, reply = at_stop(state.turn, verdict, is_own_work)
    # A block is counted before it is sent, so a state that can't be saved can't cause a loop.
    chat.save(state._replace(turn=turn, changed_at=time.time() if verdict else state.changed_at))
    if verdict and (reply.block or reply.message):
        switch.record("sent back" if reply.block else verdict.outcome, began, verdict.line, verdict.other_findings)
    if verdict is None and here and here.top != switch.top:
        return _not_run(here, began, tr(_NO_BASE))
    return reply


def _judge(switch: Switch, chat: Chat, state: ChatState) -> tuple[Verdict | None, bool]:
    """Returns the verdict on the change, if there is one, and whether the agent can be held to it."""
    settings = switch.settings()
    now = marks.mark_of(switch.top, settings.caches)
    if now.has_same_files(state.base):
        return None, True
    from geness.commands.everyday.gate_proof import prove_turn

    verdict = prove_turn(settings, state, now, chat.copies)
    if verdict and verdict.repair and chat.had_company(state):
        return verdict._replace(
            line=tr("{line} Another chat was at work here, so it may be the cause.", line=verdict.line)
        ), False
    return verdict, True


def _not_run(switch: Switch, began: float, line: str) -> Reply:
    with suppress(OSError):
        switch.record("not run", began, line)
    return Reply(message=line)
