"""`gee check` repeats the proofs of completed tasks, from the repository alone."""

import asyncio
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from geness.commands.task_lookup import Root
from geness.documents.completed_tasks import (
    TASKS_FOLDER,
    CompletedTask,
    find_folder,
    read_completed,
    replacing_tasks,
    task_folders,
    task_id_of,
)
from geness.documents.configs import project_config, user_config
from geness.documents.contract_wording import wording_of
from geness.documents.retirement import RETIRED, read_retirement
from geness.problem import EffectBlocked, Problem
from geness.process.scratch import temporary_folder_async
from geness.project.identity import find_root
from geness.proof.proving import Proved, Prover, TreePair
from geness.reports import proof_answer
from geness.reports.answer import Answer, CheckLineData, Sections
from geness.reports.check_formats import CheckFormat, formatted
from geness.tree import git
from geness.tree.file_names import stored_names
from geness_protocols.proof.policy import CriterionPolicy, History, Policy
from geness_protocols.proof.verdict import ProofRow, Result
from geness_protocols.task.lifecycle import Code
from geness_protocols.value import listed, normal
from geness_protocols.wording import tr

_MAX_REASONS = 5
# These begin the sentence that widens a scope. It is part of a command, so it must not become a translated message.
_ALLOWING_WORDS = ("also", "allow")


@dataclass
class _Findings:
    lines: list[CheckLineData] = field(default_factory=list)
    sections: Sections = field(default_factory=Sections)
    warnings: list[str] = field(default_factory=list)
    out_of_scope: list[str] = field(default_factory=list)
    failure_output: str | None = None

    def add(self, task: str, subject: str, verdict: Result, reason: str) -> None:
        self.lines.append(CheckLineData(task=task, subject=subject, verdict=verdict, reason=reason))


def check(given_root: Root, base: str | None, form: CheckFormat = "table", names: Sequence[str] = ()) -> Answer:
    """With `base`, only the tasks since then are checked, and the whole change since then is held to their
    contracts.
    """
    root = find_root(given_root)
    folders = list(dict.fromkeys(find_folder(root, name) for name in names)) or task_folders(root)
    commit = None
    if base is not None:
        commit = git.merge_base(root, base)
        if not names:
            folders = _changed_since(root, commit, folders)
    found = _Findings()
    tasks = _tasks_to_run(root, folders, commit, found)
    groups = [[task] for task in tasks]
    if commit and tasks:
        groups = [tasks]
    later = replacing_tasks(root)
    try:
        for group in groups:
            asyncio.run(_check_together(root, group, later, commit, found))
    except EffectBlocked as blocked:
        raise Problem(Code.CHECK_FAILED, blocked.reason) from None
    if not found.lines:
        found.warnings.append(tr("No completed task was found, so nothing was proved. `gee prove` needs no task."))
    return _answer(found, form, base, names)


def completed_since(root: Path, base: str) -> list[CompletedTask]:
    """Returns the completed tasks that a branch adds or changes, the oldest first."""
    commit = git.merge_base(root, base)
    return _tasks_to_run(root, _changed_since(root, commit, task_folders(root)), commit, _Findings())


def adds_a_task(root: Path, base: str) -> bool:
    """Whether `check` has anything to judge since `base`. A task whose documents don't agree counts too."""
    commit = git.merge_base(root, base)
    found = _Findings()
    tasks = _tasks_to_run(root, _changed_since(root, commit, task_folders(root)), commit, found)
    return bool(tasks or proof_answer.failures_among(found.lines))


def _changed_since(root: Path, commit: str, folders: list[Path]) -> list[Path]:
    names = git.names(root, "diff", "--name-only", "--relative", "--no-renames", commit, "--", TASKS_FOLDER)
    names += git.names(root, "ls-files", "--others", "--", TASKS_FOLDER)
    changed = {normal(name).removeprefix(f"{TASKS_FOLDER}/").partition("/")[0] for name in stored_names(names)}
    return [folder for folder in folders if normal(folder.name) in changed]


def _tasks_to_run(root: Path, folders: list[Path], commit: str | None, found: _Findings) -> list[CompletedTask]:
    """Returns the completed tasks that are not retired, the oldest first, and reports on the others."""
    tasks = []
    for folder in folders:
        try:
            retirement = read_retirement(root, folder)
            if retirement and (commit is None or _was_merged(root, commit, folder)):
                found.add(folder.name, "retired", "NOT_RUN", retirement.note)
                continue
            task = read_completed(root, folder)
        except Problem as problem:
            found.add(folder.name, "digests", "FAIL", problem.reasons[0])
            continue
        if retirement:
            reason = tr(
                "A pull request can't retire its own task. Delete its {retired}, or change it with `gee amend`.",
                retired=RETIRED,
            )
            found.add(folder.name, "retired", "FAIL", reason)
        if task is None:
            found.warnings.append(tr("{folder} is not completed, so it was not checked.", folder=folder.name))
        else:
            tasks.append(task)
    return sorted(tasks, key=lambda task: (task.proof.completed_at, task.id))


def _was_merged(root: Path, commit: str, folder: Path) -> bool:
    """Whether the base already holds the task's proof."""
    report = f"{commit}:./{folder.relative_to(root)}/verification.md"
    return git.ask(root, "cat-file", "-e", report) is not None


def _policy(root: Path, tasks: list[CompletedTask], later: list[CompletedTask]) -> Policy:
    """Returns one policy for all the tasks. Nobody can observe a criterion here, and nobody reviews the change."""
    criteria = []
    for task in tasks:
        for criterion in task.criteria:
            if task.replacement_of(criterion, later):
                continue
            # A person saw that the change works, so no test needs to detect it.
            baseline = "passes" if criterion.observer else criterion.baseline
            name = f"{task.id} {criterion.id}"
            if criterion.required_checks:
                criteria.append(
                    criterion.replace(id=name, observer=None, baseline=baseline, checks=criterion.required_checks)
                )
    project = project_config(root)
    rules = tuple(project.tighten(task.contract.execution) for task in tasks)
    return Policy(criteria=tuple(criteria), rules=rules, needs_change=False)


def _history(tasks: list[CompletedTask], has_base: bool) -> History:
    history = History()
    for task in tasks:
        proof = task.proof
        history = history.replace(
            accepted=history.accepted + proof.accepted, overruled=history.overruled + proof.overruled
        )
        if not has_base:
            history = history.replace(passed_at_completion=proof.tests, failed_at_completion=proof.known_failures)
    return history


async def _check_together(
    root: Path, tasks: list[CompletedTask], later: list[CompletedTask], commit: str | None, found: _Findings
) -> None:
    """Runs each distinct check of these tasks once. The rows about the change as a whole go under the newest task."""
    policy = _policy(root, tasks, later)
    wording = "\n".join(wording_of(task.contract) for task in tasks)
    prover = Prover(policy, user_config(), _history(tasks, bool(commit)), wording, in_place=True)
    async with temporary_folder_async() as folder:
        proved = await prover.prove(await asyncio.to_thread(TreePair.of_commit, root, folder, commit))
    rows = proved.result.rows
    found.failure_output = found.failure_output or proof_answer.shown_output(proved)
    for task in tasks:
        found.add(task.name, "digests", "PASS", tr("as recorded"))
        if proved.seen.prepare_failure:
            found.add(task.name, "prepare", "FAIL", proved.seen.prepare_failure)
            continue
        for criterion in task.criteria:
            _add_criterion(found, task, criterion, rows, task.replacement_of(criterion, later))
    about_the_change = [row for row in rows if row.criterion is None and (commit or row.fails)]
    found.lines.extend(proof_answer.line_of(row, tasks[-1].name) for row in about_the_change)
    if commit:
        _add_later_edits(found, tasks, policy, proved)
        found.out_of_scope.extend(row.path for row in rows if row.subject == "scope" and row.path)
        found.sections.update(proof_answer.sections_of(proved))


def _add_criterion(
    found: _Findings, task: CompletedTask, criterion: CriterionPolicy, rows: Sequence[ProofRow], replacement: str | None
) -> None:
    if replacement:
        found.add(
            task.name, f"{criterion.id} amended", "NOT_RUN", tr("replaced in {replacement}", replacement=replacement)
        )
        return
    for row in rows:
        if row.criterion == f"{task.id} {criterion.id}":
            found.add(task.name, f"{criterion.id} {row.subject}", row.verdict, row.reason)
    if criterion.observer:
        found.add(task.name, f"{criterion.id} manual", "NOT_RUN", tr("only a person can observe it"))


def _add_later_edits(found: _Findings, tasks: list[CompletedTask], policy: Policy, proved: Proved) -> None:
    changed_since = []
    for change in proved.seen.changes:
        is_source_edit = change.kind == "source" and (change.edits_code or not change.analysed)
        is_verified = any(task.proof.has_verified(change) for task in tasks)
        if is_source_edit and policy.allows(change.path) and not is_verified:
            changed_since.append(change.path)
    if changed_since:
        event = tr("review") if any(task.proof.reviewed for task in tasks) else tr("verification")
        found.add(
            tasks[-1].name,
            "review",
            "NOT_RUN",
            tr(
                "the source changed after the {event}: {changed_since}",
                event=event,
                changed_since=listed(changed_since),
            ),
        )


def _answer(found: _Findings, form: CheckFormat, base: str | None, names: Sequence[str]) -> Answer:
    text = formatted(form, "gee check", found.lines, found.sections.get("runs", []), found.failure_output)
    sections: Sections = {**found.sections, "text": text, "warnings": found.warnings}
    failed = proof_answer.failures_among(found.lines)
    if not failed:
        return proof_answer.answer_of(found.lines, sections)
    step = shlex.join(["gee", "check", *names])
    if base:
        step = f"{step} --base {shlex.quote(base)}"
    task_id = task_id_of(failed[0]["task"])
    amend = f'gee amend {shlex.quote(task_id)} "WHAT CHANGED"'
    if all(line["subject"] == "scope" for line in failed):
        found.warnings.append(tr("Undo those changes, or bring them into the task's scope."))
        paths = " and ".join(found.out_of_scope[:_MAX_REASONS])
        sentence = " ".join([*_ALLOWING_WORDS, paths])
        step = shlex.join(["gee", "amend", task_id, sentence])
    elif base:
        found.warnings.append(
            tr("Fix the code or the tests. If the change is meant, record it with `{amend}`.", amend=amend)
        )
    else:
        retire = f"gee retire {shlex.quote(task_id)} --note TEXT"
        found.warnings.append(
            tr("Fix the code. If later work rightly changed what the task checked, run `{retire}`.", retire=retire)
        )
    return proof_answer.answer_of(found.lines, sections, step)
