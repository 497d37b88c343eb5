"""Doctests, which are tests that lie in the docstrings of Python source, or in a document."""

import ast
import re

from geness.proof.changes.erasing import parse_python
from geness.tree.snapshots import as_text

ENDINGS = (".py", ".md", ".rst", ".txt")

# An example is a line with a prompt, and all the lines after it up to an empty one.
_EXAMPLE = re.compile(rb"""^[ \t]*>>> .*(?:\n(?![ \t]*(?:\"\"\"|'''|```))[ \t]*\S.*)*""", re.M)
_HOLDERS = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def differ(path: str, old: bytes, new: bytes) -> bool:
    return path.endswith(ENDINGS) and _examples(old) != _examples(new)


def only_examples(content: bytes | None) -> list[str]:
    """Returns the lines of a file's examples."""
    return as_text(b"\n".join(_EXAMPLE.findall(content or b""))).split("\n")


def _examples(content: bytes) -> list[list[bytes]]:
    return [example.split() for example in _EXAMPLE.findall(content)]


def spliced(code_from: bytes, tests_from: bytes) -> bytes | None:
    """Returns the code of one version of a module with the doctests of another, or None if either can't be read."""
    code = parse_python(code_from)
    tests = parse_python(tests_from)
    if code is None or tests is None:
        return None
    docstrings = {name: ast.get_docstring(holder, clean=False) for name, holder in _holders(tests).items()}
    for name, holder in _holders(code).items():
        if ast.get_docstring(holder) is not None:
            del holder.body[0]
        holder.body.insert(0, ast.Expr(ast.Constant(docstrings.get(name) or "")))
    # Only a temporary copy gets this text, so its comments and layout don't matter.
    return ast.unparse(code).encode(errors="backslashreplace")


def _holders(module: ast.Module) -> dict[str, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef]:
    """Returns whatever can have a docstring, by its dotted name."""
    found = {}
    pending: list[tuple[str, ast.AST]] = [("", module)]
    for name, node in pending:
        if isinstance(node, _HOLDERS):
            name = f"{name}.{getattr(node, 'name', '')}"
            # A property's setter has its getter's name.
            while name in found:
                name += "'"
            found[name] = node
        pending.extend((name, child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.stmt))
    return found
