"""Where a task's proof is weak. The approval screen says it before, and `verification.md` after."""

from collections.abc import Iterator

from geness import runners
from geness_protocols.check import checks_of
from geness_protocols.task import Task
from geness_protocols.value import listed


def of_contract(task: Task) -> Iterator[str]:
    contract = task.contract
    unobserved = [c.name for c in contract.required if c.mechanical and not (c.acting.required or c.manual)]
    if unobserved:
        yield f"Tests only: no acting check observes {listed(unobserved)}."
    if task.profile.verify == "none":
        yield "No reviewer: the executed checks alone decide."
    if contract.execution.test_policy == "open":
        yield "The worker may edit the tests."
    elif contract.execution.editable_tests:
        yield f"The worker may edit {listed(contract.execution.editable_tests)}."
    if task.ledger is None:
        yield "There was no interview."


def of_survey(task: Task) -> Iterator[str]:
    """What only running the checks could show."""
    planning = task.planning
    if planning.survey is None:
        return
    if planning.survey.sandbox is None:
        yield "No sandbox: the checks run unconfined."
    if task.profile.impl == "command":
        yield "The worker is your own command, which runs unconfined."
    for criterion in task.contract.required:
        runs = [planning.baselines[c.key] for c in checks_of(criterion, planning.plan) if c.key in planning.baselines]
        for run in runs:
            flags = [runner.flag for runner in runners.RUNNERS if runner.flag and runner.name in run.counted_by]
            if flags:
                yield f"No per-test report for {criterion.name}, only counts. Add to its command: {flags[0]}"
            elif run.check.layer == "mechanical" and run.tests is None and not task.writing_tests:
                yield f"No per-test report for {criterion.name}: its exit code and output decide."
        if (
            criterion.baseline == "fails"
            and runs
            and not any(r.failure_reason for r in runs)
            and not task.writing_tests
        ):
            yield f"{criterion.name} was never seen failing."
