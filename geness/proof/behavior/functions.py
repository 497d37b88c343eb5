"""Finds the functions of a file whose behaviour a change may have altered."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cache

from loguru import logger

from geness.languages import syntax
from geness.languages.facts import Constant
from geness.proof.behavior.outline import Definition, Outline

_MOST_CALLERS = 3
_MOST_USED = 100


@dataclass(frozen=True)
class Literals:
    """The numbers and strings in a function, and in the constants and changed functions that it uses."""

    new: tuple[Constant, ...] = ()
    old: frozenset[Constant] = frozenset()
    added: frozenset[Constant] = frozenset()  # The new version spells these more often than the old one did.
    tables: tuple[frozenset[Constant], ...] = ()


@dataclass(eq=False)
class Function:
    """A function to call. One that isn't `is_changed` is called only on behalf of a helper that is."""

    path: str
    name: str
    line: int  # With decorators, it is the line of the first.
    old_line: int | None
    parameters: list[str]
    literals: Literals
    is_changed: bool
    is_private: bool
    has_same_parameters: bool
    has_same_decorators: bool
    changed_lines: list[int]
    # The changed definitions of its file that it uses, and its own name if it was edited.
    causes: frozenset[str]
    callers: list["Function"] = field(default_factory=list)

    @property
    def is_python(self) -> bool:
        return self.path.endswith(".py")


@dataclass(frozen=True)
class FileChange:
    functions: list[Function]
    # Whether something changed that no function holds or uses, so that comparing them all would not settle the file.
    has_other_changes: bool
    # The private attributes that only one version mentions. They are no part of an object's behaviour.
    one_sided_attributes: frozenset[str] = frozenset()


def read_change(path: str, old_content: bytes, new_content: bytes) -> FileChange:
    try:
        old = Outline.of(path, old_content)
        new = Outline.of(path, new_content)
        if old and new:
            return _Versions(path, old, new).change()
    except Exception:  # A grammar also accepts code that no compiler does, and that must not end the proof.
        logger.exception("The functions of {} could not be read.", path)
    return FileChange([], has_other_changes=True)


class _Versions:
    def __init__(self, path: str, old: Outline, new: Outline) -> None:
        self._path = path
        self._old = old
        self._new = new
        self._edited = {name for name in {*old.definitions, *new.definitions} if _forms(old, name) != _forms(new, name)}
        self._added_literals = new.literals(new.root) - old.literals(old.root) if self._edited else Counter()
        self._by_name: dict[str, list[Definition]] = defaultdict(list)
        self._users: dict[str, list[Definition]] = defaultdict(list)
        for definition in new.all:
            self._by_name[definition.used_as].append(definition)
            for name in definition.uses if definition.function else ():
                self._users[name].append(definition)
        self._made: dict[Definition, Function] = {}
        self._changed_lines = cache(self._find_changed_lines)

    def change(self) -> FileChange:
        used = set()
        changed = []
        for definition in self._new.all:
            if not definition.function:
                continue
            constants = {each.name for each in self._used_by(definition) if not each.function}
            used |= constants
            if self._is_edited(definition) or constants & self._edited:
                changed.append(definition)
                self._function(definition).is_changed = True
        for definition in changed:
            function = self._function(definition)
            if function.is_private:
                function.callers = [self._function(caller) for caller in self._public_callers(definition)]

        gone_or_unused = [each for each in self._old.all if self._is_unaccounted(each, used)]
        has_other_changes = bool(gone_or_unused) or self._old.rest != self._new.rest
        attributes = _private_attributes(self._old) ^ _private_attributes(self._new)
        functions = sorted(self._made.values(), key=lambda function: function.line)
        return FileChange(functions, has_other_changes, frozenset(attributes))

    def _is_unaccounted(self, old: Definition, used: set[str]) -> bool:
        if old.name not in self._edited or old.name in used:
            return False
        if old.name in self._new.definitions:
            return not old.function
        # An import that is gone from a package's own file was one of the names that the package offers.
        if old.is_import:
            return self._path.endswith("__init__.py")
        return not self._is_private(old, self._old)

    def _counterpart(self, definition: Definition) -> Definition | None:
        position = [each.node for each in self._new.definitions[definition.name]].index(definition.node)
        earlier = self._old.definitions.get(definition.name, [])
        return earlier[position] if position < len(earlier) and earlier[position].function else None

    def _is_edited(self, definition: Definition) -> bool:
        old = self._counterpart(definition)
        return old is None or old.form != definition.form

    def _used_by(self, user: Definition) -> list[Definition]:
        """Returns the constants and edited functions that a function uses, and those that they use in turn."""
        found: list[Definition] = []
        waiting = [user]
        while waiting and len(found) < _MOST_USED:
            for name in sorted(waiting.pop().uses.difference(user.parameters)):
                for each in self._by_name.get(name, ()):
                    matters = not each.function or each.name in self._edited
                    if matters and each not in found and each is not user:
                        found.append(each)
                        waiting.append(each)
        return found

    def _public_callers(self, helper: Definition) -> list[Definition]:
        seen = {helper}
        callers: list[Definition] = []
        waiting = [helper]
        while waiting and len(callers) < _MOST_CALLERS:
            for user in self._users.get(waiting.pop(0).used_as, ()):
                if user not in seen:
                    seen.add(user)
                    (waiting if self._is_private(user, self._new) else callers).append(user)
        return callers[:_MOST_CALLERS]

    def _is_private(self, definition: Definition, outline: Outline) -> bool:
        parts = definition.name.split(".")
        if any(part.startswith(("_", "#")) and not part.endswith("__") for part in parts):
            return True
        return not self._path.endswith(".py") and parts[0] not in outline.exported

    def _function(self, definition: Definition) -> Function:
        if definition in self._made:
            return self._made[definition]
        old = self._counterpart(definition)
        parts = [definition, *self._used_by(definition)]
        function = self._made[definition] = Function(
            path=self._path,
            name=definition.name,
            line=definition.node.line,
            old_line=old.node.line if old else None,
            parameters=definition.parameters,
            literals=self._literals(parts),
            is_changed=False,
            is_private=self._is_private(definition, self._new),
            has_same_parameters=old is not None and old.parameters == definition.parameters,
            has_same_decorators=old is None or old.decorators == definition.decorators,
            changed_lines=[line for part in parts if part.function for line in self._changed_lines(part)],
            causes=frozenset(part.name for part in parts if part.name in self._edited),
        )
        return function

    def _literals(self, parts: list[Definition]) -> Literals:
        new = _counted(self._new, parts)
        old = _counted(self._old, [each for part in parts for each in self._old.definitions.get(part.name, ())])
        added = frozenset((new - old) & self._added_literals)
        tables = [table for part in parts for table in self._new.tables(part.node)]
        return Literals(tuple(sorted(new, key=lambda value: value not in added)), frozenset(old), added, tuple(tables))

    def _find_changed_lines(self, definition: Definition) -> list[int]:
        """Where lines were only removed, the line that follows them counts as changed."""
        old = self._counterpart(definition)
        old_lines = [line.strip() for line in old.node.text.split("\n")] if old else []
        new_lines = [line.strip() for line in definition.node.text.split("\n")]
        lines: list[int] = []
        for kind, _, _, start, end in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
            if kind != "equal":
                lines.extend(definition.node.line + offset for offset in range(start, max(end, start + 1)))
        return [line for line in lines if line <= definition.node.last_line]


def _forms(outline: Outline, name: str) -> list[str]:
    return [definition.form for definition in outline.definitions.get(name, ())]


def _counted(outline: Outline, definitions: Iterable[Definition]) -> Counter[Constant]:
    counts: Counter[Constant] = Counter()
    for node in dict.fromkeys(definition.node for definition in definitions if not definition.is_import):
        counts.update(outline.literals(node))
    return counts


def _private_attributes(outline: Outline) -> set[str]:
    members = [node.shape.name for node in outline.root.walk() if isinstance(node.shape, syntax.Member)]
    return {name for name in members if name.startswith("_") and not name.endswith("__")}
