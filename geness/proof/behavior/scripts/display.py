"""Writes a value as text that depends on nothing but the value: not on an address, nor on the order of a set."""

from __future__ import annotations

import re
import sys
from collections import OrderedDict, deque
from collections.abc import Iterator
from itertools import islice
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from geness.proof.behavior.scripts import copies
else:
    import geness_copies as copies

MOST_YIELDED = 200
_MOST_PARTS = 3000
_DEEPEST = 12
_ADDRESS = re.compile(r"\b0x[0-9a-f]{8,16}\b")


def is_drainable(value: Any) -> bool:
    return isinstance(value, Iterator) and not hasattr(value, "read")


def _is_cache(kind: type, name: str) -> bool:
    """Whether an attribute only says that a `cached_property` has been read."""
    return any(type(vars(base).get(name)).__name__ == "cached_property" for base in kind.__mro__)


class Display:
    """`drains` says whether an iterator is read, which uses it up. `is_partial` is set if a part stays unseen."""

    def __init__(self, root: str, ignored_attributes: frozenset[str], drains: bool) -> None:
        self.is_partial = False
        self._root = root
        self._ignored = ignored_attributes
        self._drains = drains
        self._room = _MOST_PARTS
        self._open: list[int] = []

    def text(self, value: Any) -> str:
        kind = type(value)
        if kind is float:
            # Adding the same numbers in another order may change the last digits.
            return repr(float(f"{value:.12g}") + 0.0)
        if kind is int:
            return repr(value) if value.bit_length() < 4000 else hex(value)
        if value is None or kind in (bool, str, bytes):
            return _ADDRESS.sub("0x", repr(value))
        if id(value) in self._open:
            return "..."
        self._room -= 1
        if self._room < 0 or len(self._open) > _DEEPEST:
            return self._unseen("...")
        self._open.append(id(value))
        try:
            return self._compound(value)
        finally:
            self._open.pop()

    def _unseen(self, text: str) -> str:
        self.is_partial = True
        return text

    def _items(self, values: Any) -> list[str]:
        items = [self.text(item) for item in islice(values, _MOST_PARTS)]
        self.is_partial |= len(items) == _MOST_PARTS
        return items

    def _compound(self, value: Any) -> str:
        kind = type(value)
        base = copies.native_base(kind)
        if isinstance(value, (FunctionType, BuiltinFunctionType, MethodType, type, ModuleType)):
            name = getattr(value, "__qualname__", value.__name__)
            return self._unseen("<function>") if "<" in name and not isinstance(value, type) else str(value.__name__)
        if copies.is_enum(value):
            return f"{kind.__name__}.{value.name or value.value}"
        if is_drainable(value):
            if self._drains:
                return self.yielded(list(islice(value, MOST_YIELDED + 1)))
            if base is not object:
                return "<iterator>"
        if isinstance(value, (list, tuple, set, frozenset, dict, deque)):
            return self._collection(value)
        if isinstance(value, BaseException):
            return f"{kind.__name__}({', '.join(self._items(value.args))})"
        is_own = self._is_projects_own(kind)
        if is_own and base is object:
            return f"{kind.__name__}({', '.join(self._attributes(value))})"
        return self._foreign(value)

    def yielded(self, values: list[Any]) -> str:
        more = ["..."] if len(values) > MOST_YIELDED else []
        return f"yields [{', '.join(self._items(values[:MOST_YIELDED]) + more)}]"

    def _collection(self, value: Any) -> str:
        kind = type(value)
        if isinstance(value, dict):
            pairs = [f"{self.text(key)}: {self.text(item)}" for key, item in islice(dict.items(value), _MOST_PARTS)]
            text = "{" + ", ".join(pairs if isinstance(value, OrderedDict) else sorted(pairs)) + "}"
        elif isinstance(value, (set, frozenset)):
            text = "{" + ", ".join(sorted(self._items(value))) + "}" if value else "set()"
        elif isinstance(value, tuple):
            text = f"({', '.join(self._items(value))}{',' if len(value) == 1 else ''})"
        else:
            text = f"[{', '.join(self._items(value))}]"
        if kind in (list, tuple, set, dict):
            return text
        return f"{kind.__name__}({', '.join([text, *self._attributes(value)])})"

    def _attributes(self, value: Any) -> list[str]:
        state = copies.state_of(value)
        names = [name for name in sorted(state) if name not in self._ignored and not _is_cache(type(value), name)]
        return [f"{name}={self.text(state[name])}" for name in names]

    def _foreign(self, value: Any) -> str:
        """A library's object is shown as the library shows it, since its attributes may hold caches."""
        kind = type(value)
        for method in ("tolist", "getvalue"):
            if hasattr(kind, method):
                return f"{kind.__name__}({self.text(getattr(value, method)())})"
        text = repr(value)
        if _ADDRESS.search(text):
            return self._unseen(f"<{kind.__name__}>")
        # Such a text names an object, or leaves some of it out.
        return self._unseen(text) if text.startswith("<") or "..." in text else text

    def _is_projects_own(self, kind: type) -> bool:
        file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
        return kind.__module__ == "geness_copies" or (file.startswith(self._root) and "site-packages" not in file)
