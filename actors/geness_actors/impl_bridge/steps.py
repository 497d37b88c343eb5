"""Which steps go to the worker next, what each has to repair, and which checks follow it."""

from geness_protocols.agreement.plan import Step
from geness_protocols.agreement.scope import example, matches
from geness_protocols.proof.check import checks_of
from geness_protocols.proof.verdict import Feedback
from geness_protocols.task.effects import CheckStep
from geness_protocols.task.state import Task

_MAX_SIDE_BY_SIDE = 4


def _in_order(task: Task) -> tuple[Step, ...]:
    if task.planning.plan is None:
        return ()
    return task.planning.plan.in_order


def unfinished(task: Task) -> list[Step]:
    """Under `test-first`, nothing is built until the tests are frozen."""
    if task.writing_tests:
        return [step for step in _in_order(task) if step.kind == "tests"]
    return [step for step in _in_order(task) if step.kind == "build" and step.id not in task.run.done_steps]


def _owner(task: Task, item: Feedback) -> Step | None:
    """Returns the first step that names the criterion or, for a step's own check, the one that completed it."""
    naming = [step for step in _in_order(task) if step.kind == "build" and item.subject in step.criteria]
    if not naming:
        return None
    return naming[-1] if item in _step_feedback(task) else naming[0]


def _failing(task: Task, feedback: tuple[Feedback, ...]) -> list[Step]:
    """Criteria that fail by one and the same run, such as that of the whole suite, need only one repair."""
    owner_by_cause: dict[str, Step] = {}
    for item in feedback:
        if owner := _owner(task, item):
            owner_by_cause.setdefault(item.evidence or item.subject, owner)
    return [step for step in _in_order(task) if step in owner_by_cause.values()]


def _step_feedback(task: Task) -> tuple[Feedback, ...]:
    attempt = task.run.open_attempt
    if attempt is None or not task.run.done_steps:  # A new plan starts with no step done, and none to send back.
        return ()
    return attempt.step_feedback


def due(task: Task) -> list[Step]:
    """Returns the steps that this attempt has yet to build or to repair, in the order in which to take them."""
    if task.writing_tests:
        return unfinished(task)
    run = task.run
    taken = run.open_attempt.steps if run.open_attempt else ()
    failing = [step for step in _failing(task, run.feedback) if step.id not in taken]
    wanted = [*failing, *unfinished(task)]
    steps = _failing(task, _step_feedback(task)) or [step for step in _in_order(task) if step in wanted]
    needs_repair = run.verdict is not None or (bool(run.feedback) and run.open_attempt is None)
    if needs_repair and not steps:
        return list(_in_order(task)[-1:])  # No step answers for what failed, as with a file that is out of scope.
    return steps


def next_for_worker(task: Task, steps: list[Step]) -> list[Step]:
    """Returns the first of the steps that are due and, for a worker with subagents, those that can run beside it."""
    together = steps[:1]
    if not task.profile.worker_has_subagents:
        return together
    waiting = {step.id for step in steps}
    for step in steps[1:]:
        is_ready = waiting.isdisjoint(step.depends_on)
        if is_ready and all(_are_independent(step, other) for other in together):
            together.append(step)
    return together[:_MAX_SIDE_BY_SIDE]


def _are_independent(first: Step, second: Step) -> bool:
    """A step that names no file may change any, and a risky step is taken alone."""
    if any(step.destructive or step.external or not step.files for step in (first, second)):
        return False
    return not _may_touch(first, second) and not _may_touch(second, first)


def _may_touch(step: Step, other: Step) -> bool:
    return any(matches(example(path), other.files) for path in step.files)


def feedback_for(task: Task, steps: tuple[Step, ...]) -> list[Feedback]:
    """Returns all that has to be repaired, apart from what a later step of this attempt will be given."""
    if _step_feedback(task):
        return list(_step_feedback(task))
    others = [step for step in _failing(task, task.run.feedback) if step not in steps]
    return [item for item in task.run.feedback if task.writing_tests or _owner(task, item) not in others]


def check_after(task: Task, ended: tuple[Step, ...]) -> CheckStep | None:
    """Returns the check of the criteria that some steps have completed. After the last step, everything is checked."""
    remaining = unfinished(task)
    if not remaining:
        return None
    later = {name for step in remaining for name in step.criteria}
    completed = {name for step in ended for name in step.criteria} - later
    keys: dict[str, list[str]] = {}
    for criterion in task.contract.required:
        keys[criterion.name] = [check.key for check in checks_of(criterion, task.planning.plan) if check.required]

    # A check that failed before the work, and that a later step's criterion shares, may need that step to pass.
    shared = {key for name in later for key in keys.get(name, ())}
    too_early = {key for key, run in task.planning.baselines.items() if key in shared and run.failure_reason}
    criteria = tuple(name for name in keys if name in completed)
    checks = dict.fromkeys(key for name in criteria for key in keys[name] if key not in too_early)
    if not checks:
        return None
    return CheckStep(criteria=criteria, checks=tuple(checks))
