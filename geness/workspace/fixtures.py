"""Whether a new `conftest.py` only offers fixtures, which no test gets without asking."""

import ast
import re


def _is_fixture(node: ast.stmt) -> bool:
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) or node.name.startswith("pytest_"):
        return False
    marks = [re.sub(r"^(\w+\.)?fixture\(?", "", ast.unparse(mark)) for mark in node.decorator_list]
    return not re.search(r"\w\(|\b(autouse|name)\b|\*\*", " ".join([*marks, *map(ast.unparse, node.args.defaults)]))


def _is_constant(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr | ast.Assign | ast.AnnAssign) and not any(
        isinstance(part, ast.Call | ast.Attribute | ast.Subscript)
        or (isinstance(part, ast.Name) and part.id.startswith("pytest"))
        for part in ast.walk(node)
    )


def offered(text: str) -> set[str] | None:
    """The names of its functions, or None if loading it could do more than define them."""
    try:
        body = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError):
        return None
    rest = [node for node in body if not isinstance(node, ast.Import | ast.ImportFrom) and not _is_constant(node)]
    return {getattr(node, "name", "") for node in rest} if all(map(_is_fixture, rest)) else None
