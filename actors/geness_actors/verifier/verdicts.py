"""The task's verdict. A reviewer's word can withhold a PASS here, and can never grant one."""

from geness_actors.verifier.criteria import of_check, of_criterion
from geness_protocols.evidence import CriterionResult, Feedback, Observation, Review, Verdict, Violation
from geness_protocols.lesson import Failure, failures_in
from geness_protocols.replies import Finding
from geness_protocols.task import Task
from geness_protocols.value import short_digest


def _verdict(task: Task, seen: Observation, at: str, broken: tuple[Violation, ...], **rest: object) -> Verdict:
    reviewer = f", reviewed by {task.run.review.by}" if _review(task, seen) and task.run.review else ""
    identity = {"contract_digest": task.contract.digest, "plan_digest": task.planning.digest, "tree": seen.tree}
    return Verdict.model_validate(identity | rest | {"violations": broken, "verifier": f"geness{reviewer}", "at": at})


def _restores(broken: tuple[Violation, ...]) -> tuple[Feedback, ...]:
    return tuple(Feedback(subject=v.change.path, reason=v.reason, restore=True) for v in broken)


def _signature(seen: Observation, feedback: tuple[Feedback, ...]) -> str:
    """Equal for failures that are the same."""
    return short_digest([str(item) for item in feedback], [run.signature for run in seen.runs if run.failure_reason])


def of_tests_step(
    task: Task, seen: Observation, broken: tuple[Violation, ...], feedback: tuple[Feedback, ...], at: str
) -> Verdict:
    feedback = _restores(broken) + feedback
    criteria = tuple(CriterionResult(id=each.name, verdict="NOT_RUN") for each in task.contract.acceptance_criteria)
    signature = _signature(seen, feedback)
    return _verdict(task, seen, at, broken, outcome="REVISE", criteria=criteria, feedback=feedback, signature=signature)


def of_change(task: Task, seen: Observation, broken: tuple[Violation, ...], at: str) -> Verdict | None:
    """The verdict, or None if the checks pass and the reviewer has yet to be heard."""
    required = {criterion.name for criterion in task.contract.required}
    results = [of_criterion(task, criterion, seen) for criterion in task.contract.acceptance_criteria]
    if broken:
        void = {"verdict": "INDETERMINATE", "reason": f"is void while {broken[0]}", "repairable": False}
        results = [result.replace(**void) if result.verdict == "PASS" else result for result in results]
    feedback = (*_restores(broken), *_unchanged(seen), *_guards(task, seen))
    checked = all(r.verdict in ("PASS", "NOT_RUN") for r in results if r.id in required) and not feedback
    findings: tuple[Finding, ...] = ()
    if checked and task.profile.verify != "none":
        review = _review(task, seen)
        if review is None:
            return None
        findings = tuple(f for f in _findings(task, review) if str(f) not in task.run.overruled)
        results = [_reviewed(result, review, findings, required) for result in results]
    feedback += tuple(
        Feedback(subject=r.id, reason=r.reason, evidence=r.evidence[-1] if r.evidence else None)
        for r in results
        if r.id in required and r.verdict != "PASS" and r.repairable
    )
    passed = all(result.verdict == "PASS" for result in results if result.id in required)
    return _verdict(
        task,
        seen,
        at,
        broken,
        outcome="REVISE" if feedback else "APPROVED" if passed else "BLOCKED",
        criteria=results,
        findings=findings,
        feedback=feedback,
        signature=_signature(seen, feedback),
    )


def _unchanged(seen: Observation) -> tuple[Feedback, ...]:
    unchanged = Feedback(subject="the tree", reason="nothing has changed, and no task completes without a change")
    return () if seen.changes else (unchanged,)


def _guards(task: Task, seen: Observation) -> list[Feedback]:
    guards = {run.check for run in seen.runs if run.check.layer == "guard"}
    results = {guard: of_check(task, guard, seen) for guard in sorted(guards, key=lambda guard: guard.owner)}
    return [
        Feedback(subject=r.id, reason=f"its guard `{guard.command}` {r.reason}", evidence=(None, *r.evidence)[-1])
        for guard, r in results.items()
        if r.verdict != "PASS"
    ]


def _review(task: Task, seen: Observation) -> Review | None:
    review = task.run.review
    return review if review and review.tree == seen.tree else None


def _findings(task: Task, review: Review) -> list[Finding]:
    """All that the reviewer holds against required criteria: its findings, its doubts and its failed probes."""
    findings = list(review.reply.findings)
    cited = {finding.criterion for finding in findings}
    doubts = [j for j in review.reply.criteria if not j.supported and j.criterion not in cited]
    findings += [
        Finding(criterion=j.criterion, path=j.criterion or "?", line=0, text=j.reason or "unsupported") for j in doubts
    ]
    findings += [
        Finding(
            criterion=run.check.owner, path=run.check.owner, line=0, text=f"`{run.check.command}` {run.failure_reason}"
        )
        for run in review.probes
        if run.ran and run.failure_reason
    ]
    optional = {criterion.name for criterion in task.contract.acceptance_criteria if not criterion.required}
    return [finding for finding in findings if finding.criterion not in optional]


def _reviewed(
    result: CriterionResult, review: Review, findings: tuple[Finding, ...], required: set[str]
) -> CriterionResult:
    if result.id not in required:
        return result
    if against := [f for f in findings if f.criterion == result.id or f.criterion not in required]:
        reason = "the reviewer objects: " + "; ".join(map(str, against))
        return result.replace(verdict="FAIL", reason=reason, repairable=True)
    if all(judgement.criterion != result.id for judgement in review.reply.criteria):
        return result.replace(verdict="INDETERMINATE", reason=f"was not reviewed: {review.lapse}", repairable=False)
    return result


def failures(seen: Observation, verdict: Verdict) -> tuple[Failure, ...]:
    """What went wrong, as Geness observed it, for the lesson evaluator."""
    found = [
        Failure(phase="verify", module=v.change.path, kind=v.change.kind, check=v.reason) for v in verdict.violations
    ]
    if seen.changes and verdict.outcome == "REVISE":
        failing = {item.subject for item in verdict.feedback}
        runs = [
            run for run in seen.runs if run.check.owner in failing and run.check.layer != "guard" and not run.without
        ]
        found += [failure for run in runs for failure in failures_in(run)]
    return tuple(dict.fromkeys(found))[:5]
