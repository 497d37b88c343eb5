"""Which handler performs each effect, and what becomes of an effect that can't be performed."""

from collections.abc import Awaitable, Callable
from typing import Any

from geness.problem import EffectBlocked, Problem
from geness.supervisor.context import TaskContext
from geness.supervisor.handlers import drafting
from geness.tree.snapshots import SnapshotLost
from geness_protocols.task import effects
from geness_protocols.task.lifecycle import BUILDING, Blocker, Code
from geness_protocols.task.messages import EffectFailed, Proceeded, Result
from geness_protocols.wording import tr


async def _proceed(context: TaskContext, effect: effects.Proceed) -> Result:
    return Proceeded()


Handler = Callable[[TaskContext, Any], Awaitable[Result]]

_AGREEING_HANDLERS: dict[type, Handler] = {
    effects.ConsultInterviewer: drafting.consult_interviewer,
    effects.AuditInterview: drafting.audit_interview,
    effects.DraftContract: drafting.draft_contract,
    effects.OpenInterview: drafting.open_interview,
    effects.ReviewContract: drafting.review_contract,
    effects.ProposePlan: drafting.propose_plan,
    effects.Proceed: _proceed,
}


def _building_handlers() -> dict[type, Handler]:
    """These load the checks and the parsers, which a command that only drafts or approves has no use for."""
    from geness.supervisor.handlers import completion, lesson_memory, preflight, step_checks, verification, worker

    return {
        effects.ReadProjectConfig: preflight.read_project_config,
        effects.RunPreflight: preflight.run_preflight,
        effects.TakeSnapshot: preflight.take_snapshot,
        effects.RunWorker: worker.run_worker,
        effects.CheckStep: step_checks.check_step,
        effects.RunChecks: verification.run_checks,
        effects.ReviewChange: verification.review_change,
        effects.MeasureStrength: verification.measure_strength,
        effects.InspectEvidence: completion.inspect_evidence,
        effects.WriteReports: completion.inspect_evidence,
        effects.Learn: lesson_memory.record_outcome,
    }


_CHECKING_IN_PLACE = (effects.RunPreflight, effects.TakeSnapshot, effects.CheckStep, effects.RunChecks)


def handler_for(effect: object) -> Handler:
    return _AGREEING_HANDLERS.get(type(effect)) or _building_handlers()[type(effect)]


def failed(category: str, reason: str, action: str, fatal: bool = False) -> EffectFailed:
    owner = "environment" if category == "environment" else "user"
    blocker = Blocker.model_validate({"category": category, "owner": owner, "reason": reason, "action": action})
    return EffectFailed(blocker=blocker, fatal=fatal)


async def _handle(context: TaskContext, effect: object) -> Result:
    handler = handler_for(effect)
    if not isinstance(effect, _CHECKING_IN_PLACE):
        return await handler(context, effect)
    from geness.supervisor.kept_content import keeping_ignored_data

    async with keeping_ignored_data(context):
        return await handler(context, effect)


async def perform(context: TaskContext) -> Result:
    """Performs the effect that the task awaits, and returns its result as a message."""
    effect = context.task.awaiting
    context.leases.ensure_held()
    try:
        return await _handle(context, effect)
    except EffectBlocked as blocked:
        return failed(blocked.category, blocked.reason, blocked.action)
    except SnapshotLost:
        reason = tr("The stored snapshot or baselines were deleted or altered, so the change can't be judged.")
        action = tr("Run `gee cancel`, then `gee contract --from` its spec.md.")
        if context.task.position in BUILDING:
            action = tr("Run `gee reopen` to take them anew.")
        return failed("evidence", reason, action, fatal=True)
    except Problem as problem:
        if problem.code != Code.MEMORY_UNAVAILABLE:
            raise
        return failed(
            "memory",
            problem.reasons[0],
            tr("{reason} Run `{next}`, then `gee resume`.", reason=problem.reasons[1], next=problem.next),
        )
