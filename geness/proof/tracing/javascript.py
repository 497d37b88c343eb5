"""Sees which lines of the changed JavaScript and TypeScript files a check runs, by way of `scripts/v8_coverage.cjs`."""

import codecs
import json
import os
import re
import shutil
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from geness.proof.tracing.code_lines import code_columns
from geness.proof.tracing.source_maps import SourceMap, in_units
from geness.proof.tracing.trace import FileTrace, Trace
from geness.runners.base import Invocation, Selection, load_in_node
from geness.runners.cases import MALFORMED
from geness.runners.jest import JestReport
from geness.runners.node import accepts_scripts
from geness.runners.vitest import VitestReport

_SCRIPT = Path(__file__).with_name("scripts") / "v8_coverage.cjs"
_ENDINGS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_RUNS_OUTSIDE_NODE = re.compile(r"\b(bun test|deno|playwright|cypress|karma|wdio)\b")
_TEST_OF_TYPES = re.compile(r"-d\.[cm]?tsx?$")


class _Source:
    """One changed file, and the tests that ran each of its lines. None stands for code that ran outside any test."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self._content = content.removeprefix(codecs.BOM_UTF8)
        self.text = in_units(self._content.decode(errors="replace"))
        self.is_loaded = False
        self.is_unmapped = False  # It ran as a script in which its lines could not be found.
        self.compiled_lines: set[int] = set()
        self.tests_by_line: dict[int, set[str | None]] = defaultdict(set)

    @cached_property
    def columns(self) -> dict[int, int]:
        """The column at which the code of each line starts."""
        lines = self._content.split(b"\n")
        columns = {}
        for line, offsets in (code_columns(self.path, self._content) or {}).items():
            columns[line] = len(in_units(lines[line - 1][: offsets[0]].decode(errors="replace")))
        return columns

    def offsets_if_unchanged(self, script: str) -> dict[int, int] | None:
        """Finds the lines in a script that holds the file as it is, or with its types blanked out by Node."""
        # The recorder of calls respells a closing default export, and turns some constants into variables.
        text = re.sub(r"(?m)^export default [\w$]+;?\s*\Z", "", self.text)
        start = script.replace("const ", "let   ").find(text.replace("const ", "let   ") or self.text)
        if start < 0 and _is_blanked(self.text, script):
            start = 0
        if start < 0:
            return None
        starts = [0, *(end.end() for end in re.finditer("\n", self.text))]
        return {line: start + starts[line - 1] + column for line, column in self.columns.items()}

    def file_trace(self) -> FileTrace:
        ran = set(self.tests_by_line)
        trace = FileTrace(ran, self.compiled_lines - ran)
        for line, tests in self.tests_by_line.items():
            if None not in tests:
                trace.reached_by[line] = Selection(files=frozenset(filter(None, tests)))
        return trace


def _is_blanked(text: str, script: str) -> bool:
    """Node names the script whose types it has replaced with spaces, and leaves every line as long as it was."""
    has_same_lines = list(map(len, text.split("\n"))) == list(map(len, script[: len(text)].split("\n")))
    return has_same_lines and "//# sourceURL=" in script[len(text) :]


class _Script:
    """A script as V8 ran it, with the offset of each line of the changed files that it was made from."""

    def __init__(self, saved: dict[str, Any], sources: Mapping[str, _Source]) -> None:
        self._places: list[tuple[int, int, _Source]] = []
        for source, offsets in _find_lines(saved, sources):
            source.is_loaded = True
            source.is_unmapped |= not offsets
            source.compiled_lines.update(offsets)
            self._places.extend((offset, line, source) for line, offset in offsets.items())
        self._places.sort(key=lambda place: place[0])
        self._offsets = [place[0] for place in self._places]

    def add_run(self, ranges: list[list[int]], tests: set[str | None]) -> None:
        """V8's ranges nest, and the innermost one says whether the code in it ran."""
        has_run = [0] * len(self._places)
        for start, end, count in sorted(ranges, key=lambda each: (each[0], -each[1])):
            first = bisect_left(self._offsets, start)
            after = bisect_left(self._offsets, end)
            has_run[first:after] = [count] * (after - first)
        for (_, line, source), count in zip(self._places, has_run, strict=True):
            if count:
                source.tests_by_line[line] |= tests


def _find_lines(saved: dict[str, Any], sources: Mapping[str, _Source]) -> Iterator[tuple[_Source, dict[int, int]]]:
    script = in_units(saved["text"])
    source_map = saved.get("map") or {}
    names = source_map.get("sources", [])
    own_source = sources.get(saved["path"])
    if own_source:
        offsets = own_source.offsets_if_unchanged(script)
        if offsets is None and len(names) == 1:
            offsets = SourceMap(source_map["mappings"], script).offsets(0, own_source.columns)
        yield own_source, offsets or {}
        return

    # This script was built during the check, perhaps from many files.
    folder = os.path.join(saved["mapFolder"], source_map.get("sourceRoot") or "")
    paths = [os.path.normpath(os.path.join(folder, unquote(name).removeprefix("file://"))) for name in names]
    if any(path in sources for path in paths):
        decoded = SourceMap(source_map["mappings"], script)
        for number, path in enumerate(paths):
            if path in sources:
                yield sources[path], decoded.offsets(number, sources[path].columns)


class JavaScriptTracer:
    """Attach it to a whole run of the tests, and then read `trace`."""

    def __init__(self, sources: Mapping[str, bytes]) -> None:
        self.trace = Trace()
        self._contents = {path: content for path, content in sources.items() if path.endswith(_ENDINGS)}

    def attach(self, invocation: Invocation, environment: dict[str, str]) -> None:
        folder = invocation.scratch / "v8-coverage"
        shutil.rmtree(folder, ignore_errors=True)
        if not self._contents or not accepts_scripts(environment):
            return
        folder.mkdir()
        root = os.path.realpath(invocation.project.root)
        settings = {"root": root, "files": list(self._contents), "startedAt": time.time() * 1000}
        (folder / "settings.json").write_text(json.dumps(settings))
        environment["GENESS_V8_COVERAGE"] = str(folder)
        load_in_node(_SCRIPT, invocation.scratch, environment)

    def collect(self, invocation: Invocation) -> None:
        with suppress(*MALFORMED):  # A test may have written anything there, and then nothing counts as watched.
            self.trace = self._read(invocation, invocation.scratch / "v8-coverage")

    def _read(self, invocation: Invocation, folder: Path) -> Trace:
        root = os.path.realpath(invocation.project.root)
        sources = {os.path.join(root, path): _Source(path, content) for path, content in self._contents.items()}
        trace = Trace()
        test_files = set()
        ran_tests = False
        # Many test files run a module in just the same way.
        tests_by_run: dict[tuple[str, str], set[str | None]] = defaultdict(set)
        for record in _records(folder):
            trace.loaded.update(path.removeprefix(f"{root}/") for path in record["loaded"])
            ran_tests |= record["ranTests"]
            test_file = record["testFile"].removeprefix(f"{root}/") if "testFile" in record else None
            test_files.add(test_file)
            for name, ranges in record["scripts"]:
                tests_by_run[name, ranges].add(test_file if record["isIsolated"] else None)
        if not ran_tests:
            return Trace()

        scripts = {}
        for (name, ranges), tests in tests_by_run.items():
            if name not in scripts:
                scripts[name] = _Script(json.loads((folder / f"{name}.script").read_bytes()), sources)
            scripts[name].add_run(json.loads(ranges), tests)
        saw_everything = not any(folder.glob("*.unfinished")) and _reported_files(invocation) <= test_files
        saw_everything &= not _RUNS_OUTSIDE_NODE.search(invocation.command)
        for source in sources.values():
            _add_source(trace, source, saw_everything)
        return trace


def _records(folder: Path) -> Iterator[dict[str, Any]]:
    for file in folder.glob("*.jsonl"):
        with file.open("rb") as lines:
            yield from map(json.loads, lines)


def _reported_files(invocation: Invocation) -> set[str]:
    """Returns the test files of vitest and jest, which can also run tests where no script of Geness's is loaded."""
    files = set()
    for report in (VitestReport(invocation), JestReport(invocation)):
        for case in report.read("") or ():
            if case.file and not case.unloaded and not _TEST_OF_TYPES.search(case.file):
                files.add(case.file)
    return files


def _add_source(trace: Trace, source: _Source, saw_everything: bool) -> None:
    if source.is_loaded:
        trace.loaded.add(source.path)
    if source.is_unmapped or not source.columns:
        return
    file_trace = source.file_trace()
    if not saw_everything:
        # What was seen to run did run. Anything else may have run unseen.
        if not source.is_loaded or file_trace.missed:
            return
        file_trace.reached_by.clear()
    trace.watched.add(source.path)
    if source.is_loaded:
        trace.files[source.path] = file_trace
