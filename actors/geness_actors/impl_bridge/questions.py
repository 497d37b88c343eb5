"""The questions that a verdict can raise for the user, each of which blocks the task until it is answered."""

from geness_protocols.agreement.amendment import Proposal, edit
from geness_protocols.events import ProposalsUpdated, TaskBlocked
from geness_protocols.proof.verdict import Verdict, Violation, digest_of_violations
from geness_protocols.task.decision import Decision, emit
from geness_protocols.task.effects import Proceed, RunChecks
from geness_protocols.task.lifecycle import Blocker, Category, Pending
from geness_protocols.task.progress import attempts_request
from geness_protocols.task.state import Task
from geness_protocols.value import digest, listed
from geness_protocols.wording import tr


def question_about(task: Task, verdict: Verdict) -> Decision | None:
    """Returns the one question whose answer could clear the verdict, if there is such a question."""
    if verdict.violations:
        return _about_changes(task, verdict.violations_to_ask(task.run.touched))
    if verdict.findings:
        return _about_findings(verdict)
    if verdict.undetected:
        return _about_baselines(task, verdict.undetected)
    return None


def is_for_the_user_at_once(task: Task, verdict: Verdict) -> bool:
    """Whether sending the work back would be wrong or useless, so that the user is asked without another attempt."""
    if verdict.violations_for_the_user(task.run.touched):
        return True
    attempts_since_last_decision = task.run.attempts[task.run.fresh_from :]
    if verdict.only_breaks_earlier_tasks:
        # Only the user knows whether that is meant. Once they have refused it, the worker is to mend it.
        return bool(attempts_since_last_decision) or not task.run.refused_to_supersede
    if not verdict.violations or not attempts_since_last_decision:
        return False
    remarks = attempts_since_last_decision[-1].remarks
    return all(_was_called_outdated(violation, remarks) for violation in verdict.violations)


def _was_called_outdated(violation: Violation, remarks: tuple[str, ...]) -> bool:
    """The worker's words never change a verdict. They only save an attempt whose outcome is already known."""
    if violation.rule != "changed_expectation" or violation.test is None:
        return False
    own_name = violation.test.rpartition("::")[2]
    for remark in remarks:
        if own_name in remark or remark == violation.change.path or "outdated" in remark.lower():
            return True
    return False


def _about_changes(task: Task, violations: tuple[Violation, ...]) -> Decision:
    reason = listed([str(violation) for violation in violations]) + "."
    action = tr("Accept it with `gee approve`, send it back with `gee reject`, or undo it and run `gee resume`.")
    if not all(violation.change.reversible for violation in violations):
        reason += tr(" Geness did not keep both versions, so it can't have the change undone.")
        action = tr("Accept it with `gee approve`, or put the file back yourself and run `gee resume`.")
    elif not task.by_hand and any(violation.change.path not in task.run.touched for violation in violations):
        reason += tr(" The worker didn't report that change, so it is taken to be yours.")
    request = Pending(kind="changes", digest=digest_of_violations(violations))
    blocker = Blocker(category="violation", reason=reason, action=action)
    return emit(TaskBlocked(blocker=blocker, then=RunChecks(), request=request))


def _about_findings(verdict: Verdict) -> Decision:
    findings = [str(finding) for finding in verdict.findings]
    reason = tr("The change was objected to: {findings}", findings=listed(findings))
    action = tr("Fix it and run `gee resume`, or overrule it with `gee approve`.")
    if verdict.only_breaks_earlier_tasks:
        reason = tr(
            "{findings}. If that is meant, overrule this, and the task supersedes what it breaks.",
            findings=listed(findings),
        )
        action = tr("Supersede it with `gee approve`, or send the work back with `gee reject`.")
    request = Pending(kind="finding", digest=digest([verdict.tree, *findings]))
    blocker = Blocker(category="verification", reason=reason, action=action)
    return emit(TaskBlocked(blocker=blocker, then=RunChecks(), request=request))


def _about_baselines(task: Task, criteria: tuple[str, ...]) -> Decision | None:
    """Offers to make the criteria guards. It isn't offered again once the user has turned it down."""
    edits = tuple(edit(f"{name}.baseline", "passes") for name in criteria)
    earlier = task.spec.proposals if task.spec else ()
    if any(proposal.edits == edits and proposal.status == "rejected" for proposal in earlier):
        return None
    reason = tr(
        "No test of {criteria} fails without the change, so no test detects it. If the change isn't meant to alter"
        " that, its tests can stand as a guard against regressions.",
        criteria=listed(criteria),
    )
    proposal = Proposal(id="P-001", reason=reason, edits=edits, holds=True)
    action = tr("Make it a guard with `gee approve`, or add a test that fails without the change and run `gee resume`.")
    request = Pending(kind="proposal", digest=proposal.digest, subject=proposal.id)
    blocker = Blocker(category="verification", reason=reason, action=action)
    blocked = TaskBlocked(blocker=blocker, then=RunChecks(), request=request)
    return emit(ProposalsUpdated(proposals=(proposal,)), blocked)


def ask_for_attempts(task: Task, category: Category, reason: str) -> Decision:
    """Stops the loop, and offers the user to grant more attempts."""
    feedback = task.run.feedback
    if feedback:
        reason = f"{reason} {feedback[0]}."
    evidence = next((item.evidence for item in feedback if item.evidence), None)
    action = tr("Grant more with `gee resume --attempts N`, fix it yourself and run `gee verify`, or `gee reopen`.")
    blocker = Blocker(category=category, reason=reason, action=action, evidence=evidence)
    then: Proceed | RunChecks = Proceed()
    if task.run.verdict:
        then = RunChecks()
    return emit(TaskBlocked(blocker=blocker, then=then, request=attempts_request(task)))
