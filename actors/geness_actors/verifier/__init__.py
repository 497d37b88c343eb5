"""The verifier turns what Geness observed into a verdict. It never hears the worker."""

from geness_actors.verifier import verdicts
from geness_actors.verifier.tests_step import tests_step_feedback
from geness_actors.verifier.violations import violations
from geness_protocols.decision import Decision, Outcome, emit, evolve, out_of_turn, refuse
from geness_protocols.effects import Learn, Proceed, ReviewChange, RunChecks, TakeSnapshot
from geness_protocols.events import (
    ChangesRefused,
    CriterionObserved,
    DecisionRequested,
    Event,
    ReviewReceived,
    TaskBlocked,
    TestsFrozen,
    TreeObserved,
    VerdictGiven,
    VerdictWaived,
    VerificationBegan,
)
from geness_protocols.evidence import ManualObservation, Observation, Verdict
from geness_protocols.lifecycle import BUILDING, Blocker, Code, Pending, Receipt
from geness_protocols.messages import Approve, ChangeReviewed, ChecksRan, Message, Observe, Reject, Verify
from geness_protocols.task import Task
from geness_protocols.value import digest


def decide(task: Task, message: Message) -> Outcome:
    if not task.may_run or task.position not in BUILDING:
        return out_of_turn(task, "verify")
    run = task.run
    match message:
        case Verify() if run.snapshot_for != task.planning.digest:
            return emit(VerificationBegan(looping=True), then=TakeSnapshot())
        case Verify():
            return emit(VerificationBegan(looping=False), then=RunChecks())
        case ChecksRan(observation=seen):
            failed = tuple(
                f"{r.check.key}@{seen.tree}" for r in seen.runs if r.ran and r.failure_reason and not r.without
            )
            return _judge(task, seen, message.at, TreeObserved(observation=seen, failed_on=failed))
        case ChangeReviewed(review=review) if run.observation:
            return _judge(task, run.observation, message.at, ReviewReceived(review=review))
        case Observe():
            return _observe(task, message)
        case Approve(kind="observation"):
            return refuse(Code.USER_APPROVAL_REQUIRED, "An observation says what was seen, so it takes `gee observe`.")
        case Approve(kind="changes") if run.verdict:
            keys = tuple(violation.change.key for violation in run.verdict.violations)
            return _again(VerdictWaived(receipt=message.receipt, changes=keys), looping=message.run)
        case Approve() if run.verdict:
            findings = tuple(map(str, run.verdict.findings))
            return _again(VerdictWaived(receipt=message.receipt, findings=findings), looping=message.run)
        case Reject(kind="changes") if run.verdict:
            return emit(ChangesRefused(paths=tuple(violation.change.path for violation in run.verdict.violations)))
        case Reject():
            return emit(DecisionRequested(request=None))
    return out_of_turn(task, "verify")


def _again(event: Event, looping: bool) -> Decision:
    return emit(event, VerificationBegan(looping=looping), then=RunChecks())


def _observe(task: Task, message: Observe) -> Outcome:
    manual = [criterion.name for criterion in task.contract.acceptance_criteria if criterion.manual]
    if message.criterion not in manual:
        return refuse(
            Code.BAD_INPUT, f"{message.criterion} has no manual procedure. Manual: {', '.join(manual) or 'none'}."
        )
    if not message.note.strip(" \t\n[]{}\"'"):
        return refuse(Code.BAD_INPUT, "Say in the note what you saw.")
    if task.run.snapshot_for != task.planning.digest:
        return out_of_turn(task, "observe")
    seen = ManualObservation(**message.model_dump(exclude={"id"}))
    subject = digest([message.criterion, message.tree])
    receipt = Receipt(kind="observation", digest=subject, actor="user", channel=message.channel, at=message.at)
    return _again(CriterionObserved(observation=seen, receipt=receipt), looping=task.run.looping)


def _judge(before: Task, seen: Observation, at: str, news: Event) -> Decision:
    task = evolve(before, news)
    broken = violations(task, seen)
    if task.writing_tests:
        feedback = tests_step_feedback(task, seen)
        if not feedback and not broken:
            baselines = {run.check.key: run for run in seen.runs if not run.without}
            return emit(news, TestsFrozen(tree=seen.tree, baselines=baselines), then=Proceed())
        unfit = verdicts.of_tests_step(task, seen, broken, feedback, at)
        return emit(news, VerdictGiven(verdict=unfit), then=Proceed())
    verdict = verdicts.of_change(task, seen, broken, at)
    if verdict is None:
        return emit(news, then=ReviewChange())
    given = VerdictGiven(verdict=verdict, failures=verdicts.failures(seen, verdict))
    blocked = [_blocked(task, verdict)] if verdict.outcome == "BLOCKED" else []
    return emit(news, given, *blocked, then=Learn(failures=given.failures))


def _blocked(task: Task, verdict: Verdict) -> TaskBlocked:
    """Nothing failed that the worker could repair, but some evidence is missing."""
    required = {criterion.name: criterion for criterion in task.contract.required}
    unproved = [result for result in verdict.criteria if result.id in required and result.verdict != "PASS"]
    first = min(unproved, key=lambda result: result.verdict == "NOT_RUN")
    reason = f"{first.id} {first.reason}."
    if first.verdict == "NOT_RUN" and required[first.id].manual:
        action = f"Record it with `gee observe {task.id} {first.id} --pass --note TEXT`, or with --fail."
        request = Pending(kind="observation", digest=digest([first.id, verdict.tree]), subject=first.id)
        blocker = Blocker(category="observation", reason=reason, action=action)
        return TaskBlocked(blocker=blocker, then=RunChecks(), request=request)
    evidence = first.evidence[-1] if first.evidence else None
    action = "Remove the cause, then run `gee resume` to check again."
    return TaskBlocked(
        blocker=Blocker(category="evidence", reason=reason, action=action, evidence=evidence), then=RunChecks()
    )
