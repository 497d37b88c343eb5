"""The impl bridge runs the bounded loop: which step is next, when to repair, and when to stop."""

from geness_protocols.decision import Decision, Outcome, emit, evolve, out_of_turn, refuse
from geness_protocols.effects import InspectEvidence, Learn, Proceed, RunChecks, RunWorker, TakeSnapshot
from geness_protocols.events import (
    AttemptsGranted,
    DecisionRequested,
    Event,
    OutcomeRecorded,
    RunStarted,
    StepEnded,
    TaskBlocked,
    TaskReopened,
    TaskResumed,
    TreeTouched,
    VerificationBegan,
    WorkBegan,
)
from geness_protocols.evidence import Usage, Verdict
from geness_protocols.lesson import Failure
from geness_protocols.lifecycle import BUILDING, Blocker, Category, Code, Pending, State
from geness_protocols.messages import Approve, Message, Proceeded, Reject, RequestAttempts, StartRun, WorkerFinished
from geness_protocols.plan import Step
from geness_protocols.task import Attempt, Task
from geness_protocols.value import digest, listed

_USUAL_GRANT = 2


def decide(task: Task, message: Message) -> Outcome:
    building = task.may_run and task.position in BUILDING
    match message:
        case StartRun():
            return _start(task, message) if building else _resume_stage(task)
        case Proceeded():
            return _proceeded(task) if building else emit(OutcomeRecorded())
        case WorkerFinished() if isinstance(task.awaiting, RunWorker):
            return _worker_finished(task, task.awaiting, message)
        case RequestAttempts(count=count) if building and not task.by_hand:
            return emit(DecisionRequested(request=_attempts_request(task, count)))
        case Approve() if task.request and task.request.subject:
            granted = AttemptsGranted(receipt=message.receipt, count=int(task.request.subject))
            return _then_advance(task, granted, RunStarted()) if message.run else emit(granted)
        case Reject():
            return emit(DecisionRequested(request=None))
    return out_of_turn(task, "run")


def _proceeded(task: Task) -> Decision:
    """A task that the verifier blocked stays so once its outcome is recorded."""
    return emit(OutcomeRecorded()) if task.state == State.BLOCKED else _advance(task)


def _resume_stage(task: Task) -> Outcome:
    """Before the plan's approval there is no loop, only a stage's own work to take up again."""
    if task.awaiting:
        return Decision()
    return emit(TaskResumed(), then=task.suspended) if task.return_to else out_of_turn(task, "run")


def _start(task: Task, message: StartRun) -> Outcome:
    run = task.run
    if run.snapshot_for and run.branch and message.branch != run.branch:
        where = f"This task was under way on the branch {run.branch}, and this is {message.branch or 'no branch'}."
        return refuse(
            Code.WRONG_PLACE, where, "To go on here instead: gee resume --snapshot", next=f"git switch {run.branch}"
        )
    if interrupted := task.awaiting or task.suspended:
        return emit(TaskResumed(), RunStarted(), then=interrupted)
    if task.by_hand and task.state == State.RUNNING:
        return Decision()
    return _then_advance(task, TaskResumed(), RunStarted())


def _then_advance(task: Task, *events: Event) -> Decision:
    return _advance(evolve(task, *events)).after(*events)


def _advance(task: Task) -> Decision:
    """The next move, from the state alone, so that it is the same after a restart."""
    verdict = task.run.verdict
    if task.run.snapshot_for != task.planning.digest:
        return emit(TaskResumed(), then=TakeSnapshot())
    if verdict is None:
        return _work(task)
    match verdict.outcome:
        case "APPROVED":
            return emit(TaskResumed(), then=InspectEvidence())
        case "BLOCKED":
            return _check(task)
        case "REVISE":
            return _repair(task, verdict)


def _check(task: Task) -> Decision:
    return emit(VerificationBegan(looping=task.run.looping), then=RunChecks())


def _unfinished(task: Task) -> list[Step]:
    steps = task.planning.plan.in_order if task.planning.plan else ()
    done = task.run.done_steps
    return [step for step in steps if (task.writing_tests if step.kind == "tests" else step.id not in done)]


def _repair_step(task: Task) -> Step:
    """The first step that answers for something in the feedback."""
    failing = {item.subject for item in task.run.feedback}
    builds = [step for step in (task.planning.plan.in_order if task.planning.plan else ()) if step.kind == "build"]
    return next((step for step in builds if failing & set(step.criteria)), builds[-1])


def _work(task: Task) -> Decision:
    run, unfinished = task.run, _unfinished(task)
    if task.by_hand:
        return emit(WorkBegan())
    going_on = bool(run.attempts) and run.attempts[-1].open
    if not unfinished and run.verdict is None and (going_on or not run.feedback):
        return _check(task)
    if not run.looping:
        return _block("verification", "The work isn't finished.", "Run `gee resume` to go on.", then=Proceed())
    if spent := _budget_spent(task, going_on):
        return _stop(task, "budget", spent)
    step = unfinished[0] if unfinished else _repair_step(task)
    number = len(run.attempts) + (not going_on)
    return emit(WorkBegan(attempt=number, step=step.id), then=RunWorker(attempt=number, step=step))


def _budget_spent(task: Task, going_on: bool) -> str | None:
    run, retry = task.run, task.execution.retry
    if not going_on and len(run.attempts) >= max(1 + retry.max_successors, run.granted):
        return f"All {len(run.attempts)} attempts are spent."
    return f"The {retry.max_minutes} minutes are spent." if task.seconds_left <= 0 else None


def _worker_finished(task: Task, order: RunWorker, message: WorkerFinished) -> Decision:
    touched = TreeTouched(paths=message.touched, injected=message.injected, branch=message.branch)
    reply, failure = message.reply, message.failure
    finished = reply.status == "done" and not message.forged
    usage = message.usage or Usage()
    ended = StepEnded(attempt=order.attempt, step=order.step.id, finished=finished, usage=usage, wording=reply.lesson)
    if failure and (failure.category == "environment" or not message.touched) and not message.forged:
        if failure.category == "budget":  # The time is recorded, or resuming would spend it again.
            return _stop(task, "budget", failure.reason).after(touched, ended.replace(finished=False))
        return emit(
            touched, TaskBlocked(blocker=failure.replace(category="environment", owner="environment"), then=order)
        )
    if message.forged:
        reason = f"{listed(message.forged)} changed while the worker ran, and only Geness may write there."
        return _block("violation", reason, "Look at the work, then run `gee resume`.", then=Proceed()).after(
            touched, ended
        )
    if reply.status == "blocked":
        action = "Remove the obstacle, then run `gee resume`."
        return _block("worker", f"The worker is blocked: {reply.summary}", action, then=Proceed()).after(touched, ended)
    if reply.status == "contract_wrong":
        scope = task.execution.allowed_scope[0]
        wrong = Failure(phase="impl", module=scope, kind="wrong contract", check=listed(order.step.criteria))
        reopened = TaskReopened(reason=f"The worker says that the contract is wrong: {reply.summary}")
        return emit(touched, ended, reopened, then=Learn(failures=(wrong,)))
    if order.step.kind == "tests":
        return _check(task).after(touched, ended)
    return _then_advance(task, touched, ended)


def _repair(task: Task, verdict: Verdict) -> Decision:
    """Send the failure back to the worker, unless that has stopped helping or the decision is the user's."""
    run = task.run
    strangers = [v for v in verdict.violations if v.change.path not in run.touched and v.change.kind != "runner"]
    if task.by_hand:
        return _ask_user(verdict) or emit(WorkBegan())
    if strangers and (asked := _ask_user(verdict)):
        return asked
    if stalled := _stalled(task, run.attempts[run.fresh_from :]):
        return _ask_user(verdict) or _stop(task, "no_progress", stalled)
    if spent := _budget_spent(task, going_on=False):
        return _ask_user(verdict) or _stop(task, "budget", spent)
    if not run.looping:
        action = "Fix it and run `gee verify`, or run `gee resume` to send it to the worker."
        return _block("verification", listed([str(item) for item in verdict.feedback]), action, then=Proceed())
    return _work(task)


def _stalled(task: Task, attempts: tuple[Attempt, ...]) -> str | None:
    judged = [attempt for attempt in attempts if attempt.tree]
    if not judged:
        return None
    last, before = judged[-1], [task.run.frozen, *(attempt.tree for attempt in judged[:-1])]
    if last.tree == before[-1]:
        return "The worker changed nothing."
    if last.tree in before:
        return "The worker went back to an earlier state of the tree."
    if sum(attempt.signature == last.signature for attempt in judged) >= 3:
        return "The same failure came back twice more."
    stayed = len(judged) > 1 and set(last.violations) & set(judged[-2].violations)
    return "A protected or out-of-scope change stayed after it was sent back." if stayed else None


def _ask_user(verdict: Verdict) -> Decision | None:
    """What only the user can wave through: an exact diff, or the reviewer's findings."""
    if verdict.violations:
        reason = listed([str(violation) for violation in verdict.violations]) + "."
        action = "Restore it and run `gee resume`, accept it with `gee approve`, or send it back with `gee reject`."
        request = Pending(kind="changes", digest=verdict.changes_digest)
        return _block("violation", reason, action, then=RunChecks(), request=request)
    if verdict.findings:
        reason = f"The reviewer objects: {listed([str(finding) for finding in verdict.findings])}"
        request = Pending(kind="finding", digest=digest([verdict.tree, *map(str, verdict.findings)]))
        action = "Fix it and run `gee resume`, or overrule it with `gee approve`."
        return _block("verification", reason, action, then=RunChecks(), request=request)
    return None


def _attempts_request(task: Task, count: int) -> Pending:
    return Pending(kind="attempts", digest=digest([task.id, len(task.run.attempts), count]), subject=str(count))


def _stop(task: Task, category: Category, reason: str) -> Decision:
    feedback = task.run.feedback
    evidence = next((item.evidence for item in feedback if item.evidence), None)
    action = "Grant more with `gee resume --attempts N`, fix it yourself and run `gee verify`, or `gee reopen`."
    reason = " ".join([reason, *(f"{item}." for item in feedback[:1])])
    blocker = Blocker(category=category, reason=reason, action=action, evidence=evidence)
    then = RunChecks() if task.run.verdict else Proceed()
    return emit(TaskBlocked(blocker=blocker, then=then, request=_attempts_request(task, _USUAL_GRANT)))


def _block(
    category: Category, reason: str, action: str, then: Proceed | RunChecks, request: Pending | None = None
) -> Decision:
    return emit(
        TaskBlocked(blocker=Blocker(category=category, reason=reason, action=action), then=then, request=request)
    )
