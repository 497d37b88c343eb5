"""Where a task stands: its stage, the decision that waits, and the next step."""

from geness_protocols.task.lifecycle import BUILDING, FINAL, Pending, Stage, State
from geness_protocols.task.state import Task
from geness_protocols.value import digest, listed
from geness_protocols.wording import tr

_STAGES: dict[State, Stage] = {
    State.INITIALIZING: "brief",
    State.INTERVIEWING: "brief",
    State.SPEC_READY: "contract",
    State.SPEC_APPROVED: "contract",
    State.REOPENED: "contract",
    State.PREFLIGHT: "plan",
    State.PLAN_READY: "plan",
    State.PLAN_APPROVED: "plan",
    State.RUNNING: "impl",
    State.FAILED: "impl",
    State.VERIFYING: "verify",
    State.COMPLETED: "done",
    State.CANCELLED: "done",
}
_USUAL_GRANT = 2


def attempts_request(task: Task, count: int = _USUAL_GRANT) -> Pending:
    return Pending(kind="attempts", digest=digest([task.id, len(task.run.attempts), count]), subject=str(count))


def stage(task: Task) -> Stage:
    return _STAGES[task.position]


def pending(task: Task) -> Pending | None:
    """The one decision that waits. It is derived from the state, so it can't go stale."""
    if task.request:
        return task.request
    if task.awaiting:
        return None
    match task.state:
        case State.INTERVIEWING:
            return _of_interview(task)
        case State.SPEC_READY | State.REOPENED | State.PREFLIGHT:
            return _of_contract(task)
        case State.PLAN_READY if task.planning.digest and not task.planning.holds:
            return Pending(kind="plan", digest=task.planning.digest)
    return None


def _of_interview(task: Task) -> Pending | None:
    ledger = task.ledger
    if ledger is None or ledger.closed or ledger.blockers:
        return None
    if ledger.awaits_approval:
        return Pending(kind="restatement", digest=ledger.digest)
    if ledger.unconfirmed:
        return Pending(kind="answers", digest=ledger.digest)
    return None


def _of_contract(task: Task) -> Pending | None:
    spec = task.spec
    if spec is None:
        return None
    for proposal in spec.open_proposals:
        if proposal.holds:
            return Pending(kind="proposal", digest=proposal.digest, subject=proposal.id)
    if spec.offered and not spec.faults and task.state != State.PREFLIGHT:
        return Pending(kind="contract", digest=spec.digest)
    return None


def work_instructions(task: Task) -> str | None:
    """Says what the current step may change, to a person or a chat agent who does the work themselves."""
    if not (task.by_hand and task.may_run and task.state in BUILDING) or task.awaiting:
        return None
    if task.only_widens_scope:
        return tr("Only the scope has changed, so no work is needed. Run `gee verify` to complete the task.")
    scope = listed(task.execution.allowed_scope, 10)
    if task.writing_tests:
        return tr(
            "Tests come first. Write only tests, within {scope}. They must fail now. Change no source yet.", scope=scope
        )
    if task.execution.test_policy == "test-first":
        return tr("The new tests were seen to fail, and are frozen. Now make them pass, within {scope}.", scope=scope)
    return tr(
        "Change only {scope}. Add a test that fails without your change, unless one fails already. The old tests must"
        " still hold as they were.",
        scope=scope,
    )


def next_step(task: Task) -> str | None:
    """The command to type. Every state that isn't final has one."""
    if task.state in FINAL:
        return None
    if task.awaiting:
        return "gee status --watch"
    waiting = pending(task)
    if waiting and waiting.kind == "observation":
        return f"gee observe {task.id} {waiting.subject} --pass --note TEXT"
    if waiting:
        return "gee approve"
    match task.state:
        case State.INITIALIZING | State.INTERVIEWING if _needs_interview(task):
            return "gee brief"
        case State.SPEC_READY | State.REOPENED if task.approval("contract"):
            return "gee plan"
        case State.INITIALIZING | State.INTERVIEWING | State.SPEC_READY | State.REOPENED:
            return "gee contract"
        case State.SPEC_APPROVED | State.PREFLIGHT | State.PLAN_READY:
            return "gee plan"
        case State.PLAN_APPROVED | State.RUNNING | State.VERIFYING if task.by_hand:
            return "gee verify"
        case State.PLAN_APPROVED | State.RUNNING | State.VERIFYING:
            return "gee impl"
        case State.FAILED:
            return "gee reopen"
    return "gee resume"


def _needs_interview(task: Task) -> bool:
    """Whether the interview is open, or the user reopened the brief of a contract that never had one."""
    if task.ledger:
        return not task.ledger.closed
    return task.spec is not None
