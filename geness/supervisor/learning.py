"""What a run tells the lesson evaluator, and what memory tells a run."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from geness.store.memory import brief
from geness.supervisor.desk import Desk, Workshop
from geness.supervisor.leases import refused
from geness_protocols import effects, messages
from geness_protocols.check import Check, CheckRun
from geness_protocols.lesson import UNPROVEN, Faulty, Lesson, LessonMessage, Recalled, RunObserved, failures_in
from geness_protocols.lifecycle import Refusal
from geness_protocols.scope import fixed_part


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


async def evaluate(shop: Workshop, message: LessonMessage, ids: Sequence[str], commands: Sequence[str] = ()) -> None:
    """The evaluator is shown the lessons with these ids, and the unproven ones that these commands trigger."""
    memory = shop.memory
    message = type(message).model_validate(shop.redactor.data(message.model_dump(mode="json")))
    with memory.writing():
        found = [*memory.where(id=ids), *memory.where(status=UNPROVEN, command=commands)]
        lessons = {record["id"]: Lesson.model_validate(record) for record in found}
        if isinstance(outcome := await shop.troupe.ask("lesson_evaluator", lessons, message), Refusal):
            raise refused(outcome)
        shop.leases.fence()
        memory.append([change.model_dump(mode="json") for change in outcome])


async def learn(desk: Desk, effect: effects.Learn) -> messages.Result:
    task, run = desk.task, desk.task.run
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
        faulty=seen and Faulty(workspace=f"{desk.shop.place.workspace}/evidence/{task.id}", tree=seen.tree),
        injected=run.injected,
        guards_failed=tuple(
            r.check.owner for r in (seen.runs if seen else ()) if r.check.layer == "guard" and r.shortfall
        ),
        succeeded=verdict is not None and verdict.outcome == "APPROVED",
    )
    ids = [*(failure.fingerprint for failure in (*observed.failures, *observed.repaired)), *observed.guards_failed]
    await evaluate(desk.shop, observed, ids, ["", *observed.exercised])
    return messages.Proceeded()


def recalled(desk: Desk, runs: Iterable[CheckRun]) -> tuple[Recalled, ...]:
    task, scope = desk.task, desk.task.execution.allowed_scope
    failures = [*(failure for run in runs for failure in failures_in(run))]
    failures += [failure for attempt in task.run.attempts[-1:] for failure in attempt.failures]
    checks = " ".join(check.command for check in desk.examination.checks)
    text = " ".join([task.contract.goal, checks, *(criterion.outcome for criterion in task.contract.required)])
    found = desk.shop.memory.recall(text, list(map(fixed_part, scope)), [each.fingerprint for each in failures])
    return tuple(Recalled(**lesson) for lesson in found)


def _matching(desk: Desk, status: str) -> list[Recalled]:
    lessons, rules = desk.shop.memory.proven.where(status=[status]), desk.task.execution
    folders = [f"{fixed_part(pattern)}/" for pattern in rules.allowed_scope]

    def touched(path: str) -> bool:
        """A lesson's scope names files, or folders where its run changed nothing."""
        return rules.allows(path) or any(folder.startswith(f"{path}/") for folder in folders)

    return [Recalled(**brief(each)) for each in lessons if not each["scope"] or any(map(touched, each["scope"]))]


def enforced(desk: Desk) -> tuple[Recalled, ...]:
    return tuple(_matching(desk, "enforced"))


def guards(desk: Desk) -> list[Check]:
    return [
        Check(owner=each.id, layer="guard", command=each.guard) for each in _matching(desk, "compiled") if each.guard
    ]
