"""A plan from the plan role's reply or, with no such role, the smallest valid one."""

import re

from geness_protocols.plan import Plan, Probe, Step
from geness_protocols.replies import PlanReply
from geness_protocols.task import Task


def _criteria(task: Task) -> tuple[str, ...]:
    return tuple(criterion.name for criterion in task.contract.acceptance_criteria)


def derived(task: Task) -> Plan:
    enforced = task.planning.enforced
    step = Step(
        id="build",
        title=task.contract.goal,
        criteria=_criteria(task),
        risks=tuple(lesson.actual_rule for lesson in enforced),
        lessons=tuple(lesson.id for lesson in enforced),
    )
    return Plan(steps=(step,))


def with_tests_step(task: Task, plan: Plan) -> Plan:
    """Under `test-first` a plan begins by writing the tests, whether or not its author said so."""
    if task.execution.test_policy != "test-first" or any(step.kind == "tests" for step in plan.steps):
        return plan
    name = "tests" if all(step.id != "tests" for step in plan.steps) else "tests-first"
    tests = Step(id=name, kind="tests", title="Write the tests, and see them fail", criteria=_criteria(task))
    return plan.replace(steps=(tests, *plan.steps))


def _name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", text)[:40].strip("-") or "step"


def from_reply(reply: PlanReply) -> Plan:
    steps = tuple(
        Step(**dict(step) | {"id": _name(step.id), "depends_on": tuple(map(_name, step.depends_on))})
        for step in reply.steps[:200]
    )
    probes = tuple(
        Probe(criterion=p.criterion, command=p.command, expect=p.expect, malformed_input=p.malformed_input)
        for p in reply.probes[:500]
    )
    return Plan(steps=steps, probes=probes)
