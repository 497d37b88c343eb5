"""Calls functions with the inputs in one file, and appends their outcomes to another. It runs only in a sealed check.

Each function is called in a process of its own, so that one that crashes or leaves a mess can't affect the next.
"""

from __future__ import annotations

import contextlib
import dis
import importlib
import importlib.util
import inspect
import io
import json
import os
import pickle
import resource
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from hashlib import blake2b
from itertools import islice
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from geness.proof.behavior.scripts import copies, display
else:
    import geness_copies as copies
    import geness_display as display

_SECONDS_FOR_A_CALL = 0.1
_SECONDS_TO_WAIT = 2
_MOST_HANGS = 3
_SLOWEST_MACHINE = 6
_MORE_MEMORY = 1 << 30
_LARGEST_FILE = 96 << 20
_LONGEST_TEXT = 1000
_LONGEST_ARGUMENT = 50
# A changed line is watched until this many calls have run it, since some of those calls may be set aside.
_TIMES_WATCHED = 8


class _OutOfTime(BaseException):
    """The project's `except Exception` doesn't catch it."""


class _Spinning(_OutOfTime):
    """The call used up its time by computing. One that only waited might have finished on a quieter machine."""


class _SetAside(Exception):
    """The call says nothing about the function. The argument is the obstacle."""


@contextlib.contextmanager
def _time_limit(seconds: float, timer: int = signal.ITIMER_REAL) -> Iterator[None]:
    """The virtual timer counts only the time in which the process computes."""

    def interrupt(*_: object) -> None:
        raise _OutOfTime if timer == signal.ITIMER_REAL else _Spinning

    signal.signal(signal.SIGALRM if timer == signal.ITIMER_REAL else signal.SIGVTALRM, interrupt)
    signal.setitimer(timer, max(seconds, 0.001), 0.05)
    try:
        yield
    finally:
        signal.setitimer(timer, 0)


def _digest(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(errors="backslashreplace"), digest_size=8).hexdigest()


def _load(entry: dict[str, Any]) -> Any:
    path = os.path.realpath(entry["path"])
    if entry["module"]:
        module = importlib.import_module(entry["module"])
    else:  # The tests ran the file as a script.
        spec: Any = importlib.util.spec_from_file_location("script", path)
        module = sys.modules["script"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    if os.path.realpath(module.__file__ or "") != path:
        raise ImportError("Another copy of the module was found first.")
    return module


class _LineWatch:
    """Sees which of the changed lines each call runs."""

    def __init__(self, file: str, changed_lines: list[int]) -> None:
        self._file = file
        self.expected: set[int] = set()
        self.seen: set[int] = set()
        if changed_lines:
            with open(file, "rb") as source:
                module = compile(source.read(), file, "exec", dont_inherit=True)
            for code in copies.codes_in(module):
                if code.co_flags & inspect.CO_OPTIMIZED:
                    lines = {line for _, line in dis.findlinestarts(code)} - {code.co_firstlineno}
                    self.expected.update(lines.intersection(changed_lines))
        self._left = dict.fromkeys(self.expected, _TIMES_WATCHED)

    def __enter__(self) -> None:
        self.seen = set()
        if any(times > 0 for times in self._left.values()):
            sys.settrace(self._trace)

    def __exit__(self, *_: object) -> None:
        sys.settrace(None)
        for line in self.seen:
            self._left[line] -= 1

    def _trace(self, frame: Any, event: str, argument: object) -> Any:
        if frame.f_code.co_filename != self._file:
            return None
        if frame.f_lineno in self.expected:
            self.seen.add(frame.f_lineno)
        return self._trace


class _Caller:
    def __init__(self, entry: dict[str, Any], module: Any, ignored_attributes: list[str]) -> None:
        self._entry = entry
        self._root = os.getcwd()
        self._ignored = frozenset(ignored_attributes)
        offered, self._function = copies.find_function(vars(module), entry["name"], entry["line"])
        if self._function is None:
            raise _SetAside("unreachable")
        # Decorators that didn't change are left out, since the recorded arguments have already passed through them.
        self._target = getattr(offered, "__func__", offered) if entry["keeps_decorators"] else self._function
        if not callable(self._target):
            raise _SetAside("unreachable")
        self._parameters = inspect.signature(self._function, follow_wrapped=False).parameters
        self.watch = _LineWatch(self._function.__code__.co_filename, entry["changed_lines"])

    def outcome(self, call: int, edits: list[Any]) -> dict[str, Any]:
        record: dict[str, Any] = {}
        try:
            with _time_limit(_SECONDS_TO_WAIT):  # Making the arguments may import a module of tests.
                arguments = self._arguments(call, edits)
                record["call"] = self._call_text(arguments)
            started = time.process_time()
            seconds = _SECONDS_FOR_A_CALL * (1 if edits else 3)
            with _time_limit(_SECONDS_TO_WAIT), _time_limit(seconds, signal.ITIMER_VIRTUAL):
                record.update(self._observe(arguments))
            record["is_quick"] = time.process_time() - started < _SECONDS_FOR_A_CALL / 50
        except _SetAside as aside:
            record["kind"] = aside.args[0]
        except _Spinning:
            record.update(kind="hangs", text="does not finish")
        except (_OutOfTime, MemoryError):
            record["kind"] = "limits"
        except Exception:
            record["kind"] = "arguments"
        return record

    def _arguments(self, call: int, edits: list[Any]) -> dict[str, Any]:
        """Returns the arguments by this version's names for them."""
        names, arguments = pickle.loads(bytes.fromhex(self._entry["calls"][call]))
        for (name, *route), value in edits:
            arguments[name] = copies.replaced(arguments.get(name), route, copies.from_plain(value))
        own_names = self._function.__code__.co_varnames[: len(self._parameters)]
        if len(names) == len(own_names):
            renamed = {name: own_names[index] for index, name in enumerate(names) if own_names[index] not in names}
            arguments = {name if name in own_names else renamed.get(name, name): arguments[name] for name in arguments}
        required = [name for name, each in self._parameters.items() if each.default is each.empty]
        if not set(required) <= arguments.keys() <= set(own_names):
            raise _SetAside("signature")
        return dict(arguments)

    def _display(self, drains: bool = False) -> display.Display:
        return display.Display(self._root, self._ignored, drains)

    def _observe(self, arguments: dict[str, Any]) -> dict[str, Any]:
        before = {name: self._display().text(value) for name, value in arguments.items()}
        shown = self._display(drains=True)
        printed = io.StringIO()
        record: dict[str, Any] = {"kind": "returns"}
        details = []
        with contextlib.redirect_stdout(printed), warnings.catch_warnings(record=True) as caught, self.watch:
            warnings.simplefilter("always")
            try:
                result = self._call(arguments)
                details.append(type(result).__name__ + (repr(list(result)) if type(result) is dict else ""))
                if display.is_drainable(result):
                    result = list(islice(result, display.MOST_YIELDED + 1))
                    text = shown.yielded(result)
                else:
                    text = shown.text(result)
                with contextlib.suppress(copies.NotPlain):
                    record["plain"] = [copies.to_plain(result)]
            except (_OutOfTime, MemoryError):
                raise
            except BaseException as error:
                if isinstance(error, AttributeError) and any(f"'{name}'" in str(error) for name in self._ignored):
                    raise _SetAside("arguments") from None  # The object was made by the other version.
                record["kind"] = "raises"
                text = f"raises {type(error).__name__}"
                details += [str(error), type(error.__cause__).__name__, str(error.__suppress_context__)]
        details += [str(warning.message) for warning in caught]

        effects = self._effects(arguments, before, printed.getvalue()) if record["kind"] == "returns" else []
        if effects:
            record.pop("plain", None)
        compared = [text, *(f"{position} {effect}" for position, _, effect in effects)]
        worded = [text, *(f"{subject} {effect}" for _, subject, effect in effects)]
        if effects and text == "None":
            del worded[0]
        record.update(digest=_digest(*compared), detail=_digest(*details), text=", and ".join(worded)[:_LONGEST_TEXT])
        return {**record, "is_partial": shown.is_partial, "lines": sorted(self.watch.seen)}

    def _effects(self, arguments: dict[str, Any], before: dict[str, str], printed: str) -> list[tuple[int, str, str]]:
        """An argument is compared by its position, since the two versions may have different names for it."""
        effects = []
        for position, (name, value) in enumerate(arguments.items()):
            after = self._display().text(value)
            if after != before[name]:
                effects.append((position, name, f"becomes {after}"))
        if printed:
            effects.append((-1, "it", f"prints {self._display().text(printed)}"))
        return effects

    def _call(self, arguments: dict[str, Any]) -> Any:
        positional = []
        keywords = {}
        for name, parameter in self._parameters.items():
            value = arguments.get(name, parameter.default)
            if parameter.kind == parameter.VAR_POSITIONAL:
                positional.extend(value)
            elif parameter.kind == parameter.VAR_KEYWORD:
                keywords.update(value)
            elif parameter.kind == parameter.KEYWORD_ONLY:
                keywords[name] = value
            else:
                positional.append(value)
        result = self._target(*positional, **keywords)
        if inspect.iscoroutine(result) or inspect.isasyncgen(result):
            return importlib.import_module("asyncio").run(_awaited(result))
        return result

    def _call_text(self, arguments: dict[str, Any]) -> str:
        words: list[str] = []
        needs_names = False
        callee = self._entry["name"]
        for position, (name, parameter) in enumerate(self._parameters.items()):
            if name not in arguments:
                needs_names = True
            elif position == 0 and "." in callee and name in ("self", "cls"):
                owner, _, method = callee.rpartition(".")
                callee = owner if method == "__init__" else f"{self._brief(arguments[name])}.{method}"
            elif parameter.kind == parameter.VAR_POSITIONAL:
                words.extend(map(self._brief, arguments[name]))
            elif parameter.kind == parameter.VAR_KEYWORD:
                words.extend(f"{key}={self._brief(value)}" for key, value in arguments[name].items())
            elif needs_names or parameter.kind == parameter.KEYWORD_ONLY:
                words.append(f"{name}={self._brief(arguments[name])}")
            else:
                words.append(self._brief(arguments[name]))
        return f"{callee}({', '.join(words)})"[:_LONGEST_TEXT]

    def _brief(self, value: Any) -> str:
        text = self._display().text(value)
        is_object = text.startswith(f"{type(value).__name__}(")
        return f"{type(value).__name__}(…)" if is_object and len(text) > _LONGEST_ARGUMENT else text


async def _awaited(result: Any) -> Any:
    if inspect.iscoroutine(result):
        return await result
    values = []
    async for value in result:
        values.append(value)
        if len(values) > display.MOST_YIELDED:
            break
    return iter(values)


def _set_limits(seconds: float) -> None:
    # This timer's signal ends the process, also in the middle of a built-in operation that nothing can interrupt.
    signal.setitimer(signal.ITIMER_PROF, seconds)
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_FSIZE, (_LARGEST_FILE, _LARGEST_FILE))
        with open("/proc/self/statm") as sizes:
            limit = int(sizes.read().split()[0]) * resource.getpagesize() + _MORE_MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def _write(output: int, entry: dict[str, Any], index: int, record: dict[str, Any]) -> None:
    os.write(output, json.dumps({"function": entry["number"], "input": index, **record}).encode() + b"\n")


def _call_all(entry: dict[str, Any], module: Any, ignored: list[str], seconds: float, output: int) -> None:
    _set_limits(entry["seconds"] + _SECONDS_TO_WAIT)
    try:
        caller = _Caller(entry, module, ignored)
    except Exception:
        _write(output, entry, -1, {"kind": "unreachable"})
        return
    extra = {"expected_lines": sorted(caller.watch.expected)}
    deadline = time.monotonic() + seconds
    # Counting the time spent computing gives a busy machine the same inputs as a quiet one.
    spent_by = float("inf")
    hangs = 0
    for index, call, edits in entry["inputs"]:
        record = caller.outcome(call, edits)
        _write(output, entry, index, {**record, **extra})
        extra = {}
        hangs += record["kind"] in ("hangs", "limits")
        spent_by = min(spent_by, time.process_time() + entry["seconds"])  # The first call pays for imports.
        if hangs == _MOST_HANGS or time.monotonic() > deadline or time.process_time() > spent_by:
            break


def _wait_for(child: int, seconds: float) -> None:
    try:
        with _time_limit(seconds):
            os.waitpid(child, 0)
    except _OutOfTime:
        with contextlib.suppress(OSError):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def main(settings_file: str, output_file: str) -> None:
    with open(settings_file, "rb") as file:
        settings = json.load(file)
    output = os.open(output_file, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    deadline = time.monotonic() + settings["seconds"]
    sys.path[:0] = map(os.path.abspath, settings["context"]["path"])
    sys.argv[1:] = []
    os.environ.update(settings["context"]["variables"])
    if "DJANGO_SETTINGS_MODULE" in settings["context"]["variables"]:
        with contextlib.suppress(Exception):
            importlib.import_module("django").setup()

    for position, entry in enumerate(settings["functions"]):
        if time.monotonic() > deadline:
            break
        try:
            with _time_limit(deadline - time.monotonic()):
                module = _load(entry)
        except BaseException as error:
            _write(output, entry, -1, {"kind": "limits" if isinstance(error, _OutOfTime) else "unloadable"})
            continue
        # Most functions need far less than their share, so each may take a little more.
        share = 2 * (deadline - time.monotonic()) / (len(settings["functions"]) - position + 1)
        seconds = max(min(entry["seconds"] * _SLOWEST_MACHINE, share), 0.01)
        child = os.fork()
        if child == 0:
            try:
                _call_all(entry, module, settings["ignored_attributes"], seconds, output)
            finally:
                os._exit(0)
        _wait_for(child, seconds + _SECONDS_TO_WAIT + 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # A thread that the project started on import must not keep the check waiting.
