"""What a script that a check calls does: whether it starts a test runner, and whether it asserts anything."""

import re
from dataclasses import dataclass

from geness import runners
from geness.workspace.command_expansion import is_shell_script
from geness.workspace.shell_syntax import SimpleCommand, parse_shell


@dataclass(frozen=True)
class ScriptFacts:
    starts_test_runner: bool
    asserts: bool


def script_facts(path: str, text: str) -> ScriptFacts:
    if is_shell_script(path, text):
        return _shell_facts(text)
    starts = re.search(r"pytest\.main|unittest\.main|[\"']pytest[\"']|node:test", text)
    asserts = re.search(r"""^assert\b|["'](node:)?assert(/strict)?["']""", text, re.M)
    return ScriptFacts(bool(starts), bool(asserts))


def _shell_facts(text: str) -> ScriptFacts:
    script = parse_shell(text)
    compares = any(_compares(command) for command in script.commands)
    return ScriptFacts(starts_test_runner=bool(runners.invoked_in(text)), asserts=compares or script.tests_output)


def _compares(command: SimpleCommand) -> bool:
    if command.program in ("diff", "cmp", "assert") or command.words[:2] == ("git", "diff"):
        return True
    options = [word for word in command.words[1:] if word.startswith("-")]
    is_quiet = any(option == "--quiet" or ("q" in option and not option.startswith("--")) for option in options)
    return command.program == "grep" and is_quiet
