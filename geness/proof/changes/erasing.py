"""Erases from source code what has no effect when it runs: comments, most types, and the names of locals."""

import ast
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

_Function = ast.FunctionDef | ast.AsyncFunctionDef
# Any other decorator may read annotations and docstrings, as those of FastAPI and click do.
_PLAIN_DECORATORS = frozenset(
    """
    property setter getter deleter staticmethod classmethod abstractmethod cached_property cache lru_cache wraps
    contextmanager asynccontextmanager override final
    """.split()
)
_TYPING_MODULES = ("typing", "typing_extensions", "collections.abc")
_READS_ANNOTATIONS = (b"__annotations__", b"get_type_hints", b"get_annotations", b".annotation")
_READS_LOCALS = frozenset({"locals", "vars", "eval", "exec"})
_TYPESCRIPT_TYPES = frozenset(
    """
    comment type_annotation type_arguments type_parameters type_predicate_annotation asserts_annotation
    interface_declaration type_alias_declaration function_signature method_signature ambient_declaration
    implements_clause
    """.split()
)


def parse_python(content: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(content)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def python_at_run_time(content: bytes) -> str | None:
    module = parse_python(content)
    if module is None:
        return None
    keeps_annotations = any(sign in content for sign in _READS_ANNOTATIONS)
    try:
        return ast.dump(_PythonEraser(keeps_annotations, keeps_docstrings=b"__doc__" in content).erased(module))
    except RecursionError:
        return None


class _PythonEraser(ast.NodeTransformer):
    def __init__(self, keeps_annotations: bool, keeps_docstrings: bool) -> None:
        self._keeps_annotations = keeps_annotations
        self._keeps_docstrings = keeps_docstrings
        self._in_class_body = False

    def erased(self, module: ast.Module) -> ast.Module:
        self.visit(module)
        # An import that only annotations used has gone with them. One that the code uses has to stay.
        used = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
        module.body = [statement for statement in module.body if not _is_unused_typing_import(statement, used)]
        return module

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        if isinstance(node.value, ast.Constant) and not self._keeps_docstrings:
            return None
        return self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST | None:
        if _last_name(node.test) == "TYPE_CHECKING" and not node.orelse:
            return None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        # In a class, an annotation may declare a field, as it does for dataclasses and pydantic.
        if self._in_class_body or self._keeps_annotations:
            return self.generic_visit(node)
        if node.value is None:
            return None
        return self.generic_visit(ast.Assign(targets=[node.target], value=node.value))

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        return self._visit_body(node, is_class=True)

    def visit_FunctionDef(self, node: _Function) -> ast.AST | None:
        decorators = {_last_name(decorator) for decorator in node.decorator_list}
        if "overload" in decorators:
            return None
        if not decorators <= _PLAIN_DECORATORS:
            return node
        if not self._keeps_annotations:
            node.returns = None
            for parameter in ast.walk(node.args):
                if isinstance(parameter, ast.arg):
                    parameter.annotation = None
        self._visit_body(node, is_class=False)
        _number_locals(node)
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def _visit_body(self, node: ast.AST, is_class: bool) -> ast.AST:
        outer = self._in_class_body
        self._in_class_body = is_class
        self.generic_visit(node)
        self._in_class_body = outer
        return node


def _last_name(node: ast.expr) -> str:
    if isinstance(node, ast.Call):
        return _last_name(node.func)
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def _is_unused_typing_import(statement: ast.stmt, used: set[str]) -> bool:
    match statement:
        case ast.ImportFrom(module="__future__", names=[ast.alias(name="annotations")]):
            return True
        case ast.ImportFrom(module=module) if module in _TYPING_MODULES:
            statement.names = [alias for alias in statement.names if (alias.asname or alias.name) in used]
            return not statement.names
        case ast.Import(names=[alias]) if alias.name in _TYPING_MODULES:
            return (alias.asname or alias.name.partition(".")[0]) not in used
    return False


def _number_locals(function: _Function) -> None:
    """Gives each local variable a number in place of its name. Callers can see a parameter's name, so that stays."""
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    has_inner_scope = any(isinstance(node, _Function | ast.ClassDef | ast.Lambda) for node in nodes)
    if has_inner_scope or any(name.id in _READS_LOCALS for name in names):
        return
    fixed = {parameter.arg for parameter in ast.walk(function.args) if isinstance(parameter, ast.arg)}
    for node in nodes:
        # These bind or declare a name without a Name node.
        fixed.update(getattr(node, "names", ()) if isinstance(node, ast.Global | ast.Nonlocal) else ())
        fixed.update(str(getattr(node, field, "")) for field in ("name", "asname", "rest"))
    numbers: dict[str, int] = {}
    for name in names:
        if isinstance(name.ctx, ast.Store) and name.id not in fixed:
            numbers.setdefault(name.id, len(numbers))
    for name in names:
        if name.id in numbers:
            name.id = f"<local {numbers[name.id]}>"


def typescript_at_run_time(content: bytes, has_jsx: bool) -> list[bytes] | None:
    """Returns the tokens that are left without the types. A decorator may read types, so with one they all count."""
    import tree_sitter_typescript
    from tree_sitter import Language, Parser

    grammar = tree_sitter_typescript.language_tsx() if has_jsx else tree_sitter_typescript.language_typescript()
    root = Parser(Language(grammar)).parse(content).root_node
    if root.has_error:
        return None
    tokens = []
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type == "decorator":
            return None
        if _is_only_types(node):
            continue
        if node.type in ("as_expression", "satisfies_expression", "non_null_expression"):
            pending.append(node.children[0])
        elif node.children:
            # The mark keeps `return x` apart from `return` with `x` on the next line.
            tokens.append(b";" if node.type.endswith("_statement") else b"")
            pending.extend(reversed(node.children))
        else:
            tokens.append(node.text or b"")
    return [token for token in tokens if token]


def _is_only_types(node: "Node") -> bool:
    if node.type in _TYPESCRIPT_TYPES:
        return True
    if node.type in ("import_statement", "export_statement"):
        return any(child.type == "type" or child.type in _TYPESCRIPT_TYPES - {"comment"} for child in node.children)
    parent = node.parent
    return node.type in ("?", "readonly") and parent is not None and _takes_type_modifiers(parent, node)


def _takes_type_modifiers(parent: "Node", modifier: "Node") -> bool:
    """On a constructor's parameter, `readonly` declares a field."""
    if modifier.type == "?":
        return parent.type in ("optional_parameter", "public_field_definition")
    return parent.type == "public_field_definition"
