"""All that Geness knows about test runners. To add a runner, add one entry."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Runner:
    """Globs are from the root and match at any depth. The other strings are regular expressions.

    In `asks`, `{pipe}` is a named pipe that takes JUnit reports, and `{reporter}` is Geness's Node reporter.
    """

    name: str
    invoked_by: str
    tests: tuple[str, ...] = ()  # globs of tests and their data
    fixtures: tuple[str, ...] = ()  # globs of shared set-up that the runner loads unasked
    config: tuple[str, ...] = ()  # globs of files that are runner config as a whole
    sections: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # file name: the keys that run tests
    hooks: tuple[str, ...] = ()  # globs of files that hook the runner or the interpreter
    hook_code: str | None = None  # what turns a fixture or a new test into a hook
    tampering: str | None = None  # what source says only in order to reach into the test run
    preloads: str | None = None  # how its command or config names set-up files; group 1 holds the paths
    declaration: str | None = None  # how a test begins, with its name
    skip_code: str | None = None  # how a test is skipped, or made the only one to run
    packages: tuple[str, ...] = ()  # globs of the installed packages that are the runner
    manifests: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # file name: its lockfiles
    caches: tuple[str, ...] = ()  # gitignore patterns of what it leaves in the tree
    tool_caches: tuple[str, ...] = ()  # folders under the home folder that it writes
    env: Mapping[str, str] = field(default_factory=dict)  # set for every check
    offline: Mapping[str, str] = field(default_factory=dict)  # set where a check has no network
    asks: tuple[Mapping[str, str], ...] = ()  # ways to ask for a report, best first, added to these variables
    asks_only_if_invoked: bool = False
    refusal: str | None = None  # its output when it won't be asked in that way
    own_report: str | None = None  # how a project asks for a report itself; group 1 is the path
    flag: str | None = None  # what a command needs for a per-test report
    case_line: str | None = None  # a test's line of output, with groups `name` and `status`
    summary: str | None = None  # its closing count
    failure_line: str | None = None  # where, with only a count, it names a test that failed
    absent: str | None = None  # its output when it isn't installed, or can't fetch what it needs
    unloaded: str | None = None  # its output when the tests can't even be loaded


_JS = "{js,jsx,mjs,cjs,ts,tsx,mts,cts}"

RUNNERS = (
    Runner(
        name="pytest",
        invoked_by=r"\bpy\.?test\b",
        tests=("test_*.py", "*_test.py", "*_tests.py", "tests.py"),
        fixtures=("conftest.py",),
        config=("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", ".coveragerc", "noxfile.py"),
        sections={
            "pyproject.toml": (
                "tool.pytest", "tool.coverage", "tool.tox", "project.entry-points.pytest11",
                "tool.hatch.envs.*.scripts", "tool.pdm.scripts.test*", "tool.poe.tasks.test*",
                "tool.uv.sources.pytest",
            ),
            "setup.cfg": ("tool:pytest", "coverage:*"),
            "tox.ini": ("pytest", "tox", "testenv*.commands*"),
        },
        hooks=("sitecustomize{,.*}", "usercustomize{,.*}"),
        hook_code=r"\bpytest_(runtest\w*|collect\w*|sessionfinish|pyfunc_call|ignore_collect|report_\w+|"
        r"cmdline_main|unconfigure|deselected)\b|\bcollect_ignore|\bos\._exit\(",
        tampering=r"PYTEST_(CURRENT_TEST|ADDOPTS)|\b_pytest\b|\bjunitxml\b|\bpytest\.\w+\s*=[^=]|"
        r"\bbuiltins\.[a-z]\w+\s*=[^=]|setattr\(builtins\b|\b__builtins__(\[.*\]|\.\w+)\s*=[^=]|"
        r"\bpytest\.(skip|xfail|exit)\b|\bGENESS_(JUNIT|NODE_REPORT|ROLE|FAMILY)\b|"
        r"""["']pytest["']\s+in\s+sys\.modules|sys\.modules(\[|\.get\()["']pytest["']|"""
        r"""["']pytest["']\s+in\s.*\bsys\.argv|def __eq__\(.*:\s*return True\b|__eq__ *= *lambda[^:]*: *True\b""",
        preloads=r"\bpytest\b.* (?:-c|--config-file)[ =](\S+)",
        declaration=r"^[ \t]*(?:async )?def test\w*",
        skip_code=r"(\b(pytest|mark|unittest)\.|@)(skip|skipif|skipIf|skipUnless|xfail|expectedFailure)\b|"
        r"\b(skipTest|SkipTest|importorskip)\b|^from pytest import .*\b(skip|xfail)\b",
        packages=("pytest", "pytest[-_]*", "pluggy", "iniconfig"),
        manifests={
            "pyproject.toml": ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"),
            "Pipfile": ("Pipfile.lock",),
            "requirements*.txt": (),
            "setup.py": (),
            "setup.cfg": (),
        },
        caches=(
            "__pycache__/", ".*_cache/", ".hypothesis/", ".tox/", ".nox/", ".venv/", "*.egg-info/", ".coverage",
            ".coverage.*", "coverage.xml", "htmlcov/", ".benchmarks/",
        ),
        tool_caches=(".cache", "Library/Caches", ".local/share/uv"),
        offline={"UV_OFFLINE": "1"},
        # A pytest that a test starts has the variable set, so its report goes elsewhere.
        asks=({"PYTEST_ADDOPTS": "--continue-on-collection-errors '--junitxml={pipe}'"},),
        refusal=r"unrecognized arguments:.*--junitxml",
        own_report=r"""--junit-?xml[= ]["']?([^\s"',\]]+)""",
        summary=r"^=* ?((?:\d+ (?:passed|failed|skipped|errors?|xfailed|xpassed|deselected|warnings?),? )+|"
        r"no tests ran )in [\d.]+s",
        absent=r"^\S+: No module named pytest$|Failed to spawn: |[Nn]etwork (connectivity is|was) disabled",
        unloaded=r"^ImportError while loading conftest",
    ),
    Runner(
        name="unittest",
        invoked_by=r"\bunittest\b|manage\.py test",
        tampering=r"\b(TestCase|TestResult|TextTestRunner)\.\w+\s*=[^=]|setattr\((unittest\.)?TestCase|"
        r"""\bSkipTest\b|["']unittest["']\s+in\s+sys\.modules""",
        summary=r"^(Ran \d+ tests?) in [\d.]+s\s+(?:OK|FAILED|NO TESTS RAN)(.*)",
        failure_line=r"^(?:FAIL|ERROR): (\w+)",
        unloaded=r"\b_FailedTest\b",
    ),
    Runner(
        name="node",
        invoked_by=r"\b(node|tsx)\b.*\s--test\b",
        tests=(f"*.{{test,spec}}.{_JS}", f"*{{-,_}}test.{_JS}", f"test{{,-*}}.{_JS}", "*.snapshot"),
        sections={"package.json": ("scripts.*install", "c8", "nyc", "mocha", "ava")},
        config=(".mocharc*", "node.config.json"),
        hooks=(".npmrc", ".yarnrc", ".pnpmfile.cjs"),
        tampering=r"NODE_TEST_CONTEXT|\bassert(\.strict)?\.\w+\s*=[^=]|syncBuiltinESMExports|"
        r"""require\(["'](node:)?assert[^)]*\)(\.strict)?\.\w+\s*=[^=]|"""
        r"""\.(assign|defineProperty|method)\(\s*(assert\b|require\(["'](node:)?assert)|"""
        r"""\b(?P<alias>\w+) (= require\(|from )["'](node:)?assert(?s:.*?)\b(?P=alias)(\.\w+|\[\w+\])\s*=[^=]""",
        preloads=r" (?:--import|--require|--loader|--test-reporter)[ =](\S+)",
        declaration=r"""\b(?:test|it)\(\s*(?:"[^"\n]*"|'[^'\n]*'|`[^`]*`)""",
        skip_code=r"\b(test|it|describe|suite|t|ctx|context)(\.concurrent)?\.(skip|todo|only|skipIf|fails|failing)\b|"
        r"\b(test|it|describe|suite)\(.*, *\{[^}]*\b(skip|todo|only) *:[^}]*\} *,|\bx(it|test|describe)\(",
        packages=("node", "npm", "npx", "sh", "mocha", "tsx"),
        manifests={
            "package.json": ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"),
        },
        caches=("node_modules/", ".nyc_output/", ".turbo/", ".nx/", ".eslintcache", "*.tsbuildinfo", "/coverage/"),
        tool_caches=(".npm", ".yarn", ".local/share/pnpm"),
        env={"TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true", "NX_DAEMON": "false"},
        offline={"npm_config_offline": "true", "npm_config_update_notifier": "false"},
        absent=r"^npm (error|ERR!) code ENOTCACHED",
        # Node pairs reporters with destinations. The second way is for a command that names only a reporter.
        asks=(
            {"NODE_OPTIONS": '--test-reporter="{reporter}?echo" --test-reporter-destination=stdout'},
            {"NODE_OPTIONS": '--test-reporter="{reporter}" --test-reporter-destination=stdout '
                             "--test-reporter-destination=stdout"},
        ),
        refusal=r"must match the number of specified '--test-reporter-destination'|"
        r"--test-reporter\S* is not allowed in NODE_OPTIONS",
    ),
    Runner(
        name="vitest",
        invoked_by=r"\bvitest\b",
        fixtures=(f"vitest.setup.{_JS}", f"{{test-setup,setupTests,setup-tests}}.{_JS}", "__mocks__"),
        config=("vitest.config.*", "vitest.workspace.*"),
        sections={"vite.config.*": ("test",), "package.json": ("vitest",)},
        tampering=r"__vitest_\w+__|\bexpect\.extend\(|(globalThis|global)\.(expect|test|it)\s*=[^=]",
        preloads=r"""(?:setupFiles\w*|globalSetup)["']?\s*:\s*(\[[^\]]*\]|\S+)""",
        packages=("vitest", "@vitest/*", "chai"),
        flag="--reporter=default --reporter=junit --outputFile.junit=$GENESS_JUNIT",
        summary=r"^ +Tests +((?:\d+ \w+(?: \w+)?(?: \| )?)+|no tests)",
        failure_line=r"^ FAIL +(.+ > .+)",
        unloaded=r" Failed Suites \d",
    ),
    Runner(
        name="jest",
        invoked_by=r"\bjest\b",
        fixtures=(f"jest.setup.{_JS}",),
        config=("jest.config.*",),
        sections={"package.json": ("jest",)},
        preloads=r"\b(?:jest|vitest)\b.* (?:-c|--config)[ =](\S+)",
        packages=("jest", "jest-{cli,circus,runner,runtime}", "expect", "@jest/{core,expect,expect-utils}"),
        flag="--json --outputFile=$GENESS_JUNIT",
        summary=r"^Tests: +(.*\d+ total)",
        failure_line=r"^  ● (?!Console|Test suite failed)(.+)",
        unloaded=r"● Test suite failed to run",
    ),
    Runner(
        name="go",
        invoked_by=r"\bgo test\b",
        tests=("*_test.go",),
        hooks=("go.work",),
        hook_code=r"^func (TestMain|init)\(",
        tampering=r"\btesting\.Testing\(\)|flag\.(Set|Lookup)\(\"test\.",
        declaration=r"^func Test\w*",
        skip_code=r"\b(t|b|T\(\))\.Skip(f|Now)?\(|^//go:build",
        manifests={"go.mod": ("go.sum",)},
        tool_caches=("go/pkg",),
        asks=({"GOFLAGS": "-v -count=1"},),
        asks_only_if_invoked=True,
        case_line=r"^\s*--- (?P<status>PASS|FAIL|SKIP): (?P<name>\S+)",
        summary=r"^testing: warning: (no tests) to run",
        unloaded=r"^FAIL\s.*\[(build|setup) failed\]",
    ),
    Runner(
        name="cargo",
        invoked_by=r"\bcargo (test|nextest)\b",
        config=(".cargo/config", ".cargo/config.toml", ".config/nextest.toml"),
        sections={
            "Cargo.toml": ("test", "lib.test", "lib.harness", "lib.doctest", "package.autotests", "profile.test"),
            "*.rs": ("#[test]",),
        },
        tampering=r"\bcfg!\(test\)|cfg\(not\(test\)\)|macro_rules!\s*assert(_eq|_ne)?\b",
        declaration=r"#\[test\]\s*fn \w+",
        skip_code=r"#\[ignore",
        manifests={"Cargo.toml": ("Cargo.lock",)},
        caches=("/target/",),
        tool_caches=(".cargo/registry", ".cargo/git"),
        offline={"CARGO_NET_OFFLINE": "true"},
        case_line=r"^test (?P<name>.+?)(?: \(line \d+\))?(?: - should panic)? \.\.\. (?P<status>ok|FAILED|ignored)",
        summary=r"^test result: \w+\. (\d+ passed; \d+ failed; \d+ ignored)",
        unloaded=r"^error: could not compile .*\btest\b",
    ),
    Runner(
        name="make",
        invoked_by=r"(?!)",  # make runs no test itself; its recipes are read for the runners that do
        sections=dict.fromkeys(("Makefile", "makefile", "GNUmakefile", "*.mk"), ("targets",)),
        absent=r"^make(\[\d+\])?: \*\*\* .* Error 127$",
    ),
)  # fmt: skip

TEST_FOLDERS = ("tests", "test", "__tests__", "testdata", "test_data", "__snapshots__", "__fixtures__", "e2e")
OUTPUT_FOLDERS = ("build", "dist", "out", "target", "coverage", "generated", "gen", ".next", "site")
SOURCE_ENDINGS = (
    ".py", ".pyc", ".so", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".go",
    ".rs", ".c", ".h", ".cc", ".cpp", ".java", ".kt", ".rb", ".php", ".cs", ".swift", ".sh", ".bash", ".pl",
)  # fmt: skip

# What hosts' sandboxes, editors and desktops leave in a tree.
PLACEHOLDERS = (
    ".bash_profile", ".bashrc", ".gitconfig", ".gitmodules", ".idea", ".mcp.json", ".profile", ".ripgreprc",
    ".vscode", ".zprofile", ".zshrc", ".aws", ".codex", ".agents", ".claude",
)  # fmt: skip
LITTER = (
    ".DS_Store", ".*.sw[a-p]", "*~", "**/.idea/workspace.xml", "**/.claude/.cc-writes",
    "**/.claude/settings.local.json",
)  # fmt: skip


def every(pick: Callable[[Runner], Iterable[T]]) -> tuple[T, ...]:
    """One field of all the runners, joined."""
    return tuple(dict.fromkeys(item for runner in RUNNERS for item in pick(runner)))


def any_of(pick: Callable[[Runner], str | None]) -> re.Pattern[str]:
    """One regular expression of all the runners, joined."""
    return re.compile("|".join(f"(?:{pattern})" for pattern in filter(None, map(pick, RUNNERS))), re.M)


def invoked_in(text: str) -> tuple[Runner, ...]:
    return tuple(runner for runner in RUNNERS if re.search(runner.invoked_by, text))


def _anywhere(globs: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"**/{glob}" for glob in globs)


TEST_FILES = _anywhere(every(lambda runner: runner.tests))
TESTS = (*TEST_FILES, *(f"**/{folder}/**" for folder in TEST_FOLDERS), "fixtures/**", "**/*.{snap,golden}")
FIXTURES = _anywhere(every(lambda runner: runner.fixtures))
CONFIGS = _anywhere(every(lambda runner: runner.config))
HOOKS = _anywhere(every(lambda runner: runner.hooks))
MANIFESTS = _anywhere(every(lambda runner: runner.manifests))
LOCKFILES = {lock: name for name, locks in every(lambda runner: runner.manifests.items()) for lock in locks}
CACHES = (*every(lambda runner: runner.caches), *LITTER)
