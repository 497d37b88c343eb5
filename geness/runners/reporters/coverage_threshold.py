"""Keeps coverage.py and pytest-cov from failing a run whose tests were left out by a selection."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from geness.runners.reporters import python_shared as shared
else:
    import geness_shared as shared

_REPORTING_COMMANDS = ("report", "html", "xml", "json", "lcov", "combine")


def _is_partial() -> bool:
    selection = shared.Selection.load("coverage")
    return selection is not None and selection.is_partial() and "PYTEST_CURRENT_TEST" not in os.environ


def _patch_threshold(results: Any) -> None:
    should_fail_under = results.should_fail_under
    results.should_fail_under = lambda *arguments: should_fail_under(*arguments) and not _is_partial()


def _patch_command(cmdline: Any) -> None:
    """These commands also fail when no test ran, because there is no data."""
    command_line = cmdline.CoverageScript.command_line

    def run(script: Any, argv: list[str]) -> Any:
        if argv and argv[0] in _REPORTING_COMMANDS and _is_partial():
            return 0
        return command_line(script, argv)

    cmdline.CoverageScript.command_line = run


if __name__.startswith("geness_"):
    shared.after_import("coverage.results", _patch_threshold)
    shared.after_import("coverage.cmdline", _patch_command)
