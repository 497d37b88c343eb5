"""What the checks must show on the untouched tree, and the corrected contract when they don't."""

from collections.abc import Iterator
from dataclasses import dataclass

from geness_protocols.agreement.amendment import Edit, Proposal, edit
from geness_protocols.agreement.contract import Acting, Criterion
from geness_protocols.proof.check import CheckRun, Denial, checks_of
from geness_protocols.proof.evidence import Survey
from geness_protocols.task.effects import TakeSnapshot
from geness_protocols.task.state import Task
from geness_protocols.value import listed
from geness_protocols.wording import tr

_PERMISSIONS = ("execution.network", "execution.writable")


@dataclass(frozen=True)
class Objection:
    """A reason why planning can't go on, with the edits to the contract that would remove it."""

    reason: str
    correction: tuple[Edit, ...] = ()


def baselines(task: Task, survey: Survey) -> dict[str, CheckRun]:
    """Once work has begun, an unchanged check keeps its baseline. A renewed snapshot renews only its report."""
    fresh = {run.check.key: run for run in survey.observation.runs}
    if task.run.snapshot is None:
        return fresh
    renews = isinstance(task.awaiting, TakeSnapshot) and task.awaiting.renew
    kept = {}
    for key, run in task.planning.baselines.items():
        if renews and key in fresh:
            run = run.replace(report=fresh[key].report)
        kept[key] = run
    return fresh | kept


def objections(task: Task, survey: Survey, runs: dict[str, CheckRun]) -> list[Objection]:
    return list(_objections(task, survey, runs))


def declined(task: Task) -> tuple[Proposal, ...]:
    """Returns the offers of `network` or `writable` that the user turned down. They are kept, and not made again."""
    kept: list[Proposal] = []
    for proposal in task.spec.proposals if task.spec else ():
        if proposal.status == "rejected" and any(each.path in _PERMISSIONS for each in proposal.edits):
            kept.append(proposal.replace(id=f"D-{len(kept) + 1:03}"))
    return tuple(kept)


def corrections(found: list[Objection]) -> tuple[Proposal, ...]:
    """Returns one proposal with all the corrections, so that they cost the user one question."""
    correctable = [objection for objection in found if objection.correction]
    if not correctable:
        return ()
    edits: list[Edit] = []
    for objection in correctable:
        edits.extend(each for each in objection.correction if each not in edits)
    reason = " ".join(objection.reason for objection in correctable)
    return (Proposal(id="P-001", reason=reason, edits=tuple(edits), holds=True),)


def _objections(task: Task, survey: Survey, runs: dict[str, CheckRun]) -> Iterator[Objection]:
    seen = survey.observation
    if seen.prepare_failure:
        yield Objection(tr("execution.prepare failed: {prepare_failure}", prepare_failure=seen.prepare_failure))
        return
    if seen.foreign_import:
        yield Objection(
            tr(
                "The checks import {foreign_import}, which lies in another checkout of this project, so they would not"
                " test this one. Give this checkout an environment of its own, or install it in place of the other.",
                foreign_import=seen.foreign_import,
            )
        )
        return
    if seen.edited_by_checks:
        yield Objection(
            tr(
                "A check edits {edited_by_checks}, so its result would not count. Make it only read.",
                edited_by_checks=listed(seen.edited_by_checks),
            )
        )
    for fact in survey.stale_facts:
        standing = [each for each in task.contract.context.verified_facts if each not in survey.stale_facts]
        reason = tr("The contract relies on a fact that its file no longer shows: {fact}.", fact=fact)
        yield Objection(reason, (edit("context.verified_facts", standing),))
    stopped: list[CheckRun] = []
    for criterion in task.contract.required:
        checks = [check for check in checks_of(criterion, task.current_plan) if check.required]
        own_runs = [runs[check.key] for check in checks if check.key in runs]
        own_stopped = [run for run in own_runs if _is_stopped_by_the_sandbox(task, run)]
        stopped.extend(own_stopped)
        objection = (
            _cannot_run(task, survey, criterion, own_runs)
            or _wrong_baseline(task, survey, criterion, own_runs)
            or _does_not_act(criterion, own_runs)
        )
        if objection and not own_stopped:
            yield objection
    if stopped:
        yield _ask_for_permissions(task, stopped)


def _is_stopped_by_the_sandbox(task: Task, run: CheckRun) -> bool:
    """Even in a guard, such a test is no known failure: the change could break it unseen."""
    return any(_needs_permission(task, denial) for denial in run.denials)


def _needs_permission(task: Task, denial: Denial) -> bool:
    """Whether a field of the contract would allow it, which the user has neither granted nor turned down."""
    if any(each.path == f"execution.{denial.needs}" for proposal in declined(task) for each in proposal.edits):
        return False
    if denial.needs == "network":
        return not task.execution.network
    return denial.folder is not None and denial.folder not in task.execution.writable


def _ask_for_permissions(task: Task, stopped: list[CheckRun]) -> Objection:
    """Only the checks' own output blames the sandbox, so the user can turn the offer down and go on."""
    denials: dict[str | None, Denial] = {}
    for run in stopped:
        for denial in run.denials:
            if _needs_permission(task, denial):
                denials.setdefault(denial.folder, denial)
    edits = []
    if any(denial.needs == "network" for denial in denials.values()):
        edits.append(edit("execution.network", True))
    folders = [folder for folder in denials if folder]
    if folders:
        edits.append(edit("execution.writable", [*task.contract.execution.writable, *folders]))
    commands = listed(list(dict.fromkeys(f"`{run.check.command}`" for run in stopped)))
    denied = tr(" and from ").join(str(denial) for denial in denials.values())
    reason = tr(
        "The sandbox ({sandbox}) kept {commands} from {denied}. If that is a fault of the code, which the task is to"
        " fix, run `gee reject` and then `gee plan`.",
        sandbox=stopped[0].sandbox,
        commands=commands,
        denied=denied,
    )
    return Objection(reason, tuple(edits))


def _cannot_run(task: Task, survey: Survey, criterion: Criterion, runs: list[CheckRun]) -> Objection | None:
    # A missing program is fine if it is a file in scope, or if `prepare` may come to install it.
    may_be_installed = task.execution.prepare is not None and survey.manifest_in_scope
    for run in runs:
        what = f"{criterion.name}: `{run.check.command}`"
        evidence = tr("See `gee evidence {evidence}`.", evidence=run.evidence)
        if run.ending == "service_foreign":
            return Objection(f"{what} {run.failure_reason}. {evidence}")
        if run.ending == "missing" and not (may_be_installed or run.names_own_file):
            return Objection(
                tr(
                    "{what} {failure_reason}. Install it, or have execution.prepare do so. {evidence}",
                    what=what,
                    failure_reason=run.failure_reason,
                    evidence=evidence,
                )
            )
        if run.no_tests and run.check.expect.exit_code == 0 and not survey.tests_in_scope:
            reason = tr("{what} finds no test yet, and the scope lets no test be added.", what=what)
            return Objection(reason, _scope_with_tests(task, survey))
    return None


def _does_not_act(criterion: Criterion, runs: list[CheckRun]) -> Objection | None:
    """An acting check must use the real program and, unless it is a guard, tell the new code from the old."""
    name = criterion.name
    acting = [run for run in runs if run.check.layer == "acting"]
    if not acting or not criterion.acting.required:
        return None
    command = acting[0].check.command
    if all(run.only_runs_tests for run in acting):
        return Objection(
            tr(
                "{name}: the acting check `{command}` only runs the tests. Have it use the real program, as users"
                " would. Say so with `gee amend`, or edit spec.md.",
                name=name,
                command=command,
            )
        )
    if criterion.baseline == "fails" and all(run.failure_reason is None for run in acting):
        return Objection(
            tr(
                "{name}: the acting check `{command}` passes without the change, so it would show nothing. Have it"
                " expect something that only the change brings, with `gee amend` or in spec.md. As it is, it can only"
                " be a guard.",
                name=name,
                command=command,
            ),
            _acting_check_as_a_guard(criterion),
        )
    return None


def _acting_check_as_a_guard(criterion: Criterion) -> tuple[Edit, ...]:
    """Moves the check to a criterion of its own. The first one then rests on its tests, and the report says so."""
    name = criterion.name
    if not criterion.acting.is_runnable or not criterion.replace(acting=Acting()).has_check:
        return ()
    guard = {
        "outcome": tr("The acting check of {name} still passes", name=name),
        "baseline": "passes",
        "acting": criterion.acting.model_dump(mode="json", exclude_defaults=True),
    }
    return (edit(f"{name}.acting", None), edit(f"{name}.kind", None), edit(f"{name[:34]}-guard", guard))


def _wrong_baseline(task: Task, survey: Survey, criterion: Criterion, runs: list[CheckRun]) -> Objection | None:
    if task.run.snapshot:
        return None  # Work has begun. The approval screen shows what was never seen failing.
    if criterion.baseline == "passes":
        return _broken_guard(criterion, runs)
    awaits_probes = criterion.acting.procedure and not any(run.check.layer == "acting" for run in runs)
    if not runs or any(run.failure_reason for run in runs) or criterion.manual or awaits_probes:
        return None
    if task.execution.test_policy == "test-first" and criterion.mechanical:
        return None  # It is judged once the new tests are written.
    reason = tr("{criterion} already passes, so it would prove nothing about the change.", criterion=criterion.name)
    if not any(run.runs_tests for run in runs):
        return Objection(reason, (edit(f"{criterion.name}.baseline", "passes"),))
    if survey.tests_in_scope:
        return None  # The work must add a test that fails without it.
    if _something_fails(task, survey):
        return Objection(reason, (edit(f"{criterion.name}.baseline", "passes"),))
    return Objection(tr("{reason} The scope lets no test be added.", reason=reason), _scope_with_tests(task, survey))


def _broken_guard(criterion: Criterion, runs: list[CheckRun]) -> Objection | None:
    """A suite with some failing tests still guards the others, if its report names them."""
    for run in runs:
        guards_the_rest = bool(run.failing_tests) and run.can_guard
        if run.failure_reason is None or run.no_tests or guards_the_rest:
            continue
        if run.ending == "timeout":
            return Objection(
                tr(
                    "{criterion} is a guard, but `{command}` timed out. Raise its timeout_seconds.",
                    criterion=criterion.name,
                    command=run.check.command,
                )
            )
        reason = tr(
            "{criterion} is a guard, but it is already broken: {failure_reason}.",
            criterion=criterion.name,
            failure_reason=run.failure_reason,
        )
        return Objection(reason, (edit(f"{criterion.name}.baseline", "fails"),))
    return None


def _something_fails(task: Task, survey: Survey) -> bool:
    """Whether some other criterion will show the change."""
    should_fail = {criterion.name for criterion in task.contract.required if criterion.baseline == "fails"}
    return any(run.failure_reason for run in survey.observation.runs if run.check.owner in should_fail)


def _scope_with_tests(task: Task, survey: Survey) -> tuple[Edit, ...]:
    scope = task.contract.execution.allowed_scope
    wider = [*scope, *(glob for glob in survey.test_folders if glob not in scope)]
    if len(wider) == len(scope):
        return ()  # The tests are in scope, and forbidden too.
    return (edit("execution.allowed_scope", wider),)
