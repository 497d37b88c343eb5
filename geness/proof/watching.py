"""Watches the one whole run of each check: which changed lines it runs, and what it passes to changed functions."""

import asyncio
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from geness.proof.behavior import CallRecorder, compare_behavior
from geness.proof.changes.special_cases import is_in_contract
from geness.proof.lab import Lab, Trial
from geness.proof.selecting import Selector
from geness.proof.subject import Subject
from geness.proof.tracing.go import GoTracer
from geness.proof.tracing.javascript import JavaScriptTracer
from geness.proof.tracing.python import PythonTracer
from geness.proof.tracing.trace import Trace, Tracer
from geness.runners.base import Instrument, Selection
from geness.tree.diffs import added_lines
from geness_protocols.proof.behavior import Behavior, Pin
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import Check

_MOST_SECONDS_FOR_CALLS = 30


@dataclass
class Watch:
    """`sources` holds the old and the new content of each source file whose code changed."""

    changes: Sequence[Change]
    sources: dict[str, tuple[bytes, bytes]]
    _calls: CallRecorder | None = None
    _tracers: dict[str, list[Tracer]] = field(default_factory=dict)

    @classmethod
    async def of(cls, lab: Lab) -> "Watch":
        changes = await lab.changes()
        if lab.session.policy.writing_tests:
            return cls(changes, {})
        sources = await asyncio.to_thread(_sources, lab, changes)
        supporting = {change.path for change in changes if change.supporting}
        product = {path: versions for path, versions in sources.items() if path not in supporting}
        return cls(changes, sources, await asyncio.to_thread(CallRecorder, product) if product else None)

    def instruments(self, check: Check) -> list[Instrument]:
        if not self.sources or check.layer not in ("mechanical", "acting"):
            return []
        present = {path: new for path, (_, new) in self.sources.items() if new}
        self._tracers[check.key] = [PythonTracer(present), JavaScriptTracer(present), GoTracer(present)]
        return [*self._tracers[check.key], *filter(None, [self._calls])]

    def trace(self, check: Check) -> Trace:
        joined = Trace()
        for tracer in self._tracers.get(check.key, ()):
            joined.watched |= tracer.trace.watched
            joined.files |= tracer.trace.files
            joined.loaded |= tracer.trace.loaded
        return joined

    def changed_lines(self, path: str) -> list[int]:
        return added_lines(*self.sources[path])

    async def selector(self, result: Trial, subject: Subject) -> Selector:
        return Selector(result, subject.changes, subject.kinds, await asyncio.to_thread(self._reach, result.check))

    def _reach(self, check: Check) -> Selection | None:
        """Returns the tests that the change could affect, or None if any test might be among them."""
        trace = self.trace(check)
        reach = Selection()
        for change in self.changes:
            if change.inert or change.is_test_file or (change.supporting and not change.edits_code):
                continue
            if change.path not in trace.watched:
                return None
            for tests in self._reaching(change.path, trace):
                if tests is None:
                    return None
                reach |= tests
        return reach

    def _reaching(self, path: str, trace: Trace) -> Iterator[Selection | None]:
        file = trace.files.get(path)
        if file is None:
            return
        statements = sorted(file.ran | file.missed)
        old, new = self.sources[path]
        lines = set()
        for start, end in _changed_stretches(old, new):
            inside = [line for line in statements if start <= line < end]
            # Where no statement is left, a test that ran the old lines now runs a neighbour of theirs.
            lines.update(inside or statements[max(0, bisect_left(statements, start) - 1) :][:2])
        for line in lines & file.ran:
            yield file.reached_by.get(line)

    async def compare_behavior(self, lab: Lab, results: Sequence[Trial]) -> tuple[Behavior, ...]:
        """Calls the old and the new code on the arguments that were recorded, and on others nearby."""
        if self._calls is None or any(result.run.regression for result in results):
            return ()
        run = lab.run if await lab.has_sandbox() else None
        session = lab.session
        compared = []
        for function in await compare_behavior(self._calls, run, _MOST_SECONDS_FOR_CALLS):
            # An answer that the contract itself asks for is no accident of a test.
            pins = [pin for pin in function.pins if not _is_named_in(session.contract_text, pin)]
            # The values come from the process of the tests, and may hold its secrets.
            data = session.checker.redactor.data(function.replace(pins=tuple(pins)).model_dump(mode="json"))
            compared.append(Behavior.model_validate(data | {"path": function.path}))
        return tuple(compared)


def _is_named_in(contract_text: str, pin: Pin) -> bool:
    return all(is_in_contract(value.strip('"'), contract_text) for value in pin.values)


def _sources(lab: Lab, changes: Sequence[Change]) -> dict[str, tuple[bytes, bytes]]:
    session = lab.session
    sources = {}
    for change in changes:
        if change.kind == "source" and change.edits_code and session.snapshot:
            old = session.snapshots.read_at(session.snapshot, change.path)
            sources[change.path] = (old or b"", session.snapshots.read_current(change.path) or b"")
    return sources


def _changed_stretches(old: bytes, new: bytes) -> Iterator[tuple[int, int]]:
    """Yields the first line of each edit in the new version, and the line after it. They are equal for a removal."""
    for operation, _, _, start, end in SequenceMatcher(None, old.splitlines(), new.splitlines()).get_opcodes():
        if operation != "equal":
            yield start + 1, end + 1
