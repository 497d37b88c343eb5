"""Who performs each effect, and what becomes of one that can't be performed."""

from collections.abc import Awaitable, Callable
from typing import Any

from geness.problem import Obstacle, Problem
from geness.supervisor import consulting, judging, learning, surveying, working
from geness.supervisor.desk import Desk
from geness.workspace.archive import SnapshotLost
from geness_protocols import effects
from geness_protocols.lifecycle import BUILDING, Blocker, Code
from geness_protocols.messages import EffectFailed, Proceeded, Result


async def _proceed(_: Desk, __: effects.Proceed) -> Result:
    return Proceeded()


PERFORMERS: dict[type, Callable[[Desk, Any], Awaitable[Result]]] = {
    effects.ConsultInterviewer: consulting.consult_interviewer,
    effects.AuditInterview: consulting.audit_interview,
    effects.DraftContract: consulting.draft_contract,
    effects.ReviewContract: consulting.review_contract,
    effects.ProposePlan: consulting.propose_plan,
    effects.RunPreflight: surveying.run_preflight,
    effects.TakeSnapshot: surveying.take_snapshot,
    effects.RunWorker: working.run_worker,
    effects.RunChecks: judging.run_checks,
    effects.ReviewChange: judging.review_change,
    effects.InspectEvidence: judging.inspect_evidence,
    effects.WriteReports: judging.inspect_evidence,
    effects.Learn: learning.learn,
    effects.Proceed: _proceed,
}


def failed(category: str, reason: str, action: str, fatal: bool = False) -> EffectFailed:
    owner = "environment" if category == "environment" else "user"
    blocker = Blocker.model_validate({"category": category, "owner": owner, "reason": reason, "action": action})
    return EffectFailed(blocker=blocker, fatal=fatal)


async def perform(desk: Desk) -> Result:
    desk.shop.leases.fence()
    try:
        return await PERFORMERS[type(desk.task.awaiting)](desk, desk.task.awaiting)
    except Obstacle as obstacle:
        return failed(obstacle.category, obstacle.reason, obstacle.action)
    except SnapshotLost:
        reason = "The stored snapshot or baselines were deleted or altered, so the change can't be judged."
        building = desk.task.position in BUILDING
        action = (
            "Run `gee reopen` to take them anew."
            if building
            else "Run `gee cancel`, then `gee contract --from` its spec.md."
        )
        return failed("evidence", reason, action, fatal=True)
    except Problem as problem:
        if problem.code != Code.MEMORY_UNAVAILABLE:
            raise
        return failed("memory", problem.reasons[0], f"{problem.reasons[1]} Run `{problem.next}`, then `gee resume`.")
