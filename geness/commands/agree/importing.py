"""`gee import`: starts a task from a spec that was written for another tool, or from any Markdown file."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from geness.commands.new_tasks import create_task, new_opening, tasks_with_same_title
from geness.commands.session import Caller, open_session, writable
from geness.commands.task_answers import Goal, describe_task
from geness.problem import Problem, bad_input, clear
from geness.process.secrets import Redactor
from geness.project import project_facts
from geness.project.identity import find_root
from geness.reports import source_trace
from geness.reports.answer import Answer, ImportData, ImportedRequirementData, ImportedStatementData, Row
from geness.specs import loader, selection
from geness.store.home import Workspace
from geness.text import clipped
from geness_protocols.agreement.contract import MAX_CRITERIA
from geness_protocols.agreement.imported import ImportedSpec, Statement
from geness_protocols.agreement.literal_answers import globs_in
from geness_protocols.task import messages
from geness_protocols.task.state import Opening
from geness_protocols.wording import tr, tr_noop, tr_plural

_LONGEST_ROW = 160


def preview(caller: Caller, path: Path, only: Sequence[str] = ()) -> Answer:
    """Says what an import would take from the spec. It writes nothing, and needs no project."""
    try:
        root = find_root(caller.root)
    except Problem:
        if caller.root is not None:
            raise
        root = None
    spec = _read(caller, root, path, only)
    what_follows = tr("a contract is drafted from these requirements")
    if not spec.requirements:
        what_follows = tr("an interview begins, with the text as its context")
    elif spec.open_points:
        what_follows = tr("an interview on the open points begins")
    answer = clear(tr("Nothing was started. Without --dry-run, {what_follows}.", what_follows=what_follows))
    answer["import"] = _import_data(spec)
    if caller.watcher:
        answer["details"] = list(_preview_rows(spec))
    return answer


def import_spec(caller: Caller, path: Path, only: Sequence[str] = ()) -> Answer:
    """Opens an interview if the spec leaves something to ask, and otherwise drafts its contract."""
    workspace = writable(caller)
    spec = _read(caller, workspace.root, path, only)
    _refuse_if_too_large(spec)
    facts = project_facts.facts(workspace.root)
    opening = new_opening(workspace, spec.title, "import")
    for fact in facts:
        if fact.suggests == "scope" and fact.suggestion:
            spec = spec.replace(suggested_scope=tuple(globs_in(fact.suggestion)))
    opening = opening.replace(imported=spec)

    earlier = asyncio.run(_earlier_import(workspace, opening))
    if earlier:
        answer = describe_task(workspace, earlier, Goal.CLEAR_STAGE)
        answer["reasons"].insert(0, tr("{path} is unchanged since it was imported as this task.", path=spec.path))
    elif spec.needs_interview:
        begin = messages.BeginInterview(opening=opening, facts=facts, hosted=caller.is_model)
        answer = create_task(caller, workspace, begin)
    else:
        answer = create_task(caller, workspace, messages.RequestDraft(opening=opening))
    answer["import"] = _import_data(spec)
    return answer


def _read(caller: Caller, root: Path | None, path: Path, only: Sequence[str]) -> ImportedSpec:
    """A relative path starts from the user's current folder or, if nothing is there, from the project's root."""
    label = str(path)
    if "\0" in label:
        raise bad_input(tr("The path holds a null character. Name a spec's folder, or a Markdown file."))
    if root and (caller.is_model or not os.path.exists(path)):
        path = root / path
    path = Path(os.path.realpath(path))
    # A host keeps its model out of the user's other files, and this must not be a way around that.
    if root and caller.is_model and not path.is_relative_to(root):
        raise bad_input(tr("{label} is outside the project. The user can import it in their terminal.", label=label))
    redactor = Redactor.of(root or Path.cwd())
    return selection.select(loader.load(path, label, root, redactor.text), only)


def _refuse_if_too_large(spec: ImportedSpec) -> None:
    needed = sum(len(requirement.scenarios) or 1 for requirement in spec.requirements)
    if needed > MAX_CRITERIA:
        reason = tr(
            "{path} needs {needed} criteria, and a contract has a limit of {max_criteria}.",
            path=spec.path,
            needed=needed,
            max_criteria=MAX_CRITERIA,
        )
        raise bad_input(reason, tr("Pick some requirements with --only. --dry-run lists their ids."))


async def _earlier_import(workspace: Workspace, opening: Opening) -> str | None:
    """Returns the unfinished task that was made from the very same spec, so that repeating a call starts nothing."""
    for candidate in tasks_with_same_title(workspace, opening):
        async with open_session(workspace, candidate["id"]) as session:
            task = await session.task()
        if task.opening.imported == opening.imported:
            return task.id
    return None


def _statement_data(statements: Sequence[Statement]) -> list[ImportedStatementData]:
    return [{"id": statement.id, "text": statement.text} for statement in statements]


def _import_data(spec: ImportedSpec) -> ImportData:
    requirements: list[ImportedRequirementData] = []
    for requirement in spec.requirements:
        scenarios = [scenario.text for scenario in requirement.scenarios]
        requirements.append({"id": requirement.id, "text": requirement.text, "scenarios": scenarios})
    return {
        "format": spec.format,
        "requirements": requirements,
        "rules": _statement_data(spec.rules),
        "open_points": [point.text for point in spec.open_points],
        "left_out": _statement_data(spec.left_out),
    }


def _preview_rows(spec: ImportedSpec) -> Iterator[Row]:
    yield tr_noop("Spec"), source_trace.summary(spec)
    for requirement in spec.requirements:
        scenarios = tr_plural("{count:,} scenario", "{count:,} scenarios", len(requirement.scenarios))
        yield requirement.id, f"{clipped(requirement.text, _LONGEST_ROW)} ({scenarios})"
    for rule in spec.rules:
        yield rule.id, clipped(rule.text, _LONGEST_ROW)
    for point in spec.open_points:
        yield tr_noop("Open"), point.text
    if spec.left_out:
        yield tr_noop("Left out"), ", ".join(statement.id for statement in spec.left_out)
    if spec.other_sections:
        yield tr_noop("Context"), ", ".join(spec.other_sections)
