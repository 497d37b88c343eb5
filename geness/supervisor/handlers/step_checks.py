"""Checks a step's own criteria when it ends, so that the next step doesn't build on a fault."""

from geness.proof.lab import Lab
from geness.proof.scenario import Scenario
from geness.proof.session import distinct
from geness.supervisor.context import TaskContext
from geness_protocols.proof.evidence import Observation, Usage
from geness_protocols.task import effects, messages


async def check_step(context: TaskContext, effect: effects.CheckStep) -> messages.Result:
    """Runs each check once, and compares nothing with the old code. That is left to the end of the attempt."""
    checks = [check for check in distinct(context.session.policy.checks) if check.key in effect.checks]
    runs = []
    async with Lab.open(context.session, await context.current_tree(), in_place=True) as lab:
        prepare_failure = await lab.prepare()
        for check in checks if prepare_failure is None else ():
            runs.append((await lab.run(check, Scenario("result"))).run)
    context.leave_scan(lab.now)
    seen = Observation(tree=lab.now.id, runs=tuple(runs), byproducts=tuple(lab.byproducts))
    usage = Usage(milliseconds=sum(run.milliseconds for run in runs))
    return messages.StepChecked(criteria=effect.criteria, observation=seen, usage=usage)
