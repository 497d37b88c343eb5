"""Each criterion's result, from the runs of its checks on the tree as it is."""

from geness_protocols.proof.check import Check, CheckRun, runs_needed
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.observations import observer_name
from geness_protocols.proof.policy import CriterionPolicy, History, Policy, failure_key
from geness_protocols.proof.verdict import CriterionResult, Result
from geness_protocols.value import listed
from geness_protocols.wording import tr

_WORST_FIRST: tuple[Result, ...] = ("FAIL", "INDETERMINATE", "NOT_RUN", "PASS")


def judge_criterion(criterion: CriterionPolicy, seen: Observation, history: History) -> CriterionResult:
    """Returns the worst result among the criterion's required checks and its manual observation."""
    results = [judge_check(check, criterion.is_guard, seen, history) for check in criterion.required_checks]
    has_acting_check = any(check.layer == "acting" for check in criterion.required_checks)
    if criterion.needs_acting_check and not has_acting_check:
        results.append(CriterionResult(id=criterion.id, verdict="NOT_RUN", reason=tr("has no acting check to run")))
    if criterion.observer:
        results.append(_judge_observation(criterion, seen.tree, history))
    if not results:
        return CriterionResult(id=criterion.id, verdict="NOT_RUN", reason=tr("has nothing to check"))
    worst = min(results, key=lambda result: (_WORST_FIRST.index(result.verdict), not result.repairable))
    # Readers take the last piece of evidence as the one that explains the result.
    evidence: list[str] = []
    for result in results:
        evidence.extend(name for name in result.evidence if name not in (*evidence, *worst.evidence))
    return worst.replace(id=criterion.id, evidence=(*evidence, *worst.evidence))


def _judge_observation(criterion: CriterionPolicy, tree: str, history: History) -> CriterionResult:
    for observed in history.manual:
        if observed.criterion == criterion.id and observed.tree == tree:
            reason = tr("{observer} saw: {note}", observer=observer_name(criterion.observer), note=observed.note)
            verdict: Result = "PASS" if observed.passed else "FAIL"
            return CriterionResult(id=criterion.id, verdict=verdict, reason=reason, repairable=True)
    return CriterionResult(
        id=criterion.id,
        verdict="NOT_RUN",
        reason=tr("waits to be observed by {observer}", observer=observer_name(criterion.observer)),
    )


def failure_of(run: CheckRun, is_guard: bool) -> str | None:
    """Returns why a run counts as failed. A guard is not blamed for the tests that failed before the change."""
    if is_guard:
        return run.regression
    return run.failure_reason


def failed_runs(policy: Policy, seen: Observation) -> list[CheckRun]:
    """Returns the runs that came to an end and count as failed."""
    must_pass_wholly = {criterion.id for criterion in policy.criteria if not criterion.is_guard}
    return [run for run in seen.runs if run.ran and failure_of(run, is_guard=run.check.owner not in must_pass_wholly)]


def judge_check(check: Check, is_guard: bool, seen: Observation, history: History) -> CriterionResult:
    runs = [_with_known_failures(run, history) for run in seen.runs_of(check.key)]
    baseline = history.baselines.get(check.key)

    def result(verdict: Result, reason: str, repairable: bool) -> CriterionResult:
        evidence = tuple(run.evidence for run in runs)
        return CriterionResult(id=check.owner, verdict=verdict, reason=reason, evidence=evidence, repairable=repairable)

    if seen.prepare_failure:
        manifest_changed = any(change.manifest for change in seen.changes)
        return result(
            "INDETERMINATE",
            tr("could not run, since prepare failed: {prepare_failure}", prepare_failure=seen.prepare_failure),
            manifest_changed,
        )
    if not runs:
        return result("NOT_RUN", tr("was not run"), repairable=False)
    if seen.foreign_import:
        reason = tr(
            "ran on other code: it imported {foreign_import}, from another checkout of this project",
            foreign_import=seen.foreign_import,
        )
        return result("INDETERMINATE", reason, repairable=False)
    if seen.edited_by_checks:
        reason = tr(
            "doesn't count, because running the checks edited {edited_by_checks}",
            edited_by_checks=listed(seen.edited_by_checks),
        )
        return result("INDETERMINATE", reason, repairable=True)
    if seen.changed_since:
        reason = tr(
            "doesn't count, because the tree has changed since it began: {changed_since}",
            changed_since=listed(seen.changed_since),
        )
        return result("INDETERMINATE", tr("{reason}. Run the proof again", reason=reason), repairable=False)
    first = runs[0]
    if not first.ran:
        return result("INDETERMINATE", first.failure_reason or "", _is_caused_by_the_change(first, baseline, seen))
    failure = failure_of(first, is_guard) or _lost_report(first, baseline, history)
    if failure:
        reason = _naming_the_command(check, failure)
        if first.failing_tests and first.failing_names <= set(seen.flaky):
            reason = tr(
                "{reason}, and passed when it was run again. It is flaky on the new code, so mend that", reason=reason
            )
        if first.denials:
            reason = tr("{reason}, and the sandbox kept it from {denial}", reason=reason, denial=first.denials[0])
        return result("FAIL", reason, repairable=True)
    for run in runs[1:]:
        if failure_of(run, is_guard):
            return result(
                "INDETERMINATE",
                tr("is flaky: it passed, and then {failure_reason}", failure_reason=run.failure_reason),
                repairable=False,
            )
    failed_here = failure_key(check, seen.tree) in history.failed_on
    if len(runs) < runs_needed(first, baseline, failed_here):
        return result("INDETERMINATE", tr("has not passed often enough to rule out luck"), repairable=False)
    if first.has_only_known_failures:
        return result("PASS", tr("{first}, and nothing fails that passed before", first=first), repairable=True)
    if first.has_only_known_low_coverage:
        return result(
            "PASS", tr("{first}, and the coverage was under its threshold before too", first=first), repairable=True
        )
    return result("PASS", str(first), repairable=True)


def _with_known_failures(run: CheckRun, history: History) -> CheckRun:
    """With no baseline, the tests that already failed are those that were recorded when the task completed."""
    known = history.failed_at_completion.get(run.check.key)
    if not known or run.tests is None:
        return run
    failing = tuple(test.replace(failed_before=test.name in known) for test in run.tests.failing)
    return run.replace(tests=run.tests.replace(failing=failing, newly_failing=0, stopped_early=False))


def _naming_the_command(check: Check, failure: str) -> str:
    """A criterion may have several probes, which the worker is shown only once they fail."""
    if check.layer == "acting":
        return f"`{check.command}` {failure}"
    return failure


def _is_caused_by_the_change(run: CheckRun, baseline: CheckRun | None, seen: Observation) -> bool:
    """Whether the check ran before the change, or lacks the very program or service that the task has to supply."""
    if run.ending == "service_failed":
        return True
    if baseline is None:
        return False
    if run.ending == "timeout":
        return baseline.ending != "timeout"
    if run.ending != "missing":
        return False
    if baseline.ending == "missing" or run.names_own_file:
        return True
    return any(change.how == "deleted" or change.manifest or change.kind != "source" for change in seen.changes)


def _lost_report(run: CheckRun, baseline: CheckRun | None, history: History) -> str | None:
    """Where a per-test report came before the change, one must come after it, whatever the exit code."""
    if run.check.expect.exit_code != 0:
        return None
    if baseline:
        if baseline.report and run.tests is None:
            return tr("ended with no test report, although it gave one before the change")
        return None
    # With no baseline there are only counts. Later work may have removed tests, but may not have skipped them.
    passed_then = history.passed_at_completion.get(run.check.key, 0)
    if passed_then and (run.tests is None or (run.tests.skipped and run.tests.passed < passed_then)):
        return tr(
            "{passed_then} tests passed when the task completed, and now: {tests}",
            passed_then=passed_then,
            tests=run.tests or tr("no report"),
        )
    return None
