"""Notes which statements of the changed files a check's Python runs, and in which tests.

Each statement gets a probe, which switches itself off when it is hit and is switched on again for the next test.
`geness.proof.tracing.python` reads the records.
"""

from __future__ import annotations

import _ast as ast
import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from geness.proof.tracing.scripts import probes, suite
else:
    import geness_probes as probes
    import geness_suite as suite

__file__ = "<geness>/geness_lines.py"  # This hides the script from coverage.py.

_HANDLER = "@line"
_NESTED = "GENESS_INSIDE_TESTS"
# A statement that more tests than this reach is noted once for each file of tests, which bounds the work.
_MOST_SINGLE_TESTS = 40

_numbers: dict[str, int] = {}


def _write(*fields: object) -> None:
    record = "\0".join(map(str, fields)) + "\x1e"
    probes.append("lines.records", record.encode("utf-8", "surrogateescape"))


class _Statements:
    """Gives each statement of a file a probe, and notes the lines for which the probe stands."""

    def __init__(self, tree: ast.Module, path: str) -> None:
        self._number = _numbers[path]
        self._lines: list[set[int]] = []
        self._at_import: list[int] = []
        self._visit(tree, in_function=False)
        lines = " ".join(",".join(map(str, each)) for each in self._lines)
        _write("file", self._number, lines, " ".join(map(str, self._at_import)))

    def _visit(self, node: Any, in_function: bool) -> None:
        if isinstance(node, ast.ClassDef):
            self._visit_class(node, self._lines[-1])
            return
        in_function = in_function or probes.is_function(node)
        for clause in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            clause.body = self._with_probes(clause.body, in_function, heading=_own_lines(clause))
        for field in ("body", "orelse", "finalbody"):
            is_for_type_checkers = field == "body" and _tests_type_checking(node)
            if hasattr(node, field) and not is_for_type_checkers:
                setattr(node, field, self._with_probes(getattr(node, field), in_function, heading=set()))

    def _visit_class(self, node: ast.ClassDef, class_lines: set[int]) -> None:
        """A metaclass can see every name that a class's body looks up, so the body shares the class's probe."""
        for member in filter(_does_something, node.body):
            class_lines.update(_own_lines(member))
            if isinstance(member, ast.ClassDef):
                self._visit_class(member, class_lines)
            elif probes.is_function(member):
                self._visit(member, in_function=True)

    def _with_probes(self, block: list[Any], in_function: bool, heading: set[int]) -> list[Any]:
        edited = []
        for statement in block:
            if not _does_something(statement):
                edited.append(statement)
                continue
            index = len(self._lines)
            lines = _own_lines(statement)
            self._lines.append(lines | heading)
            heading = set()
            if not in_function:
                self._at_import.append(index)
            edited += [probes.probe(_HANDLER, f"{self._number}:{index}", min(lines)), statement]
            self._visit(statement, in_function)
        return edited


def _does_something(statement: Any) -> bool:
    is_future = isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
    is_declaration = type(statement).__name__ in ("Global", "Nonlocal")
    is_probe = isinstance(statement, ast.If) and getattr(statement.test, "id", "").startswith("@")
    return not (is_future or is_declaration or is_probe or probes.is_constant(statement))


def _tests_type_checking(node: Any) -> bool:
    if not isinstance(node, ast.If):
        return False
    return "TYPE_CHECKING" in (getattr(node.test, "id", None), getattr(node.test, "attr", None))


def _own_lines(statement: Any) -> set[int]:
    """Returns the lines on which some part of a statement begins, leaving out the statements inside it."""
    lines = set()
    waiting = [statement]
    while waiting:
        node = waiting.pop()
        if hasattr(node, "lineno"):
            lines.add(node.lineno)
        for child in probes.children(node):
            if not isinstance(child, ast.stmt) and type(child).__name__ not in ("ExceptHandler", "match_case"):
                waiting.append(child)
    return lines


class _Hits(suite.Follower):
    """Keeps track of the running test, and of the probes that it has hit."""

    def __init__(self) -> None:
        # The tests of a runner that a test started are not the check's own.
        self._follows_tests = _NESTED not in os.environ
        self._depth = 0
        self._test: tuple[str, str, str] | None = None
        self._interrupted: list[tuple[str, str, str] | None] = []
        self._file = ""
        self._in_test: list[str] = []
        self._off_for_file: list[str] = []
        self._counts: dict[str, int] = {}

    def hit(self, flag: str) -> None:
        probes.FLAGS[flag] = False
        if self._test is None:
            _write("outside", flag)
            return
        if flag not in self._counts:
            self._counts[flag] = 0
            _write("ran", flag)
        self._in_test.append(flag)

    def start(self, runner: str, file: str, name: str) -> None:
        self._depth += 1
        if self._depth > 1 or not self._follows_tests:
            return
        if not self._file:
            os.environ[_NESTED] = "1"
        if file != self._file:
            self._file = file
            self._switch_on_common()
        self._test = (runner, file, name)

    def stop(self) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._leave_test()

    def start_shared(self) -> None:
        self._interrupted.append(self._test)
        self._leave_test()
        self._switch_on_common()

    def stop_shared(self) -> None:
        self._test = self._interrupted.pop()

    def finish(self) -> None:
        _write_modules()  # A worker of xdist may be ended before its exit handlers run.

    def after_fork(self) -> None:
        """A child of a test may outlive it, or end without a word."""
        if self._test:
            self._follows_tests = False
            self._test = None

    def _leave_test(self) -> None:
        test, self._test = self._test, None
        flags, self._in_test = self._in_test, []
        if test is None or not flags:
            return
        single = []
        common = []
        for flag in flags:
            self._counts[flag] += 1
            if self._counts[flag] > _MOST_SINGLE_TESTS:
                common.append(flag)
            else:
                single.append(flag)
                probes.FLAGS[flag] = True
        self._off_for_file += common
        _write("test", *test, " ".join(single), " ".join(common))

    def _switch_on_common(self) -> None:
        probes.FLAGS.update(dict.fromkeys(self._off_for_file, True))
        self._off_for_file = []


_hits = _Hits()


def _follow_subprocess(subprocess: Any) -> None:
    """Notes when a test starts a Python that won't load this script."""
    original = subprocess.Popen._execute_child

    def execute_child(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if len(arguments) > 6 and _escapes(command=str(arguments[0]), environment=arguments[6]):
            _write("escaped")
        return original(self, *arguments, **keywords)

    subprocess.Popen._execute_child = execute_child


def _escapes(command: str, environment: Any) -> bool:
    is_python = "python" in command or ".py" in command or os.path.dirname(sys.executable) in command
    is_isolated = any(option in command for option in ("'-I'", "'-E'", "'-S'"))
    variables = os.environ if environment is None else environment
    return is_python and (is_isolated or probes.FOLDER not in str(variables.get("PYTHONPATH")))


def _write_modules() -> None:
    library = os.path.dirname(os.__file__) + os.sep
    files = []
    for file, _ in probes.loaded_modules():
        is_standard = file.startswith(library) and "-packages" not in file
        if not is_standard and not file.startswith(("<", probes.FOLDER)):
            files.append(file)
        path = probes.edited_path(file)
        if path in _numbers and path not in probes.flags_by_file:
            _write("untraced", _numbers[path])
    _write("loaded", *files)


if __name__.startswith("geness_"):
    for _number, _path in enumerate(probes.settings("lines")):
        _numbers[_path] = _number
        probes.edit(_path, _Statements)
    probes.FLAGS[_HANDLER] = _hits.hit
    probes.watch_main_script()
    probes.AfterImport({"subprocess": _follow_subprocess})
    suite.followers.append(_hits)
    os.register_at_fork(after_in_child=_hits.after_fork)
    atexit.register(_write_modules)
