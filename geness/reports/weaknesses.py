"""Where a task's proof is weak. The approval screen says it beforehand, and `verification.md` afterwards."""

from collections.abc import Iterator

from geness import runners
from geness.reports import source_trace
from geness_protocols.agreement.contract import Criterion
from geness_protocols.proof.check import CheckRun, checks_of
from geness_protocols.task.state import Task
from geness_protocols.value import listed
from geness_protocols.wording import tr


def of_contract(task: Task) -> Iterator[str]:
    contract = task.contract
    on_tests_alone = [criterion.name for criterion in contract.required if _rests_on_tests_alone(criterion)]
    if on_tests_alone:
        yield tr(
            "Tests only: no acting check runs the real program for {on_tests_alone}.",
            on_tests_alone=listed(on_tests_alone),
        )
    if task.profile.verify == "none":
        yield tr("No reviewer: the executed checks alone decide.")
    for command in task.opening.project_checks.not_run_by(contract):
        yield tr("The project has `{command}`, and this task doesn't run it.", command=command)
    if contract.execution.test_policy == "open":
        yield tr("The worker may change what the tests expect.")
    elif contract.execution.editable_tests:
        yield tr("The worker may edit {editable_tests}.", editable_tests=listed(contract.execution.editable_tests))
    imported = task.opening.imported
    if imported:
        unchecked = source_trace.unchecked(imported, contract)
        if unchecked:
            yield tr(
                "No required criterion checks these parts of the spec: {unchecked}.", unchecked=", ".join(unchecked)
            )
    elif task.ledger is None and not task.opening.short_path:
        yield tr("There was no interview.")


def _rests_on_tests_alone(criterion: Criterion) -> bool:
    is_observed = criterion.acting.required or criterion.manual is not None
    return criterion.mechanical is not None and not is_observed and criterion.baseline == "fails"


def of_survey(task: Task) -> Iterator[str]:
    """Yields what only running the checks could show."""
    planning = task.planning
    if planning.survey is None:
        return
    if planning.survey.sandbox is None:
        yield tr("No sandbox: the checks run unconfined.")
    if task.profile.impl == "command":
        yield tr("The worker is your own command, which runs unconfined.")
    for criterion in task.contract.required:
        keys = [check.key for check in checks_of(criterion, planning.plan)]
        runs = [planning.baselines[key] for key in keys if key in planning.baselines]
        for run in runs:
            yield from _missing_report(task, criterion, run)
            for denial in run.denials:
                yield tr(
                    "Before the change, the sandbox kept a check of {criterion} from {denial}.",
                    criterion=criterion.name,
                    denial=denial,
                )
        if runs and _was_never_seen_failing(task, criterion, runs):
            yield tr("{criterion} was never seen failing.", criterion=criterion.name)


def _missing_report(task: Task, criterion: Criterion, run: CheckRun) -> Iterator[str]:
    flags = [runner.flag for runner in runners.RUNNERS if runner.flag and runner.name in run.counted_by]
    is_static_guard = criterion.kind == "static" and criterion.baseline == "passes" and not run.runs_tests
    if flags:
        yield tr(
            "No per-test report for {criterion}, only counts. Add to its command: {flag}",
            criterion=criterion.name,
            flag=flags[0],
        )
    elif run.check.layer == "mechanical" and run.tests is None and not (task.writing_tests or is_static_guard):
        yield tr("No per-test report for {criterion}: its exit code and output decide.", criterion=criterion.name)


def _was_never_seen_failing(task: Task, criterion: Criterion, runs: list[CheckRun]) -> bool:
    """A criterion that runs tests is no such case, because a new test must fail on the old code."""
    if criterion.baseline == "passes" or task.writing_tests:
        return False
    return not any(run.failure_reason or run.runs_tests for run in runs)
