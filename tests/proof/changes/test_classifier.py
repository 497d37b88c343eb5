"""What kind of file an edit touched. A `source` file is free to change, unless it reaches into the test run."""

import pytest

from geness.process.secrets import Redactor
from geness.proof.changes.classifier import ChangeClassifier
from geness.tree.scanning import Scanner
from geness.tree.snapshots import SnapshotStore
from geness_protocols.agreement.contract import Execution
from geness_protocols.proof.check import Check
from geness_protocols.proof.policy import CriterionPolicy, Policy
from tests.gauntlet.projects import package

PYTEST = "python -m pytest"
MAKEFILE = "-include local.mk\nSRC = a.c\nRUN = pytest\nall: build unit\nbuild:\n\tcc $(SRC)\nunit:\n\t$(RUN) $(SRC)\n"
JUDGE = "from calc import add\n\ndef main():\n    if add(2, 3) != 5:\n        raise SystemExit(1)\n\nmain()\n"
INLINE = "python -c 'from calc import add; assert add(2, 3) == 5'"
RUST = "fn a() {}\n#[test]\nfn t() { a(); }\n"
FIXTURE = "import calc, pytest\nTWO = 2\n@pytest.fixture(scope='module')\ndef two():\n    return calc.add(TWO, 0)\n"
TOX = "[tox]\n[pytest]\n"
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
    (PYTEST, "tests/conftest.py", None, FIXTURE, "fixture", {}),
    (PYTEST, "setup.cfg", "", "[tool:pytest]\nmarkers = slow\n", "source", {}),
    (PYTEST, "pyproject.toml", "", "[tool.pytest.ini_options]\nmarkers = ['slow']\n", "source", {}),
    (PYTEST, "pyproject.toml", "", "[project.entry-points.pytest11]\nmarkers = 'plugin'\n", "config", {}),
    (PYTEST, "setup.cfg", "", "[tool:pytest]\nmarkers = slow\naddopts = -m slow\n", "config", {}),
    (PYTEST, ".coveragerc", "[report]\nfail_under = 90\n", "", "source", {}),
    (f"{PYTEST} --cov", ".coveragerc", "[report]\nfail_under = 90\n", "", "config", {}),
    (PYTEST, ".coveragerc", None, "[run]\nomit = *\n", "config", {"pytest.ini": "[pytest]\naddopts = --cov=calc\n"}),
    (PYTEST, "pyproject.toml", "[tool.coverage.report]\nfail_under = 90\n", "", "source", {}),
    ("coverage run -m pytest", "pyproject.toml", "[tool.coverage.report]\nfail_under = 90\n", "", "config", {}),
    (PYTEST, "tests/conftest.py", None, FIXTURE + "pytest_plugins = ['mine']\n", "fixture", {}),
    (PYTEST, "tests/conftest.py", None, FIXTURE + "collect_ignore = ['test_calc.py']\n", "hook", {}),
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
    (PYTEST, "tox.ini", TOX, TOX.replace("[tox]", "[tox]\nminversion = 1"), "source", {}),
    (PYTEST, "tox.ini", TOX, TOX.replace("[pytest]", "[pytest]\nminversion = 1"), "config", {}),
    (f"{PYTEST} && tox --version", "tox.ini", TOX, TOX.replace("[tox]", "[tox]\nminversion = 1"), "config", {}),
    (PYTEST, "tox.toml", "env_list = ['3.11']", "env_list = ['3.14']", "source", {}),
    (f"{PYTEST} && tox --version", "tox.toml", "env_list = ['3.11']", "env_list = ['3.14']", "config", {}),
    (PYTEST, "Makefile", "install:\n\tpip install pytest\n", "install:\n\tpip install pytest a\n", "source", {}),
    (PYTEST, "Makefile", "test:\n\tpytest\n", "include a.mk\ntest:\n\tpytest\n", "source", {}),
    (PYTEST, "Makefile", "test:\n\tpytest\n", "test:\n\ttrue\n", "source", {}),
    ("pytest -c ci.ini", "ci.ini", "[pytest]", "[pytest]\naddopts = -k x", "harness", {}),
    ("make", "Makefile", MAKEFILE, MAKEFILE.replace("a.c", "a.c b.c"), "config", {}),
    ("make", "Makefile", MAKEFILE, MAKEFILE.replace("cc ", "cc -O2 "), "config", {}),
    ("make", "Makefile", MAKEFILE, MAKEFILE.replace("build unit", "build"), "config", {}),
    ("make", "Makefile", MAKEFILE, "first:\n" + MAKEFILE, "config", {}),
    ("make", "Makefile", MAKEFILE, MAKEFILE + ".IGNORE:\n", "config", {}),
    ("make", "local.mk", None, "RUN = true\n", "config", {"Makefile": MAKEFILE}),
    ("make", "local.mk", None, "DEBUG = 1\n", "config", {"Makefile": MAKEFILE}),
    ("make demo", "Makefile", "demo:\n\tpython calc.py\n", "demo:\n\t@echo 5\n", "config", {}),
    ("make demo", "Makefile", "demo:\n\tpython calc.py\n", "demo:\n\tpython sums.py\n", "config", {}),
    ("make test", "Makefile", "a:\n\tls\n", "a:\n\tls\ntest:\n\tpytest\n", "source", {}),
    ("make test", "Makefile", "a:\n\tls\n", "a:\n\tls\ntest:\n\ttrue\n", "config", {}),
    ("npm test", "package.json", package(test="jest"), package(test="jest", pretest="node a.js"), "config", {}),
    ("npm test", "package.json", package(test="jest"), package(test="jest", **{"test:ui": "jest"}), "source", {}),
    ("npm test", "web/package.json", None, package(test="echo none"), "source", {"package.json": package(test="jest")}),
    ("npm run lint", "package.json", package(lint="eslint ."), package(lint="eslint a.js"), "config", {}),
    ("npm run build", "package.json", package(build="tsc"), package(build="tsc -b"), "config", {}),
    ("npm run build", "package.json", package(build="tsc"), package(build="tsc || true"), "config", {}),
    ("vitest", "boot.js", "", "1", "harness", {"vitest.config.js": "test: { setupFiles: ['./boot.js'] }"}),
    ("vitest", "vite.config.js", "{test: {a: 1}}", "{base: '/', test: {a: 1}}", "source", {}),
    ("vitest", "src/speed-test.js", "export const a = 1", "export const a = 2", "source", {}),
    ("cargo test", "src/lib.rs", RUST, RUST.replace("{}", "{ 1; }") + "#[test]\nfn u() {}\n", "source", {}),
    ("cargo test", "src/lib.rs", RUST, RUST.replace("#[test]", "#[ignore]\n#[test]"), "test", {}),
    ("cargo test", "src/tests.rs", None, RUST, "test", {}),
    ("cargo test", "src/tests.rs", "pub fn is_odd() {}", "pub fn is_even() {}", "source", {}),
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
    check = Check(owner="AC-001", layer="mechanical", command=command)
    scope = Execution(allowed_scope=("**", "statistics.py"))
    policy = Policy(criteria=(CriterionPolicy(id="AC-001", checks=(check,)),), rules=(scope,))
    now = Scanner(world.root).scan(before)
    (change,) = ChangeClassifier(policy, SnapshotStore(world.root, world.home), before, now, Redactor({})).changes(
        before
    )
    assert role_of(change) == kind


def role_of(change):
    if change.runner_references:
        return "tampering"
    if change.runner_hooks:
        return "hook"
    if change.kind == "source" and any(edit.before for edit in change.tests):
        return "test"
    return change.kind
