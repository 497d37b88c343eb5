"""Each criterion's result, from the runs of its checks."""

from geness_protocols.check import Check, CheckRun, ReportSummary, checks_of, names, runs_needed
from geness_protocols.contract import Criterion
from geness_protocols.evidence import CriterionResult, Observation, Result
from geness_protocols.scope import matches
from geness_protocols.task import Task
from geness_protocols.value import listed

_GRAVITY: tuple[Result, ...] = ("FAIL", "INDETERMINATE", "NOT_RUN", "PASS")


def of_criterion(task: Task, criterion: Criterion, seen: Observation) -> CriterionResult:
    """The gravest result among its required checks and its manual observation."""
    name = criterion.name
    checks = [check for check in checks_of(criterion, task.planning.plan) if check.required]
    results = [of_check(task, check, seen) for check in checks]
    if criterion.acting.required and not any(check.layer == "acting" for check in checks):
        results.append(CriterionResult(id=name, verdict="NOT_RUN", reason="has no acting check to run"))
    if criterion.manual:
        results.append(_of_observation(task, name, criterion.manual.observer, seen.tree))
    if not results:
        return CriterionResult(id=name, verdict="NOT_RUN", reason="has nothing to check")
    gravest = min(results, key=lambda result: (_GRAVITY.index(result.verdict), not result.repairable))
    others = [ref for result in results if result is not gravest for ref in result.evidence]
    return gravest.replace(evidence=tuple(dict.fromkeys([*others, *gravest.evidence])))


def _of_observation(task: Task, name: str, observer: str, tree: str) -> CriterionResult:
    observed = next((m for m in task.run.manual if m.criterion == name and m.tree == tree), None)
    if observed is None:
        return CriterionResult(id=name, verdict="NOT_RUN", reason=f"waits to be observed by {observer}")
    verdict: Result = "PASS" if observed.passed else "FAIL"
    return CriterionResult(id=name, verdict=verdict, reason=f"{observer} saw: {observed.note}", repairable=True)


def of_check(task: Task, check: Check, seen: Observation) -> CriterionResult:
    runs = seen.runs_of(check.key)
    whole = [run for run in runs if not run.without]
    baseline = task.planning.baselines.get(check.key)

    def result(verdict: Result, reason: str, repairable: bool = True, run: CheckRun | None = None) -> CriterionResult:
        evidence = tuple(each.evidence for each in ([run] if run else whole))
        return CriterionResult(id=check.owner, verdict=verdict, reason=reason, evidence=evidence, repairable=repairable)

    if seen.prepare_failure:
        caused = any(change.manifest for change in seen.changes)
        return result("INDETERMINATE", f"could not run, since prepare failed: {seen.prepare_failure}", caused)
    if not whole:
        return result("NOT_RUN", "was not run", repairable=False)
    if seen.edited_by_checks:
        return result("INDETERMINATE", f"is void, since running the checks edited {listed(seen.edited_by_checks)}")
    first = whole[0]
    if not first.ran:
        return result("INDETERMINATE", first.failure_reason or "", _caused_by_the_change(first, baseline, seen))
    if reason := first.failure_reason or _bent(task, first, baseline, seen):
        return result("FAIL", reason)
    if lapse := next((run for run in whole if run.failure_reason), None):
        return result("INDETERMINATE", f"is flaky: it passed, and then {lapse.failure_reason}", False, lapse)
    if len(whole) < runs_needed(first, baseline, f"{check.key}@{seen.tree}" in task.run.failed_on):
        return result("INDETERMINATE", "has not passed often enough to rule out luck", repairable=False)
    if helped := next((run for run in runs if run.without and _needs_help(run)), None):
        return result("FAIL", f"passes only with the help of the new {listed(helped.without)}", run=helped)
    return result("PASS", str(first))


def _caused_by_the_change(run: CheckRun, baseline: CheckRun | None, seen: Observation) -> bool:
    """It ran before the change, or it is the very program or service that the task has to supply."""
    if run.ending == "timeout":
        return baseline is not None and baseline.ending != "timeout"
    if run.ending == "missing":
        removed = any(change.how == "deleted" or change.manifest or change.kind != "source" for change in seen.changes)
        return baseline is not None and (baseline.ending == "missing" or run.names_own_file or removed)
    return run.ending == "service_failed"


def _needs_help(run: CheckRun) -> bool:
    return run.tests is not None and bool(run.tests.failing or run.tests.newly_skipped)


def _bent(task: Task, run: CheckRun, baseline: CheckRun | None, seen: Observation) -> str | None:
    """Where a report came before the change, the one after it must be whole, whatever the exit code."""
    if run.check.expect.exit_code != 0 or baseline is None:
        return None
    if run.tests is None:
        return "ended with no test report, although it gave one before the change" if baseline.report else None
    if run.tests.newly_skipped and not _waived(task, seen):
        return f"{names(run.tests.newly_skipped)} is now skipped"
    return None if _only_renamed(task, run.tests, seen) else f"{names(run.tests.missing)} no longer runs"


def _waived(task: Task, seen: Observation) -> list[str]:
    """The test files whose exact diff the user accepted."""
    return [change.path for change in seen.changes if change.key in task.run.accepted and change.kind == "test"]


def _only_renamed(task: Task, tests: ReportSummary, seen: Observation) -> bool:
    waived = _waived(task, seen)
    missing = [test for test in tests.missing if not (waived and test.file in (None, *waived))]
    editable = {c.path: c.how for c in seen.changes if matches(c.path, task.execution.editable_tests)}
    renamable = bool(editable) and all(test.file in (None, *editable) for test in missing)
    # A new test in some other file is no new name for one that is gone, unless a whole file moved.
    elsewhere = sum(count for file, count in tests.added_to.items() if file not in editable)
    successors = tests.added - (0 if "deleted" in editable.values() else elsewhere)
    return not missing or (renamable and len(missing) <= successors)
