"""`gee gate`, `gee gate on` and `gee gate off`."""

import asyncio
import time
from collections.abc import Sequence
from pathlib import Path

from geness import runners
from geness.agents import hook_files
from geness.commands.everyday import gate_proof
from geness.commands.everyday.proof_checks import with_suites
from geness.commands.everyday.prove import ProofOptions, project_root, refuse_bad_options
from geness.commands.start.setup import refuse_workers
from geness.commands.task_lookup import Root
from geness.documents.configs import project_config, user_config
from geness.gate.chats import every_chat
from geness.gate.switch import Settings, Switch
from geness.problem import Problem, bad_input, clear
from geness.process.scratch import temporary_folder
from geness.project.commands import without_prepare
from geness.project.identity import find_root
from geness.project.suites import all_suites
from geness.proof.proving import TreePair
from geness.reports.answer import Answer, GateData, Row
from geness.store.home import home
from geness.tree.repository import git_top
from geness_protocols.task.lifecycle import Code
from geness_protocols.wording import tr, tr_noop

_SHOWN_TURNS = 10


def _switch(given: Root) -> Switch:
    folder = Path.cwd().resolve() if given is None else find_root(given)
    top = git_top(folder)
    if top is None:
        raise bad_input(
            tr("{folder} is not in a Git repository, which the gate needs.", folder=folder), next="gee gate --root DIR"
        )
    return Switch(top)


def _data(switch: Switch) -> GateData:
    return GateData(on=switch.is_on, turns=switch.turns()[-_SHOWN_TURNS:])


def show(given: Root) -> Answer:
    switch = _switch(given)
    data = _data(switch)
    rows: list[Row] = []
    for turn in data["turns"]:
        when = time.strftime("%m-%d %H:%M", time.localtime(turn["at"]))
        rows.append((f"{when}  {turn['seconds']:>4.1f} s  {tr(turn['outcome'])}", turn["line"]))
    if data["turns"]:
        rows += [("", finding) for finding in data["turns"][-1]["other_findings"]]
    if not switch.is_on:
        return clear(tr("The gate is off in this repository."), next="gee gate on", gate=data, details=rows)
    rows += [(tr_noop("Runs"), command) for command in switch.settings().commands]
    return clear(tr("The gate is on in this repository."), next=_install_step(), gate=data, details=rows)


def _install_step() -> str | None:
    is_installed = (home() / "marketplace").is_dir() or any(each.is_installed() for each in hook_files.AGENTS.values())
    return None if is_installed else "gee install"


def can_offer(given: Root) -> bool:
    """Whether this is a repository whose tests are known, and whose gate is off."""
    try:
        return not _switch(given).is_on and bool(_detected_checks(project_root(given)))
    except Problem:
        return False


def _detected_checks(root: Path) -> list[str]:
    recorded = without_prepare(root, [*project_config(root).checks])
    return with_suites(root, recorded, []) or [suite.from_root for suite in all_suites(root)]


def require_the_user(at_terminal: bool, reason: str, command: str) -> None:
    """An agent's shell has no terminal."""
    refuse_workers()
    if not at_terminal and not user_config().approvals.unattended:
        raise Problem(Code.USER_APPROVAL_REQUIRED, reason, next=command)


def switch_on(
    given: Root, commands: Sequence[str] = (), network: bool = False, at_terminal: bool = False, agreed: bool = False
) -> Answer:
    """Runs the checks once, and switches the gate on. `agreed` is the user's yes to checks with no sandbox."""
    refuse_workers()
    refuse_bad_options(ProofOptions(commands=commands))
    switch = _switch(given)
    root = project_root(given)
    checks = list(commands) or _detected_checks(root)
    if not checks:
        raise bad_input(tr("Geness can't tell how this project runs its tests."), next='gee gate on --run "COMMAND"')
    is_unconfined = gate_proof.is_unconfined(user_config())
    within = str(root.relative_to(switch.top))
    settings = Settings(within, tuple(commands), network, is_unconfined, runners.CACHES)
    before = switch.settings()
    # Other checks could be ones that always pass, which would be as good as no gate.
    is_replaced = switch.is_on and (before.within, before.commands) != (within, settings.commands)
    if is_replaced or network:
        require_the_user(
            at_terminal, tr("Only you can change what the gate runs or permits, at a terminal."), "gee gate"
        )
    if is_unconfined and not agreed:
        reason = tr(
            "There is no sandbox, so whatever tests an agent writes would run with all your rights, at every turn."
        )
        if at_terminal or not user_config().approvals.unattended:
            rows = [(tr_noop("Runs"), check) for check in checks]
            raise Problem(Code.USER_APPROVAL_REQUIRED, reason, next="gee gate on", details=rows)

    began = time.monotonic()
    with temporary_folder() as folder:
        proved = asyncio.run(gate_proof.run_proof(settings, checks, TreePair.of_commit(root, folder, None)))
    seconds = max(1, round(time.monotonic() - began))
    switch.turn_on(settings)
    answer = clear(
        tr("The gate is on in this repository and its worktrees."),
        tr(
            "The checks took {seconds} s. A turn that changes code waits at least that long. Others run no check.",
            seconds=seconds,
        ),
        next=_install_step(),
        gate=_data(switch),
        details=[(tr_noop("Runs"), f"{run.check.command} ({run})") for run in proved.seen.last_runs],
    )
    if any(denial.needs == "network" for run in proved.seen.runs for denial in run.denials):
        answer["warnings"] = [tr("The checks need the network. To allow that, run `gee gate on --network`.")]
    elif any(run.failure_reason for run in proved.seen.last_runs):
        answer["warnings"] = [tr("The checks don't pass now. No agent is sent back for what failed before its turn.")]
    return answer


def switch_off(given: Root, at_terminal: bool) -> Answer:
    switch = _switch(given)
    if switch.is_on:
        require_the_user(at_terminal, tr("Only you can switch the gate off, at a terminal."), "gee gate off")
    switch.turn_off()
    for chat in every_chat():
        state = chat.load()
        if state and Switch.around(Path(state.top)) is None:
            chat.remove()
    return clear(tr("The gate is off in this repository."), gate=_data(switch))
