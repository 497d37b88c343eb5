"""The pykka actor that wraps a set of pure rules."""

from collections.abc import Callable
from concurrent.futures import Future
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from typing import Any

import pykka

Rules = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Request:
    """A state and a message to decide on. The decision comes back in `reply`."""

    state: Any
    message: Any
    reply: Future[Any] = field(default_factory=Future)
    # The actor's thread words its decision in the sender's language.
    context: Context = field(default_factory=copy_context)


class RuleActor(pykka.ThreadingActor):
    """Decides one request at a time. A fault in the rules is passed to the sender, and ends the actor."""

    use_daemon_thread = True

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self._rules = rules

    def on_receive(self, message: Request) -> None:
        if not message.reply.set_running_or_notify_cancel():
            return
        try:
            message.reply.set_result(message.context.run(self._rules, message.state, message.message))
        except Exception as fault:
            message.reply.set_exception(fault)
            raise
