"""A plan from the plan role's reply or, with no such role, the smallest valid one."""

import re

from geness_protocols.agreement.plan import Plan, Probe, Step
from geness_protocols.replies import DraftProbe, DraftStep, PlanReply
from geness_protocols.task.state import Task
from geness_protocols.wording import tr, tr_noop

_MAX_STEPS = 200
_MAX_PROBES = 500
_STOP_CONDITIONS = (
    tr_noop("The work would need a file outside the allowed scope."),
    tr_noop("The contract or one of its tests turns out to be wrong."),
)


def _criterion_ids(task: Task) -> tuple[str, ...]:
    return tuple(criterion.name for criterion in task.contract.acceptance_criteria)


def derived(task: Task) -> Plan:
    """Returns a plan of one step, which adds no command and no permission to the contract."""
    enforced = task.planning.enforced
    step = Step(
        id="build",
        title=task.contract.goal,
        criteria=_criterion_ids(task),
        risks=tuple(lesson.actual_rule for lesson in enforced),
        stop_conditions=tuple(map(tr, _STOP_CONDITIONS)),
        lessons=tuple(lesson.id for lesson in enforced),
    )
    return Plan(steps=(step,))


def with_tests_step(task: Task, plan: Plan) -> Plan:
    """Under `test-first` a plan begins by writing the tests, whether or not its author said so."""
    if task.execution.test_policy != "test-first" or any(step.kind == "tests" for step in plan.steps):
        return plan
    name = "tests"
    if any(step.id == name for step in plan.steps):
        name = "tests-first"
    tests = Step(id=name, kind="tests", title=tr("Write the tests, and see them fail"), criteria=_criterion_ids(task))
    return plan.replace(steps=(tests, *plan.steps))


def from_reply(reply: PlanReply) -> Plan:
    steps = tuple(_step(draft) for draft in reply.steps[:_MAX_STEPS])
    probes = tuple(_probe(draft) for draft in reply.probes[:_MAX_PROBES])
    return Plan(steps=steps, probes=probes)


def _step(draft: DraftStep) -> Step:
    fields = dict(draft)
    fields["id"] = _as_id(draft.id)
    fields["depends_on"] = tuple(_as_id(name) for name in draft.depends_on)
    return Step(**fields)


def _probe(draft: DraftProbe) -> Probe:
    return Probe(
        criterion=draft.criterion, command=draft.command, expect=draft.expect, malformed_input=draft.malformed_input
    )


def _as_id(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", text)[:40].strip("-") or "step"
