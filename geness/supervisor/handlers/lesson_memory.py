"""What a run tells the lesson evaluator, and what the remembered lessons tell a run."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from geness.clock import now
from geness.lessons.memory import Memory, summarize
from geness.lessons.task_types import task_type
from geness.process.secrets import Redactor
from geness.supervisor.actor_pool import ActorPool
from geness.supervisor.context import TaskContext
from geness.supervisor.leases import Leases, refusal_problem
from geness.supervisor.observed_mistakes import Mistakes
from geness_protocols.agreement.scope import fixed_part
from geness_protocols.lesson import (
    RECALLED,
    REVIEW,
    UNPROVEN,
    Failure,
    Faulty,
    Lesson,
    LessonMessage,
    Recalled,
    RunObserved,
)
from geness_protocols.proof.check import Check, CheckRun
from geness_protocols.proof.evidence import Observation
from geness_protocols.task import effects, messages
from geness_protocols.task.lifecycle import Refusal
from geness_protocols.wording import tr

_MAX_PATHS = 200


@dataclass(frozen=True)
class LessonWriter:
    """Has the lesson evaluator decide on a message, and appends the result to the log."""

    memory: Memory
    actor_pool: ActorPool
    leases: Leases
    redactor: Redactor

    async def send(self, message: LessonMessage, ids: Sequence[str], commands: Sequence[str] = ()) -> None:
        """The evaluator is shown the lessons with these ids, and the live ones that these commands trigger."""
        message = type(message).model_validate(self.redactor.data(message.model_dump(mode="json")))
        with ExitStack() as lock:
            await asyncio.to_thread(lock.enter_context, self.memory.writing())
            paths = message.paths if isinstance(message, RunObserved) else ()
            lessons = await asyncio.to_thread(self._lessons, ids, commands, paths)
            outcome = await self.actor_pool.ask("lesson_evaluator", lessons, message)
            if isinstance(outcome, Refusal):
                raise refusal_problem(outcome)
            self.leases.ensure_held()
            await asyncio.to_thread(self.memory.append, [change.model_dump(mode="json") for change in outcome])

    def _lessons(self, ids: Sequence[str], commands: Sequence[str], paths: Sequence[str]) -> dict[str, Lesson]:
        records = [*self.memory.where(id=ids), *self.memory.where(status=UNPROVEN, command=commands)]
        # A project may have thousands of proven lessons, of which few are about these files.
        proven = self.memory.proven.where(status=RECALLED, command=commands)
        records += [record for record in proven if not set(paths).isdisjoint(record["scope"])]
        return {record["id"]: Lesson.model_validate(record) for record in records}


async def record_outcome(context: TaskContext, effect: effects.Learn) -> messages.Result:
    observed = await asyncio.to_thread(_run_observed, context, effect.failures)
    ids = [failure.fingerprint for failure in (*observed.failures, *observed.repaired)]
    writer = LessonWriter(context.memory, context.actor_pool, context.leases, context.redactor)
    await writer.send(observed, [*ids, *observed.guards_failed, *observed.recalled], ["", *observed.exercised])
    return messages.Proceeded()


def _run_observed(context: TaskContext, reported: tuple[Failure, ...]) -> RunObserved:
    task = context.task
    run = task.run
    reasons = _reasons_for_recall(context)
    failures = Mistakes(context).of_attempt(reported)
    if failures:
        Mistakes(context).keep(len(run.attempts), failures)
    seen = run.observation or Observation(tree="")
    paths = [change.path for change in seen.changes if change.kind != "runner"]
    if not paths:
        paths = list(filter(None, map(fixed_part, task.execution.allowed_scope)))
    failed_guards = [each.check.owner for each in seen.runs if each.check.layer == "guard" and each.failure_reason]
    exercised = [each.check.command for each in seen.runs]
    if run.review:
        exercised.append(REVIEW)
    observed = RunObserved(
        at=now(),
        run_id=task.run_id,
        failures=failures,
        repaired=_repaired(context, failures),
        paths=tuple(paths[:_MAX_PATHS]),
        exercised=tuple(dict.fromkeys(exercised)),
        recalled=reasons,
        task_type=task_type(task.contract),
        evidence=tuple(item.evidence for item in run.feedback if item.evidence),
        injected=run.injected,
        guards_failed=tuple(failed_guards),
        succeeded=run.verdict is not None and run.verdict.outcome == "APPROVED",
    )
    if run.attempts:
        observed = observed.replace(wording=run.attempts[-1].wording)
    if run.observation:
        observed = observed.replace(
            faulty=Faulty(workspace=f"{context.workspace.id}/evidence/{task.id}", tree=seen.tree)
        )
    return observed


def _reasons_for_recall(context: TaskContext) -> dict[str, str]:
    """Returns why each lesson was chosen, of those that the plan or a worker was given."""
    task = context.task
    reasons = {lesson.id: lesson.why for lesson in task.planning.lessons}
    later = [name for name in task.run.injected if name not in reasons]
    return reasons | dict.fromkeys(later, tr("it fitted what failed in an earlier attempt"))


def _repaired(context: TaskContext, failures: tuple[Failure, ...]) -> tuple[Failure, ...]:
    """Returns the failures that the worker's lesson describes. With no verdict, it describes what it gave up on."""
    run = context.task.run
    if run.verdict is None:
        return failures
    standing = {failure.fingerprint for failure in failures}
    earlier = Mistakes(context).kept(len(run.attempts) - 1)
    return tuple(failure for failure in earlier if failure.fingerprint not in standing)


def recalled(context: TaskContext, runs: Iterable[CheckRun]) -> tuple[Recalled, ...]:
    """Returns the few proven lessons that fit the task best."""
    task = context.task
    if context.memory.state() != "AVAILABLE":
        return ()
    mistakes = Mistakes(context)
    failures = [*mistakes.of_runs(runs), *mistakes.kept(len(task.run.attempts))]
    words = [task.contract.goal, *(check.command for check in context.session.policy.checks)]
    words.extend(criterion.outcome for criterion in task.contract.required)
    words.extend(task.contract.context.relevant_paths)
    folders = [fixed_part(glob) for glob in task.execution.allowed_scope]
    fingerprints = [failure.fingerprint for failure in failures]
    found = context.memory.recall(" ".join(words), folders, fingerprints, task_type(task.contract))
    return tuple(Recalled(**lesson) for lesson in found)


def _matching(context: TaskContext, status: str) -> list[Recalled]:
    rules = context.task.execution
    folders = [f"{fixed_part(glob)}/" for glob in rules.allowed_scope]

    def is_in_scope(path: str) -> bool:
        """A lesson's scope names files, or folders where its run changed nothing."""
        return rules.allows(path) or any(folder.startswith(f"{path}/") for folder in folders)

    lessons = context.memory.proven.where(status=[status])
    return [
        Recalled(**summarize(each)) for each in lessons if not each["scope"] or any(map(is_in_scope, each["scope"]))
    ]


def enforced(context: TaskContext) -> tuple[Recalled, ...]:
    return tuple(_matching(context, "enforced"))


def guards(context: TaskContext) -> list[Check]:
    """Returns the guard of each compiled lesson that fits the task."""
    compiled = _matching(context, "compiled")
    return [Check(owner=lesson.id, layer="guard", command=lesson.guard) for lesson in compiled if lesson.guard]
