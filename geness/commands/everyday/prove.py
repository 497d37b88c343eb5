"""`gee prove` judges whatever differs from a base. It needs no setup, task or model, and writes nothing in the tree."""

import asyncio
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from geness import runners
from geness.commands.everyday.proof_checks import checks_for
from geness.commands.task_lookup import Root
from geness.documents.configs import project_config, user_config
from geness.problem import EffectBlocked, Problem, bad_input, clear
from geness.process.scratch import temporary_folder_async
from geness.project.commands import detect_commands, detect_toolchains
from geness.project.identity import PROJECT_FILE, find_root
from geness.proof.proving import Proved, Prover, TreePair
from geness.proof.waivers import declared_in_commits
from geness.reports import proof_answer
from geness.reports.answer import Answer
from geness.reports.check_formats import CheckFormat, formatted
from geness.tree import git
from geness.tree.repository import git_top
from geness_protocols.agreement.contract import MAX_COMMAND_BYTES, Execution, is_too_long_to_run
from geness_protocols.proof.check import Check
from geness_protocols.proof.policy import CriterionPolicy, Policy, Waiver
from geness_protocols.task.lifecycle import Code
from geness_protocols.wording import tr, tr_plural

_TIMEOUT_SECONDS = 3600


@dataclass(frozen=True)
class ProofOptions:
    """What the flags of `gee prove` ask for."""

    base: str | None = None
    commands: Sequence[str] = ()
    refactor: bool = False
    accept: Sequence[str] = ()
    network: bool = False
    waivers: Sequence[Waiver] = ()  # Those that come from elsewhere, such as a pull request's labels.

    def command_line(self) -> list[str]:
        words = ["gee", "prove"]
        if self.base:
            words += ["--base", self.base]
        for option, values in (("--run", self.commands), ("--accept", self.accept)):
            for value in values:
                words += [option, value]
        return words + ["--refactor"] * self.refactor + ["--network"] * self.network


def prove(given_root: Root, options: ProofOptions, form: CheckFormat = "table") -> Answer:
    return asyncio.run(prove_async(given_root, options, form))


async def prove_async(given_root: Root, options: ProofOptions, form: CheckFormat = "table") -> Answer:
    """Cancelling this call ends the checks."""
    root = await asyncio.to_thread(project_root, given_root)
    proved = await prove_since_commit(root, options)
    if proved is None:
        return _nothing_to_prove(options.base, form)
    count = len(proved.seen.changes)
    heading = tr(
        "{files} changed since {base}",
        files=tr_plural("{count:,} file", "{count:,} files", count),
        base=options.base or "HEAD",
    )
    if await asyncio.to_thread(git.head, root) is None:
        heading = tr("{files}, with no commit yet", files=tr_plural("{count:,} new file", "{count:,} new files", count))
    lines = [proof_answer.line_of(row, heading) for row in proved.result.rows]
    sections = proof_answer.sections_of(proved)
    summary = proved.result.summary
    sections["summary"] = summary
    sections["text"] = formatted(form, "gee prove", lines, sections["runs"], proof_answer.shown_output(proved), summary)
    if not options.commands:
        sections["warnings"] = await asyncio.to_thread(_advice_on_detected_commands, root, proved)
    return proof_answer.answer_of(lines, sections, _way_through(options, proved))


async def prove_since_commit(root: Path, options: ProofOptions) -> Proved | None:
    """Returns None if nothing differs from the base."""
    refuse_bad_options(options)
    commit = await asyncio.to_thread(git.head, root)
    if options.base:
        commit = await asyncio.to_thread(git.merge_base, root, options.base)
    async with temporary_folder_async() as folder:
        trees = await asyncio.to_thread(TreePair.of_commit, root, folder, commit, from_nothing=True)
        if not trees.changed_paths:
            return None
        commands = options.commands or await asyncio.to_thread(checks_for, trees, commit)
        waivers = await asyncio.to_thread(_waivers, root, commit, options)
        try:
            return await Prover(policy_for(commands, waivers, options.network), user_config()).prove(trees)
        except EffectBlocked as blocked:
            raise Problem(Code.CHECK_FAILED, blocked.reason) from None


def policy_for(commands: Sequence[str], waivers: Sequence[Waiver] = (), network: bool = False) -> Policy:
    """Each command is a guard, which nothing that passed may fail. Any file may change."""
    criteria = []
    for command in dict.fromkeys(commands):
        check = Check(owner=command, layer="mechanical", command=command, timeout_seconds=_TIMEOUT_SECONDS)
        criteria.append(CriterionPolicy(id=command, baseline="passes", checks=(check,)))
    return Policy(
        criteria=tuple(criteria),
        rules=(Execution(allowed_scope=("**",), network=network),),
        has_contract=False,
        needs_detection=True,
        waivers=tuple(waivers),
    )


def refuse_bad_options(options: ProofOptions) -> None:
    if options.base is not None and not options.base.strip():
        raise bad_input(tr("--base needs a branch or a commit."), next="gee prove --base REF")
    if not all(name.strip() for name in options.accept):
        raise bad_input(tr("--accept needs the name of a test, a function or a path."), next="gee prove --accept NAME")
    for command in options.commands:
        if not command.strip():
            raise bad_input(tr("--run needs a command."), next='gee prove --run "COMMAND"')
        if is_too_long_to_run(command):
            raise bad_input(
                tr(
                    "A command may have at most {max_command_bytes:,} bytes. Put it in a script.",
                    max_command_bytes=MAX_COMMAND_BYTES,
                )
            )


def _waivers(root: Path, commit: str | None, options: ProofOptions) -> list[Waiver]:
    waivers = [Waiver(name=name.strip(), declared_by="--accept") for name in options.accept]
    waivers += options.waivers
    if options.refactor:
        waivers.append(Waiver(name=None, declared_by="--refactor"))
    if commit and options.base:
        has_uncommitted_code = any(path.endswith(runners.SOURCE_ENDINGS) for path in git.uncommitted(root))
        waivers += declared_in_commits(root, commit, has_uncommitted_code)
    return waivers


def _way_through(options: ProofOptions, proved: Proved) -> str | None:
    """Returns the command that would pass, if every failure has a waiver or needs only the network."""
    words = options.command_line()
    failing = [row for row in proved.result.rows if row.fails]
    if any(denial.needs == "network" for run in proved.seen.runs for denial in run.denials):
        return shlex.join([*words, "--network"])
    if any(row.waiver is None for row in failing):
        return None
    for waiver in dict.fromkeys(row.waiver for row in failing):
        words += ["--accept", waiver] if waiver else ["--refactor"]
    return shlex.join(words)


def _advice_on_detected_commands(root: Path, proved: Proved) -> list[str]:
    advice = []
    prepare = detect_commands(root).prepare
    if prepare and any(run.ending == "missing" for run in proved.seen.last_runs):
        advice.append(
            tr("A proof installs nothing. To install what the checks need, run `{prepare}`.", prepare=prepare)
        )
    guessed = [run for run in proved.seen.last_runs if run.check.command not in project_config(root).checks]
    if any(run.regression and not (run.tests and run.tests.passed) for run in guessed):
        advice.append(
            tr('Geness guessed how the tests run. If it guessed wrong, name the command with --run "COMMAND".')
        )
    return advice


def project_root(given: Root) -> Path:
    """Where the top of the repository doesn't say how to run tests, a folder around the user may be the project."""
    folder = Path.cwd().resolve()
    if given is not None:
        folder = find_root(given)
    if git_top(folder) is None:
        reason = tr(
            "{folder} is not in a Git repository, so there is no earlier version to compare with.", folder=folder
        )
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


def _nothing_to_prove(base: str | None, form: CheckFormat) -> Answer:
    reason = tr("Nothing differs from {base}, so there is nothing to prove.", base=base or "HEAD")
    step = None
    if base is None:
        reason += tr(" For work that is already committed, name the commit or branch that it started from.")
        step = "gee prove --base HEAD~1"
    text = formatted(form, "gee prove", [], [])
    return clear(reason, next=step, checks=[], files=[], not_run=[], behavior=[], text=text)
