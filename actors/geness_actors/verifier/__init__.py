"""The verifier turns what Geness observed into a verdict. It is given no prose, and none of the worker's words."""

from geness_actors.verifier import judge, step_check
from geness_actors.verifier.criteria import failed_runs
from geness_actors.verifier.failures import observed_failures
from geness_actors.verifier.review import excused_probes
from geness_protocols.events import (
    ChangesRefused,
    CriterionObserved,
    DecisionRequested,
    Event,
    ReviewReceived,
    StepJudged,
    StrengthRecorded,
    SupersedingRefused,
    TaskBlocked,
    TestsFrozen,
    TreeObserved,
    VerdictGiven,
    VerdictWaived,
    VerificationBegan,
)
from geness_protocols.proof.evidence import ManualObservation, Observation, Review
from geness_protocols.proof.observations import NOT_AN_OBSERVATION, is_only_a_verdict
from geness_protocols.proof.policy import Policy, VerifierState, failure_key
from geness_protocols.proof.verdict import Judgment, Verdict
from geness_protocols.task.decision import Decision, Outcome, emit, refuse
from geness_protocols.task.effects import Learn, Proceed, ReviewChange, RunChecks, TakeSnapshot
from geness_protocols.task.lifecycle import Blocker, Code, Pending, Receipt
from geness_protocols.task.messages import (
    Approve,
    ChangeReviewed,
    ChecksRan,
    Message,
    Observe,
    Reject,
    StepChecked,
    StrengthMeasured,
    Verify,
)
from geness_protocols.value import digest
from geness_protocols.wording import tr


def decide(state: VerifierState, message: Message) -> Outcome:
    policy = state.policy
    if policy is None:
        return state.refusal
    match message:
        case Verify() if not state.has_snapshot:
            return emit(VerificationBegan(looping=True), then=TakeSnapshot())
        case Verify():
            return emit(VerificationBegan(looping=False), then=RunChecks())
        case ChecksRan():
            return _checks_ran(state, policy, message)
        case ChangeReviewed(review=review) if state.observation:
            reviewed = state.replace(history=state.history.replace(review=review))
            received = ReviewReceived(review=review, excused=excused_probes(policy, review))
            return _judge_change(reviewed, policy, state.observation, message.at).after(received)
        case StepChecked(criteria=criteria, observation=seen):
            feedback = step_check.failures(policy, criteria, seen, state.history)
            return emit(StepJudged(feedback=feedback, byproducts=seen.byproducts), then=Proceed())
        case StrengthMeasured(strength=strength):
            return emit(StrengthRecorded(strength=strength), then=Proceed())
        case Observe():
            return _observe(state, policy, message)
        case Approve(kind="observation"):
            return refuse(
                Code.USER_APPROVAL_REQUIRED, tr("An observation says what was seen, so it takes `gee observe`.")
            )
        case Approve() if state.verdict:
            return _check_again(_waiver(state, state.verdict, message), looping=message.run)
        case Reject(kind="changes") if state.verdict:
            refused = state.verdict.violations_to_ask(state.touched_by_worker)
            return emit(ChangesRefused(paths=tuple(violation.change.path for violation in refused)))
        case Reject(kind="finding") if state.verdict and state.verdict.only_breaks_earlier_tasks:
            return emit(SupersedingRefused())
        case Reject():
            return emit(DecisionRequested(request=None))
    return state.refusal


def _check_again(event: Event, looping: bool) -> Decision:
    return emit(event, VerificationBegan(looping=looping), then=RunChecks())


def _waiver(state: VerifierState, verdict: Verdict, approval: Approve) -> VerdictWaived:
    if approval.kind == "changes":
        accepted = verdict.violations_to_ask(state.touched_by_worker)
        return VerdictWaived(receipt=approval.receipt, changes=tuple(violation.key for violation in accepted))
    return VerdictWaived(receipt=approval.receipt, findings=tuple(finding.key for finding in verdict.findings))


def _observe(state: VerifierState, policy: Policy, message: Observe) -> Outcome:
    manual = [criterion.id for criterion in policy.criteria if criterion.observer]
    if message.criterion not in manual:
        known = ", ".join(manual) or "none"
        return refuse(
            Code.BAD_INPUT,
            tr("{criterion} has no manual procedure. Manual: {known}.", criterion=message.criterion, known=known),
        )
    if is_only_a_verdict(message.note):
        return refuse(Code.BAD_INPUT, tr(NOT_AN_OBSERVATION))
    if not state.has_snapshot:
        return refuse(Code.WRONG_STAGE, tr("Can't observe until the snapshot is taken."), next="gee resume")
    observation = ManualObservation(**message.model_dump(exclude={"id"}))
    subject = digest([message.criterion, message.tree])
    receipt = Receipt(kind="observation", digest=subject, actor="user", channel=message.channel, at=message.at)
    observed = CriterionObserved(observation=observation, receipt=receipt)
    seen = state.observation
    if seen is None or not _only_waits_for_observers(state, policy, message.tree):
        return _check_again(observed, looping=state.looping)
    others = tuple(old for old in state.history.manual if old.criterion != message.criterion)
    state = state.replace(history=state.history.replace(manual=(*others, observation)))
    judged = _judge_change(state, policy, seen, message.at)
    return judged.after(observed, VerificationBegan(looping=state.looping))


def _only_waits_for_observers(state: VerifierState, policy: Policy, tree: str) -> bool:
    """Whether the checks have passed on this very tree, so that running them again would show nothing new."""
    verdict = state.verdict
    if verdict is None or verdict.outcome != "BLOCKED" or verdict.tree != tree:
        return False
    if (verdict.contract_digest, verdict.plan_digest) != (state.contract_digest, state.plan_digest):
        return False
    for criterion in policy.required:
        result = verdict.result(criterion.id)
        waits = result is not None and result.verdict == "NOT_RUN" and criterion.observer is not None
        if not waits and (result is None or result.verdict != "PASS"):
            return False
    return True


def _checks_ran(state: VerifierState, policy: Policy, message: ChecksRan) -> Decision:
    seen = message.observation
    failed_on = tuple(failure_key(run.check, seen.tree) for run in failed_runs(policy, seen))
    history = state.history.replace(failed_on=(*state.history.failed_on, *failed_on))
    drops_review = history.review is not None and _leaves_out_a_criterion(policy, history.review)
    if drops_review:
        history = history.replace(review=None)
    observed = TreeObserved(observation=seen, failed_on=failed_on, drops_review=drops_review)
    state = state.replace(history=history)
    if policy.writing_tests:
        return _judge_tests_step(state, policy, seen, message.at).after(observed)
    return _judge_change(state, policy, seen, message.at).after(observed)


def _leaves_out_a_criterion(policy: Policy, review: Review) -> bool:
    judged = {judgement.criterion for judgement in review.reply.criteria}
    return any(criterion.id not in judged for criterion in policy.required)


def _judge_tests_step(state: VerifierState, policy: Policy, seen: Observation, at: str) -> Decision:
    judgment = judge.judge_tests_step(policy, seen, state.history)
    if judgment.outcome != "APPROVED":
        return emit(VerdictGiven(verdict=_verdict(state, judgment, seen, at)), then=Proceed())
    baselines = {run.check.key: run for run in seen.runs}
    written = tuple(change.path for change in seen.changes if change.edits_tests)
    return emit(TestsFrozen(tree=seen.tree, baselines=baselines, paths=written), then=Proceed())


def _judge_change(state: VerifierState, policy: Policy, seen: Observation, at: str) -> Decision:
    judgment = judge.judge_change(policy, seen, state.history)
    if judge.awaits_review(policy, seen, state.history, judgment):
        return emit(then=ReviewChange())
    verdict = _verdict(state, judgment, seen, at)
    failures = observed_failures(seen, verdict)
    events: list[Event] = [VerdictGiven(verdict=verdict, failures=failures)]
    if verdict.outcome == "BLOCKED":
        events.append(_blocked(state, policy, verdict))
    return emit(*events, then=Learn(failures=failures))


def _verdict(state: VerifierState, judgment: Judgment, seen: Observation, at: str) -> Verdict:
    verifier = "geness"
    review = state.history.review
    if review and review.tree == seen.tree:
        verifier = tr("geness, reviewed by {by}", by=review.by)
    return Verdict(
        **dict(judgment),
        contract_digest=state.contract_digest,
        plan_digest=state.plan_digest,
        tree=seen.tree,
        verifier=verifier,
        at=at,
    )


def _blocked(state: VerifierState, policy: Policy, verdict: Verdict) -> TaskBlocked:
    """Blocks a task in which nothing failed that the worker could repair, but some evidence is missing."""
    required = {criterion.id: criterion for criterion in policy.required}
    unproved = [result for result in verdict.criteria if result.id in required and result.verdict != "PASS"]
    first = min(unproved, key=lambda result: result.verdict == "NOT_RUN")
    reason = f"{first.id} {first.reason}."
    if first.verdict == "NOT_RUN" and required[first.id].observer:
        action = tr(
            "Record it with `gee observe {task_id} {id} --pass --note TEXT`, or with --fail.",
            task_id=state.task_id,
            id=first.id,
        )
        request = Pending(kind="observation", digest=digest([first.id, verdict.tree]), subject=first.id)
        blocker = Blocker(category="observation", reason=reason, action=action)
        return TaskBlocked(blocker=blocker, then=RunChecks(), request=request)
    action = tr("Remove the cause, then run `gee resume` to check again.")
    blocker = Blocker(category="evidence", reason=reason, action=action, evidence=first.last_evidence)
    return TaskBlocked(blocker=blocker, then=RunChecks())
