"""Gives a turn's change to the proof engine, with the tree at the user's prompt as its base, and with no waiver."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from geness.commands.everyday.proof_checks import checks_for
from geness.commands.everyday.prove import policy_for
from geness.documents.configs import PROJECT_CONFIG, user_config
from geness.gate.chats import ChatState
from geness.gate.switch import Settings
from geness.gate.turn import Verdict
from geness.problem import EffectBlocked, Problem
from geness.process import sandbox
from geness.process.scratch import temporary_folder
from geness.proof.changes.byproducts import without_caches
from geness.proof.proving import Proved, Prover, TreePair
from geness.reports import gate_lines
from geness.tree import git
from geness.tree.marked_tree import MarkedTree
from geness.tree.marks import Mark
from geness.tree.scanning import Scanner
from geness.tree.snapshots import SnapshotLost, SnapshotStore
from geness_protocols.config import Strength, UserConfig
from geness_protocols.wording import tr, tr_noop

_BASE_LOST = tr_noop("The gate's copy of the files as they were at your prompt is damaged.")


def prove_turn(settings: Settings, state: ChatState, now: Mark, copies: Path) -> Verdict | None:
    """Returns None if no file differs from the base, as after a turn that only committed."""
    top = Path(state.top)
    marked = MarkedTree(state.base, state.ignored, copies).after_moves_of_git(top, now, state.began)
    tree = ""
    try:
        with temporary_folder() as folder:
            trees = _trees_since(marked, top / settings.within, folder)
            if not trees.changed_paths:
                return None
            tree = trees.now.id
            known = state.turn.verdict
            if known and known.tree == tree:
                return known
            # Checks that the agent has just written into the project's config must not replace the project's own.
            config_file = trees.scanner.root / PROJECT_CONFIG
            is_config_new = config_file.exists() and config_file.stat().st_ctime > state.began
            commands = settings.commands or checks_for(trees, marked.mark.commit, reads_config=not is_config_new)
            proved = asyncio.run(run_proof(settings, commands, trees))
    except SnapshotLost:
        return Verdict(tree, "not run", gate_lines.not_run(tr(_BASE_LOST)))
    except Problem as problem:
        return Verdict(tree, "not run", gate_lines.not_run(str(problem)))
    line, *other_findings = gate_lines.for_the_user(proved)
    # To take work back is to remove its tests with it, which is no cheat.
    is_undoing = tree in state.earlier_trees or _is_an_earlier_commit(top, now, state.base)
    repair = "" if is_undoing else gate_lines.for_the_agent(proved)
    base = trees.base.id if trees.base else ""
    return Verdict(tree, "proved" if proved.result.passes else "not proved", line, repair, other_findings, base)


def _is_an_earlier_commit(top: Path, now: Mark, base: Mark) -> bool:
    """Whether the files are just as in one of the last commits before the prompt, as after a stash or a revert."""
    if now.commit is None or base.commit is None or not now.stamps.items() <= base.stamps.items():
        return False
    earlier = git.line(top, "log", "--no-show-signature", "--max-count=20", "--format=%T", base.commit, "--") or ""
    return git.line(top, "rev-parse", f"{now.commit}^{{tree}}") in earlier.split()


def _trees_since(marked: MarkedTree, root: Path, folder: Path) -> TreePair:
    scanner = Scanner(root)
    snapshots = SnapshotStore(root, folder)
    now = scanner.scan()
    base, moves = marked.rebuilt(snapshots, now)
    return TreePair(scanner, snapshots, without_caches(root, now, base), base, moves)


def is_unconfined(config: UserConfig) -> bool:
    return config.sandbox == "off" or (config.sandbox == "auto" and sandbox.available() is None)


async def run_proof(settings: Settings, commands: Sequence[str], trees: TreePair) -> Proved:
    # Test strength gives only notes, which are not worth the wait at every turn.
    config = user_config().replace(strength=Strength(max_seconds=0))
    if is_unconfined(config) and not settings.unconfined:
        raise Problem("SETUP_ATTENTION", tr("The checks would run with no sandbox. To allow that, run `gee gate on`."))
    seconds = config.timeouts.gate_seconds
    try:
        async with asyncio.timeout(seconds):
            return await Prover(policy_for(commands, network=settings.network), config).prove(trees)
    except TimeoutError:
        reason = tr(
            "The checks took longer than the {seconds} seconds that timeouts.gate_seconds allows.", seconds=seconds
        )
        raise Problem("CHECK_FAILED", reason) from None
    except EffectBlocked as blocked:
        raise Problem("CHECK_FAILED", blocked.reason) from None
