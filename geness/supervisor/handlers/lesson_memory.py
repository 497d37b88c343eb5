"""What a run tells the lesson evaluator, and what memory tells a run."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from geness.store.memory import brief
from geness.supervisor.context import Runtime, TaskContext
from geness.supervisor.leases import refused
from geness_protocols import effects, messages
from geness_protocols.check import Check, CheckRun
from geness_protocols.lesson import UNPROVEN, Faulty, Lesson, LessonMessage, Recalled, RunObserved, failures_in
from geness_protocols.lifecycle import Refusal
from geness_protocols.scope import fixed_part


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


async def evaluate(runtime: Runtime, message: LessonMessage, ids: Sequence[str], commands: Sequence[str] = ()) -> None:
    """The evaluator is shown the lessons with these ids, and the unproven ones that these commands trigger."""
    memory = runtime.memory
    message = type(message).model_validate(runtime.redactor.data(message.model_dump(mode="json")))
    with memory.writing():
        found = [*memory.where(id=ids), *memory.where(status=UNPROVEN, command=commands)]
        lessons = {record["id"]: Lesson.model_validate(record) for record in found}
        if isinstance(outcome := await runtime.actor_pool.ask("lesson_evaluator", lessons, message), Refusal):
            raise refused(outcome)
        runtime.leases.fence()
        memory.append([change.model_dump(mode="json") for change in outcome])


async def learn(context: TaskContext, effect: effects.Learn) -> messages.Result:
    task, run = context.task, context.task.run
    seen, verdict = run.observation, run.verdict
    earlier = run.attempts[-2].failures if len(run.attempts) > 1 else ()
    changed = [change.path for change in (seen.changes if seen else ()) if change.kind != "runner"]
    observed = RunObserved(
        at=now(),
        run_id=run.id or f"run-{task.id.removeprefix('task-')}",
        failures=effect.failures,
        repaired=tuple(failure for failure in earlier if failure not in effect.failures)
        if verdict
        else effect.failures,
        wording=run.attempts[-1].wording if run.attempts else None,
        paths=tuple(changed[:200] or filter(None, map(fixed_part, task.execution.allowed_scope))),
        exercised=tuple({each.check.command: None for each in (seen.runs if seen else ())}),
        evidence=tuple(item.evidence for item in run.feedback if item.evidence),
        faulty=seen and Faulty(workspace=f"{context.runtime.workspace.id}/evidence/{task.id}", tree=seen.tree),
        injected=run.injected,
        guards_failed=tuple(
            r.check.owner for r in (seen.runs if seen else ()) if r.check.layer == "guard" and r.failure_reason
        ),
        succeeded=verdict is not None and verdict.outcome == "APPROVED",
    )
    ids = [*(failure.fingerprint for failure in (*observed.failures, *observed.repaired)), *observed.guards_failed]
    await evaluate(context.runtime, observed, ids, ["", *observed.exercised])
    return messages.Proceeded()


def recalled(context: TaskContext, runs: Iterable[CheckRun]) -> tuple[Recalled, ...]:
    task, scope = context.task, context.task.execution.allowed_scope
    failures = [*(failure for run in runs for failure in failures_in(run))]
    failures += [failure for attempt in task.run.attempts[-1:] for failure in attempt.failures]
    checks = " ".join(check.command for check in context.session.checks)
    text = " ".join([task.contract.goal, checks, *(criterion.outcome for criterion in task.contract.required)])
    found = context.runtime.memory.recall(text, list(map(fixed_part, scope)), [each.fingerprint for each in failures])
    return tuple(Recalled(**lesson) for lesson in found)


def _matching(context: TaskContext, status: str) -> list[Recalled]:
    lessons, rules = context.runtime.memory.proven.where(status=[status]), context.task.execution
    folders = [f"{fixed_part(pattern)}/" for pattern in rules.allowed_scope]

    def touched(path: str) -> bool:
        """A lesson's scope names files, or folders where its run changed nothing."""
        return rules.allows(path) or any(folder.startswith(f"{path}/") for folder in folders)

    return [Recalled(**brief(each)) for each in lessons if not each["scope"] or any(map(touched, each["scope"]))]


def enforced(context: TaskContext) -> tuple[Recalled, ...]:
    return tuple(_matching(context, "enforced"))


def guards(context: TaskContext) -> list[Check]:
    return [
        Check(owner=each.id, layer="guard", command=each.guard) for each in _matching(context, "compiled") if each.guard
    ]
