"""The plan's gate: what keeps a plan from being approved."""

from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError

from geness_protocols.agreement.contract import Criterion
from geness_protocols.agreement.plan import Plan
from geness_protocols.agreement.scope import example, stays_inside
from geness_protocols.task.state import Task


def faults(task: Task, plan: Plan) -> tuple[str, ...]:
    return (*_of_order(task, plan), *_of_coverage(task, plan), *_of_lessons(task, plan), *_of_probes(task, plan))


def _of_order(task: Task, plan: Plan) -> Iterator[str]:
    ids = Counter(step.id for step in plan.steps)
    for name, count in ids.items():
        if count > 1:
            yield f"{count} steps have the id {name}."
    for step in plan.steps:
        for name in step.depends_on:
            if name not in ids:
                yield f"{step.id} depends on {name}, which is not a step."
    test_steps = [step for step in plan.steps if step.kind == "tests"]
    if len(test_steps) > 1 or (test_steps and task.execution.test_policy != "test-first"):
        yield "Only a test-first plan has a step of kind tests, and only one."
    try:
        _ = plan.in_order
    except CycleError as cycle:
        yield f"The steps form a cycle: {' -> '.join(cycle.args[1])}."


def _of_coverage(task: Task, plan: Plan) -> Iterator[str]:
    criteria = [criterion.name for criterion in task.contract.acceptance_criteria]
    for name in criteria:
        if not any(step.kind == "build" and name in step.criteria for step in plan.steps):
            yield f"No build step covers {name}."
    for step in plan.steps:
        for name in step.criteria:
            if name not in criteria:
                yield f"{step.id} names {name}, which is not a criterion."
        for path in step.files:
            if not (stays_inside(path) and task.execution.allows(example(path))):
                yield f"{step.id} would change {path}, which is out of scope."


def _of_lessons(task: Task, plan: Plan) -> Iterator[str]:
    for lesson in task.planning.enforced:
        if not any(lesson.id in step.lessons for step in plan.steps):
            yield f"No step lists the enforced lesson {lesson.id} under `lessons`: {lesson.actual_rule}"


def _of_probes(task: Task, plan: Plan) -> Iterator[str]:
    criteria = task.contract.acceptance_criteria
    for probe in plan.probes:
        if all(probe.criterion != criterion.name for criterion in criteria):
            yield f"A probe names {probe.criterion}, which is not a criterion."
    is_by_the_role = task.profile.plan != "none" and not task.planning.by_user
    for criterion in filter(_needs_probes, criteria):
        probes = [probe for probe in plan.probes if probe.criterion == criterion.name]
        if not probes:
            yield f"{criterion.name} has an acting procedure and no probe. Add probes to plan.md, or an acting.command."
        elif is_by_the_role and not any(probe.malformed_input for probe in probes):
            yield f"No probe of {criterion.name} tries malformed input."


def _needs_probes(criterion: Criterion) -> bool:
    acting = criterion.acting
    return criterion.required and acting.required and bool(acting.procedure) and not acting.is_runnable
