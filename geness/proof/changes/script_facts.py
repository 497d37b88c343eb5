"""What a script that a check calls does: whether it starts a test runner, and whether it asserts anything."""

from dataclasses import dataclass

from geness import runners
from geness.languages import registry
from geness.languages.facts import ParsedFile
from geness.project.shell_syntax import SimpleCommand, parse_shell
from geness.proof.changes.command_expansion import is_shell_script

_INTERPRETER_ENDINGS = {"python": ".py", "node": ".js"}


@dataclass(frozen=True)
class ScriptFacts:
    starts_test_runner: bool
    asserts: bool


def script_facts(path: str, text: str) -> ScriptFacts:
    if is_shell_script(path, text):
        return _shell_facts(text)
    parsed = registry.parse(_with_ending(path, text), text.encode(errors="replace"))
    lines = text.split("\n")
    if parsed is None:
        return ScriptFacts(starts_test_runner=False, asserts=any(line.startswith("assert") for line in lines))
    return ScriptFacts(starts_test_runner=_starts_test_runner(parsed), asserts=_asserts(parsed, lines))


def _with_ending(path: str, text: str) -> str:
    """A script with no file ending names its language in its first line."""
    first_line = text.partition("\n")[0]
    if first_line.startswith("#!") and not registry.is_supported(path):
        for interpreter, ending in _INTERPRETER_ENDINGS.items():
            if interpreter in first_line:
                return path + ending
    return path


def _starts_test_runner(parsed: ParsedFile) -> bool:
    if "main" in parsed.calls and not parsed.imports.isdisjoint(("pytest", "unittest")):
        return True
    return bool(parsed.tests and "test" in parsed.imports) or not parsed.literals.isdisjoint(("pytest", "node:test"))


def _asserts(parsed: ParsedFile, lines: list[str]) -> bool:
    """An `if` that ends in an error is not counted, because ordinary programs refuse bad input in that way."""
    if "assert" in parsed.imports:
        return True
    for assertion in parsed.script_assertions:
        if assertion.can_fail and lines[assertion.line - 1].lstrip().startswith("assert"):
            return True
    return False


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
