"""Which edits can't change what a program does."""

import pytest

from geness.languages import registry
from geness.proof.changes.file_kinds import FileVersions
from geness.proof.changes.inert import is_inert

FEE = "def fee(days):\n    total = days * 30\n    return total\n"
FIELD = "@dataclass\nclass Loan:\n    days: int\n"
ROUTE = '@app.get("/")\ndef fee(days: int):\n    """The fee."""\n    return days\n'
TYPED = "export function fee(days: number): number {\n  return days * 30;\n}\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a.py", FEE, FEE.replace("total", "due"), True),
        ("a.py", FEE, FEE.replace("days", "weeks"), False),
        ("a.py", FEE, FEE.replace("return total", "return days"), False),
        ("a.py", FEE, "from typing import Any\n" + FEE.replace("(days)", "(days: Any) -> int"), True),
        ("a.py", FEE, FEE.replace(":\n", ':\n    """The fee."""\n', 1), True),
        ("a.py", FEE, FEE.replace(":\n", ':\n    """\n    >>> fee(1)\n    30\n    """\n', 1), False),
        ("a.py", FEE, f"import patches\n{FEE}", False),
        ("a.py", FIELD, FIELD.replace("int", "str"), False),
        ("a.py", ROUTE, ROUTE.replace("int", "str"), False),
        ("a.py", '__version__ = "1.2"\n', '__version__ = "1.3rc1"\n', True),
        ("a.py", 'MIN_VERSION = "1.2"\n', 'MIN_VERSION = "1.3"\n', False),
        ("a.go", 'package a\n\nconst Version = "v1.2.0"\n', 'package a\n\nconst Version = "v1.3.0"\n', True),
        ("pyproject.toml", '[project]\nversion = "1.2"\n', '[project]\nversion = "1.3"\n', True),
        ("pyproject.toml", 'dependencies = ["six==1.2"]\n', 'dependencies = ["six==1.3"]\n', False),
        ("Cargo.toml", *(f'[dependencies.a]\nversion = "{v}"\n' for v in ("1.2", "1.3")), False),
        ("a.ts", TYPED, "type Days = number;\n" + TYPED.replace("days: number", "days: Days"), True),
        ("a.ts", TYPED, TYPED.replace("30", "31"), False),
        ("a.ts", TYPED, TYPED.replace("return ", "return\n"), False),
        ("README.md", "a", "b", True),
        ("docs/fees.png", "a", "b", True),
        ("shop/prompts/system.md", "a", "b", False),
        ("requirements.txt", "a", "b", False),
        ("site.css", "a {}", "b {}", False),
    ],
)
def test_an_edit_is_inert_only_if_nothing_can_read_it(path, old, new, expected):
    old, new = old.encode(), new.encode()
    file = FileVersions(path, False, False, old, new, registry.parse(path, old), registry.parse(path, new))

    assert is_inert(file) == expected
