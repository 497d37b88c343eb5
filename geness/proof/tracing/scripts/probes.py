"""Adds probes to the changed files as a check's Python compiles them. The scripts that use probes import this one.

A probe is the statement `if FLAG: HANDLER(FLAG's name, ...)`, where both are built-in names that no source could spell.
It costs next to nothing once its flag is cleared, adds no frame, and leaves `sys.settrace` to coverage and debuggers.

That Python belongs to the project and may be as old as 3.9. Tests may replace any function of the standard library, so
the few that are needed are imported by name before they start.
"""

from __future__ import annotations

import _ast as ast
import atexit
import builtins
import marshal
import os
import runpy
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from os import O_APPEND, O_CREAT, O_WRONLY, close, getpid, write
from os import open as open_descriptor
from os.path import basename, realpath

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType, FrameType, ModuleType
    from typing import Any

FOLDER = os.path.dirname(__file__)
# coverage.py would count this script as part of the project. It passes over a file whose name begins like this.
__file__ = "<geness>/geness_probes.py"

FLAGS = vars(builtins)
# These compile a function's bytecode to machine code, and would refuse a probe.
_BYTECODE_READERS = (b"numba", b"torch.compile")

_editors: dict[str, list[Callable[[ast.Module, str], object]]] = {}
_file_names: set[str] = set()
_new_flags: list[str] = []
# The flags of each file that this process has compiled with probes.
flags_by_file: dict[str, list[str]] = {}
_original_get_code = SourceFileLoader.get_code


def settings(name: str) -> Any:
    """Returns what Geness left for a script."""
    with open(f"{FOLDER}/{name}.settings", "rb") as file:
        return marshal.load(file)


def append(name: str, data: bytes) -> None:
    """Adds to a file that all processes share. It is written at once, since a process may be killed at any time."""
    try:
        descriptor = open_descriptor(f"{FOLDER}/{name}", O_WRONLY | O_APPEND | O_CREAT, 0o600)
        try:
            write(descriptor, data)
        finally:
            close(descriptor)
    except OSError:
        return


def edit(path: str, editor: Callable[[ast.Module, str], object]) -> None:
    """Has `editor` called with a file's syntax tree and real path before the file is compiled."""
    _editors.setdefault(path, []).append(editor)
    _file_names.add(basename(path))


def probe(handler: str, key: str, line: int, variables: list[str] | None = None) -> ast.stmt:
    """Returns a probe that calls a handler with its flag's name, which is `HANDLER:KEY`, and some variables' values."""
    flag = f"{handler}:{key}"
    _new_flags.append(flag)
    place: dict[str, Any] = {"lineno": line, "end_lineno": line, "col_offset": 0, "end_col_offset": 0}
    arguments: list[ast.expr] = [ast.Constant(flag, **place)]
    arguments.extend(ast.Name(name, ast.Load(), **place) for name in variables or ())
    call = ast.Call(ast.Name(handler, ast.Load(), **place), arguments, [], **place)
    return ast.If(ast.Name(flag, ast.Load(), **place), [ast.Expr(call, **place)], [], **place)


def children(node: ast.AST) -> Iterator[ast.AST]:
    for name in node._fields:
        value = getattr(node, name, None)
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                yield child


def is_function(node: ast.AST) -> bool:
    return isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))


def is_constant(statement: ast.AST) -> bool:
    """Whether a statement is a docstring or `...`."""
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def edited_path(file: object) -> str | None:
    """Returns the real path of a file that gets probes, and None for any other."""
    if not isinstance(file, str) or basename(file) not in _file_names:
        return None
    path = realpath(file)
    return path if path in _editors else None


def loaded_modules() -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields the file and namespace of each module, without waking the ones that load lazily."""
    for module in list(sys.modules.values()):
        if issubclass(type(module), type(sys)):
            namespace = object.__getattribute__(module, "__dict__")
            if isinstance(namespace.get("__file__"), str):
                yield namespace["__file__"], namespace


def _compile_with_probes(source: bytes, file: str, path: str) -> tuple[CodeType, list[str]]:
    """The result is kept in the scratch folder for later processes, and never beside the source."""
    version = f"{sys.implementation.cache_tag}-{sys.flags.optimize}"
    cache = f"{FOLDER}/{list(_editors).index(path)}.{version}.code"
    try:
        with open(cache, "rb") as kept:
            kept_source, kept_file, code, flags = marshal.loads(kept.read())
        if (kept_source, kept_file) == (source, file):
            return code, flags
    except OSError:
        pass

    tree: Any = compile(source, file, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    _new_flags.clear()
    for editor in _editors[path]:
        editor(tree, path)
    flags = list(_new_flags)
    code = compile(tree, file, "exec", dont_inherit=True)
    with open(f"{cache}.{getpid()}", "wb") as draft:
        marshal.dump((source, file, code, flags), draft)
    os.replace(draft.name, cache)
    return code, flags


def _probed_code(file: object) -> CodeType | None:
    """Returns None where Python should compile the file as usual, and raise its own errors."""
    try:
        path = edited_path(file)
        if path is None:
            return None
        with open(path, "rb") as opened:
            source = opened.read()
        if any(name in source for name in _BYTECODE_READERS):
            return None
        code, flags = _compile_with_probes(source, str(file), path)
    except Exception:
        return None
    flags_by_file[path] = flags
    for flag in flags:
        FLAGS.setdefault(flag, True)
    return code


def _get_code(loader: Any, name: str) -> CodeType | None:
    # A subclass that compiles in its own way, as a run-time type checker's does, is left to do so.
    is_plain = type(loader).source_to_code is SourceFileLoader.source_to_code
    code = _probed_code(loader.path) if is_plain else None
    return code or _original_get_code(loader, name)


def _compile_for_runpy(source: Any, file: str, mode: str) -> Any:
    return _probed_code(file) or compile(source, file, mode, dont_inherit=True)


def _take_over_script(frame: FrameType, event: str, argument: object) -> None:
    """Python compiles its main script with no loader, so the version with probes is run just as the script starts."""
    if event != "call" or frame.f_globals.get("__name__") != "__main__":
        return
    sys.setprofile(None)
    code = _probed_code(frame.f_code.co_filename)
    if code is None:
        return
    try:
        sys.call_tracing(exec, (code, frame.f_globals))
    except Exception as error:
        traceback = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        raise SystemExit(1) from None
    raise SystemExit


def watch_main_script() -> None:
    """Call it after `edit`."""
    if edited_path(getattr(sys, "argv", [""])[0]):
        sys.setprofile(_take_over_script)


def _outlive_builtins() -> None:
    """Python resets its built-in names before the last destructors run, so each module gets its own cleared flags."""
    for file, namespace in loaded_modules():
        namespace.update(dict.fromkeys(flags_by_file.get(edited_path(file) or "", ()), False))


class AfterImport:
    """Calls a function with a module as soon as the program has imported it."""

    def __init__(self, patches: dict[str, Callable[[Any], None]]) -> None:
        self._patches = patches
        for name in patches.keys() & sys.modules.keys():
            patches[name](sys.modules[name])
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self._patches:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            try:
                self._patches[name](module)
            except AttributeError:  # It is the project's own module of the same name.
                return

        loader.exec_module = execute_and_patch
        return spec


if __name__.startswith("geness_"):
    SourceFileLoader.get_code = _get_code  # type: ignore[assignment, method-assign]
    vars(runpy)["compile"] = _compile_for_runpy
    atexit.register(_outlive_builtins)
