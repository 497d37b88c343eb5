"""What the checks must show on the untouched tree, and the corrected contract when they don't."""

from collections.abc import Iterator

from geness import runners
from geness_protocols.amendment import Edit, Proposal, edit
from geness_protocols.check import CheckRun, checks_of
from geness_protocols.contract import Criterion
from geness_protocols.effects import TakeSnapshot
from geness_protocols.evidence import Survey
from geness_protocols.scope import example, matches
from geness_protocols.task import Task
from geness_protocols.value import listed

Hold = tuple[str, tuple[Edit, ...]]


def baselines(task: Task, survey: Survey) -> dict[str, CheckRun]:
    """Once work has begun, an unchanged check keeps its baseline. A renewed snapshot renews only its report."""
    fresh = {run.check.key: run for run in survey.observation.runs}
    kept = task.planning.baselines if task.run.snapshot else {}
    if isinstance(task.awaiting, TakeSnapshot) and task.awaiting.renew:
        kept = {key: run.replace(report=fresh[key].report) if key in fresh else run for key, run in kept.items()}
    return fresh | kept


def judge(task: Task, survey: Survey, runs: dict[str, CheckRun]) -> tuple[tuple[str, ...], tuple[Proposal, ...]]:
    found = list(_holds(task, survey, runs))
    corrections = {edits: reason for reason, edits in found if edits}
    proposals = tuple(
        Proposal(id=f"P-{number:03}", reason=reason, edits=edits, holds=True)
        for number, (edits, reason) in enumerate(corrections.items(), 1)
    )
    return tuple(reason for reason, _ in found), proposals


def _holds(task: Task, survey: Survey, runs: dict[str, CheckRun]) -> Iterator[Hold]:
    seen = survey.observation
    if seen.prepare_failure:
        yield f"execution.prepare failed: {seen.prepare_failure}", ()
        return
    if seen.edited_by_checks:
        yield (f"A check edits {listed(seen.edited_by_checks)}, which would void its result. Make it only look.", ())
    plan = task.planning.plan if task.planning.digest else None
    own = {
        criterion: [runs[check.key] for check in checks_of(criterion, plan) if check.required and check.key in runs]
        for criterion in task.contract.required
    }
    something_fails = any(run.failure_reason for c, found in own.items() if c.baseline == "fails" for run in found)
    for criterion, found in own.items():
        if hold := _hold(task, criterion, found, something_fails):
            yield hold


def _hold(task: Task, criterion: Criterion, runs: list[CheckRun], something_fails: bool) -> Hold | None:
    name, policy = criterion.name, task.execution.test_policy
    for run in runs:
        if run.ending == "service_foreign" or (run.ending == "missing" and not _to_be_created(task, run)):
            remedy = " Install it, or have execution.prepare do so." if run.ending == "missing" else ""
            return f"{name}: `{run.check.command}` {run.failure_reason}.{remedy} See `gee evidence {run.evidence}`.", ()
        if run.no_tests and policy == "frozen" and run.check.expect.exit_code == 0:
            return (f"{name}: `{run.check.command}` finds no test yet, and frozen tests must exist.", _test_first(task))
    if task.run.snapshot:
        return None  # Work has begun. The approval screen shows what was never seen failing.
    failed = next((run for run in runs if run.failure_reason and not (run.no_tests and policy != "frozen")), None)
    if criterion.baseline == "passes":
        if failed and failed.ending == "timeout":
            return f"{name} is a guard, but `{failed.check.command}` timed out. Raise its timeout_seconds.", ()
        reason = f"{name} is a guard, but it is already broken: {failed.failure_reason if failed else ''}."
        return (reason, (edit(f"{name}.baseline", "fails"),)) if failed else None
    unprobed = criterion.acting.procedure and not any(run.check.layer == "acting" for run in runs)
    if any(run.failure_reason for run in runs) or not runs or criterion.manual or unprobed:
        return None
    if policy == "test-first" and criterion.mechanical:
        return None  # It is judged once the new tests are written.
    needs_tests = any(run.runs_tests for run in runs) and not something_fails
    correction = _test_first(task) if needs_tests else (edit(f"{name}.baseline", "passes"),)
    return f"{name} already passes, so it would prove nothing about the change.", correction


def _to_be_created(task: Task, run: CheckRun) -> bool:
    """A missing program is fine if it is a file in scope, or if `prepare` may come to install it."""
    rules = task.execution
    installable = rules.prepare is not None and any(rules.allows(example(name[3:])) for name in runners.MANIFESTS)
    return installable or run.names_own_file


def _test_first(task: Task) -> tuple[Edit, ...]:
    scope = task.contract.execution.allowed_scope
    reaches_tests = any(matches(example(glob), runners.TESTS) or glob in ("**", ".", "tests", "test") for glob in scope)
    wider = () if reaches_tests else (edit("execution.allowed_scope", [*scope, "tests/**", "test/**"]),)
    return edit("execution.test_policy", "test-first"), *wider
