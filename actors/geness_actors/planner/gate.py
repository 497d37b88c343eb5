"""The plan's gate: what keeps a plan from being approved."""

from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError

from geness_protocols.agreement.contract import Criterion
from geness_protocols.agreement.plan import Plan
from geness_protocols.agreement.scope import example, stays_inside
from geness_protocols.task.state import Task
from geness_protocols.wording import tr


def faults(task: Task, plan: Plan) -> tuple[str, ...]:
    return (*_of_order(task, plan), *_of_coverage(task, plan), *_of_lessons(task, plan), *_of_probes(task, plan))


def _of_order(task: Task, plan: Plan) -> Iterator[str]:
    ids = Counter(step.id for step in plan.steps)
    for name, count in ids.items():
        if count > 1:
            yield tr("{count} steps have the id {name}.", count=count, name=name)
    for step in plan.steps:
        for name in step.depends_on:
            if name not in ids:
                yield tr("{step} depends on {name}, which is not a step.", step=step.id, name=name)
    test_steps = [step for step in plan.steps if step.kind == "tests"]
    if len(test_steps) > 1 or (test_steps and task.execution.test_policy != "test-first"):
        yield tr("Only a test-first plan has a step of kind tests, and only one.")
    try:
        _ = plan.in_order
    except CycleError as cycle:
        yield tr("The steps form a cycle: {cycle}.", cycle=" -> ".join(cycle.args[1]))


def _of_coverage(task: Task, plan: Plan) -> Iterator[str]:
    criteria = [criterion.name for criterion in task.contract.acceptance_criteria]
    for name in criteria:
        if not any(step.kind == "build" and name in step.criteria for step in plan.steps):
            yield tr("No build step covers {name}.", name=name)
    for step in plan.steps:
        for name in step.criteria:
            if name not in criteria:
                yield tr("{step} names {name}, which is not a criterion.", step=step.id, name=name)
        for path in step.files:
            if not (stays_inside(path) and task.execution.allows(example(path))):
                yield tr("{step} would change {path}, which is out of scope.", step=step.id, path=path)


def _of_lessons(task: Task, plan: Plan) -> Iterator[str]:
    for lesson in task.planning.enforced:
        if not any(lesson.id in step.lessons for step in plan.steps):
            yield tr(
                "No step lists the enforced lesson {lesson} under `lessons`: {actual_rule}",
                lesson=lesson.id,
                actual_rule=lesson.actual_rule,
            )


def _of_probes(task: Task, plan: Plan) -> Iterator[str]:
    criteria = task.contract.acceptance_criteria
    for probe in plan.probes:
        if all(probe.criterion != criterion.name for criterion in criteria):
            yield tr("A probe names {criterion}, which is not a criterion.", criterion=probe.criterion)
    is_by_the_role = task.profile.plan != "none" and not task.planning.by_user
    for criterion in filter(_needs_probes, criteria):
        probes = [probe for probe in plan.probes if probe.criterion == criterion.name]
        if not probes:
            yield tr(
                "{criterion} has an acting procedure and no probe. Add probes to plan.md, or an acting.command.",
                criterion=criterion.name,
            )
        elif is_by_the_role and not any(probe.malformed_input for probe in probes):
            yield tr("No probe of {criterion} tries malformed input.", criterion=criterion.name)


def _needs_probes(criterion: Criterion) -> bool:
    acting = criterion.acting
    return criterion.required and acting.required and bool(acting.procedure) and not acting.is_runnable
