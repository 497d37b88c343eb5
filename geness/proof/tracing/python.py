"""Sees which lines of the changed Python files a check runs, by way of the script `scripts/lines.py`."""

import marshal
import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from geness.proof.tracing.trace import FileTrace, Trace
from geness.runners.base import Invocation, Selection, load_in_python
from geness.runners.cases import MALFORMED
from geness.runners.formats.files import read_report
from geness.runners.project import ProjectFiles

_SCRIPTS = Path(__file__).with_name("scripts")


def load_with_probes(script: Path, settings: Any, invocation: Invocation, environment: dict[str, str]) -> Path:
    """Has every Python of a command load a script that uses probes. Returns the file in which it leaves its records."""
    for each in (_SCRIPTS / "probes.py", _SCRIPTS / "suite.py", script):
        load_in_python(each, invocation.scratch, environment)
    folder = invocation.scratch / "python-startup"
    # Every Python reads this version of the format, and needs to import nothing for it.
    (folder / f"{script.stem}.settings").write_bytes(marshal.dumps(settings, 2))
    records = folder / f"{script.stem}.records"
    for left_by_earlier_try in (records, *folder.glob("*.code")):
        left_by_earlier_try.unlink(missing_ok=True)
    return records


@dataclass
class _Statement:
    has_run: bool = False
    is_shared: bool = False  # It ran outside any test, or while a module was imported.
    tests: set[tuple[str, str]] = field(default_factory=set)
    test_files: set[str] = field(default_factory=set)


class _Records:
    """What all processes of one run wrote. A file is known by its number, and a statement by its probe's flag."""

    def __init__(self, project: ProjectFiles) -> None:
        self._project = project
        self.lines: dict[int, list[list[int]]] = {}
        self.statements: dict[str, _Statement] = defaultdict(_Statement)
        self.untraced: set[int] = set()
        self.loaded: set[str] = set()
        self.has_escaped = False

    def add(self, fields: list[str]) -> None:
        match fields:
            case ["file", number, lines, at_import]:
                self.lines[int(number)] = [list(map(int, each.split(","))) for each in lines.split()]
                for index in at_import.split():
                    self.statements[f"@line:{number}:{index}"].is_shared = True
            case ["ran" | "outside" as kind, flag]:
                self.statements[flag].has_run = True
                self.statements[flag].is_shared |= kind == "outside"
            case ["test", runner, file, name, single, common]:
                file = self._project.relative(file)
                test = (file, _pytest_name(name) if runner == "pytest" else f"{file}::{name}")
                for flag in single.split():
                    self.statements[flag].tests.add(test)
                for flag in common.split():
                    self.statements[flag].test_files.add(file)
            case ["loaded", *files]:
                self.loaded.update(files)
            case ["untraced", number]:
                self.untraced.add(int(number))
            case ["escaped"]:
                self.has_escaped = True

    def file_trace(self, number: int) -> FileTrace:
        trace = FileTrace()
        unknown = set()
        for index, lines in enumerate(self.lines[number]):
            statement = self.statements[f"@line:{number}:{index}"]
            if not statement.has_run:
                trace.missed.update(lines)
                continue
            trace.ran.update(lines)
            tests = Selection(frozenset(statement.test_files), frozenset(statement.tests))
            if statement.is_shared or not tests:
                unknown.update(lines)
            for line in lines:
                trace.reached_by[line] = trace.reached_by.get(line, Selection()) | tests
        trace.missed -= trace.ran
        for line in unknown:
            del trace.reached_by[line]
        return trace


def _pytest_name(node_id: str) -> str:
    """Returns the name that a test has in pytest's JUnit report."""
    address, bracket, parameters = node_id.partition("[")
    file, *names = address.split("::")
    *owners, name = [file.replace("/", ".").removesuffix(".py"), *names]
    return f"{'.'.join(owners)}::{name}{bracket}{parameters}".lstrip(":")


class PythonTracer:
    """Attach it to a run, and then read `trace`. Several runs add up."""

    def __init__(self, sources: Mapping[str, bytes]) -> None:
        self.trace = Trace()
        self._paths = sorted(path for path in sources if path.endswith(".py"))
        self._file: Path | None = None
        self._records: _Records | None = None

    def attach(self, invocation: Invocation, environment: dict[str, str]) -> None:
        if self._paths:
            real_paths = [os.path.realpath(invocation.project.root / path) for path in self._paths]
            self._file = load_with_probes(_SCRIPTS / "lines.py", real_paths, invocation, environment)

    def collect(self, invocation: Invocation) -> None:
        data = read_report(self._file) if self._file else None
        if data is None:
            return
        records = self._records = self._records or _Records(invocation.project)
        with suppress(*MALFORMED):  # A test may have written anything there, and then nothing counts as watched.
            for record in data.decode("utf-8", "surrogateescape").split("\x1e"):
                records.add(record.split("\0"))
            self.trace = self._trace(records, invocation.project.root)

    def _trace(self, records: _Records, root: Path) -> Trace:
        trace = Trace()
        real_root = os.path.realpath(root)
        for file in records.loaded:
            trace.loaded.add(os.path.realpath(root / file).removeprefix(f"{real_root}/"))
        # A tool such as tox is traced itself, and starts the tests in a Python that isn't.
        ran_the_project = bool(records.lines) or any(map(_is_projects_own, trace.loaded))
        for number, path in enumerate(self._paths):
            if number in records.untraced:
                continue
            if number in records.lines:
                trace.files[path] = records.file_trace(number)
                trace.loaded.add(path)
                trace.watched.add(path)
            elif ran_the_project and not records.has_escaped:
                trace.watched.add(path)
        return trace


def _is_projects_own(path: str) -> bool:
    return not os.path.isabs(path) and not {"site-packages", "bin"}.intersection(path.split("/"))
