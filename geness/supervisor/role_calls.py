"""Finds out what an effect's handler would send to its role, without sending it."""

from geness.agents.adapter import AgentCall
from geness.agents.runner import AgentResult, AgentRunner
from geness.supervisor import dispatch
from geness.supervisor.context import TaskContext
from geness_protocols.task.effects import Effect


class _CallBuilt(Exception):
    def __init__(self, call: AgentCall) -> None:
        self.call = call


class _InterceptingRunner(AgentRunner):
    async def invoke(self, call: AgentCall) -> AgentResult:
        raise _CallBuilt(call)


async def first_call(context: TaskContext, effect: Effect) -> AgentCall:
    """Runs the effect's handler up to its first call of a role, and returns that call. This uses up the context."""
    context.agents = _InterceptingRunner(**vars(context.agents))
    try:
        await dispatch.handler_for(effect)(context, effect)
    except _CallBuilt as built:
        return built.call
    raise ValueError(f"The effect `{effect.do}` calls no role.")
