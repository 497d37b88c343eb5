"""The impl bridge runs the bounded loop. It decides which step is next, when to repair, and when to stop."""

from geness_actors.impl_bridge import limits, questions, steps
from geness_protocols.events import (
    AttemptsGranted,
    DecisionRequested,
    Event,
    OutcomeRecorded,
    ReplanBegan,
    RunStarted,
    StepEnded,
    TaskBlocked,
    TaskReopened,
    TaskResumed,
    TreeTouched,
    VerificationBegan,
    WorkBegan,
)
from geness_protocols.lesson import Failure
from geness_protocols.proof.evidence import Usage
from geness_protocols.proof.verdict import Verdict
from geness_protocols.task.decision import Decision, Outcome, emit, evolve, out_of_turn, refuse
from geness_protocols.task.effects import (
    InspectEvidence,
    Learn,
    MeasureStrength,
    Proceed,
    ProposePlan,
    ReadProjectConfig,
    RunChecks,
    RunWorker,
    TakeSnapshot,
)
from geness_protocols.task.lifecycle import BUILDING, Blocker, Category, Code, State
from geness_protocols.task.messages import (
    Approve,
    Message,
    Proceeded,
    Reject,
    RequestAttempts,
    StartRun,
    WorkerFinished,
)
from geness_protocols.task.progress import attempts_request
from geness_protocols.task.state import Task
from geness_protocols.value import listed
from geness_protocols.wording import ENGLISH, speaking, tr


def decide(task: Task, message: Message) -> Outcome:
    is_building = task.may_run and task.position in BUILDING
    match message:
        case StartRun() if is_building:
            return _start(task, message)
        case StartRun():
            return _resume_stage(task)
        case Proceeded() if is_building and task.state != State.BLOCKED:
            return _advance(task)
        case Proceeded():
            return emit(OutcomeRecorded())
        case WorkerFinished() if isinstance(task.awaiting, RunWorker):
            return _worker_finished(task, task.awaiting, message)
        case RequestAttempts(count=count) if is_building and not task.by_hand:
            return emit(DecisionRequested(request=attempts_request(task, count)))
        case Approve() if task.request and task.request.subject:
            granted = AttemptsGranted(receipt=message.receipt, count=int(task.request.subject))
            if not message.run:
                return emit(granted)
            if not is_building:
                return _plan_after(task, granted)
            return _advance_after(task, granted, RunStarted())
        case Reject():
            return emit(DecisionRequested(request=None))
    return out_of_turn(task, "run")


def _plan_after(task: Task, granted: AttemptsGranted) -> Decision:
    """The attempts were asked for so that a new plan would have some, and now that plan can be made."""
    if task.approval("contract"):
        return emit(granted, then=ReadProjectConfig())
    return emit(granted)


def _resume_stage(task: Task) -> Outcome:
    """Before the plan's approval there is no loop, only a stage's own work to take up again."""
    if task.awaiting:
        return Decision()
    if task.return_to is None:
        return out_of_turn(task, "run")
    return emit(TaskResumed(), then=task.suspended)


def _start(task: Task, message: StartRun) -> Outcome:
    run = task.run
    if run.snapshot_for and run.branch and message.branch != run.branch:
        where = tr(
            "This task was under way on the branch {run_branch}, and this is {branch}.",
            run_branch=run.branch,
            branch=message.branch or tr("no branch"),
        )
        alternative = tr("To go on here instead: gee resume --snapshot")
        return refuse(Code.WRONG_PLACE, where, alternative, next=f"git switch {run.branch}")
    interrupted = task.awaiting or task.suspended
    if interrupted:
        return emit(TaskResumed(), RunStarted(), then=interrupted)
    if task.by_hand and task.state == State.RUNNING:
        return Decision()
    return _advance_after(task, TaskResumed(), RunStarted())


def _advance_after(task: Task, *events: Event) -> Decision:
    return _advance(evolve(task, *events)).after(*events)


def _advance(task: Task) -> Decision:
    """Returns the next move. It depends on the state alone, so that it is the same after a restart."""
    verdict = task.run.verdict
    if task.run.snapshot_for != task.planning.digest:
        return emit(TaskResumed(), then=TakeSnapshot(keep_frozen=task.run.check_first))
    if task.run.check_first:
        return _check(task)
    if verdict is None:
        return _work(task)
    match verdict.outcome:
        case "APPROVED" if _strength_is_due(task, verdict):
            return emit(TaskResumed(), then=MeasureStrength())
        case "APPROVED":
            return emit(TaskResumed(), then=InspectEvidence())
        case "BLOCKED":
            return _check(task)
        case "REVISE":
            return _repair(task, verdict)


def _strength_is_due(task: Task, verdict: Verdict) -> bool:
    seen = task.run.observation
    if seen is None or (task.run.strength and task.run.strength.tree == verdict.tree):
        return False
    changes_code = any(change.edits_code and change.analysed for change in seen.changes)
    return changes_code and any(run.runs_tests for run in seen.runs)


def _check(task: Task) -> Decision:
    return emit(VerificationBegan(looping=task.run.looping), then=RunChecks())


def _work(task: Task) -> Decision:
    run = task.run
    if task.by_hand:
        return emit(WorkBegan())
    due = steps.due(task)
    if not due:
        return _check(task)
    if not run.looping:
        return _block("verification", tr("The work isn't finished."), tr("Run `gee resume` to go on."))
    spent = limits.budget_spent(task)
    if spent:
        return questions.ask_for_attempts(task, "budget", spent)
    step, *alongside = steps.next_for_worker(task, due)
    number = len(run.attempts)
    if run.open_attempt is None:
        number += 1
    order = RunWorker(attempt=number, step=step, alongside=tuple(alongside))
    return emit(WorkBegan(attempt=number, step=", ".join(each.id for each in order.steps)), then=order)


def _worker_finished(task: Task, order: RunWorker, message: WorkerFinished) -> Decision:
    reply = message.reply
    failure = message.failure
    touched = TreeTouched(
        paths=message.touched, undone=message.undone, injected=message.injected, branch=message.branch
    )
    remarks = (reply.summary, *(reply.outdated_tests or ()))
    ended = StepEnded(
        attempt=order.attempt,
        step=order.step.id,
        alongside=tuple(step.id for step in order.alongside),
        finished=reply.status == "done" and not message.forged,
        usage=message.usage or Usage(),
        wording=reply.lesson,
        remarks=tuple(remark for remark in remarks if remark),
    )
    if message.forged:
        reason = tr(
            "{forged} changed while the worker ran, and only Geness may write there.", forged=listed(message.forged)
        )
        return _block("violation", reason, tr("Look at the work, then run `gee resume`.")).after(touched, ended)
    if failure and failure.category == "budget" and not message.touched:
        # The time is recorded, or resuming would spend it again.
        stopped = questions.ask_for_attempts(task, "budget", failure.reason)
        return stopped.after(touched, ended.replace(finished=False))
    if failure and (failure.category == "environment" or not message.touched):
        blocker = failure.replace(category="environment", owner="environment")
        return emit(touched, TaskBlocked(blocker=blocker, then=order))
    if reply.status == "blocked":
        action = tr("Remove the obstacle, then run `gee resume`.")
        return _block("worker", tr("The worker is blocked: {summary}", summary=reply.summary), action).after(
            touched, ended
        )
    if reply.status == "contract_wrong":
        scope = task.execution.allowed_scope[0]
        with speaking(ENGLISH):  # The list is part of the fingerprint.
            wrong = Failure(phase="impl", module=scope, kind="wrong contract", check=listed(order.step.criteria))
        reason = tr("The worker says that the contract is wrong: {summary}", summary=reply.summary)
        reopened = TaskReopened(reason=reason, is_objection=True)
        return emit(touched, ended, reopened, then=Learn(failures=(wrong,)))
    if order.step.kind == "tests":
        return _check(task).after(touched, ended)
    # A step goes back once. After that the work goes on, since a later step may be what its criterion needs.
    was_sent_back = task.run.open_attempt is not None and bool(task.run.open_attempt.step_feedback)
    step_check = steps.check_after(evolve(task, touched, ended), order.steps)
    if step_check and ended.finished and not was_sent_back:
        return emit(touched, ended, then=step_check)
    return _advance_after(task, touched, ended)


def _repair(task: Task, verdict: Verdict) -> Decision:
    """Sends the failure back to the worker, unless that has stopped helping or the decision is the user's."""
    question = questions.question_about(task, verdict)
    if task.by_hand:
        return question or emit(WorkBegan())
    if question and questions.is_for_the_user_at_once(task, verdict):
        return question
    stalled = limits.lack_of_progress(task)
    if stalled and not question and limits.may_replan(task):
        return emit(ReplanBegan(reason=stalled), then=ProposePlan(stall=stalled))
    if stalled:
        return question or questions.ask_for_attempts(task, "no_progress", stalled)
    spent = limits.budget_spent(task)
    if spent:
        return question or questions.ask_for_attempts(task, "budget", spent)
    if not task.run.looping:
        action = tr("Fix it and run `gee verify`, or run `gee resume` to send it to the worker.")
        return _block("verification", listed([str(item) for item in verdict.feedback]), action)
    return _work(task)


def _block(category: Category, reason: str, action: str) -> Decision:
    blocker = Blocker(category=category, reason=reason, action=action)
    return emit(TaskBlocked(blocker=blocker, then=Proceed()))
