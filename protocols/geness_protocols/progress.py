"""Where a task stands: its stage, the decision that waits, and the next step."""

from geness_protocols.lifecycle import FINAL, Pending, Stage, State
from geness_protocols.task import Task

S = State
_STAGES: dict[State, Stage] = {
    S.INITIALIZING: "brief",
    S.INTERVIEWING: "brief",
    S.SPEC_READY: "contract",
    S.SPEC_APPROVED: "contract",
    S.REOPENED: "contract",
    S.PREFLIGHT: "plan",
    S.PLAN_READY: "plan",
    S.PLAN_APPROVED: "plan",
    S.RUNNING: "impl",
    S.FAILED: "impl",
    S.VERIFYING: "verify",
    S.COMPLETED: "done",
    S.CANCELLED: "done",
}


def stage(task: Task) -> Stage:
    return _STAGES[task.position]


def pending(task: Task) -> Pending | None:
    """The one decision that waits. It is derived from the state, so it can't go stale."""
    if task.request:
        return task.request
    if task.awaiting:
        return None
    match task.state:
        case S.INTERVIEWING:
            return _of_interview(task)
        case S.SPEC_READY | S.REOPENED | S.PREFLIGHT:
            return _of_contract(task)
        case S.PLAN_READY if task.planning.digest and not task.planning.holds:
            return Pending(kind="plan", digest=task.planning.digest)
    return None


def _of_interview(task: Task) -> Pending | None:
    ledger = task.ledger
    if ledger is None or ledger.closed or ledger.blockers:
        return None
    if ledger.unconfirmed:
        return Pending(kind="answers", digest=ledger.digest)
    return Pending(kind="restatement", digest=ledger.digest) if ledger.settled and ledger.audited else None


def _of_contract(task: Task) -> Pending | None:
    spec = task.spec
    if spec is None:
        return None
    for proposal in spec.proposals:
        if proposal.holds and proposal.status == "open":
            return Pending(kind="proposal", digest=proposal.digest, subject=proposal.id)
    ready = spec.offered and not spec.faults and task.state != S.PREFLIGHT
    return Pending(kind="contract", digest=spec.digest) if ready else None


def next_step(task: Task) -> str | None:
    """The command to type. Every state that isn't final has one."""
    if task.state in FINAL:
        return None
    if task.awaiting:
        return "gee status --watch"
    if waiting := pending(task):
        observe = f"gee observe {task.id} {waiting.subject} --pass --note TEXT"
        return observe if waiting.kind == "observation" else "gee approve"
    match task.state:
        case S.INITIALIZING | S.INTERVIEWING:
            unfinished = not task.ledger.closed if task.ledger else task.spec is not None
            return "gee brief" if unfinished else "gee contract"
        case S.SPEC_READY | S.REOPENED:
            return "gee plan" if task.approval("contract") else "gee contract"
        case S.SPEC_APPROVED | S.PREFLIGHT | S.PLAN_READY:
            return "gee plan"
        case S.PLAN_APPROVED | S.RUNNING | S.VERIFYING:
            return "gee verify" if task.by_hand else "gee impl"
        case S.FAILED:
            return "gee reopen"
    return "gee resume"
