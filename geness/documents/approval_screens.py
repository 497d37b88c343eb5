"""What the user is shown before a decision, as rows of a label and a text."""

from collections.abc import Iterator

from geness.documents import weaknesses
from geness_protocols.amendment import difference
from geness_protocols.check import Check, checks_of
from geness_protocols.contract import Criterion
from geness_protocols.lifecycle import Pending, PendingKind
from geness_protocols.task import Task
from geness_protocols.value import listed

Row = tuple[str, str]

QUESTIONS: dict[PendingKind, str] = {
    "answers": "Are these your decisions?",
    "restatement": "Is this what you want?",
    "proposal": "Adopt this change to the contract?",
    "contract": "Approve this contract?",
    "plan": "Approve this plan?",
    "changes": "Accept exactly these changes?",
    "finding": "Overrule the reviewer?",
    "attempts": "Grant more attempts?",
    "snapshot": "Take a new snapshot?",
    "observation": "Record this observation?",
    "reopen": "Give up the failed run, and reopen the task?",
}


def _under(label: str, texts: Iterator[str] | list[str] | tuple[str, ...]) -> list[Row]:
    return [("" if position else label, text) for position, text in enumerate(texts)]


def _check(check: Check) -> Iterator[str]:
    if artifact := check.artifact:
        content = f' with "{artifact.contains}"' if artifact.contains else ""
        yield f"{artifact.path} exists{content}{f' with the hash {artifact.sha256}' if artifact.sha256 else ''}"
        return
    if check.service:
        yield f"$ {check.service.start}  (a service, ready by: {check.service.ready})"
    yield f"$ {check.command}  → {check.expect}"


def _criterion(criterion: Criterion) -> list[Row]:
    marks = ["optional"] * (not criterion.required) + ["a guard"] * (criterion.baseline == "passes")
    lines = [criterion.outcome + (f" ({', '.join(marks)})" if marks else "")]
    lines += [line for check in checks_of(criterion) for line in _check(check)]
    if procedure := criterion.acting.procedure:
        service = criterion.acting.service
        lines.append(f"to probe: {procedure}")
        lines += [f"$ {service.start}  (ready by: {service.ready})"] if service and not criterion.acting.command else []
    lines += [f"{criterion.manual.observer} observes: {criterion.manual.procedure}"] if criterion.manual else []
    return _under(criterion.name, lines)


def _permissions(task: Task) -> list[Row]:
    rules = task.contract.execution
    scope = ", ".join(rules.allowed_scope) + (
        f"; never {', '.join(rules.forbidden_scope)}" * bool(rules.forbidden_scope)
    )
    tests = rules.test_policy + f"; may edit {', '.join(rules.editable_tests)}" * bool(rules.editable_tests)
    granted = ["network"] * rules.network + [f"writing to {path}" for path in rules.writable]
    prepare = [("Prepare", f"$ {rules.prepare}  (with network)")] if rules.prepare else []
    return [
        ("Scope", scope),
        ("Tests", tests),
        ("Permits", ", ".join(granted) or "nothing beyond the project"),
        *prepare,
    ]


def _contract(task: Task) -> list[Row]:
    contract, spec, profile = task.contract, task.spec, task.profile
    if spec and spec.last_approved:
        return _under("Changed", difference(spec.last_approved, contract) or ("nothing since your last approval",))
    worker = "you" if task.by_hand else profile.impl
    advice = [p for p in (spec.proposals if spec else ()) if p.status == "open"]
    return [
        ("Goal", contract.goal),
        *(row for criterion in contract.acceptance_criteria for row in _criterion(criterion)),
        *_under("Constraints", contract.constraints),
        *_under("Not goals", contract.non_goals),
        *_permissions(task),
        *_under("Profile", [f"{profile.name}, built by {worker}", *filter(None, [task.opening.fallback])]),
        *_under("Weak proof", weaknesses.of_contract(task)),
        *_under("Advice", [f"{p.id}: {p.reason} (gee contract --adopt {p.id})" for p in advice]),
    ]


def _plan(task: Task) -> Iterator[Row]:
    planning = task.planning
    if planning.plan is None or planning.survey is None:
        return
    for number, step in enumerate(planning.plan.in_order, 1):
        marks = ", ".join([*step.criteria, *["DESTRUCTIVE"] * step.destructive, *["EXTERNAL"] * step.external])
        yield f"Step {number}", f"{step.title} ({marks})"
    yield from _under("Probes", [f"{p.criterion}: $ {p.command}  → {p.expect}" for p in planning.plan.probes])
    yield from _under("Today", [f"{run.check.owner}: {run}" for run in planning.survey.observation.runs])
    yield from _under("Scope", [f"{glob} matches no file yet" for glob in planning.survey.empty_scope])
    yield from _under("Harness", [", ".join(planning.survey.harness)] if planning.survey.harness else [])
    yield from _under("Freezes", _protected_changes(task))
    yield from _under("Your edits", [f"{listed(planning.survey.dirty)}: kept"] if planning.survey.dirty else [])
    yield from _under("Lessons", [lesson.actual_rule for lesson in planning.lessons])
    yield from _under("Weak proof", weaknesses.of_survey(task))


def _protected_changes(task: Task) -> list[str]:
    seen = task.run.observation or (task.planning.survey and task.planning.survey.observation)
    changes = [c for c in (seen.changes if seen else ()) if not c.settled and c.kind not in ("source", "lockfile")]
    return [f"{change.path}, which was {change.how} since the last snapshot" for change in changes]


def screen(task: Task, pending: Pending) -> list[Row]:
    return [*_rows(task, pending), ("Digest", pending.digest)]


def _rows(task: Task, pending: Pending) -> list[Row]:
    ledger, verdict = task.ledger, task.run.verdict
    match pending.kind:
        case "answers" if ledger:
            rows = []
            for entry in ledger.unconfirmed:
                asked, refined = ledger.question(entry.question or ""), entry.refinement
                more = (
                    [refined.reasoning, *refined.constraints, *(f"not: {x}" for x in refined.out_of_scope)]
                    if refined
                    else []
                )
                rows += _under(
                    entry.id, [*([asked.text] if asked else []), f"→ {entry.statement}", *filter(None, more)]
                )
            return rows
        case "restatement" if ledger:
            return [("In short", ledger.restatement or "")]
        case "proposal" if task.spec:
            proposal = next(each for each in task.spec.proposals if each.id == pending.subject)
            return [(proposal.id, proposal.reason), *_under("Change", [str(edit) for edit in proposal.edits])]
        case "contract":
            return _contract(task)
        case "plan":
            return list(_plan(task))
        case "changes" if verdict:
            return _under("Changes", [str(violation) for violation in verdict.violations])
        case "finding" if verdict:
            return _under("Findings", [str(finding) for finding in verdict.findings])
        case "attempts":
            return [("Attempts", f"{len(task.run.attempts)} made, {pending.subject} more asked for")]
        case "snapshot":
            told = "The tree as it is now becomes the starting point, and its tests are frozen as they are."
            return [("Snapshot", told), *_under("Freezes", _protected_changes(task))]
        case "observation":
            return _criterion(next(c for c in task.contract.acceptance_criteria if c.name == pending.subject))
    return [("Reopen", "The work stays. The snapshot and the baselines are taken anew.")]
