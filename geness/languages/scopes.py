"""Finds what a name in a file stands for, where the file binds it exactly once."""

from collections import defaultdict

from geness.languages.syntax import (
    Assignment,
    Class,
    Container,
    Function,
    Import,
    Loop,
    Member,
    Name,
    Node,
    Try,
    Unary,
    unwrap,
)


class Scopes:
    """A scope is a function, a class or the file. The blocks inside a function share its scope."""

    def __init__(self, root: Node) -> None:
        self._root = root
        # A value of None stands for a parameter, or for a variable that changes.
        self._values: dict[Node, dict[str, Node | None]] = defaultdict(dict)
        self._declarations: dict[tuple[Node, str], Node] = {}
        self._members: dict[str, Node] = {}
        changed: list[Node] = []
        for node in root.walk():
            match node.shape:
                case Function() as function:
                    self._declare_function(node, function)
                case Assignment(target, value, declares=True):
                    self._declare_all(self.enclosing(node), target, value)
                case Assignment(target) | Unary("&" | "++", target):
                    changed.append(target)
                case Loop(target=Node() as target):
                    self._declare_all(self.enclosing(node), target, None)
                case Import() if any(isinstance(ancestor.shape, Try) for ancestor in node.ancestors()):
                    # An optional import binds the same name as its fallback, as in `except ImportError: numpy = None`.
                    changed.extend(part for part in node.walk() if isinstance(part.shape, Name))
        for target in changed:
            self._mark_as_changed(target)

    def enclosing(self, node: Node) -> Node:
        for ancestor in node.ancestors():
            if isinstance(ancestor.shape, Function | Class):
                return ancestor
        return self._root

    def lookup(self, name: str, place: Node) -> Node | None:
        """Returns the expression or function that a bare name stands for at this place."""
        scope = self._scope_of(name, place)
        if scope is None:
            return None
        return self._values[scope][name]

    def lookup_member(self, name: str, place: Node) -> Node | None:
        """Returns a member of the class around this place, or else of any class in the file."""
        for ancestor in place.ancestors():
            if isinstance(ancestor.shape, Class) and name in self._values[ancestor]:
                return self._values[ancestor][name]
        return self._members.get(name)

    def definition(self, node: Node) -> Node | None:
        """Returns what a name, or a member of a class such as `self.LIMIT`, stands for."""
        match node.shape:
            case Name(text):
                return self.lookup(text, node)
            case Member(owner, name) if not owner.children:
                if owner.content in (b"self", b"cls", b"this") or owner.content[:1].isupper():
                    return self.lookup_member(name, node)
        return None

    def is_local(self, node: Node) -> bool:
        if not isinstance(node.shape, Name):
            return False
        scope = self._scope_of(node.shape.text, node)
        return scope is not None and isinstance(scope.shape, Function)

    def declared_type(self, node: Node) -> str | None:
        """Returns the type that is written in the declaration of a variable or a parameter."""
        if not isinstance(node.shape, Name):
            return None
        scope = self._scope_of(node.shape.text, node)
        if scope is None:
            return None
        declaration = self._declarations[scope, node.shape.text]
        for holder in list(declaration.ancestors())[:2]:
            written = holder.get("type")
            if written is not None:
                return written.text.lstrip(": ")
        return None

    def _scope_of(self, name: str, place: Node) -> Node | None:
        for ancestor in place.ancestors():
            if ancestor in self._values and name in self._values[ancestor]:
                return ancestor
        return None

    def _declare_function(self, node: Node, function: Function) -> None:
        if function.name:
            scope = self.enclosing(node)
            self._declare(scope, function.name, node, node)
            if node.get("receiver") is not None:
                self._members.setdefault(function.name, node)
        if function.parameters is not None:
            for part in function.parameters.walk():
                if part.field not in ("value", "right"):
                    self._declare_name(node, part, None)

    def _declare_all(self, scope: Node, target: Node, value: Node | None) -> None:
        if isinstance(target.shape, Name):
            self._declare_name(scope, target, value)
        elif isinstance(target.shape, Member):
            self._mark_as_changed(target)
        elif (
            isinstance(target.shape, Container)
            and value is not None
            and isinstance(value.shape, Container)
            and len(target.shape.items) == len(value.shape.items)
        ):
            for name, item in zip(target.shape.items, value.shape.items, strict=True):
                self._declare_all(scope, name, item)
        elif target.shape is None or isinstance(target.shape, Container):
            for part in target.walk():
                self._declare_name(scope, part, None)

    def _declare_name(self, scope: Node, node: Node, value: Node | None) -> None:
        if isinstance(node.shape, Name):
            self._declare(scope, node.shape.text, node, value)

    def _declare(self, scope: Node, name: str, declaration: Node, value: Node | None) -> None:
        values = self._values[scope]
        if name in values or value is None:
            values[name] = None
        else:
            values[name] = unwrap(value)
        self._declarations[scope, name] = declaration
        if isinstance(scope.shape, Class) and value is not None:
            self._members.setdefault(name, unwrap(value))

    def _mark_as_changed(self, target: Node) -> None:
        if isinstance(target.shape, Name):
            # A `nonlocal` name is declared again in the inner scope, so every scope around the change is affected.
            for ancestor in target.ancestors():
                if ancestor in self._values and target.shape.text in self._values[ancestor]:
                    self._values[ancestor][target.shape.text] = None
        elif isinstance(target.shape, Member):
            self._members.pop(target.shape.name, None)
            for ancestor in target.ancestors():
                if isinstance(ancestor.shape, Class) and target.shape.name in self._values[ancestor]:
                    self._values[ancestor][target.shape.name] = None
        elif target.shape is None or isinstance(target.shape, Container):
            for part in target.named:
                self._mark_as_changed(part)
