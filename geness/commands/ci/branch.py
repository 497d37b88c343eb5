"""Judges everything that a branch changed, by its completed tasks or, if it has none, as `gee prove` does."""

from pathlib import Path

from geness.commands.everyday.prove import ProofOptions, prove
from geness.commands.inspect import ci_check
from geness.reports.answer import Answer
from geness.reports.check_formats import CheckFormat


def judge_branch(root: Path, options: ProofOptions, form: CheckFormat = "table") -> Answer:
    """A task's contract says which checks run and what the user accepted, so a task takes only the base."""
    if options.base and ci_check.adds_a_task(root, options.base):
        return ci_check.check(root, options.base, form)
    return prove(root, options, form)
