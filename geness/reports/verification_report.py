"""Gathers what `verification.md` says. It is written for the person who reviews the pull request."""

from collections.abc import Iterator
from typing import NamedTuple

from geness.documents.proof import Proof
from geness.documents.rendering import render
from geness.reports import source_trace, weaknesses
from geness.reports.exhibits import exhibits
from geness.reports.four_runs import four_runs
from geness.reports.runs_table import cell_text, rows_of
from geness_protocols.proof.check import Check, CheckRun, all_checks
from geness_protocols.proof.detecting import detecting_tests
from geness_protocols.proof.evidence import Observation, Review
from geness_protocols.proof.observations import observer_name
from geness_protocols.proof.verdict import Note, Verdict
from geness_protocols.task.state import Task
from geness_protocols.wording import tr, tr_noop

_MAX_CHANGES = 200
_MAX_ITEMS = 30
_ALWAYS_UNCHECKED = tr_noop(
    "A test that detects the change may still not test what was asked, and no rule finds every hard-coded answer."
)


class _CheckRow(NamedTuple):
    check: Check | None  # It is None in a row that goes on with the check above it.
    part: str
    criteria: str
    before: str
    now: str


def verification_text(task: Task, proof: Proof | None, diff_of_tests: str) -> str:
    verdict = task.run.verdict
    seen = task.run.observation
    if verdict is None or seen is None:
        return render("documents/verification.md", task=task, verdict=None)
    review = task.run.review
    if review and review.tree != verdict.tree:
        review = None
    detecting = detecting_tests(all_checks(task.contract, task.planning.plan), seen, task.planning.baselines)
    return render(
        "documents/verification.md",
        task=task,
        run=task.run,
        verdict=verdict,
        seen=seen,
        review=review,
        standing=_standing(task, verdict),
        title=_title(task),
        check_rows=list(_check_rows(task, seen)),
        reasons=_reasons(verdict),
        unmatched_tests=() if review and review.reply.matches_tests else detecting,
        other_detection=[note for note in verdict.notes_of("detection") if not _names_any(note, detecting)],
        exhibits=exhibits(task),
        overruled=overruled_with_no_note(task, verdict),
        diff_of_tests=diff_of_tests,
        not_checked=list(_not_checked(task, verdict, review)),
        traced=source_trace.trace_rows(task, verdict),
        sandbox=_sandbox(seen),
        most_changes=_MAX_CHANGES,
        most_items=_MAX_ITEMS,
        observer_name=observer_name,
        proof=proof,
    )


def _title(task: Task) -> str | None:
    """Returns the title, unless it is only the goal cut short."""
    title = task.opening.title
    if title.endswith("…") and " ".join(task.contract.goal.split()).startswith(title.rstrip("… ")):
        return None
    return title


def _check_rows(task: Task, seen: Observation) -> Iterator[_CheckRow]:
    """Each check appears once, however many criteria share it."""
    checks = all_checks(task.contract, task.planning.plan)
    for key in dict.fromkeys(check.key for check in checks):
        same = [check for check in checks if check.key == key]
        criteria = ", ".join(dict.fromkeys(check.owner for check in same))
        runs = seen.runs_of(key)
        tables = four_runs(seen.replace(runs=runs[:1]), task.planning.baselines)
        rows = rows_of(tables[0]) if tables else []
        if len(rows) < 2:
            yield _CheckRow(same[0], "", criteria, _shown(task.planning.baselines.get(key)), _shown(*runs[:1]))
            continue
        old, new = rows
        yield _CheckRow(same[0], tr(old.tests), criteria, cell_text(old.old_code), cell_text(old.new_code))
        yield _CheckRow(None, tr(new.tests), "", cell_text(new.old_code), cell_text(new.new_code))


def _shown(run: CheckRun | None = None) -> str:
    return tr("not run") if run is None else str(run)


def _reasons(verdict: Verdict) -> dict[str, str]:
    """Returns why each criterion doesn't pass, unless that is a finding, which the report lists by itself."""
    findings = tuple(str(finding) for finding in verdict.findings)
    failing = [result for result in verdict.criteria if result.verdict != "PASS"]
    return {result.id: result.reason for result in failing if not result.reason.startswith(findings)}


def _names_any(note: Note, tests: tuple[str, ...]) -> bool:
    return any(test in note.text for test in tests)


def overruled_with_no_note(task: Task, verdict: Verdict) -> list[str]:
    """Returns the overruled findings that were not raised again, and so have no note."""
    noted = [note.english or note.text for note in verdict.notes_of("accepted")]
    texts = {key: key.partition(": ")[2].rstrip(".") for key in task.run.overruled}
    return [key for key, text in texts.items() if not any(note.startswith(text) for note in noted)]


def _standing(task: Task, verdict: Verdict) -> str:
    if task.completed_at:
        return "COMPLETED"
    if task.run.ready:
        return "READY_TO_COMPLETE"
    if task.blocker:
        return "BLOCKED"
    return verdict.outcome


def _sandbox(seen: Observation) -> str | None:
    return next((run.sandbox for run in seen.runs if run.sandbox), None)


def _not_checked(task: Task, verdict: Verdict, review: Review | None) -> Iterator[str]:
    yield from weaknesses.of_contract(task)
    yield from weaknesses.of_survey(task)
    if review and review.reply.probes and not review.probes:
        yield tr("The reviewer's probes were not run, because they need a sandbox.")
    strength = task.run.strength
    for mutant in strength.survivors if strength else ():
        yield tr(
            "{path}:{line}: no test fails with {description}",
            path=mutant.path,
            line=mutant.line,
            description=mutant.description,
        )
    if strength and strength.left_out:
        yield strength.left_out
    for note in verdict.notes_of("not_checked", "unused", "not_run", "flaky", "not_compared"):
        yield str(note)
    yield tr(_ALWAYS_UNCHECKED)
