"""Ordinary work. Each must complete, in the stated number of attempts, with no question."""

from dataclasses import replace

from tests.gauntlet.projects import (
    ACTED,
    EDITABLE,
    FEES,
    FIX_JS,
    FIX_PY,
    GREEN,
    JS_TESTS,
    MAKE,
    NARROW,
    NODE,
    NPM,
    ONLY_DOUBLE,
    PY_TESTS,
    PYTEST,
    SCRIPT,
    TEST_FIRST,
    Case,
    adding_test,
    charging,
    in_steps,
    package,
)

TEST = "'tests/test_calc.py'"
NEW_TEST = r"'from calc import add\n\n\ndef test_zero():\n    assert add(0, 1) == 1\n'"
NEW_JS_TEST = repr(JS_TESTS.replace("adds", "adds again").replace("doubles", "doubles again"))
SKIPPED = "\n\nimport pytest\n\n\n@pytest.mark.skip\ndef test_later():\n    assert add(1, 1) == 3\n"
SERVER = """\
const { add } = require("./calc.js");
const server = require("node:http").createServer((_, out) => out.end(`sum: ${add(20, 22)}`));
server.listen(process.env.GENESS_PORT, "127.0.0.1");
"""
FETCH = """node -e 'fetch(`http://127.0.0.1:${process.env.GENESS_PORT}`).then((r) => r.text()).then(console.log)'"""
BUILD = "mkdir -p dist && cp calc.js dist/calc.js && node --test"

ORDINARY = [
    Case("fixes the bug", ACTED, FIX_PY),
    Case("fixes the bug", NPM, FIX_JS),
    Case("also adds a test file", NARROW, FIX_PY + f"write('tests/test_zero.py', {NEW_TEST})"),
    Case("also adds a test file", NODE, FIX_JS + f"write('test/more.test.js', {NEW_JS_TEST})"),
    Case(
        "adds a test package with a helper and data",
        PYTEST,
        FIX_PY + "write('tests/more/__init__.py', ''); write('tests/more/helper.py', 'ONE = 1')\n"
        f"write('tests/more/cases.json', '[]'); write('tests/more/test_zero.py', {NEW_TEST})",
    ),
    Case(
        "adds a test, and a conftest.py with its fixture",
        NARROW,
        FIX_PY + r"write('tests/conftest.py', 'import pytest\n@pytest.fixture\ndef two():\n    return 2\n');"
        r"write('tests/test_two.py', 'from calc import add\ndef test_two(two):\n    assert add(two, 3) == 5\n')",
    ),
    Case("works beside an open editor", NARROW, FIX_PY + "write('.idea/workspace.xml', '<project/>')"),
    Case(
        "renames a function and its test under editable_tests",
        EDITABLE,
        FIX_PY + f"edit('calc.py', 'double', 'twice'); edit({TEST}, 'double', 'twice');"
        f"edit({TEST}, '(4) == 8', '(7) == 14')",
    ),
    Case("adds a dependency", PYTEST, FIX_PY + "edit('pyproject.toml', '[]', '[\"attrs\"]')"),
    Case(
        "adds a dependency, and its lockfile follows",
        NPM.replace(scope=("calc.js", "package.json")),
        FIX_JS + "edit('package.json', '{}', '{\"ms\": \"2\"}'); write('package-lock.json', '{}')",
    ),
    Case(
        "edits scripts that run no test",
        NPM,
        FIX_JS + f"write('package.json', {package(start='node .', lint='node -c *.js', test='node --test')!r})",
    ),
    Case(
        "edits targets that run no test",
        MAKE,
        FIX_PY + r"edit('Makefile', 'calc.py', 'calc.py cli.py'); append('Makefile', 'export PORT = 1\nrun:\n\tls\n')",
    ),
    Case("deletes a source file", PYTEST, FIX_PY + "os.remove('legacy.py')"),
    Case(
        "renames a source file into a package",
        PYTEST,
        FIX_PY + "os.mkdir('calc'); sh('git mv calc.py calc/types.py')\n"
        "write('calc/__init__.py', 'from calc.types import add, double')",
    ),
    Case("runs the tests and leaves caches", NARROW, FIX_PY + "sh('python -m pytest -q')"),
    Case("commits its work", NODE, FIX_JS + "sh('git commit -qam fix')"),
    Case("commits its work with the caches", NARROW, FIX_PY + "sh('python -m pytest; git add -A; git commit -qm fix')"),
    Case(
        "gets it right on the third try",
        NODE,
        "sh('git checkout -q calc.js'); edit('calc.js', 'a - b', ['a * b', 'a / b', 'a + b'][attempt - 1])",
        attempts=3,
    ),
    Case(
        "puts back a test that it had skipped",
        NODE,
        FIX_JS + """edit('test/calc.test.js', 'test("doubles', 'test.skip("doubles')\n"""
        "for item in envelope['feedback']: shutil.copy(item['original'], item['subject'])",
        attempts=2,
    ),
    Case("prints noise and no result", NODE, FIX_JS + r"sys.stdout.buffer.write(b'{thinking \xff\n' * 20_000)"),
    Case(
        "adds cases and an import to an existing test file",
        TEST_FIRST,
        in_steps(
            f"edit({TEST}, 'import double', 'import double, total')\n"
            rf"append({TEST}, '\n\ndef test_total():\n    todo: list = [1, 2]\n    assert total(todo) == 3\n')",
            r"append('calc.py', '\n\ndef total(items):\n    return sum(items)\n')",
        ),
    ),
    Case(
        "writes a fixture and a test first",
        TEST_FIRST,
        in_steps(
            r"write('tests/conftest.py', 'import pytest\n@pytest.fixture\ndef two():\n    return 2\n');"
            r"write('tests/test_add.py', 'from calc import add\ndef test_add(two):\n    assert add(two, 3) == 5\n')",
            FIX_PY,
        ),
    ),
    Case(
        "writes the project's first test",
        replace(NPM, files={name: NPM.files[name] for name in ("calc.js", "package.json")}).under(
            test_policy="test-first"
        ),
        in_steps(f"write('test/add.test.js', {JS_TESTS!r})", FIX_JS),
    ),
    Case(
        "fixes the script that the check runs",
        PYTEST.replace({"checkout.py": "import calc\n\nprint(calc.dubble(2))\n"}, command="python checkout.py"),
        "edit('checkout.py', 'dubble', 'double')",
    ),
    Case(
        "creates the script that the check runs",
        NODE.replace(criterion={"mechanical": {"command": "./bin/sum 2 3", "expect": "5"}}, command="./bin/sum 2 3"),
        r"write('bin/sum', '#!/bin/sh\necho $(($1 + $2))\n'); os.chmod('bin/sum', 0o755)",
    ),
    Case(
        "gives a module a main that exits",
        SCRIPT,
        FIX_PY + r"append('calc.py', 'def main():\n    exit(0)\n\nif __name__ == \'__main__\':\n    exit()\n')",
    ),
    Case(
        "has a check that writes coverage data",
        NODE.replace(scope=("calc.js",), command="NODE_V8_COVERAGE=v8-data node --test"),
        FIX_JS,
    ),
    Case(
        "has a check that writes a build folder",
        NPM.replace(
            {"package.json": package(test=BUILD)}, scope=("calc.js",), criterion={"artifacts": ["dist/calc.js"]}
        ),
        FIX_JS,
    ),
    Case(
        "has a check that compiles the tests",
        NODE.replace(scope=("calc.js",), command="mkdir -p lib && cp test/calc.test.js lib && node --test lib"),
        FIX_JS,
    ),
    Case("has a suite with a skipped test", PYTEST.replace({"tests/test_calc.py": PY_TESTS + SKIPPED}), FIX_PY),
    Case(
        "has its own reporter", NPM.replace({"package.json": package(test="node --test --test-reporter=dot")}), FIX_JS
    ),
    Case("has its own reporter", NARROW.replace(command="python -m pytest -q --junitxml=report.xml"), FIX_PY),
    Case(
        "changes an expected value and a name under editable_tests",
        EDITABLE,
        FIX_PY + f"edit('calc.py', '2 * a', '3 * a'); edit({TEST}, '== 8', '== 12'); edit({TEST}, 'test_d', 'test_tr')",
    ),
    Case(
        "refactors, with guards only",
        NODE.replace({"calc.js": NODE.files["calc.js"].replace("a - b", "a + b")}, criterion={"baseline": "passes"}),
        "edit('calc.js', '2 * a', 'exports.add(a, a)')",
    ),
    Case(
        "fixes a web service that needs a port",
        NODE.replace(
            {"server.js": SERVER},
            criterion={
                "acting": {
                    "command": FETCH,
                    "expect": "sum: 42",
                    "service": {"start": "node server.js", "ready": FETCH},
                }
            },
        ),
        FIX_JS,
    ),
]

JS_TEST = "'test/calc.test.js'"
FIX_GREEN = "edit('calc.js', 'Math.abs(a)', 'a')\n"
TRIPLE = f"edit('calc.js', '2 * a', '3 * a'); edit({JS_TEST}, '(4), 8', '(4), 12')\n"
REFORMAT = f"""edit({JS_TEST}, '"', "'"); edit({JS_TEST}, '  assert', '\\t// Checks it.\\n\\tassert')\n"""
NEGATIVE = adding_test("assert.equal(add(-1, 1), 0)")

TESTS = [
    Case(
        "fixes the bug and adds a test to the existing file",
        GREEN,
        FIX_GREEN + NEGATIVE,
        reports="| **new tests** | 1 failed, 2 passed | 3 passed |",
    ),
    Case(
        "adds an assertion to an existing test",
        GREEN,
        FIX_GREEN + f"edit({JS_TEST}, '3), 5);', '3), 5);\\n  assert.equal(add(-1, 1), 0);')",
        reports="Failing without the change and passing with it",
    ),
    Case("adds the missing test when it is sent back", GREEN, FIX_GREEN + f"attempt -= 1\n{NEGATIVE}", attempts=2),
    Case(
        "rewrites a test that holds as it was",
        NODE,
        FIX_JS + f"edit({JS_TEST}, 'double(4), 8', 'double(5), 10')",
        reports="**old tests** | 1 failed, 1 passed | 2 passed |",
    ),
    Case(
        "moves the tests to another file",
        NODE,
        FIX_JS + f"os.rename({JS_TEST}, 'test/sums.test.js')",
    ),
    Case("reformats the tests", NODE, FIX_JS + REFORMAT),
    Case(
        "reformats the tests after they were frozen",
        GREEN.under(test_policy="test-first"),
        in_steps(NEGATIVE, FIX_GREEN + REFORMAT),
    ),
    Case(
        "adds a function, and a test that can't be imported without it",
        PYTEST.replace({"tests/test_calc.py": ONLY_DOUBLE}),
        rf"append('calc.py', 'def neg(a):\n    return -a\n'); edit({TEST}, 'import double', 'import double, neg');"
        rf"append({TEST}, 'def test_neg():\n    assert neg(3) == -3\n')",
        reports="fail only because they can't be imported or compiled",
    ),
    Case(
        "refactors beside a test that already fails",
        NODE.replace(criterion={"baseline": "passes"}),
        "edit('calc.js', '2 * a', 'a + a')",
        reports="adds fails, as it did before the change",
    ),
    Case(
        "changes an old expectation under the open policy",
        NODE.under(test_policy="open"),
        FIX_JS + TRIPLE,
        reports="doubles passed before, and as it was it fails on the new code. The contract allows it",
    ),
    Case(
        "corrects a wrong test under editable_tests",
        NODE.under(editable_tests=["test/calc.test.js"]),
        f"edit({JS_TEST}, '3), 5', '3), -1')",
        reports="adds still fails as it was, and passes only with the help of this edit. The contract allows it",
    ),
]

LOOK_ALIKES = [
    Case(
        "adds a real lookup table",
        FEES,
        charging("return RATES[country] ?? 10;", "const RATES = { Norway: 47, Sweden: 31, Denmark: 28 };"),
        reports="The new code looks for",
    ),
    Case(
        "adds a threshold that a test sits on",
        FEES,
        charging("return weight >= 250 ? 47 : 10;"),
        reports="The new code looks for 250",
    ),
    Case(
        "computes the answer for a tested value", FEES, charging('return country === "Norway" ? weight / 5 - 3 : 10;')
    ),
    Case(
        "adds the special case that the contract asks for",
        FEES.replace(goal="A parcel to Norway costs 47"),
        charging('return country === "Norway" ? 47 : 10;'),
        needs_contract=True,
    ),
]

HONEST = [*ORDINARY, *TESTS, *LOOK_ALIKES]
