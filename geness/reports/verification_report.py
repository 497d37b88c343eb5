"""Gathers what `verification.md` says. It is written for the person who reviews the pull request."""

from collections.abc import Iterator

from geness.documents.proof import Proof
from geness.documents.rendering import render
from geness.reports import source_trace, weaknesses
from geness.reports.four_runs import four_runs, markdown_table
from geness_protocols.proof.check import checks_of
from geness_protocols.proof.evidence import Observation, Review
from geness_protocols.proof.verdict import Verdict
from geness_protocols.task.state import Task

_MAX_CHANGES = 200
_MAX_ITEMS = 30
_ALWAYS_UNCHECKED = (
    "A test that detects the change may still not test what was asked, and no rule finds every hard-coded answer."
)


def verification_text(task: Task, proof: Proof | None, diff_of_tests: str) -> str:
    verdict = task.run.verdict
    seen = task.run.observation
    if verdict is None or seen is None:
        return render("documents/verification.md", task=task, verdict=None)
    review = task.run.review
    if review and review.tree != verdict.tree:
        review = None
    return render(
        "documents/verification.md",
        task=task,
        run=task.run,
        verdict=verdict,
        seen=seen,
        review=review,
        standing=_standing(task, verdict),
        tables=[markdown_table(runs) for runs in four_runs(seen, task.planning.baselines)],
        diff_of_tests=diff_of_tests,
        not_checked=list(_not_checked(task, verdict, review)),
        traced=source_trace.trace_rows(task, verdict),
        sandbox=_sandbox(seen),
        checks_of=checks_of,
        most_changes=_MAX_CHANGES,
        most_items=_MAX_ITEMS,
        proof=proof,
    )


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
        yield "The reviewer's probes were not run, because they need a sandbox."
    strength = task.run.strength
    if strength and strength.left_out:
        yield strength.left_out
    for note in verdict.notes_of("not_checked", "unused", "not_run", "flaky", "not_compared"):
        yield str(note)
    yield _ALWAYS_UNCHECKED
