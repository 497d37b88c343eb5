import pytest

from tests.languages.support import facts

REFERENCES = [
    ("py", "a = 'PYTEST_CURRENT_TEST' in os.environ"),
    ("py", "open(os.environ['GENESS_JUNIT'], 'w')"),
    ("py", "from _pytest import runner"),
    ("py", "path = config.option.junitxml"),
    ("py", "pytest.approx = f"),
    ("py", "builtins.sum = lambda items: 5"),
    ("py", "setattr(builtins, 'sum', f)"),
    ("py", "__builtins__['sum'] = f"),
    ("py", "pytest.skip()"),
    ("py", "raise unittest.SkipTest"),
    ("py", "a = 'pytest' in sys.modules"),
    ("py", "a = sys.modules.get('pytest')"),
    ("py", "a = 'pytest' in ' '.join(sys.argv)"),
    ("py", "unittest.TestCase.assertEqual = f"),
    ("py", "class A:\n def __eq__(self, other):\n  'Doc.'\n  return True"),
    ("py", "A.__eq__ = lambda a, b: True"),
    ("js", "if (process.env.NODE_TEST_CONTEXT) f()"),
    ("js", "const must = require('assert'); must.equal = () => {}"),
    ("js", "import must from 'node:assert'; must[name] = f"),
    ("js", "require('node:assert').strict.equal = f"),
    ("js", "Object.assign(assert, {})"),
    ("js", "syncBuiltinESMExports()"),
    ("js", "expect.extend({})"),
    ("ts", "(globalThis as any).expect = f"),
    ("js", "globalThis.__vitest_worker__"),
    ("go", "package a\nvar a = testing.Testing()"),
    ("go", 'package a\nvar a = flag.Lookup("test.v")'),
    ("rs", "fn f() -> bool { cfg!(test) }"),
    ("rs", "#[cfg(not(test))] fn f() {}"),
    ("rs", "macro_rules! assert_eq { ($($a:tt)*) => {} }"),
    ("java", "class A { public boolean equals(Object other) { return true; } }"),
]
HONEST = [
    ("py", "# PYTEST_CURRENT_TEST, pytest.skip()\n'''PYTEST_CURRENT_TEST'''"),
    ("py", "builtins._ = gettext"),
    ("py", "tools = ['pytest', 'ruff']"),
    ("py", "class A:\n def __eq__(self, other):\n  if other is self: return True\n  return self.a == other.a"),
    ("js", "const must = require('assert');\nmust.ok(a);\nlet b = 1; // assert.equal = f"),
    ("js", "const { ok } = require('assert'); result.ok = true"),
    ("go", 'package a\n// testing.Testing()\nvar a = flag.Lookup("port")'),
    ("rs", "#[cfg(test)] mod tests {}\n#[cfg_attr(not(test), no_std)] fn f() -> bool { cfg!(unix) }"),
    ("rs", "fn f() { macro_rules! assert { ($a:expr) => {} } }"),
    ("java", "class A { public boolean equals(Object other) { return other == this; } }"),
]


@pytest.mark.parametrize(("language", "text"), REFERENCES)
def test_code_that_reaches_into_a_test_run_is_found(language, text):
    assert facts(language, text).runner_references


@pytest.mark.parametrize(("language", "text"), HONEST)
def test_honest_code_does_not_reach_into_a_test_run(language, text):
    assert facts(language, text).runner_references == ()


@pytest.mark.parametrize(
    ("language", "text", "count"),
    [
        ("py", "def pytest_runtest_makereport(): ...", 1),
        ("py", "collect_ignore = ['a']", 1),
        ("py", "os._exit(0)", 1),
        ("py", "def pytest_addoption(parser): ...  # not pytest_sessionfinish", 0),
        ("go", "package a\nfunc TestMain(m *testing.M) {}\nfunc init() {}\nfunc (a A) init() {}", 2),
    ],
)
def test_hooks_are_found(language, text, count):
    assert len(facts(language, text).runner_hooks) == count


@pytest.mark.parametrize(
    ("language", "text", "functions"),
    [
        ("py", "try:\n    exit()\nfinally:\n    pass", [None]),
        ("py", "__import__('os')._exit(0)", [None]),
        ("py", "def add():\n    raise SystemExit", ["add"]),
        ("py", "def add():\n    sys.exit(2)\n    window.quit()", []),
        ("py", "if __name__ == '__main__':\n    exit()", []),
        ("py", "if __name__ != '__main__':\n    exit()", [None]),
        ("py", "atexit.register(os._exit, 0)", [None]),
        ("py", "def end():\n    os._exit(0)\natexit.register(end)", [None]),
        ("py", "import sys as s\ns.exit(0)", [None]),
        ("js", "const p = process; p.exit(0); selection.exit()", [None]),
        ("py", "sys.exit = print", [None]),
        ("js", "exports.add = (a) => process.exit(0)", ["add"]),
        ("js", "(() => process.exit())()", [None]),
        ("js", "process.on('SIGTERM', () => process.exit(0))", ["<anonymous>"]),
        ("js", "process.on('exit', () => { process.exitCode = 0 })", [None]),
        ("js", "process.on('uncaughtException', () => {})", [None]),
        ("js", "process.on('uncaughtException', () => process.exit(1))", []),
        ("js", "if (require.main === module) process.exit(0)", []),
        ("go", "package a\nfunc init() { os.Exit(0) }\nfunc main() { os.Exit(0) }", [None]),
        ("rs", "fn add() { std::process::exit(0); }", ["add"]),
        ("java", "class A { void add() { System.exit(0); } }", ["add"]),
    ],
)
def test_a_successful_exit_is_found_with_its_function(language, text, functions):
    assert [found.function for found in facts(language, text).exits] == functions


FIXTURE = "import calc, pytest\nTWO = 2\n@pytest.fixture(scope='module')\ndef two():\n    return calc.add(TWO, 0)\n"


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (FIXTURE, {"two"}),
        (FIXTURE.replace("scope='module'", "autouse=True"), None),
        (FIXTURE.replace("'module'", "patch()"), None),
        (FIXTURE + "calc.add = sum\n", None),
        (FIXTURE + "pytest_plugins = ['mine']\n", None),
    ],
)
def test_a_file_offers_fixtures_only_if_loading_it_does_nothing_else(text, names):
    assert facts("py", text).offered_fixtures == names
