"""Copies the arguments of a call out of a test's process, and makes them anew in another.

Copying must not change a test's result, so it runs none of the project's code: no `__getstate__`, no `__getattr__` and
no property. The Python may be as old as 3.9.
"""

from __future__ import annotations

import marshal
import sys
from _pickle import Pickler
from importlib import import_module
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

__file__ = "<geness>/geness_copies.py"  # This hides the script from coverage.py.

_LARGEST_COPY = 60_000
_LONGEST_PLAIN = 300
_MOST_SLOTS = 12
_HEAP_TYPE = 1 << 9
_CONTAINERS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_SCALARS = (type(None), bool, int, float, str)


class NotPlain(Exception):
    pass


def to_plain(value: Any, room: list[int] | None = None) -> Any:
    """Returns a small value of the built-in types as JSON data, in the way that `records.py` describes."""
    room = room or [_LONGEST_PLAIN]
    room[0] -= 1
    kind = type(value)
    is_large = (kind in (str, bytes) and len(value) > 2000) or (kind is int and value.bit_length() > 256)
    if room[0] < 0 or is_large or (kind is float and value - value != 0):
        raise NotPlain
    if kind in _SCALARS:
        return value
    if kind is list:
        return [to_plain(item, room) for item in value]
    if kind is dict:
        return {"dict": [[to_plain(key, room), to_plain(item, room)] for key, item in value.items()]}
    if kind in _CONTAINERS.values():
        items = [to_plain(item, room) for item in value]
        return {kind.__name__: items if kind is tuple else sorted(items, key=repr)}
    if kind is range and (value.start, value.step) == (0, 1):
        return {"range": to_plain(value.stop)}
    if kind is bytes:
        return {"bytes": value.decode("latin-1")}
    if (kind.__module__, kind.__name__) == ("decimal", "Decimal") and value.is_finite():
        return {"decimal": to_plain(float(value))}
    if (kind.__module__, kind.__name__) == ("datetime", "date"):
        return {"date": value.toordinal()}
    raise NotPlain


def from_plain(data: Any) -> Any:
    if isinstance(data, list):
        return [from_plain(item) for item in data]
    if not isinstance(data, dict):
        return data
    ((tag, content),) = data.items()
    if tag == "bytes":
        return content.encode("latin-1")
    if tag == "range":
        return range(content)
    if tag == "decimal":
        return import_module("decimal").Decimal(repr(content))
    if tag == "date":
        return import_module("datetime").date.fromordinal(content)
    return (dict if tag == "dict" else _CONTAINERS[tag])(from_plain(content))


def state_of(value: Any) -> dict[str, Any]:
    """Returns an object's own attributes, those in slots included."""
    state = {}
    for owner in type(value).__mro__:
        for name, member in vars(owner).items() if "__slots__" in vars(owner) else ():
            if type(member) is MemberDescriptorType:
                try:
                    state[name] = member.__get__(value)
                except AttributeError:
                    continue
    if type(value).__dictoffset__:
        state.update(object.__getattribute__(value, "__dict__"))
    return state


def native_base(kind: type) -> type:
    """Returns the built-in class on which a class is built."""
    for base in kind.__mro__:
        if type(vars(base).get("__new__")) is BuiltinFunctionType or not base.__flags__ & _HEAP_TYPE:
            return base
    return object


def is_enum(value: Any) -> bool:
    return any(base.__module__ == "enum" for base in type(value).__mro__)


def slots_of(arguments: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns the places in the arguments that hold plain data, the shallowest first."""
    slots: list[dict[str, Any]] = []
    waiting: list[tuple[str, list[Any], Any]] = [(name, [name], value) for name, value in arguments.items()]
    for _ in range(60):
        if not waiting or len(slots) == _MOST_SLOTS:
            break
        name, route, value = waiting.pop(0)
        try:
            if type(value) is dict or value is None:  # Each value of a dictionary is a slot of its own.
                raise NotPlain
            slots.append({"name": name, "route": route, "value": to_plain(value), "is_private": "._" in name})
        except NotPlain:
            if len(route) < 4:
                waiting += [(name + label, [*route, step], part) for label, step, part in _parts(value)]
    return slots


def _parts(value: Any) -> Iterator[tuple[str, list[Any], Any]]:
    kind = type(value)
    if kind is dict:
        for key in list(value)[:_MOST_SLOTS]:
            if type(key) in (str, int):
                yield f"[{key!r}]", ["item", key], value[key]
    elif kind in (list, tuple):
        for index, item in enumerate(value[:3]):
            yield f"[{index}]", ["item", index], item
    elif native_base(kind) is object and kind.__flags__ & _HEAP_TYPE and not is_enum(value):
        is_standard = kind.__module__.partition(".")[0] in ("pathlib", "logging", "threading", "fractions", "uuid")
        for name, part in () if is_standard else state_of(value).items():
            yield f".{name}", ["attribute", name], part


def replaced(holder: Any, route: list[Any], value: Any) -> Any:
    """Puts a value at the end of a slot's route, and returns the holder, which is a new one if it is a tuple."""
    if not route:
        return value
    (kind, key), *rest = route
    if kind == "attribute":
        _set_state(holder, {key: replaced(state_of(holder)[key], rest, value)})
    elif type(holder) is tuple:
        return (*holder[:key], replaced(holder[key], rest, value), *holder[key + 1 :])
    else:
        holder[key] = replaced(holder[key], rest, value)
    return holder


def find_function(namespace: dict[str, Any], name: str, line: int) -> tuple[Any, Any]:
    """Returns what a module offers under a dotted name, and the function inside its decorators, or None for that."""
    *owners, last = name.split(".")
    for owner in owners:
        namespace = dict(vars(namespace[owner]))
    if last.startswith("__") and not last.endswith("__") and owners:
        last = f"_{owners[-1].lstrip('_')}{last}"
    waiting = [namespace.get(last)]
    for _ in range(200):
        if not waiting:
            break
        candidate = waiting.pop(0)
        is_named = type(candidate) is FunctionType and last.endswith(candidate.__code__.co_name)
        if is_named and candidate.__code__.co_firstlineno == line:  # type: ignore[union-attr]
            return namespace[last], candidate
        waiting += _wrapped_by(candidate)
    return namespace.get(last), None


def _wrapped_by(wrapper: Any) -> list[Any]:
    kind = type(wrapper)
    if issubclass(kind, property):
        return [wrapper.fget, wrapper.fset, wrapper.fdel]
    if kind in (staticmethod, classmethod, MethodType):
        return [wrapper.__func__]
    if issubclass(kind, (type, ModuleType)):
        return []
    inside = list(state_of(wrapper).values())
    if kind is FunctionType:
        inside += _closure_of(wrapper).values()
    return [each for each in inside if callable(each)]


def _closure_of(function: FunctionType) -> dict[int, Any]:
    values = {}
    for index, cell in enumerate(function.__closure__ or ()):
        try:
            values[index] = cell.cell_contents
        except ValueError:
            continue
    return values


def defaults_of(function: Any) -> dict[str, Any]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    values = function.__defaults__ or ()
    defaults = {names[len(names) - len(values) + index]: value for index, value in enumerate(values)}
    return {**defaults, **(function.__kwdefaults__ or {})}


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from codes_in(constant)


class _Copier(Pickler):
    """`namespace` is that of the called function. An object that it names, such as a sentinel, keeps its identity."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.data = bytearray()
        self._namespace = namespace
        super().__init__(self, protocol=4)

    def write(self, data: Any) -> None:
        self.data += data
        if len(self.data) > _LARGEST_COPY:
            raise ValueError("The arguments are too large.")

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is FunctionType:
            return _reduce_function(value)
        if issubclass(kind, type):
            return _reduce_class(value)
        if issubclass(kind, ModuleType):
            return import_module, (value.__name__,)
        if kind in (staticmethod, classmethod):
            return kind, (value.__func__,)
        if kind is property:
            return property, (value.fget, value.fset, value.fdel)
        if kind is MethodType:
            return _bind, (value.__func__, value.__self__)
        if is_enum(value):
            return kind, (state_of(value)["_value_"],)
        return self._reduce_object(value, native_base(kind))

    def _reduce_object(self, value: Any, base: Any) -> Any:
        kind = type(value)
        if base is object and not state_of(value):
            for name, named in self._namespace.items():
                if named is value:
                    return _global, (self._namespace["__name__"], name)
        if kind.__module__ == "itertools" and sys.version_info >= (3, 12):
            raise TypeError("Copying it would raise a warning, which a project may count as an error.")
        if kind.__module__.startswith("pathlib"):
            return kind, (str(value),)
        if (kind.__module__, kind.__name__) in (("logging", "Logger"), ("logging", "RootLogger")):
            return _made, ("logging", "getLogger", state_of(value)["name"])
        if kind.__module__ == "_thread" and kind.__name__ in ("lock", "RLock"):
            return _made, ("threading", "Lock" if kind.__name__ == "lock" else "RLock")
        if base is kind:
            return NotImplemented
        if base in (list, dict, set):
            content = list(dict.items(value) if base is dict else base.__iter__(value))
            return _new, (kind, base), (content, state_of(value)), None, None, _fill
        if base in (tuple, frozenset, str, bytes, int, float):
            fixed = frozenset.union(value) if base is frozenset else base.__getnewargs__(value)[0]
            return _new, (kind, base, fixed), state_of(value), None, None, _set_state
        if base is object:
            return _new, (kind, base), state_of(value), None, None, _set_state
        if any(name in vars(each) for each in kind.__mro__[: kind.__mro__.index(base)] for name in _PICKLING_HOOKS):
            raise TypeError("Copying it would run the project's code.")
        return NotImplemented


_PICKLING_HOOKS = ("__reduce__", "__reduce_ex__", "__getstate__", "__getattribute__", "__iter__")


def copy_of(value: Any, namespace: dict[str, Any]) -> bytes:
    copier = _Copier(namespace)
    copier.dump(value)
    return bytes(copier.data)


def _reduce_function(function: FunctionType) -> Any:
    """A lambda or an inner function can't be imported, so it is copied with the variables that it uses."""
    if "<" not in function.__qualname__ and function.__module__ != "__main__":
        return NotImplemented
    names = {name for code in codes_in(function.__code__) for name in code.co_names}
    if "@line" in names or "@call" in names:
        raise TypeError("It is a part of the new code, which the old code must not be given.")
    used = {name: function.__globals__[name] for name in sorted(names) if name in function.__globals__}
    state = (used, _closure_of(function), function.__defaults__, function.__kwdefaults__)
    return _new_function, (marshal.dumps(function.__code__),), state, None, None, _fill_function


def _reduce_class(kind: type) -> Any:
    if "<locals>" not in kind.__qualname__:
        return NotImplemented
    if type(kind) is not type and type(kind).__name__ != "ABCMeta":
        raise TypeError("Its metaclass may need more than its attributes.")
    made_anew = ("__dict__", "__weakref__", "__slots__", "_abc_impl", "__abstractmethods__")
    members = {name: each for name, each in vars(kind).items() if name not in made_anew}
    members = {name: each for name, each in members.items() if type(each) is not MemberDescriptorType}
    return type, (kind.__name__, kind.__bases__, {}), members, None, None, _fill_class


def _global(module: str, name: str) -> Any:
    return getattr(import_module(module), name)


def _made(module: str, maker: str, *arguments: Any) -> Any:
    return _global(module, maker)(*arguments)


def _bind(function: Any, receiver: Any) -> Any:
    return MethodType(function, receiver)


def _new(kind: type, base: Any, *content: Any) -> Any:
    return base.__new__(kind, *content)


def _set_state(value: Any, state: dict[str, Any]) -> None:
    for name, part in state.items():
        is_slot = type(getattr(type(value), name, None)) is MemberDescriptorType
        if is_slot:
            object.__setattr__(value, name, part)
        else:
            object.__getattribute__(value, "__dict__")[name] = part


def _fill(value: Any, state: tuple[Any, dict[str, Any]]) -> None:
    native_base(type(value)).__init__(value, state[0])  # type: ignore[misc]
    _set_state(value, state[1])


def _new_function(data: bytes) -> FunctionType:
    code = marshal.loads(data)
    cells = tuple(CellType() for _ in code.co_freevars)
    return FunctionType(code, {"__builtins__": __builtins__, "__name__": "test"}, closure=cells)


def _fill_function(function: Any, state: Any) -> None:
    used, closure, function.__defaults__, function.__kwdefaults__ = state
    function.__globals__.update(used)
    for index, value in closure.items():
        function.__closure__[index].cell_contents = value


def _fill_class(kind: type, members: dict[str, Any]) -> None:
    for name, member in members.items():
        setattr(kind, name, member)
    if hasattr(kind, "__abstractmethods__"):
        kind.__abstractmethods__ = frozenset()
