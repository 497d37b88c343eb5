"""Works out which mistake lies behind a failure: where in the source it is, and what it violates.

The verifier names only the test or the check that failed. That is no identity for a lesson, because one linter fails
for many reasons, and one mistake fails many tests.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from geness.languages import registry
from geness.languages.facts import FunctionSpan
from geness.proof.running.command_output import cause_of_failure
from geness.text import clipped
from geness.tree.file_names import os_name
from geness_protocols.lesson import REVIEW, Failure
from geness_protocols.proof.check import CheckRun, Test
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.verdict import Objection
from geness_protocols.wording import ENGLISH, speaking

_MOST_PER_RUN = 3
_LONGEST_RULE = 300
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
# Addresses, the folders of absolute paths, long ids, and any number that isn't a rule's, as in `E501` or `rule 12`.
_CHANGES_EVERY_RUN = re.compile(
    r"0x[0-9a-f]+|(?<![\w.])/[^\s'\"]*/|\b[0-9a-f]{8,}\b|"
    r"(?<![\w.#-])(?<!rule )(?<!code )(?<!error )-?\d[\d.]*(?:m?s\b)?",
    re.I,
)
_VALUES = re.compile(r"""'[^']*'|"[^"]*"|\[.*\]|\{.*\}""")
# Tools write a place as `a.py:3:1`, `a.ts(3,1)`, or ` --> a.rs:3:1` under the message.
_PLACE = re.compile(r"(?P<arrow>--> )?(?:\./)?(?P<path>[^\s:(]+)[:(]\d+(?:[:,]\d+)?\)?:? ?(?P<message>.*)")
# ESLint writes the file once, and then a line such as `3:1  error  ...` for each finding.
_PLACE_IN_LAST_FILE = re.compile(r"\d+:\d+ (?P<message>.+)")


def normalised(text: str) -> str:
    return clipped(" ".join(_CHANGES_EVERY_RUN.sub("N", text).split()), _LONGEST_RULE)


@dataclass(frozen=True)
class Diagnosis:
    """`nearby` are the source files in which a mistake is looked for, besides the changed ones."""

    root: Path
    seen: Observation
    nearby: Sequence[str]
    output_of: Callable[[str], str]

    def of_test(self, run: CheckRun, test: Test) -> Failure:
        """The mistake is in the function that the test calls. If that can't be told, the test stands for it."""
        kind = test.error or "failed"
        violated = test.message.removeprefix(kind).lstrip(": ")
        if kind == "failed" or "Assert" in kind:
            violated = _VALUES.sub("S", violated)  # Each test has values of its own.
        module, symbol = self._tested_by(test) or (test.file or "", test.name)
        return Failure(
            phase="verify",
            module=module,
            symbol=symbol,
            kind=kind,
            violated=normalised(violated),
            check=test.name,
            command=run.check.command,
        )

    def _tested_by(self, test: Test) -> tuple[str, str] | None:
        calls = self._calls_of(test)
        changed = [(function.path, function.function) for function in self.seen.behavior]
        called = []
        for path in dict.fromkeys([*self._changed_source, *self.nearby] if calls else []):
            called += [(path, function.name) for function in self._functions(path) if function.last_name in calls]
        changed_and_called = [each for each in called if each in changed]
        # A test that passed before can only have been broken by what changed.
        broke_it = [] if test.failed_before else changed
        for suspects in (changed_and_called, broke_it, called):
            if len(set(suspects)) == 1:
                return suspects[0]
        return None

    def _calls_of(self, test: Test) -> set[str]:
        calls: set[str] = set()
        parsed = test.file and registry.parse(test.file, self._content(test.file))
        for declared in parsed.tests if parsed else ():
            if test.is_declared_as(test.file or "", declared.qualified_name):
                calls |= declared.calls
        return calls

    @speaking(ENGLISH)
    def of_output(self, run: CheckRun, if_silent: str = "") -> list[Failure]:
        """For a check with no report. `if_silent` stands for the output of one that prints nothing."""
        command = run.check.command
        whole = Failure(phase="verify", module="", kind=run.error or "failed", check=command, command=command)
        if not run.ran:
            whole = whole.replace(kind=run.ending)
        output = _COLOURS.sub("", self.output_of(run.evidence))
        failures = []
        for path, message in self._diagnostics(output):
            # A rule that is broken in two functions of a file is one mistake, so no symbol is named.
            failures.append(whole.replace(module=path, kind="failed", violated=normalised(message)))
        if failures:
            return list(dict.fromkeys(failures))[:_MOST_PER_RUN]
        violated = f"{command} {run.failure_reason}. {normalised(cause_of_failure(output))}".strip()
        signature = run.signature if output.strip() else if_silent
        module = ", ".join(self._changed_source[:_MOST_PER_RUN])
        return [whole.replace(module=module, violated=violated, signature=signature)]

    def _diagnostics(self, output: str) -> Iterator[tuple[str, str]]:
        """Yields each message that is about a line of a changed file."""
        changed = {change.path for change in self.seen.changes}
        previous = ""
        last_file = None
        for line in (" ".join(each.split()) for each in output.splitlines()):
            place = _PLACE.match(line)
            in_last_file = _PLACE_IN_LAST_FILE.match(line)
            if last_file and in_last_file:
                yield last_file, in_last_file["message"]
            elif place and place["path"] in changed and (place["arrow"] or place["message"]):
                yield place["path"], previous if place["arrow"] else place["message"]
            else:
                last_file = line if line in changed else None
            previous = line

    def of_finding(self, finding: Objection) -> Failure:
        text = finding.english or finding.text
        failure = Failure(
            phase="verify",
            module=finding.path,
            symbol=self._function_at(finding.path, finding.line) or finding.name,
            kind=finding.rule.replace("_", " "),
            violated=normalised(text),
            check=text,
        )
        if finding.rule == "review":
            return failure.replace(command=REVIEW)
        return failure

    def _function_at(self, path: str, line: int) -> str:
        around = [each.name for each in self._functions(path) if each.first_line <= line <= each.last_line]
        return around[-1] if around else ""

    @cached_property
    def _changed_source(self) -> list[str]:
        return sorted(change.path for change in self.seen.changes if change.kind == "source")

    def _functions(self, path: str) -> tuple[FunctionSpan, ...]:
        return registry.functions(path, self._content(path))

    def _content(self, path: str) -> bytes:
        """A reviewer or a report may name any path, and only the project's own source is read."""
        try:
            file = (self.root / os_name(path)).resolve()
            is_source = registry.is_supported(path) and file.is_relative_to(self.root) and file.is_file()
            return file.read_bytes() if is_source else b""
        except (OSError, ValueError):
            return b""
