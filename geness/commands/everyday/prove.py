"""`gee prove` judges whatever differs from a base. It needs no setup, task or model, and writes nothing."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from geness import runners
from geness.commands.inspect import check_rows
from geness.commands.inspect.check_rows import CheckRow
from geness.commands.task_lookup import Root
from geness.documents.configs import project_config, user_config
from geness.problem import EffectBlocked, Problem, bad_input, clear
from geness.project.commands import detect_commands, detect_toolchains, local_test, without_prepare
from geness.project.identity import PROJECT_FILE, find_root
from geness.reports.answer import Answer, Sections
from geness.reports.check_formats import CheckFormat, formatted
from geness.reports.four_runs import four_runs
from geness.supervisor.standalone import Report, StandaloneJudge
from geness.text import counted
from geness.tree import git
from geness.tree.repository import git_top
from geness_protocols.agreement.contract import MAX_COMMAND_BYTES, Execution, is_too_long_to_run
from geness_protocols.proof.check import Check
from geness_protocols.proof.policy import CriterionPolicy, History, Policy
from geness_protocols.task.lifecycle import Code

_TIMEOUT_SECONDS = 3600
_MAX_REASONS = 5


def prove(
    given_root: Root,
    base: str | None = None,
    commands: Sequence[str] = (),
    refactor: bool = False,
    form: CheckFormat = "table",
) -> Answer:
    """With `refactor`, the source may change although no test detects it."""
    root = _project_root(given_root)
    commit = git.head(root)
    if base is not None:
        if not base.strip():
            raise bad_input("--base needs a branch or a commit.", next="gee prove --base REF")
        commit = git.merge_base(root, base)
    policy = _policy(_commands(root, commands), refactor)
    try:
        report = asyncio.run(_judge(root, policy, commit))
    except EffectBlocked as blocked:
        raise Problem(Code.CHECK_FAILED, blocked.reason) from None
    if not report.seen.changes:
        return _nothing_to_prove(base, form)
    heading = f"{counted(len(report.seen.changes), 'file')} changed since {base or 'HEAD'}"
    if commit is None:
        heading = f"{counted(len(report.seen.changes), 'new file')}, with no commit yet"
    answer = _answer(report, heading, form)
    if not commands and any(run.ending == "missing" for run in report.seen.last_runs):
        answer["warnings"] = _installation_advice(root)
    return answer


def _installation_advice(root: Path) -> list[str]:
    prepare = detect_commands(root).prepare
    if prepare is None:
        return []
    return [f"A proof installs nothing. To install what the checks need, run `{prepare}`."]


def _project_root(given: Root) -> Path:
    """Where the top of the repository doesn't say how to run tests, a folder around the user may be the project."""
    folder = Path.cwd().resolve()
    if given is not None:
        folder = find_root(given)
    if git_top(folder) is None:
        reason = f"{folder} is not in a Git repository, so there is no earlier version to compare with."
        raise bad_input(reason, next="gee prove --root DIR")
    root = find_root(given)
    if folder == root or (root / PROJECT_FILE).is_file() or project_config(root).checks or _declares_tests(root):
        return root
    for candidate in (folder, *folder.parents):
        if candidate == root:
            break
        if candidate.name not in runners.TEST_FOLDERS and _declares_tests(candidate):
            return candidate
    return root


def _declares_tests(folder: Path) -> bool:
    return any(toolchain.declared and toolchain.test for toolchain in detect_toolchains(folder))


def _commands(root: Path, given: Sequence[str]) -> Sequence[str]:
    for command in given:
        if not command.strip():
            raise bad_input("--run needs a command.", next='gee prove --run "COMMAND"')
        if is_too_long_to_run(command):
            raise bad_input(f"A command may have at most {MAX_COMMAND_BYTES:,} bytes. Put it in a script.")
    commands = given or _project_commands(root)
    return list(dict.fromkeys(commands))


def _project_commands(root: Path) -> list[str]:
    """Returns the project's checks, or else its detected test command."""
    recorded = project_config(root).checks
    if recorded:
        # Setup recorded the forms that work once `prepare` has run, and a proof installs nothing.
        return without_prepare(root, recorded)
    detected = local_test(root)
    if detected is None:
        raise bad_input("Geness can't tell how this project runs its tests.", next='gee prove --run "COMMAND"')
    return [detected]


def _policy(commands: Sequence[str], refactor: bool) -> Policy:
    """Each command is a guard, which nothing that passed may fail. Any file may change."""
    criteria = []
    for command in commands:
        check = Check(owner=command, layer="mechanical", command=command, timeout_seconds=_TIMEOUT_SECONDS)
        criteria.append(CriterionPolicy(id=command, baseline="passes", checks=(check,)))
    return Policy(
        criteria=tuple(criteria),
        rules=(Execution(allowed_scope=("**",)),),
        protects_test_setup=False,
        needs_detection=not refactor,
    )


async def _judge(root: Path, policy: Policy, commit: str | None) -> Report:
    async with StandaloneJudge.open(root, user_config(), policy, History()) as judge:
        return await judge.judge_in_copy(commit)


def _nothing_to_prove(base: str | None, form: CheckFormat) -> Answer:
    reason = f"Nothing differs from {base or 'HEAD'}, so there is nothing to prove."
    step = None
    if base is None:
        reason += " For work that is already committed, name the commit or branch that it started from."
        step = "gee prove --base HEAD~1"
    return clear(reason, next=step, checks=[], text=formatted(form, "gee prove", [], []))


def _rows(report: Report) -> list[CheckRow]:
    rows = []
    for check in report.policy.checks:
        result = report.result_of(check, is_guard=True)
        rows.append(CheckRow("checks", result.verdict, f"`{check.command}`: {result.reason}"))
    checks_pass = all(row.verdict == "PASS" for row in rows)
    rows += check_rows.violation_rows(report, "test run", "protected", "scope")
    about_tests = check_rows.rows_about_tests(report)
    if checks_pass:
        rows += about_tests + _detection_rows(report)
    else:
        # While a check fails, the lack of a finding shows little.
        rows += [row for row in about_tests if row.verdict == "FAIL"]
    return rows + _strength_rows(report) + check_rows.note_rows(report)


def _detection_rows(report: Report) -> list[CheckRow]:
    detections = [note.text for note in report.judgment.notes_of("detection")]
    if detections:
        return check_rows.capped("detection", "PASS", detections)
    if not any(change.edits_code for change in report.seen.changes):
        return [CheckRow("detection", "NOT_RUN", "no source code changed")]
    if not report.policy.needs_detection:
        return [CheckRow("detection", "NOT_RUN", "no test detects the change, which is right for a refactoring")]
    reason = "the source changed, and no test fails without that change. Add one, or pass --refactor"
    return [CheckRow("detection", "FAIL", reason)]


def _strength_rows(report: Report) -> list[CheckRow]:
    strength = report.strength
    if strength is None:
        return []
    survivors = [f"{each.path}:{each.line}: no test fails with {each.description}" for each in strength.survivors]
    rows = check_rows.capped("unnoticed", "NOT_RUN", survivors)
    if strength.mutants and not survivors:
        tried = counted(len(strength.mutants), "changed line")
        rows.append(CheckRow("strength", "PASS", f"the tests notice a fault put into {tried}"))
    if strength.left_out:
        rows.append(CheckRow("strength", "NOT_RUN", strength.left_out))
    return rows


def _answer(report: Report, heading: str, form: CheckFormat) -> Answer:
    lines = [row.of_task(heading) for row in _rows(report)]
    runs = four_runs(report.seen, report.history.baselines)
    text = formatted(form, "gee prove", lines, runs, check_rows.failure_output(report))
    sections: Sections = {"runs": runs, "checks": lines, "text": text}
    failed = check_rows.failures_among(lines)
    if not failed and report.judgment.outcome == "APPROVED":
        return {**clear(), **sections}
    reasons = [f"{line['subject']}: {line['reason']}" for line in failed[:_MAX_REASONS]]
    return {**Problem(Code.CHECK_FAILED, *reasons).answer(), **sections}
