"""The `pre-push` hook for pre-commit. It judges the commits that are pushed, whatever the working tree holds."""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path

from geness.commands.ci.branch import judge_branch
from geness.commands.everyday.prove import ProofOptions, project_root
from geness.commands.faults import call_safely
from geness.commands.inspect.ci_check import adds_a_task
from geness.problem import clear
from geness.process.process_tree import GIT_HOOK_VARIABLES
from geness.proof.running import python_imports
from geness.reports.answer import Answer, add_warnings
from geness.reports.render import print_answer
from geness.tree import git
from geness.tree.checkout import checkout, lend_ignored_files
from geness.tree.repository import git_top
from geness_protocols.wording import tr


def judge_push(given_root: Path | None, options: ProofOptions) -> Answer:
    root = project_root(given_root)
    top = git_top(root) or root
    # pre-commit gives no refs for a push that holds the first commit, and no branch either when it is run by hand.
    name = os.environ.get("PRE_COMMIT_TO_REF") or os.environ.get("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
    pushed = git.commit_named(top, name)
    if pushed is None:
        return clear(tr("{name} is not a commit, so there is nothing to prove.", name=name))
    base = options.base or base_of_push(top, pushed, os.environ.get("PRE_COMMIT_FROM_REF"))
    if base is None:
        return clear(tr("Nothing was proved, because no new commit here builds on one that a remote has."))
    if pushed == git.head(top) and not git.uncommitted(top):
        return judge_branch(root, replace(options, base=base))

    # A checkout of its own doesn't know the branches of this one.
    base = git.merge_base(top, base, pushed)
    with checkout(top, pushed) as copy:
        copied_root = copy / root.relative_to(top)
        # A task installs what its checks need, and must not do that through a link into the user's own environment.
        if not adds_a_task(copied_root, base):
            lend_ignored_files(top, copy)
            # An editable install in the user's environment points at the working tree.
            os.environ["PYTHONPATH"] = python_imports.search_path_for_copy(root, top, copy)
            os.environ.update(python_imports.poetry_environment(root))
        answer = judge_branch(copied_root, replace(options, base=base))
    add_warnings(
        answer,
        [tr("This is about the commit {pushed} alone, because your working tree differs from it.", pushed=pushed[:12])],
    )
    return answer


def base_of_push(top: Path, pushed: str, remote_tip: str | None) -> str | None:
    """Returns the published commit that the new ones build on.

    pre-commit's own base is the remote branch's tip. After a rebase or a merge, that would blame the author for all
    that other people did in between.
    """
    published = ["--remotes", remote_tip] if remote_tip else ["--remotes"]
    listed = git.line(top, "rev-list", "--boundary", "--abbrev-commit", pushed, "--not", *published) or ""
    parents = [entry.removeprefix("-") for entry in listed.split() if entry.startswith("-")]
    if not parents:
        return remote_tip
    newest = (git.line(top, "merge-base", "--independent", *parents) or "").split()
    merged_in = [commit for commit in newest if commit != remote_tip]
    return git.line(top, "rev-parse", "--short=12", (merged_in or newest)[0])


def leave_the_hooks_environment() -> None:
    """pre-commit activates the environment in which it installed Geness. The checks need the user's own Python."""
    for name in GIT_HOOK_VARIABLES:
        os.environ.pop(name, None)
    if not Path(sys.prefix).name.startswith("py_env-"):
        return
    own_programs = Path(sys.prefix, "bin").resolve()
    folders = [Path(entry) for entry in os.get_exec_path() if Path(entry).resolve() != own_programs]
    os.environ["PATH"] = os.pathsep.join(map(str, folders))
    os.environ.pop("VIRTUAL_ENV", None)
    active = next((folder.parent for folder in folders if (folder.parent / "pyvenv.cfg").is_file()), None)
    if active:
        os.environ["VIRTUAL_ENV"] = str(active)


def main() -> int:
    parser = argparse.ArgumentParser(prog="geness pre-push hook")
    parser.add_argument("--root", type=Path)
    parser.add_argument("--base")
    parser.add_argument("--run", action="append", default=[])
    parser.add_argument("--network", action="store_true")
    given = parser.parse_args()
    leave_the_hooks_environment()
    options = ProofOptions(base=given.base, commands=given.run, network=given.network)
    return print_answer(call_safely(judge_push, given.root, options), as_json=False)


if __name__ == "__main__":
    sys.exit(main())
