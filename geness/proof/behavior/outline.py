"""Splits one version of a file into its functions, its constants and imports, and the rest of its code."""

import posixpath
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache, cached_property

from geness.languages import syntax
from geness.languages.base import Language
from geness.languages.facts import Constant
from geness.languages.forms import assign_forms, form_without
from geness.languages.javascript import JavaScript, TypeScript
from geness.languages.python import Python
from geness.languages.registry import MAX_FILE_BYTES
from geness.languages.syntax import Node
from geness.languages.values import Values

_LANGUAGES = {ending: each for each in (Python(), JavaScript(), TypeScript()) for ending in each.extensions}
_IMPORTS = ("import_statement", "import_from_statement")
# These parts of a JavaScript name say how a function is offered, and not what it is called.
_OFFERING_NAMES = ("module", "exports", "prototype")


@dataclass(eq=False)
class Definition:
    """A function, or a name that an assignment or an import gives a value. `node` includes any decorators."""

    name: str
    node: Node
    form: str
    function: syntax.Function | None = None

    @property
    def used_as(self) -> str:
        """The name by which other code shows that it uses this. For a special method, that is the name of its class."""
        owner, _, name = self.name.rpartition(".")
        is_special = name == "constructor" or (name.startswith("__") and name.endswith("__"))
        return owner.rpartition(".")[2] if is_special and owner and self.function else name

    @property
    def is_import(self) -> bool:
        return self.node.type in _IMPORTS

    @cached_property
    def uses(self) -> set[str]:
        return set() if self.is_import else syntax.names_in(self.node)

    @property
    def parameters(self) -> list[str]:
        declared = self.function and self.function.parameters
        if not declared:
            return []
        names = []
        for parameter in [declared] if declared.is_token else declared.named:
            names += [part.text for part in parameter.walk() if isinstance(part.shape, syntax.Name)][:1]
        return names

    @property
    def decorators(self) -> list[str]:
        return [decorator.form for decorator in self.node.of_type("decorator")]


@dataclass
class Outline:
    """Several definitions can share a name, as a property's getter and setter do."""

    language: Language
    root: Node
    definitions: dict[str, list[Definition]] = field(default_factory=lambda: defaultdict(list))
    _accounted_for: set[Node] = field(default_factory=set)

    def __post_init__(self) -> None:
        # Many functions may use the same definition.
        self.literals = cache(self._literals)
        self.tables = cache(self._tables)

    @classmethod
    def of(cls, path: str, content: bytes) -> "Outline | None":
        """Returns None for a file of another language, and for one that can't be read."""
        from geness.languages.parsing import parse_tree  # Importing tree-sitter takes time.

        ending = posixpath.splitext(path)[1]
        if not is_comparable(path) or len(content) > MAX_FILE_BYTES:
            return None
        root = parse_tree(_LANGUAGES[ending], ending, content)
        if root is None:
            return None
        assign_forms(_LANGUAGES[ending], root)
        outline = cls(_LANGUAGES[ending], root)
        outline._read(root, owners=())
        return outline

    @property
    def all(self) -> list[Definition]:
        return [definition for group in self.definitions.values() for definition in group]

    @cached_property
    def rest(self) -> list[str]:
        """The forms of the statements that define nothing, such as calls and the headings of classes."""
        left_out = self._accounted_for | {node for node in self.root.walk() if isinstance(node.shape, syntax.Inert)}
        forms = []
        for statement in self.root.named:
            inside = left_out.intersection(statement.walk())
            if not _holds_only(statement, inside):
                forms.append(form_without(self.language, [statement], inside))
        return forms

    @cached_property
    def exported(self) -> set[str]:
        """The names that a JavaScript file offers to others."""
        names = {"default"}
        for node in self.root.walk():
            is_assigned = isinstance(node.shape, syntax.Assignment) and "exports" in syntax.names_in(node.shape.target)
            if is_assigned or node.type == "export_statement":
                names.update(_words_outside_functions(node))
        return names

    @cached_property
    def _values(self) -> Values:
        return Values(self.root)

    def _literals(self, node: Node) -> Counter[Constant]:
        found: Counter[Constant] = Counter()
        inert_until = -1
        for part in node.walk():
            if isinstance(part.shape, syntax.Inert):
                inert_until = max(inert_until, part.last_index)
            if part.index <= inert_until:
                continue
            value = self._values.own_literal(part)
            match part.shape:
                case syntax.Entry(str(key)) | syntax.NamedValue(key):
                    value = key
                case None if part.type == "regex_pattern":
                    value = part.text
            if value is not None:
                found[value] += 1
        return found

    def _tables(self, node: Node) -> list[frozenset[Constant]]:
        """Returns the literals of each outermost collection, and of each switch, in a node."""
        tables = []
        taken_until = -1
        for part in node.walk():
            if part.index > taken_until and isinstance(part.shape, syntax.Container | syntax.Switch):
                tables.append(frozenset(self.literals(part)))
                taken_until = part.last_index
        return tables

    def _read(self, node: Node, owners: tuple[str, ...]) -> None:
        match node.shape:
            case syntax.Function() as function if node.type != "lambda" and _name_of(node, owners):
                self._add_function(node, function, _name_of(node, owners))
                return
            case syntax.Import() if node.type in _IMPORTS:
                source = node.get("module_name") or node.get("source")
                for name in {part.text for part in node.walk() if part.type == "identifier"}:
                    self._add(Definition(name, node, source.text if source else ""))
                return
            case syntax.Class(name) if name:
                owners = (*owners, name)
            case syntax.Assignment(target, Node() as value) if not _is_named_function(value):
                self._add_assignment(node, target, value, owners)
                return
        for child in node.named:
            self._read(child, owners)

    def _add_function(self, node: Node, function: syntax.Function, name: str) -> None:
        whole = node
        if node.parent and (node.parent.type == "decorated_definition" or _is_assignment_of(node.parent, node)):
            whole = node.parent
        if any(decorator.text.endswith("overload") for decorator in whole.of_type("decorator")):
            self._accounted_for.add(whole)
        else:
            self._add(Definition(name, whole, whole.form, function))

    def _add_assignment(self, node: Node, target: Node, value: Node, owners: tuple[str, ...]) -> None:
        """The value may hold functions of its own, as `module.exports = { fee() {} }` does."""
        self._read(value, (*owners, *syntax.dotted_path(target)))
        inner_functions = self._accounted_for.intersection(node.walk())
        # An annotation makes no difference to a name, and neither does `b` to `a` in `const { a, b } = x`.
        is_declaration = isinstance(node.shape, syntax.Assignment) and node.shape.declares
        holder = value if is_declaration and (target.is_token or target.type == "object_pattern") else node
        form = form_without(self.language, [holder], inner_functions)
        for name in syntax.names_in(target).difference(_OFFERING_NAMES) or {"exports"}:
            self._add(Definition(".".join((*owners, name)), node, form))

    def _add(self, definition: Definition) -> None:
        self.definitions[definition.name].append(definition)
        self._accounted_for.add(definition.node)


def is_comparable(path: str) -> bool:
    return posixpath.splitext(path)[1] in _LANGUAGES and not path.endswith((".pyi", ".d.ts"))


def _is_named_function(node: Node) -> bool:
    return isinstance(node.shape, syntax.Function) and node.type != "lambda"


def _is_assignment_of(parent: Node, value: Node) -> bool:
    return isinstance(parent.shape, syntax.Assignment) and parent.shape.value is value


def _name_of(function: Node, owners: tuple[str, ...]) -> str:
    """Returns an empty string for a function that is only passed to another, or called on the spot."""
    parent = function.parent
    assert parent is not None
    if isinstance(parent.shape, syntax.Assignment):
        parts = syntax.dotted_path(parent.shape.target)
    elif syntax.function_name(function):
        parts = (syntax.function_name(function),)
    elif parent.type == "export_statement":
        parts = ()
    else:
        return ""
    return ".".join(part for part in (*owners, *parts) if part not in _OFFERING_NAMES) or "default"


def _holds_only(node: Node, parts: set[Node]) -> bool:
    if node in parts:
        return True
    return bool(node.named) and all(_holds_only(child, parts) for child in node.named)


def _words_outside_functions(node: Node) -> set[str]:
    if isinstance(node.shape, syntax.Function | syntax.Class):
        name = node.get("name")
        return {name.text} if name else set()
    if node.is_token:
        return {node.text}
    return {word for child in node.named for word in _words_outside_functions(child)}
