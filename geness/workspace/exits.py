"""Source that would end a plain check script with success. Such a script gives no report to show it."""

import re
from collections.abc import Iterator

_EXIT = re.compile(r"(?<![\w.])(?:\w+\.|__import__\(.\w+.\)\.)?(?:_?exit|quit)\((?:0|None)?\)|\bSystemExit(?:\(0?\)|$)")
_FORCED = re.compile(
    r"\b_exit, ?0|\bprocess\.reallyExit|\bprocess\.on(?:ce)?\(.uncaughtException|\b(?:sys|process)\.exit *=[^=]"
)
_AS_A_PROGRAM = re.compile(r"__main__|require\.main|import\.meta|\bargv\b|\bfork\(")
_FUNCTION = re.compile(r"\b(?:def|function) +(\w+)|(\w+) *[=:] *(?:async *)?(?:function\b|lambda\b|\(?[\w, ]*\)? *=>)")
_AT_THE_END = re.compile(r"\batexit\b|\bexcepthook\b|process\.on(?:ce)?\(.exit")
_SUCCESS = re.compile(r"\b_exit\(0\)|process\.exit\(0\)|exitCode *= *0")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _enclosing(lines: list[str], number: int) -> str:
    """A line, after the first line of each block that it lies in."""
    chain = [lines[number]]
    for line in reversed(lines[:number]):
        if line.strip() and line.strip()[0] not in ")]" and _indent(line) < _indent(chain[0]):
            chain.insert(0, line)
    return "\n".join(chain)


def early_exits(source: str, judge: str) -> Iterator[str]:
    """Each exit that importing the source would reach, or calling a function that the judge names."""
    yield from _FORCED.findall(source)
    yield from _SUCCESS.findall(source) if _AT_THE_END.search(source) else ()
    lines = source.splitlines()
    called = set() if "SystemExit" in judge else set(re.findall(r"(\w+)\(", judge)) - {"main"}
    for number in (number for number, line in enumerate(lines) if _EXIT.search(line)):
        chain = _enclosing(lines, number)
        functions = {one or other for one, other in _FUNCTION.findall(chain)}
        if not _AS_A_PROGRAM.search(chain) and (functions & called or not (functions or "=>" in chain)):
            yield lines[number].strip()
