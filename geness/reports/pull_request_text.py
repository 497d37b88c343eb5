"""The description of a pull request. It is short, since `verification.md` and the proof's own answer have the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from geness.documents.rendering import render
from geness.reports import proof_answer, weaknesses
from geness.reports.answer import Answer, BehaviorData, ExampleData, RunsData
from geness.reports.four_runs import four_runs, markdown_table
from geness.reports.verification_report import overruled_with_no_note
from geness_protocols.task.state import Task
from geness_protocols.value import listed
from geness_protocols.wording import tr

_MOST_ITEMS = 4
_MOST_EXAMPLES = 3
_MOST_TABLES = 3
_UNCHECKED_SUBJECTS = ("not checked", "not run", "known failure", "flaky", "sandbox", "unnoticed", "review")


class Picture(NamedTuple):
    """The addresses of a picture from before and after the change."""

    name: str
    before: str | None
    after: str | None


@dataclass
class Description:
    """All of it is plain text, which the template escapes."""

    holds: bool
    verdict: str
    title: str = ""
    why: list[str] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)
    decisions: list[str] = field(default_factory=list)
    runs: list[RunsData] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    waived: list[str] = field(default_factory=list)
    shown_by: list[str] = field(default_factory=list)
    tests_by_outcome: dict[str, tuple[str, ...]] = field(default_factory=dict)
    pictures: list[Picture] = field(default_factory=list)
    examples: list[ExampleData] = field(default_factory=list)
    worth_a_look: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    report: str | None = None  # The path of the task's `verification.md`.

    def say_that_more_changed(self, paths: Sequence[str]) -> None:
        self.holds = False
        self.verdict = tr("Not proved as it is now: no task verified the current {paths}.", paths=listed(paths))


def of_proof(answer: Answer) -> Description:
    """Describes the answer of `gee prove` or `gee check`."""
    lines = answer.get("checks", [])

    def reasons(*subjects: str) -> list[str]:
        return [line["reason"] for line in lines if line["subject"] in subjects and line["verdict"] != "FAIL"]

    holds = answer["decision"] == "CLEAR"
    by_contract = tr("Proved: the tasks' checks pass.") if holds else tr("Not proved: `gee check` fails.")
    return Description(
        holds=holds,
        verdict=answer.get("summary", by_contract),
        runs=answer.get("runs", []),
        failures=[line["reason"] for line in proof_answer.failures_among(lines)],
        waived=reasons("waived", "accepted"),
        shown_by=reasons("detection"),
        examples=_examples(answer.get("behavior", [])),
        worth_a_look=reasons("worth a look"),
        not_checked=reasons(*_UNCHECKED_SUBJECTS),
    )


def of_task(task: Task) -> Description:
    verdict = task.run.verdict
    seen = task.run.observation
    assert verdict and seen
    contract = task.contract
    passing = [result for result in verdict.criteria if result.verdict == "PASS"]
    outcomes = {criterion.name: criterion.outcome for criterion in contract.required}
    failures = [*map(str, verdict.violations), *map(str, verdict.findings)]
    for result in verdict.criteria:
        if result.verdict != "PASS" and result.id in outcomes:
            failures.append(f"{outcomes[result.id]}: {result.reason}")
    standing = tr(
        "Not proved: the task is not completed, and {passing} of {criteria} criteria pass.",
        passing=len(passing),
        criteria=len(verdict.criteria),
    )
    if task.completed_at:
        standing = tr(
            "Proved: {passing} of {criteria} criteria pass.", passing=len(passing), criteria=len(verdict.criteria)
        )
    unchecked = verdict.notes_of("not_checked", "unused", "not_run", "flaky", "known_failure")
    tests = {outcomes[result.id]: result.tests for result in passing if result.tests and result.id in outcomes}
    remarks = task.run.review.reply.remarks if task.run.review and task.run.review.tree == verdict.tree else ()
    return Description(
        holds=bool(task.completed_at),
        verdict=standing,
        title=task.opening.title,
        why=[] if contract.goal == task.opening.title else [contract.goal],
        decisions=[decision.text for decision in contract.decisions],
        runs=four_runs(seen, task.planning.baselines),
        failures=failures,
        waived=[*map(str, verdict.notes_of("accepted", "waived")), *overruled_with_no_note(task, verdict)],
        shown_by=[] if tests else [note.text for note in verdict.notes_of("detection")],
        tests_by_outcome=tests,
        examples=_examples(proof_answer.behavior_of(seen)),
        worth_a_look=[*map(str, remarks), *map(str, verdict.notes_of("tested_literal", "test_setup", "loosened"))],
        not_checked=[*map(str, unchecked), *weaknesses.of_contract(task), *weaknesses.of_survey(task)],
        report=f"{task.folder}/verification.md",
    )


def _examples(functions: Sequence[BehaviorData]) -> list[ExampleData]:
    """Takes the first example of every function before the second of any."""
    ranked = [(rank, example) for function in functions for rank, example in enumerate(function["examples"])]
    return [example for _, example in sorted(ranked, key=lambda pair: pair[0])[:_MOST_EXAMPLES]]


def markdown(description: Description) -> str:
    tables = [markdown_table(runs) for runs in description.runs[:_MOST_TABLES]]
    return render("documents/pull_request.md", it=description, tables=tables, most=_MOST_ITEMS)
