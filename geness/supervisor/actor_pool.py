"""The running actors, and their replacement when one crashes."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

import pykka
from loguru import logger

from geness_actors import contract_qa, impl_bridge, interviewer, lease_arbiter, lesson_evaluator, planner, verifier
from geness_actors.actor import Request, RuleActor
from geness_protocols.decision import decide

RULES: dict[str, Callable[[Any, Any], Any]] = {
    "interviewer": partial(decide, interviewer.decide),
    "contract_qa": partial(decide, contract_qa.decide),
    "planner": partial(decide, planner.decide),
    "impl_bridge": partial(decide, impl_bridge.decide),
    "verifier": partial(decide, verifier.decide),
    "lease_arbiter": partial(decide, lease_arbiter.decide),
    "lesson_evaluator": lesson_evaluator.decide,
}


class ActorPool:
    def __init__(self) -> None:
        self._actors: dict[str, pykka.ActorRef[RuleActor]] = {}

    async def _ask(self, name: str, request: Request) -> Any:
        if name not in self._actors:
            self._actors[name] = RuleActor.start(RULES[name])
        try:
            self._actors[name].tell(request)
            return await asyncio.wrap_future(request.reply)
        except Exception:
            del self._actors[name]
            raise

    async def ask(self, name: str, state: object, message: object) -> Any:
        """An actor holds no state, so its replacement can be asked the same."""
        try:
            return await self._ask(name, Request(state, message))
        except Exception:
            logger.exception("{} crashed, and is replaced", name)
            return await self._ask(name, Request(state, message))

    def stop(self) -> None:
        for actor in self._actors.values():
            actor.stop(block=False)
