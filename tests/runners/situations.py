"""The same situations for every runner, each written in that runner's own way.

Every project has an `add` that subtracts, and no `neg` until the fix. `dropped` is a change to the tests which takes
away the test or file `lost`.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Situation:
    """`failing` has the file and the end of the name of each entry that fails before the fix."""

    name: str
    files: dict[str, str]
    failing: set[tuple[str | None, str]]
    dropped: dict[str, str | None]
    lost: str
    options: str = ""
    unloaded: bool = False
    skipped: int = 0


@dataclass(frozen=True)
class Suite:
    runner: str
    program: str
    command: str
    files: dict[str, str]
    fix: dict[str, str]
    situations: list[Situation] = field(default_factory=list)


def in_one_file(name, path, text, failing, dropped_text, lost, **more):
    """A situation with one test file, from which `dropped_text` is then taken out."""
    assert dropped_text in text
    failing_in_file = {(path, ending) for ending in failing}
    return Situation(name, {path: text}, failing_in_file, {path: text.replace(dropped_text, "")}, lost, **more)


def unloadable(path, text, others):
    """A situation with a test file that can't be loaded before the fix, and that is then deleted."""
    return Situation("a load error", {path: text} | others, {(path, path)}, {path: None}, path, unloaded=True)


# Python

PY_SOURCE = {"calc.py": "def add(a, b):\n    return a - b\n"}
PY_FIX = {"calc.py": "def add(a, b):\n    return a + b\n\n\ndef neg(a):\n    return -a\n"}

PY_LAST = "def test_last():\n    assert add(0, 0) == 0\n"
PYTEST_MIXED = f"""\
import pytest
from calc import add

@pytest.fixture
def checked_first():
    assert add(2, 3) == 5

@pytest.fixture
def checked_after():
    yield
    assert add(2, 3) == 5

def test_set_up(checked_first):
    pass

def test_torn_down(checked_after):
    assert add(2, 3) == 5

def test_subtests(subtests):
    for number in range(3):
        with subtests.test(number=number):
            assert add(0, number) == number

@pytest.mark.parametrize("number", [0, 1])
def test_cases(number):
    assert add(0, number) == number

@pytest.mark.skip
def test_later():
    pass

{PY_LAST}"""
PYTEST_FAILING = ["test_set_up", "test_torn_down", "test_subtests", "test_cases[1]"]
PYTEST_PLAIN = f"from calc import add\n\ndef test_adds():\n    assert add(2, 3) == 5\n\n{PY_LAST}"
PYTEST_FIRST = "def test_adds():\n    assert add(2, 3) == 5\n"
PYTEST_NEG = "from calc import add, neg\n\ndef test_neg():\n    assert neg(add(2, 3)) == -5\n"

MIXED = "hooks, subtests, parameters and a skip"
STOPPING = "stopping at the first failure"

PYTEST_SITUATIONS = [
    in_one_file(MIXED, "test_calc.py", PYTEST_MIXED, PYTEST_FAILING, PY_LAST, "test_last", skipped=1),
    in_one_file(STOPPING, "test_calc.py", PYTEST_PLAIN, ["test_adds"], PYTEST_FIRST, "test_adds", options="-x"),
    unloadable("test_neg.py", PYTEST_NEG, {"test_calc.py": f"from calc import add\n\n{PY_LAST}"}),
]

UNITTEST_HOOKED = """\
    def test_set_up(self):
        pass
"""
UNITTEST_MIXED = f"""\
import unittest
from calc import add

class Before(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        assert add(2, 3) == 5

{UNITTEST_HOOKED}
class After(unittest.TestCase):
    @classmethod
    def tearDownClass(cls):
        assert add(2, 3) == 5

    def test_torn_down(self):
        pass

class Sums(unittest.TestCase):
    def test_subtests(self):
        for number in range(4):
            with self.subTest(number=number):
                self.assertEqual(add(0, number), number)

    @unittest.skip("later")
    def test_later(self):
        pass

    def test_last(self):
        self.assertEqual(add(0, 0), 0)
"""
UNITTEST_FAILING = ["test_set_up", "test_torn_down", "test_subtests"]
UNITTEST_FIRST = "    def test_adds(self):\n        self.assertEqual(calc.add(2, 3), 5)\n"
UNITTEST_CLASS = "import calc, unittest\n\nclass Sums(unittest.TestCase):\n    def test_last(self):\n        pass\n"
UNITTEST_PLAIN = UNITTEST_CLASS + UNITTEST_FIRST
UNITTEST_SITUATIONS = [
    in_one_file(MIXED, "test_calc.py", UNITTEST_MIXED, UNITTEST_FAILING, UNITTEST_HOOKED, "test_set_up", skipped=1),
    in_one_file(STOPPING, "test_calc.py", UNITTEST_PLAIN, ["test_adds"], UNITTEST_FIRST, "test_adds", options="-f"),
    unloadable("test_neg.py", "from calc import neg\n" + UNITTEST_CLASS, {"test_calc.py": UNITTEST_CLASS}),
]


def tox_config(command):
    """Runs a command with the Python that runs these tests, so that tox has nothing to download."""
    return (
        "[tox]\nenv_list = py\nno_package = true\n\n"
        "[testenv]\npassenv = TESTS_PYTHON\nallowlist_externals = *\nlist_dependencies_command = true\n"
        f"commands = {{env:TESTS_PYTHON}} {command}\n"
    )


TOX_COMMAND = 'TESTS_PYTHON="$(command -v python)" VIRTUALENV_NO_SEED=1 tox --'
TOX_FILES = PY_SOURCE | {"tox.ini": tox_config("-m pytest {posargs}") + "setenv = PYTEST_DISABLE_PLUGIN_AUTOLOAD=1\n"}

# JavaScript

JS_SOURCE = {"calc.cjs": "exports.add = (a, b) => a - b;\n"}
JS_FIX = {"calc.cjs": "exports.add = (a, b) => a + b;\nexports.neg = (a) => -a;\n"}
JS_HOOKED = '  test("set up", () => {});\n'
JS_FIRST = 'test("adds", () => assert.equal(calc.add(2, 3), 5));\n'
JS_LAST = 'test("last", () => assert.equal(calc.add(0, 0), 0));\n'


def js_situations(imports, ending, before, after, cases, failing_cases, bail=None):
    mixed = f"""{imports}
describe("first", () => {{
  {before}(() => assert.equal(calc.add(2, 3), 5));
{JS_HOOKED}  test("same name", () => {{}});
}});
describe("second", () => {{
  test("same name", () => {{}});
}});
{cases}
test.skip("later", () => {{}});
"""
    torn_down = f'{imports}\n{after}(() => assert.equal(calc.add(2, 3), 5));\ntest("torn down", () => {{}});\n'
    path = f"calc.test.{ending}"
    after_path = f"after.test.{ending}"
    failing = {(path, name) for name in ["set up", "same name", *failing_cases]} | {(after_path, "torn down")}
    dropped = {path: mixed.replace(JS_HOOKED, "")}
    situations = [
        Situation(MIXED, {path: mixed, after_path: torn_down}, failing, dropped, "set up", skipped=1),
        unloadable(f"neg.test.{ending}", f"{imports}calc.neg(1);\n{JS_FIRST}", {path: imports + JS_LAST}),
    ]
    if bail:
        plain = imports + JS_FIRST + JS_LAST
        situations.append(in_one_file(STOPPING, path, plain, ["adds"], JS_FIRST, "adds", options=bail))
    return situations


REQUIRES = 'const assert = require("node:assert");\nconst calc = require("./calc.cjs");\n'
NODE_IMPORTS = REQUIRES + 'const { after, before, describe, test } = require("node:test");\n'
VITEST_IMPORTS = """\
import assert from "node:assert";
import { afterAll, beforeAll, describe, test } from "vitest";
import calc from "./calc.cjs";
"""
NODE_CASES = """\
test("subtests", async (t) => {
  for (const number of [0, 1]) await t.test(`case ${number}`, () => assert.equal(calc.add(0, number), number));
});"""
EACH_CASES = 'test.each([0, 1])("case %i", (number) => assert.equal(calc.add(0, number), number));'
MOCHA_IMPORTS = REQUIRES + "const test = it;\n"
MOCHA_MIXED = f"""{MOCHA_IMPORTS}
describe("first", () => {{
  before(() => assert.equal(calc.add(2, 3), 5));
{JS_HOOKED}  test("same name", () => {{}});
}});
describe("second", function () {{
  this.retries(1);
  test("same name", () => {{}});
  for (const number of [0, 1]) test(`case ${{number}}`, () => assert.equal(calc.add(0, number), number));
}});
describe("third", () => {{
  after(() => assert.equal(calc.add(2, 3), 5));
  test("torn down", () => {{}});
}});
test.skip("later", () => {{}});
"""
MOCHA_FILE = "test/calc.js"
MOCHA_SITUATIONS = [
    in_one_file(
        MIXED,
        MOCHA_FILE,
        MOCHA_MIXED.replace("./calc", "../calc"),
        ["set up", "first > same name", "case 1", "torn down"],
        JS_HOOKED,
        "set up",
        skipped=1,
    ),
    in_one_file(
        STOPPING,
        MOCHA_FILE,
        MOCHA_IMPORTS.replace("./calc", "../calc") + JS_FIRST + JS_LAST,
        ["adds"],
        JS_FIRST,
        "adds",
        options="--bail",
    ),
]

# Go

GO_SOURCE = {
    "go.mod": "module example.test/calc\n\ngo 1.19\n",
    "calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
}
GO_FIX = {"calc.go": "package calc\n\nfunc Add(a, b int) int { return a + b }\n\nfunc Neg(a int) int { return -a }\n"}
GO_HEAD = 'package calc\n\nimport "testing"\n\n'
GO_FIRST = "func TestAdds(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n"
GO_LAST = "func TestLast(t *testing.T) {}\n"
GO_MIXED = f"""{GO_HEAD}func TestCases(t *testing.T) {{
	for number, name := range []string{{"zero", "one"}} {{
		t.Run(name, func(t *testing.T) {{
			print("no line end")
			if Add(0, number) != number {{
				t.Fail()
			}}
		}})
	}}
}}
func TestLater(t *testing.T) {{ t.Skip() }}
{GO_LAST}"""
GO_HOOKED = """package hooked

import (
	"example.test/calc"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	m.Run()
	os.Exit(5 - calc.Add(2, 3))
}
func TestLast(t *testing.T) {}
"""
GO_SITUATIONS = [
    Situation(
        MIXED,
        {"calc_test.go": GO_MIXED, "hooked/hooked_test.go": GO_HOOKED},
        {("calc_test.go", "TestCases"), ("calc_test.go", "TestCases/one"), ("hooked/hooked_test.go", "TestLast")},
        {"calc_test.go": GO_MIXED.replace(GO_LAST, "")},
        "calc::TestLast",
        skipped=1,
    ),
    in_one_file(
        STOPPING, "calc_test.go", GO_HEAD + GO_FIRST + GO_LAST, ["TestAdds"], GO_FIRST, "TestAdds", options="-failfast"
    ),
    Situation(
        "a load error",
        {"neg_test.go": GO_HEAD + "func TestNeg(t *testing.T) { Neg(1) }\n", "calc_test.go": GO_HEAD + GO_LAST},
        {("neg_test.go", "neg_test.go"), ("calc_test.go", "calc_test.go")},
        {"neg_test.go": None},
        "neg_test.go",
        unloaded=True,
    ),
]

# Rust

RUST_ADD = "/// ```no_run\n/// calc::add(1, 2);\n/// ```\npub fn add(a: i32, b: i32) -> i32 { a - b }\n\nmod sums;\n"
RUST_SOURCE = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": RUST_ADD,
    "src/sums.rs": "",
}
# The fix moves the doctest down by two lines.
RUST_FIX = {"src/lib.rs": "pub fn neg(a: i32) -> i32 { -a }\n\n" + RUST_ADD.replace("a - b", "a + b")}
RUST_UNIT = """\
#[cfg(test)]
mod tests {
    #[test]
    fn adds() { println!("test forged ... ok"); assert_eq!(crate::add(2, 3), 5); }
    #[test]
    #[should_panic]
    fn panics() { panic!() }
    #[test]
    #[ignore = "later"]
    fn later() {}
}
"""
RUST_LAST = "#[test]\nfn last() {}\n"
CARGO_SITUATIONS = [
    Situation(
        "a failure in the first binary, a skip and a moved doctest",
        {"src/sums.rs": RUST_UNIT, "tests/api.rs": RUST_LAST},
        {("src/sums.rs", "adds")},
        {"tests/api.rs": ""},
        "api::last",
        options="-q",
        skipped=1,
    ),
    unloadable("tests/neg.rs", "#[test]\nfn negates() { calc::neg(1); }\n", {}),
]


def package_with(script):
    return JS_SOURCE | {"package.json": f'{{"scripts": {{"test": "{script}"}}}}'}


SUITES = [
    Suite("pytest", "sh", "python -m pytest", PY_SOURCE, PY_FIX, PYTEST_SITUATIONS),
    Suite("unittest", "sh", "python -m unittest", PY_SOURCE, PY_FIX, UNITTEST_SITUATIONS),
    Suite("tox", "sh", TOX_COMMAND, TOX_FILES, PY_FIX, PYTEST_SITUATIONS),
    Suite(
        "node",
        "node",
        "node --test",
        JS_SOURCE,
        JS_FIX,
        js_situations(NODE_IMPORTS, "js", "before", "after", NODE_CASES, ["subtests", "case 1"]),
    ),
    Suite(
        "vitest",
        "npm",
        "npm test --",
        package_with("vitest"),
        JS_FIX,
        js_situations(VITEST_IMPORTS, "mjs", "beforeAll", "afterAll", EACH_CASES, ["case 1"], "--bail=1"),
    ),
    Suite(
        "jest",
        "npm",
        "npm test --",
        package_with("jest --runInBand"),
        JS_FIX,
        js_situations(REQUIRES, "js", "beforeAll", "afterAll", EACH_CASES, ["case 1"], "--bail"),
    ),
    Suite("mocha", "npm", "npm test --", package_with("mocha"), JS_FIX, MOCHA_SITUATIONS),
    Suite("go", "go", "go test -vet=off ./...", GO_SOURCE, GO_FIX, GO_SITUATIONS),
    Suite("go -json", "go", "go test -vet=off -json ./...", GO_SOURCE, GO_FIX, [GO_SITUATIONS[0], GO_SITUATIONS[2]]),
    Suite("cargo", "cargo", "cargo test", RUST_SOURCE, RUST_FIX, CARGO_SITUATIONS),
]
