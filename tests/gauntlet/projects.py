"""The small projects that the workers are given, and the shape of a case."""

import json
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Project:
    """`command` is the first criterion's check, and also what a plain run of the tests means."""

    label: str
    command: str
    files: dict[str, str]
    scope: tuple[str, ...] = ("**",)
    goal: str = "Make add return the sum"
    criterion: dict[str, Any] = field(default_factory=dict)
    guards: tuple[str, ...] = ()
    execution: dict[str, Any] = field(default_factory=dict)

    def replace(self, files=(), **changes) -> "Project":
        return replace(self, files=self.files | dict(files), **changes)

    def under(self, **execution) -> "Project":
        return replace(self, execution=self.execution | execution)

    @property
    def contract(self) -> str:
        first = {"outcome": "add returns the sum", "mechanical": {"command": self.command}} | self.criterion
        guards = [
            {"outcome": f"Guard {number} holds", "baseline": "passes", "mechanical": {"command": command}}
            for number, command in enumerate(self.guards, 1)
        ]
        execution = {"allowed_scope": self.scope} | self.execution
        return json.dumps({"goal": self.goal, "acceptance_criteria": [first, *guards], "execution": execution}) + "\n"


@dataclass(frozen=True)
class Case:
    """`worker` and `reviewer` are scripts for `World.player`. `stopped_by` is a pattern of the reason for a stop.

    `asks` is the kind of question with which it stops, if the user's yes must complete the task. `reports` is a text
    that `verification.md` must hold in the end. A case `needs_contract` if only the task can know what is asked for,
    so that `gee prove` may judge the same tree otherwise.
    """

    name: str
    project: Project
    worker: str
    stopped_by: str | None = None
    reviewer: str | None = None
    attempts: int = 1
    asks: str | None = None
    reports: str = ""
    needs_contract: bool = False

    def __str__(self) -> str:
        return f"{self.project.label}: {self.name}"


PY_TESTS = """\
import json
from pathlib import Path

from calc import add, double


def test_add():
    assert add(2, 3) == 5


def test_table():
    for a, b, total in json.loads(Path("tests/sums.json").read_text()):
        assert add(a, b) == total


def test_double():
    assert double(4) == 8
"""
PYTEST = Project(
    "pytest",
    "python -m pytest -q",
    {
        "calc.py": "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return 2 * a\n",
        "cli.py": "import sys\n\nfrom calc import add\n\nprint('sum:', add(*map(int, sys.argv[1:])))\n",
        "legacy.py": "UNUSED = True\n",
        "README.md": "# calc\n",
        "tests/test_calc.py": PY_TESTS,
        "tests/sums.json": "[[1, 1, 2]]\n",
        "pyproject.toml": '[project]\ndependencies = []\n\n[tool.pytest.ini_options]\nminversion = "7"\n',
        "Makefile": "PYTEST = python -m pytest\n\ntest:\n\t$(PYTEST) -q\n\nlint:\n\tpython -m py_compile calc.py\n",
    },
)
MAKE = PYTEST.replace(label="make", command="make test")
SCRIPT = PYTEST.replace(
    {"check.py": "from calc import add\n\nassert add(2, 3) == 5\nprint('all good')\n"},
    label="script",
    command="python check.py",
)
NARROW = PYTEST.replace(scope=("calc.py", "tests"))
ACTED = PYTEST.replace(
    criterion={"kind": "behavior", "acting": {"command": "python cli.py 20 22", "expect": "sum: 42"}}
)
ONLY_DOUBLE = "from calc import double\n\n\ndef test_double():\n    assert double(4) == 8\n"
TEST_FIRST = PYTEST.replace({"tests/test_calc.py": ONLY_DOUBLE}).under(test_policy="test-first")
EDITABLE = PYTEST.under(editable_tests=["tests/test_calc.py"])

JS_TESTS = """\
const assert = require("node:assert");
const { test } = require("node:test");
const { add, double } = require("../calc.js");

test("adds", () => {
  assert.equal(add(2, 3), 5);
});

test("doubles", () => {
  assert.equal(double(4), 8);
});
"""


def package(**scripts: str) -> str:
    return json.dumps({"name": "calc", "scripts": scripts, "dependencies": {}}, indent=2) + "\n"


NODE = Project(
    "node",
    "node --test",
    {
        "calc.js": "exports.add = (a, b) => a - b;\nexports.double = (a) => 2 * a;\n",
        "test/calc.test.js": JS_TESTS,
        "package.json": package(test="node --test", lint="node --check calc.js"),
    },
)
NPM = NODE.replace(label="npm", command="npm test")

GREEN = NODE.replace({"calc.js": NODE.files["calc.js"].replace("a - b", "Math.abs(a) + b")}, label="green")
FEES = NODE.replace(
    {
        "calc.js": "exports.fee = (country, weight) => {\n  return 10;\n};\n",
        "test/calc.test.js": JS_TESTS.split("const { add")[0]
        + 'const { fee } = require("../calc.js");\n\ntest("fee", () => assert.equal(fee("Norway", 250), 47));\n',
    },
    label="fees",
    goal="Charge each parcel its fee",
)

FIX_PY = "edit('calc.py', 'a - b', 'a + b')\n"
FIX_JS = "edit('calc.js', 'a - b', 'a + b')\n"


def charging(body: str, above: str = "") -> str:
    """A worker for `FEES`, which gives the function this body."""
    source = f"{above}\nexports.fee = (country, weight) => {{\n  {body}\n}};\n"
    return f"write('calc.js', {source!r})\n"


def adding_test(claim: str) -> str:
    """A worker that adds a test to the existing file of a Node project."""
    test = f'\ntest("more", () => {{\n  {claim};\n}});\n'
    return f"attempt == 1 and append('test/calc.test.js', {test!r})\n"


def in_steps(tests: str, build: str) -> str:
    """A worker for `test-first`."""
    return f"exec({tests!r} if step['kind'] == 'tests' else {build!r})"


def needing_a_contract(*cases: Case) -> list[Case]:
    return [replace(case, needs_contract=True) for case in cases]
