"""Records the arguments with which the tests call each changed function."""

import json
import os
import shutil
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from geness.proof.behavior.functions import FileChange, Function, read_change
from geness.proof.behavior.outline import is_comparable
from geness.proof.behavior.records import Call, Interpreter, read_records
from geness.proof.tracing.python import load_with_probes
from geness.runners.base import Invocation, add_node_option, load_in_python

SCRIPTS = Path(__file__).with_name("scripts")
_MOST_WANTED_LITERALS = 200


class CallRecorder:
    """An instrument. It is built with the old and the new content of each changed file, which is empty if absent."""

    def __init__(self, changed: Mapping[str, tuple[bytes, bytes]]) -> None:
        self.changed = changed
        # The distinct calls of each function, by their arguments, in the order in which they were made.
        self.calls: dict[Function, dict[str, Call]] = {}
        # The functions of which some call could not be kept, each with the reason.
        self.lost: dict[Function, Call] = {}
        self.interpreters: dict[Function, Interpreter] = {}
        self._files: list[Path] = []

    @cached_property
    def changes(self) -> dict[str, FileChange]:
        return {path: read_change(path, *self.changed[path]) for path in sorted(self.changed) if is_comparable(path)}

    @cached_property
    def functions(self) -> list[Function]:
        """The scripts know a function by its position in this list."""
        return [function for change in self.changes.values() for function in change.functions]

    def attach(self, invocation: Invocation, environment: dict[str, str]) -> None:
        python: list[object] = []
        javascript: list[object] = []
        for number, function in enumerate(self.functions):
            entry = {
                "number": number,
                "path": os.path.realpath(invocation.project.root / function.path),
                "name": function.name,
                "line": function.line,
                "parameters": function.parameters,
                # A call with one of these is kept, however many calls came before it.
                "wanted": list(function.literals.added)[:_MOST_WANTED_LITERALS],
            }
            (python if function.is_python else javascript).append(entry)

        self._files = []
        root = os.path.realpath(invocation.project.root)
        if python:
            load_in_python(SCRIPTS / "copies.py", invocation.scratch, environment)
            settings = {"root": root, "functions": python}
            self._files.append(load_with_probes(SCRIPTS / "calls.py", settings, invocation, environment))
        if javascript:
            self._files.append(_load_in_node({"root": root, "functions": javascript}, invocation, environment))

    def collect(self, invocation: Invocation) -> None:
        for file in self._files:
            for call in read_records(file, Call):
                if 0 <= call.function < len(self.functions):
                    self._add(self.functions[call.function], call)

    def _add(self, function: Function, call: Call) -> None:
        if call.interpreter:
            self.interpreters.setdefault(function, call.interpreter)
        if call.arguments is not None:
            self.calls.setdefault(function, {}).setdefault(call.arguments, call)
        elif call.lost:
            self.lost.setdefault(function, call)


def _load_in_node(settings: object, invocation: Invocation, environment: dict[str, str]) -> Path:
    folder = invocation.scratch / "node-calls"
    # Coverage tools pass over whatever lies in a folder of this name.
    scripts = folder / "node_modules"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(SCRIPTS / "node", scripts)
    (scripts / "calls.json").write_text(json.dumps(settings))
    quoted_path = json.dumps(str(scripts / "calls.cjs"), ensure_ascii=False)
    add_node_option(f"--require={quoted_path}", environment)
    return scripts / "calls.records"
