"""Notes the arguments with which a check's Python calls each changed function, by a probe at the function's start.

The work is bounded for each test, for each function and as a share of the time. A call that is left out is noted as
lost, so that nobody concludes from the others what the tests don't do.
"""

from __future__ import annotations

import os
import sys
from _json import encode_basestring_ascii
from time import process_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from geness.proof.behavior.scripts import copies
    from geness.proof.tracing.scripts import probes, suite
else:
    import geness_copies as copies
    import geness_probes as probes
    import geness_suite as suite

__file__ = "<geness>/geness_calls.py"  # This hides the script from coverage.py.

_HANDLER = "@call"
_MOST_IN_A_TEST = 60
# Past the first number of calls only the first few of each test are kept, and past the second only wanted ones.
_PLENTY = 200
_MOST = 600
_MOST_BYTES = 16 << 20
_FREE_SECONDS = 0.2
_SHARE_OF_TIME = 0.03
_VARIABLES = ("DJANGO_SETTINGS_MODULE",)


def _json(value: Any) -> str:
    """A test may replace or count the calls of the standard library's own function."""
    if isinstance(value, str):
        return encode_basestring_ascii(value)
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json(key)}:{_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_json, value)) + "]"
    return {"None": "null", "True": "true", "False": "false"}.get(repr(value), repr(value))


class _Function:
    def __init__(self, number: int, path: str, name: str, line: int, wanted: list[Any], parameters: list[str]) -> None:
        self.number = number
        self.path = path
        self.name = name
        self.line = line
        self.wanted = {each.casefold() if isinstance(each, str) else each for each in wanted} - {0, 1, ""}
        self.defaults: dict[str, Any] | None = None
        self.kept: set[int] = set()
        self.calls_in_test = 0
        self.has_lost = False

    def has_room_for(self, values: tuple[Any, ...]) -> bool:
        if len(self.kept) < _PLENTY or (len(self.kept) < _MOST and self.calls_in_test <= 3):
            return True
        return self.wants(values)

    def wants(self, values: tuple[Any, ...]) -> bool:
        scalars = [value.casefold() if type(value) is str else value for value in values if type(value) in (str, int)]
        return len(self.kept) < _MOST * 2 and not self.wanted.isdisjoint(scalars)


class _Recorder(suite.Follower):
    def __init__(self, root: str, functions: list[dict[str, Any]]) -> None:
        self._root = root
        self._functions = {f"{_HANDLER}:{entry['number']}": _Function(**entry) for entry in functions}
        self._called_in_test: list[str] = []
        self._is_busy = False
        self._seconds = 0.0
        self._bytes = 0
        for path in dict.fromkeys(entry["path"] for entry in functions):
            probes.edit(path, self._add_probes)

    def start(self, runner: str, file: str, name: str) -> None:
        flags, self._called_in_test = self._called_in_test, []
        for flag in flags:
            self._functions[flag].calls_in_test = 0
            probes.FLAGS[flag] = True

    def _add_probes(self, tree: Any, path: str) -> None:
        by_line = {function.line: function for function in self._functions.values() if function.path == path}
        waiting = [tree]
        while waiting:
            node = waiting.pop()
            if not probes.is_function(node):
                waiting.extend(probes.children(node))
                continue
            function = by_line.get(min(each.lineno for each in (node, *node.decorator_list)))
            if function:
                declared = node.args
                parameters = (
                    *declared.posonlyargs,
                    *declared.args,
                    *declared.kwonlyargs,
                    declared.vararg,
                    declared.kwarg,
                )
                names = [parameter.arg for parameter in parameters if parameter]
                position = 1 if probes.is_constant(node.body[0]) else 0
                line = node.body[min(position, len(node.body) - 1)].lineno
                node.body.insert(position, probes.probe(_HANDLER, str(function.number), line, names))

    def called(self, flag: str, *values: Any) -> None:
        function = self._functions[flag]
        function.calls_in_test += 1
        if function.calls_in_test == 1:
            self._called_in_test.append(flag)
        if function.calls_in_test > _MOST_IN_A_TEST:
            probes.FLAGS[flag] = False
        has_time = self._seconds < _FREE_SECONDS + _SHARE_OF_TIME * process_time() or function.wants(values)
        has_room = probes.FLAGS[flag] and self._bytes < _MOST_BYTES and function.has_room_for(values)
        if self._is_busy or not has_time or not has_room:
            self._lose(function, "limits")
            return
        self._is_busy = True
        started = process_time()
        try:
            self._keep(function, sys._getframe(1), values)
        except Exception:
            self._lose(function, "arguments")
        finally:
            self._seconds += process_time() - started
            self._is_busy = False

    def _keep(self, function: _Function, frame: Any, values: tuple[Any, ...]) -> None:
        namespace = frame.f_globals
        if function.defaults is None:
            _, found = copies.find_function(namespace, function.name, function.line)
            function.defaults = copies.defaults_of(found) if found else {}
        defaults = function.defaults
        arguments = {frame.f_code.co_varnames[index]: value for index, value in enumerate(values)}
        given = {
            name: value for name, value in arguments.items() if name not in defaults or defaults[name] is not value
        }
        copy = copies.copy_of((list(arguments), given), namespace)
        if hash(copy) in function.kept:
            return

        slots = copies.slots_of(given)
        left_out = {name: value for name, value in arguments.items() if name not in given}
        slots += [{**slot, "is_default": True} for slot in copies.slots_of(left_out) if len(slot["route"]) == 1][:6]
        record = {"function": function.number, "arguments": copy.hex(), "slots": slots}
        record["module"] = getattr(namespace.get("__spec__"), "name", "")
        if not function.kept:
            record["interpreter"] = self._interpreter()
        function.kept.add(hash(copy))
        self._write(record)

    def _interpreter(self) -> dict[str, Any]:
        """Folders of the project are named from its root, since the calls may be made again in a copy."""
        folders = [os.path.realpath(entry) for entry in sys.path if isinstance(entry, str)]
        path = []
        for folder in dict.fromkeys(folders):
            is_source = f"{folder}/".startswith(f"{self._root}/") and "site-packages" not in folder
            if folder != os.path.realpath(probes.FOLDER):
                path.append(os.path.relpath(folder, self._root) if is_source else folder)
        variables = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
        return {"program": sys.executable, "context": {"path": path, "variables": variables}}

    def _lose(self, function: _Function, reason: str) -> None:
        if not function.has_lost:
            function.has_lost = True
            self._write({"function": function.number, "lost": reason})

    def _write(self, record: dict[str, Any]) -> None:
        line = f"{_json(record)}\n".encode()
        self._bytes += len(line)
        probes.append("calls.records", line)


if __name__.startswith("geness_"):
    _recorder = _Recorder(**probes.settings("calls"))
    probes.FLAGS[_HANDLER] = _recorder.called
    probes.watch_main_script()
    suite.followers.append(_recorder)
