"""The plan's gate, and what policy may approve without the user."""

from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError

from geness_protocols.contract import Execution
from geness_protocols.plan import Plan
from geness_protocols.scope import example, stays_inside
from geness_protocols.task import Task


def holds(task: Task, plan: Plan) -> tuple[str, ...]:
    return (*_of_order(task, plan), *_of_coverage(task, plan), *_of_probes(task, plan))


def _of_order(task: Task, plan: Plan) -> Iterator[str]:
    ids = Counter(step.id for step in plan.steps)
    yield from (f"{count} steps have the id {name}." for name, count in ids.items() if count > 1)
    for step in plan.steps:
        yield from (f"{step.id} depends on {name}, which is no step." for name in step.depends_on if name not in ids)
    allowed = int(task.execution.test_policy == "test-first")
    if sum(step.kind == "tests" for step in plan.steps) > allowed:
        yield "Only a test-first plan has a step of kind tests, and only one."
    try:
        _ = plan.in_order
    except CycleError as cycle:
        yield f"The steps form a cycle: {' -> '.join(cycle.args[1])}."


def _of_coverage(task: Task, plan: Plan) -> Iterator[str]:
    criteria = [criterion.name for criterion in task.contract.acceptance_criteria]
    built = {name for step in plan.steps if step.kind == "build" for name in step.criteria}
    yield from (f"No build step covers {name}." for name in criteria if name not in built)
    for step in plan.steps:
        yield from (f"{step.id} names {name}, which is no criterion." for name in step.criteria if name not in criteria)
        for path in step.files:
            if not (stays_inside(path) and task.execution.allows(example(path))):
                yield f"{step.id} would change {path}, which is out of scope."
    addressed = {name for step in plan.steps for name in step.lessons}
    for lesson in task.planning.enforced:
        if lesson.id not in addressed:
            yield f"No step lists the enforced lesson {lesson.id} under `lessons`: {lesson.actual_rule}"


def _of_probes(task: Task, plan: Plan) -> Iterator[str]:
    criteria = {criterion.name: criterion for criterion in task.contract.acceptance_criteria}
    yield from (
        f"A probe names {p.criterion}, which is no criterion." for p in plan.probes if p.criterion not in criteria
    )
    for name, criterion in criteria.items():
        acting, probes = criterion.acting, [probe for probe in plan.probes if probe.criterion == name]
        if not (criterion.required and acting.required and acting.procedure) or acting.command:
            continue
        if not probes:
            yield f"{name} has an acting procedure and no probe. Add probes to plan.md, or an acting.command."
        elif task.profile.plan != "none" and not task.planning.by_user and not any(p.malformed_input for p in probes):
            yield f"No probe of {name} tries malformed input."


def _within(rules: Execution, earlier: Execution | None) -> bool:
    """No wider scope, no permission and no looser test rule than the user last approved a plan for."""
    if rules.network or rules.writable or rules.test_policy == "open" or rules.editable_tests:
        return False
    return earlier is None or (
        all(earlier.allows(example(glob)) for glob in set(rules.allowed_scope) - set(earlier.allowed_scope))
        and not any("*" in glob or "?" in glob for glob in set(rules.allowed_scope) - set(earlier.allowed_scope))
        and set(earlier.forbidden_scope) <= set(rules.forbidden_scope)
        and set(earlier.protected_paths) <= set(rules.protected_paths)
        and rules.test_policy in ("frozen", earlier.test_policy)
    )


def unapproved(task: Task) -> bool:
    """The latest revision of the plan has never had an approval."""
    latest = task.planning.digest
    return latest is not None and all((r.kind, r.digest) != ("plan", latest) for r in task.receipts)


def policy_approves(task: Task, plan: Plan) -> bool:
    planning = task.planning
    survey, earlier, under = planning.survey, planning.last_approved, planning.last_approved_under
    if unapproved(task) and (task.note or plan.digest_under(task.contract) == planning.digest):
        return False  # The user has turned a plan down, or has yet to decide on this one.
    if any(step.destructive or step.external for step in plan.steps):
        return False
    if survey and any(change.kind != "source" and not change.settled for change in survey.observation.changes):
        return False  # Approving would freeze protected files as somebody has changed them.
    if earlier and under == task.contract and earlier != plan and earlier.probes == plan.probes:
        return True  # Only the method changed.
    return planning.policy and _within(task.contract.execution, under.execution if under else None)
