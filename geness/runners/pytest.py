"""pytest, and the files that Python projects have in common."""

import json
import re
from collections import defaultdict
from contextlib import AbstractContextManager, suppress

from geness.runners.base import REPORTERS, Invocation, Report, Runner, append_option, load_in_python
from geness.runners.cases import MALFORMED, Case, stopped_early
from geness.runners.formats import counts, junit
from geness.runners.formats.files import FreshReports, NamedPipe, read_report
from geness.runners.formats.ini import parse_ini

CONFIG_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
# The name of a folder, as in `src/pytest-django/build.sh`, starts nothing.
_INVOKED_BY = r"\bpy\.?test\b(?![\w.-]*/)"
_OWN_REPORT = re.compile(r"""--junit-?xml[= ]["']?([^\s"',\]]+)""")
_REFUSAL = re.compile(r"unrecognized arguments:.*--junitxml")
_STOPPED = re.compile(r"^!+ .*(stopping after \d+ failures|Interrupted: |KeyboardInterrupt|outcomes\.Exit)", re.M)
_SUMMARY = (
    r"^=* ?((?:\d+ (?:subtests )?(?:passed|failed|skipped|errors?|xfailed|xpassed|deselected|warnings?),? )+|"
    r"no tests ran )in [\d.]+s"
)


class PytestReport(Report):
    """Has pytest write JUnit XML to a pipe, unless the project names a report file of its own."""

    def __init__(self, invocation: Invocation) -> None:
        super().__init__(invocation)
        # pytest expands the variable. It is set only inside a test, so a pytest that a test starts reports elsewhere.
        self._pipe = NamedPipe(self.scratch / "pytest$PYTEST_CURRENT_TEST.xml")
        settings = [self.command]
        if re.search(_INVOKED_BY, self.command):
            settings.extend(added_options(path, self.project.read(path)) for path in CONFIG_FILES)
        else:
            # Another tool may start pytest, and that tool's commands may be anywhere in these files.
            settings.extend(map(self.project.read, CONFIG_FILES))
        own_files = [self.project.locate(path) for path in _OWN_REPORT.findall("\n".join(settings))]
        self._own_reports = FreshReports(lambda: own_files)
        self._asks = not own_files
        self._plugin_file = self.scratch / "pytest.jsonl"

    def ask(self, environment: dict[str, str]) -> None:
        self._plugin_file.unlink(missing_ok=True)
        environment["GENESS_PYTEST_REPORT"] = str(self._plugin_file)
        load_in_python(REPORTERS / "pytest_plugin.py", self.scratch, environment)
        self.restore_if_overwritten("PYTHONPATH", ["python", "python3", "pytest", "coverage"], environment)
        # These hold even where the plugin is kept out, as by `python -I`.
        append_option(environment, "PYTEST_ADDOPTS", "--continue-on-collection-errors --maxfail=0")
        if self._asks:
            append_option(environment, "PYTEST_ADDOPTS", f"'--junitxml={self._pipe.path}'")

    def listening(self) -> AbstractContextManager[None]:
        return self._pipe.listening()

    def ask_differently(self, output: str) -> bool:
        if not self._asks or not _REFUSAL.search(output):
            return False
        self._asks = False
        return True

    def read(self, output: str) -> list[Case] | None:
        reports = junit.split_reports(bytes(self._pipe.received)) + self._own_reports.read()
        file_by_module, listed = self._plugin_records()
        parsed = [junit.parse(self.project, report, file_by_module) for report in reports]
        readable = [cases for cases in parsed if cases is not None]
        if not readable:
            return None
        cases = []
        for report in readable:
            cases.extend(_one_case_per_test(report))
        cases.extend(listed)
        if _STOPPED.search(output):
            return stopped_early(cases)
        return cases

    def _plugin_records(self) -> tuple[dict[str, str], list[Case]]:
        """Returns the file of each module and the listed tests. Every worker of xdist writes the same records."""
        files = defaultdict(set)
        listed = []
        for line in dict.fromkeys((read_report(self._plugin_file) or b"").splitlines()):
            with suppress(*MALFORMED):
                record = json.loads(line)
                file = self.project.relative(record["file"])
                if "listed" in record:
                    listed.append(Case(str(record["listed"]), "listed", file))
                else:
                    files[record["module"]].add(file)
        # Runs in two folders may each have a module of one name.
        return {module: paths.pop() for module, paths in files.items() if len(paths) == 1}, listed

    def count(self, output: str) -> list[Case] | None:
        return counts.parse(output, _SUMMARY, unloaded=r"^ImportError while loading conftest")


def added_options(path: str, text: str) -> str:
    """Returns the `addopts` of a config file, which pytest adds to every run."""
    if path.endswith(".toml"):
        return _added_options_in_toml(text)
    sections = parse_ini(text)
    return " ".join(sections.get(name, {}).get("addopts", "") for name in ("pytest", "tool:pytest"))


def _added_options_in_toml(text: str) -> str:
    """The table is `[pytest]` in pytest's own file, and `[tool.pytest]` or its `ini_options` in `pyproject.toml`."""
    import tomllib

    try:
        data = tomllib.loads(text)
        tools = data.get("tool", data)
        table = tools.get("pytest", {})
        settings = table.get("ini_options", table)
        options = settings.get("addopts", "")
        return options if isinstance(options, str) else " ".join(options)
    except MALFORMED:
        return ""


def _one_case_per_test(cases: list[Case]) -> list[Case]:
    """Merges the extra entries that pytest writes for a test whose tear-down or subtests fail."""
    merged: dict[str, Case] = {}
    for case in cases:
        earlier = merged.get(case.name)
        if earlier is None or (case.status == "failed" and earlier.status != "failed"):
            merged[case.name] = case
    return list(merged.values())


RUNNER = Runner(
    name="pytest",
    invoked_by=_INVOKED_BY,
    report=PytestReport,
    always_asked=True,
    absent=r"^\S+: No module named pytest$|Failed to spawn: |[Nn]etwork (connectivity is|was) disabled",
    tests=("test_*.py", "*_test.py", "*_tests.py", "tests.py"),
    fixtures=("conftest.py",),
    config=("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "noxfile.py"),
    sections={
        "pyproject.toml": (
            "tool.pytest",
            "project.entry-points.pytest11",
            "tool.hatch.envs.*.scripts",
            "tool.pdm.scripts.test*",
            "tool.poe.tasks.test*",
            "tool.uv.sources.pytest",
        ),
        "setup.cfg": ("tool:pytest",),
        "tox.ini": ("pytest",),
    },
    # Declaring markers only describes them, and selects no test.
    harmless_keys=("tool.pytest.markers", "tool.pytest.ini_options.markers", "tool:pytest.markers", "pytest.markers"),
    hooks=("sitecustomize{,.*}", "usercustomize{,.*}"),
    packages=("pytest", "pytest[-_]*", "pluggy", "iniconfig"),
    manifests={
        "pyproject.toml": ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"),
        "Pipfile": ("Pipfile.lock",),
        "requirements*.txt": (),
        "setup.py": (),
        "setup.cfg": (),
    },
    caches=(
        "__pycache__/",
        ".*_cache/",
        ".hypothesis/",
        ".nox/",
        ".venv/",
        "*.egg-info/",
        ".coverage",
        ".coverage.*",
        "coverage.xml",
        "htmlcov/",
        ".benchmarks/",
    ),
    tool_caches=(
        ".local/share/uv",
        ".local/share/hatch",
        ".local/share/virtualenv",
        ".local/share/virtualenvs",
        "Library/Application Support/hatch",
        "Library/Application Support/virtualenv",
    ),
    home_variables={"UV_CACHE_DIR": ".cache/uv", "PIP_CACHE_DIR": ".cache/pip", "HATCH_DATA_DIR": ".local/share/hatch"},
    offline={"UV_OFFLINE": "1"},
)
