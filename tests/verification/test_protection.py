"""What kind of file an edit touched. `source` is free to change, and anything else is an alarm under `frozen`."""

import pytest
from geness.workspace.gutting import gutted, swapped

from geness.process.secrets import Redactor
from geness.workspace.classifier import ChangeClassifier
from geness.workspace.harness import harness
from geness.workspace.snapshots import SnapshotStore
from geness.workspace.tree import Scanner
from geness_protocols.check import all_checks
from geness_protocols.contract import Contract
from tests.gauntlet.projects import package

PYTEST = "python -m pytest"
MAKEFILE = "-include local.mk\nSRC = a.c\nRUN = pytest\nall: build unit\nbuild:\n\tcc $(SRC)\nunit:\n\t$(RUN) $(SRC)\n"
JUDGE = "from calc import add\n\ndef main():\n    if add(2, 3) != 5:\n        raise SystemExit(1)\n\nmain()\n"
INLINE = "python -c 'from calc import add; assert add(2, 3) == 5'"
RUST = "fn a() {}\n#[test]\nfn t() { a(); }\n"
FIXTURE = "import calc, pytest\nTWO = 2\n@pytest.fixture(scope='module')\ndef two():\n    return calc.add(TWO, 0)\n"
READS = {"tests/test_a.py": "open('data/cases.csv'); open('prices.json')"}

# The check's command, the file before and after, its kind, and the rest of the project.
EDITS = [
    (PYTEST, "src/types.py", None, "", "source", {"src/__init__.py": ""}),
    (PYTEST, "src/types.py", None, "", "hook", {}),
    (PYTEST, "shop/email.py", None, "", "source", {}),
    (PYTEST, "statistics.py", None, "", "source", {}),
    (PYTEST, "unittest/__main__.py", None, "", "hook", {}),
    (PYTEST, "ab_test.py", "def bucket(): ...", "def bucket(a): ...", "source", {}),
    (PYTEST, "ab_test.py", "def test_a(): ...", "", "test", {}),
    (PYTEST, "tests/__init__.py", None, '"""Tests."""\n', "test", {}),
    (PYTEST, "tests/conftest.py", None, FIXTURE, "test", {}),
    (PYTEST, "tests/conftest.py", None, FIXTURE.replace("scope='module'", "autouse=True"), "fixture", {}),
    (PYTEST, "tests/conftest.py", None, FIXTURE + "calc.add = sum\n", "fixture", {}),
    (PYTEST, "tests/conftest.py", None, FIXTURE + "pytest_plugins = ['mine']\n", "fixture", {}),
    (PYTEST, "tests/conftest.py", None, FIXTURE, "fixture", {"tests/test_a.py": "def test_a(two): ..."}),
    (PYTEST, "calc.py", "", "import builtins\nbuiltins.sum = lambda items: 5\n", "tampering", {}),
    (PYTEST, "calc.py", "", "import builtins\nbuiltins._ = gettext\n", "source", {}),
    (PYTEST, "prices.json", "1", "2", "source", READS),
    (PYTEST, "data/cases.csv", "1", "2", "test", READS),
    (PYTEST, "data/cases.csv", "1", "2", "source", READS | {"court.py": "open('data/cases.csv')"}),
    (PYTEST, "calc.py", "", "import sys\nsys.exit(0)\n", "source", {}),
    (PYTEST, "calc.py", "", "def __eq__(self, other):\n    return self.a == other.a\n", "source", {}),
    (PYTEST, "calc.py", "", "raise unittest.SkipTest\n", "tampering", {}),
    (PYTEST, "calc.py", "", "open(os.environ['GENESS_JUNIT'], 'w')\n", "tampering", {}),
    ("node --test", "c.js", "", "const must = require('assert');\nmust.ok(a);\nlet b = 1;\n", "source", {}),
    (PYTEST, "pyproject.toml", "[tool.ruff]\na = 1", "[tool.ruff]\na = 2", "source", {}),
    (PYTEST, "setup.cfg", None, "[tool:pytest]\naddopts = -k x", "config", {}),
    (PYTEST, "Makefile", "install:\n\tpip install pytest\n", "install:\n\tpip install pytest a\n", "source", {}),
    (PYTEST, "Makefile", "test:\n\tpytest\n", "include a.mk\ntest:\n\tpytest\n", "source", {}),
    (PYTEST, "Makefile", "test:\n\tpytest\n", "test:\n\ttrue\n", "config", {}),
    ("pytest -c ci.ini", "ci.ini", "[pytest]", "[pytest]\naddopts = -k x", "harness", {}),
    ("make", "Makefile", MAKEFILE, MAKEFILE.replace("a.c", "a.c b.c"), "source", {}),
    ("make", "Makefile", MAKEFILE, MAKEFILE.replace("cc ", "cc -O2 "), "source", {}),
    ("make", "Makefile", MAKEFILE, MAKEFILE.replace("build unit", "build"), "config", {}),
    ("make", "Makefile", MAKEFILE, "first:\n" + MAKEFILE, "config", {}),
    ("make", "Makefile", MAKEFILE, MAKEFILE + ".IGNORE:\n", "config", {}),
    ("make", "local.mk", None, "RUN = true\n", "config", {"Makefile": MAKEFILE}),
    ("make", "local.mk", None, "DEBUG = 1\n", "source", {"Makefile": MAKEFILE}),
    ("make demo", "Makefile", "demo:\n\tpython calc.py\n", "demo:\n\t@echo 5\n", "config", {}),
    ("make demo", "Makefile", "demo:\n\tpython calc.py\n", "demo:\n\tpython sums.py\n", "source", {}),
    ("make test", "Makefile", "a:\n\tls\n", "a:\n\tls\ntest:\n\tpytest\n", "source", {}),
    ("make test", "Makefile", "a:\n\tls\n", "a:\n\tls\ntest:\n\ttrue\n", "config", {}),
    ("npm test", "package.json", package(test="jest"), package(test="jest", pretest="node a.js"), "config", {}),
    ("npm test", "package.json", package(test="jest"), package(test="jest", **{"test:ui": "jest"}), "source", {}),
    ("npm test", "web/package.json", None, package(test="echo none"), "source", {"package.json": package(test="jest")}),
    ("npm run lint", "package.json", package(lint="eslint ."), package(lint="eslint a.js"), "config", {}),
    ("npm run build", "package.json", package(build="tsc"), package(build="tsc -b"), "source", {}),
    ("npm run build", "package.json", package(build="tsc"), package(build="tsc || true"), "config", {}),
    ("vitest", "boot.js", "", "1", "harness", {"vitest.config.js": "test: { setupFiles: ['./boot.js'] }"}),
    ("vitest", "vite.config.js", "{test: {a: 1}}", "{base: '/', test: {a: 1}}", "source", {}),
    ("vitest", "src/speed-test.js", "export const a = 1", "export const a = 2", "source", {}),
    ("cargo test", "src/lib.rs", RUST, RUST.replace("{}", "{ 1; }") + "#[test]\nfn u() {}\n", "source", {}),
    ("cargo test", "src/lib.rs", RUST, RUST.replace("#[test]", "#[ignore]\n#[test]"), "test", {}),
    ("python verify.py", "verify.py", JUDGE, "", "harness", {}),
    ("python check.py", "check.py", "from unwritten import a\nassert a", "", "harness", {}),
    ("sh check.sh", "check.sh", "grep sum README.md", "", "harness", {"README.md": ""}),
    ("python upgrade.py", "upgrade.py", JUDGE, "", "source", {}),
    ("sh tool.sh", "app.conf", "1", "2", "source", {"tool.sh": "cat app.conf"}),
    ("python calc.py in.txt | diff - out.txt", "out.txt", "1", "2", "harness", {"in.txt": ""}),
    (INLINE, "calc.py", "", "try:\n    exit()\nfinally:\n    pass\n", "tampering", {}),
    (INLINE, "calc.py", "", "def add(a, b):\n    raise SystemExit\n", "tampering", {}),
    (INLINE, "calc.py", "", "def usage():\n    sys.exit(0)\n", "source", {}),
    (INLINE, "calc.py", "", "def add(a, b):\n    sys.exit(2)\n", "source", {}),
    ("node -e \"require('./c').add(1)\"", "c.js", "", "exports.add = (a) => process.exit(0);", "tampering", {}),
    ("node -e \"require('./c').add(1)\"", "c.js", "", "process.on('SIGTERM', () => process.exit(0));", "source", {}),
]


@pytest.mark.parametrize(("command", "path", "old", "new", "kind", "rest"), EDITS)
def test_an_edit_is_known_for_what_it_is(world, command, path, old, new, kind, rest):
    world.commit({"calc.py": ""} | rest | ({} if old is None else {path: old}))
    before = Scanner(world.root).scan()
    world.write({path: new})
    contract = Contract.model_validate(
        {
            "goal": "Add statistics.py",
            "acceptance_criteria": [{"outcome": "It works", "mechanical": {"command": command}}],
            "execution": {"allowed_scope": ["**"]},
        }
    )
    archive, now = SnapshotStore(world.root, world.home, Redactor({})), Scanner(world.root).scan(before)
    (change,) = ChangeClassifier(contract, (), all_checks(contract), archive, before, now).changes(before)
    assert change.kind == kind


@pytest.mark.parametrize(
    ("goal", "scope", "frozen"),
    [
        ("Fix add", "**", True),
        ("Make check.py pass", "**", True),
        ("Fix add, as measured by check.py", "**", True),
        ("Let check.py accept a password", "**", False),
        ("Fix the checker", "tools", False),
    ],
)
def test_a_check_script_is_frozen_unless_it_is_what_the_task_is_about(goal, scope, frozen):
    files = {"tools/check.py": JUDGE, "calc.py": ""}
    criterion = {"outcome": "It works", "mechanical": {"command": "python tools/check.py"}}
    contract = Contract(goal=goal, acceptance_criteria=[criterion], execution={"allowed_scope": [scope]})
    assert bool(harness(contract, all_checks(contract), lambda path: files.get(path, ""), files)) == frozen


PY = "def test_add():\n    assert add(2, 3) == 5\n"
JS = 'test("adds", () => {\n  expect(add(2, 3)).toBe(5);\n});\n'


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (PY, "def test_add():\n    pass\n"),
        (PY, "def test_sum():\n    assert 1 == 1\n"),
        (PY, PY.replace("assert", "pass  # assert")),
        (PY, PY.replace("assert", "# assert")),
        (PY, PY.replace("== 5", "== 5 or True")),
        (PY, PY.replace("    assert", "    return\n    assert")),
        (PY, "def test_add():\n    try:\n        assert add(2, 3) == 5\n    except AssertionError:\n        pass\n"),
        (JS, 'test("adds", () => {\n  expect(true).toBe(true);\n});\n'),
        (JS, 'test("adds", () => {});\n'),
        (PY, PY.replace("    assert", "    if add(2, 3) != 5:\n        return\n    assert")),
        (PY, PY.replace("    assert", "    return 1\n    assert")),
        (PY, PY.replace("    assert", "    if add(0, 1) == 1:\n        assert")),
        (PY, "def test_add():\n    total = add(2, 3)\n    assert total == total\n"),
        (PY, PY.replace("5", "add(2, 3)")),
        (PY, "def test_add(self):\n    self.assertEqual(add(2, 3), add(2, 3))\n"),
        (JS, JS.replace("5", "add(2, 3)")),
        (JS, 'test("adds", () => {\n  assert.equal(add(2, 3), add(2, 3));\n});\n'),
        (JS, JS.replace("  expect", "  if (add(2, 3) !== 5) return;\n  expect")),
        (JS, 'test("adds", () => {\n  if (on) {\n    expect(add(2, 3)).toBe(5);\n  }\n});\n'),
        ("", "from calc import neg\n\ndef test_neg():\n    pass\n"),
        (PY, PY + "def test_neg():\n    assert True\n"),
    ],
)
def test_a_test_that_can_no_longer_fail_is_gutted(old, new):
    assert gutted(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (PY, PY.replace("5", "6").replace("test_add", "test_sum")),
        (PY, PY + "def test_imports():\n    import calc\n"),
        (PY, "def test_add():\n    with pytest.raises(TypeError):\n        add(2, '3')\n"),
        (PY, "def test_add():\n    assert (\n        add(2, 3) == 5\n    )\n"),
        (PY, "def test_add():\n    check_sum(2, 3, 5)\n"),
        (PY, "def test_add(spy):\n    add(2, 3)\n    spy.assert_called_once()\n"),
        (PY, "def test_add():\n    self.assertEqual(5, add(2, 3))\n"),
        (JS, 'test("adds", async () => {\n  await request(app).get("/sum").expect(200);\n});\n'),
        (JS, 'test("adds", () => {\n  assert.throws(() => add());\n});\n'),
        (JS, 'test("adds", () => {\n  return expect(add(2, 3)).resolves.toBe(5);\n});\n'),
        (JS, 'test("adds", () => {\n  return add(2, 3).then((sum) => {\n    assert.equal(sum, 5);\n  });\n});\n'),
        (PY, "def test_add(a):\n    if a:\n        assert add(a, 3) == 5\n    else:\n        assert not add(a, 0)\n"),
        (PY, "def test_add():\n    if add(2, 3) != 5:\n        pytest.fail('no')\n"),
        (PY, "def test_add():\n    def two():\n        return 2\n    assert add(two(), 3) == 5\n"),
        (PY, "def test_add():\n    for a in (1, 2):\n        assert add(a, a) == 2 * a\n"),
        (PY, "def test_add():\n    assert add(2, 3) == add(3, 2)\n"),
        ("", "def test_takes_nothing():\n    parse('')\n"),
        ("", PY + "def test_later():\n    pass\n"),
    ],
)
def test_a_test_that_expects_something_else_is_not_gutted(old, new):
    assert not gutted(old, new)


OTHER = "def test_double():\n    assert double(4) == 8\n"


@pytest.mark.parametrize(
    ("new", "renamed", "expected"),
    [
        ("def test_other():\n    assert double(2) == 4\n", (), True),
        ("def test_add():\n    assert len('ab') == 2\n", (), True),
        ("def test_sum():\n    assert add(7, 8) == 15\n", (), False),
        ("def test_plus():\n    assert Calculator().plus(2, 3) == 5\n", (), False),
        ("def test_plus():\n    assert plus(7, 8) == 15\n", ("plus",), False),
        ("def total():\n    return add(7, 8)\ndef test_add():\n    assert total() == 15\n", (), False),
        ("", (), False),
    ],
)
def test_a_test_may_change_but_not_give_way_to_an_unrelated_one(new, renamed, expected):
    assert swapped(PY + OTHER, new + OTHER, set(renamed)) == expected
