"""The running actors, and their replacement when one crashes."""

import asyncio
from typing import Any

import pykka
from loguru import logger

from geness_actors import contract_qa, impl_bridge, interviewer, lease_arbiter, lesson_evaluator, planner, verifier
from geness_actors.actor import Request, RuleActor, Rules
from geness_protocols.task.actor_state import state_for
from geness_protocols.task.decision import Outcome, outcome_without_actor
from geness_protocols.task.messages import Message
from geness_protocols.task.state import Task

RULES: dict[str, Rules] = {
    "interviewer": interviewer.decide,
    "contract_qa": contract_qa.decide,
    "planner": planner.decide,
    "impl_bridge": impl_bridge.decide,
    "verifier": verifier.decide,
    "lease_arbiter": lease_arbiter.decide,
    "lesson_evaluator": lesson_evaluator.decide,
}


def decide(task: Task, message: Message) -> Outcome:
    """Gives the same outcome as `ActorPool.decide`, without a running actor. A replay uses this."""
    outcome = outcome_without_actor(task, message)
    if outcome is None:
        outcome = RULES[message.recipient](state_for(message.recipient, task), message)
    return outcome


class ActorPool:
    """Starts each actor when it is first needed."""

    def __init__(self) -> None:
        self._actors: dict[str, pykka.ActorRef[RuleActor]] = {}

    async def decide(self, task: Task, message: Message) -> Outcome:
        """Has the message's recipient decide on it, given as much of the task as that actor may know."""
        outcome = outcome_without_actor(task, message)
        if outcome is None:
            outcome = await self.ask(message.recipient, state_for(message.recipient, task), message)
        return outcome

    async def ask(self, name: str, state: object, message: object) -> Any:
        """An actor holds no state, so one that crashes is replaced and asked once more."""
        try:
            return await self._ask_once(name, Request(state, message))
        except Exception:
            logger.exception("{} crashed, and is replaced", name)
            return await self._ask_once(name, Request(state, message))

    async def _ask_once(self, name: str, request: Request) -> Any:
        if name not in self._actors:
            self._actors[name] = RuleActor.start(RULES[name])
        try:
            self._actors[name].tell(request)
            return await asyncio.wrap_future(request.reply)
        except Exception:
            del self._actors[name]
            raise

    def stop(self) -> None:
        for actor in self._actors.values():
            actor.stop(block=False)
