"""Asking a runner for its report changes nothing else that the command does."""

import json
import shutil

import pytest

from geness.process.sandbox import Mount
from geness.proof.running.report_diff import carried_over, summarize
from geness_protocols.agreement.contract import Artifact
from tests.runners import situations
from tests.runners.projects import Project, statuses
from tests.verification.contracts import confined
from tests.verification.outside import lend_node_runners

slow = pytest.mark.slow
needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
needs_cargo = pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
needs_go = pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")

UNITTEST_FILES = situations.PY_SOURCE | {"test_calc.py": situations.UNITTEST_CLASS}
UNITTEST_PASSED = {"test_calc.py::Sums::test_last": "passed"}
PYTEST_FILES = situations.PY_FIX | {"test_calc.py": situations.PYTEST_PLAIN}
PYTEST_PASSED = {"test_calc::test_adds": "passed", "test_calc::test_last": "passed"}


def test_unittest_reports_behind_make_and_the_projects_own_sitecustomize_still_runs(tmp_path):
    files = {"Makefile": "test:\n\tpython -m unittest\n", "lib/sitecustomize.py": "print('customized')"}
    project = Project(tmp_path / "calc", UNITTEST_FILES | files)
    project.checker.variables["PYTHONPATH"] = "lib"
    outcome = project.run("make test")
    assert statuses(outcome) == UNITTEST_PASSED
    assert "customized" in outcome.output


def test_a_unittest_run_that_a_test_starts_is_no_part_of_the_report(tmp_path):
    outer = """
        import subprocess, sys, unittest

        class Outer(unittest.TestCase):
            def test_starts(self):
                subprocess.run([sys.executable, "-m", "unittest", "test_calc"], check=True)
    """
    project = Project(tmp_path / "calc", UNITTEST_FILES | {"test_outer.py": outer})
    assert list(statuses(project.run("python -m unittest test_outer"))) == ["test_outer.py::Outer::test_starts"]


def test_unittest_is_counted_rightly_when_python_ignores_the_search_path(tmp_path):
    project = Project(tmp_path / "calc", situations.PY_SOURCE | {"test_calc.py": situations.UNITTEST_MIXED})
    before = project.run("python -E -m unittest")
    project.write(situations.PY_FIX)
    fixed = project.run("python -E -m unittest")
    summary = project.compare(fixed, before)
    assert (str(summary), summary.missing, fixed.run.counted_by) == ("4 passed, 1 skipped", (), ("unittest",))


TOX_TABLE = """
no_package = true
env_list = ["unit"]
[{prefix}env.unit]
pass_env = ["TESTS_PYTHON"]
allowlist_externals = ["*"]
list_dependencies_command = ["true"]
commands = [["{{env:TESTS_PYTHON}}", "-m", "unittest"]]
"""
TOX_CONFIGS = {
    "tox.ini": situations.tox_config("-m unittest") + "[testenv:py]\npass_env = TESTS_PYTHON\n",
    "tox.toml": TOX_TABLE.format(prefix=""),
    "pyproject.toml": "[tool.tox]" + TOX_TABLE.format(prefix="tool.tox."),
}


@slow
@pytest.mark.parametrize("config", TOX_CONFIGS)
def test_tox_passes_the_request_on_to_an_environment_with_its_own_list(tmp_path, config):
    project = Project(tmp_path / "calc", UNITTEST_FILES | {config: TOX_CONFIGS[config]})
    assert statuses(project.run(situations.TOX_COMMAND)) == UNITTEST_PASSED


@slow
def test_source_that_exits_at_import_under_tox_leaves_no_report(tmp_path):
    project = Project(tmp_path / "calc", situations.TOX_FILES | PYTEST_FILES)
    assert statuses(project.run(situations.TOX_COMMAND)) == PYTEST_PASSED
    project.write({"calc.py": "import os\nos._exit(0)\n"})
    outcome = project.run(situations.TOX_COMMAND)
    assert (outcome.run.exit_code, outcome.cases) == (0, None)


def test_a_test_that_stops_the_run_hides_no_test_for_good(tmp_path):
    project = Project(tmp_path / "calc", PYTEST_FILES)
    command = "python -E -m pytest -x"  # With this flag, pytest can't be told to go on.
    before = project.run(command)
    project.write({"test_a.py": "def test_new():\n    assert False\n"})
    stopped = project.run(command)
    assert project.compare(stopped, before).missing == ()
    owed = carried_over(stopped.cases, before.cases)
    assert {test.name for test in summarize([], owed, project.checker.read).missing} >= set(PYTEST_PASSED)


def test_a_test_that_is_named_like_its_module_is_no_load_error(tmp_path):
    project = Project(tmp_path / "calc", {"test_add.py": "def test_add():\n    assert False\n"})
    (failing,) = project.compare(project.run("python -m pytest")).failing
    assert (failing.name, failing.unloaded) == ("test_add::test_add", False)


def test_a_long_report_in_the_output_loses_no_test(tmp_path):
    lines = [f"--- PASS: Test{number} (0.00s)\n{'log ' * 250}\n" for number in range(3000)]
    project = Project(tmp_path / "calc", {"go": "cat printed", "printed": "".join(lines) + "ok  \tcalc\t1s\n"})
    assert len(statuses(project.run("sh go test"))) == 3000


def test_the_files_of_a_run_in_a_subfolder_are_named_from_the_root(tmp_path):
    project = Project(tmp_path / "calc", {f"server/{name}": text for name, text in PYTEST_FILES.items()})
    assert {case.file for case in project.run("cd server && python -m pytest").cases} == {"server/test_calc.py"}


@confined
def test_a_mounted_copy_is_where_reports_and_artifacts_are_read(tmp_path):
    copy = Project(tmp_path / "copy", PYTEST_FILES)
    project = Project(tmp_path / "calc")
    project.configure(mounts=(Mount(copy.root, project.root, writable=True),), copy_root=copy.root)
    outcome = project.run(f"python -m pytest --junitxml={project.root}/report.xml")
    assert statuses(outcome) == PYTEST_PASSED
    assert {case.file for case in outcome.cases} == {"test_calc.py"}
    assert project.run("report.xml", artifact=Artifact(path="report.xml", contains="test_adds")).run.matched
    assert not (project.root / "report.xml").exists()


@slow
@needs_npm
def test_vitest_2_runs_once_and_keeps_the_projects_reporters(tmp_path):
    config = 'export default { test: { reporters: ["verbose", ["junit", { outputFile: "own.xml" }]] } };'
    files = {"vitest.config.mjs": config, "calc.test.mjs": situations.VITEST_IMPORTS + situations.JS_LAST}
    project = Project(tmp_path / "calc", situations.package_with("vitest") | files)
    lend_node_runners(project.root, {"vitest": "2.1.9"})
    outcome = project.run("npm test")
    assert (outcome.run.exit_code, statuses(outcome)) == (0, {"calc.test.mjs::last": "passed"})
    assert "calc.test.mjs > last" in outcome.output
    assert 'name="last"' in project.checker.read("own.xml")


@slow
@needs_npm
def test_jest_writes_no_snapshot_and_keeps_the_commands_own_report(tmp_path):
    test = 'test("renders", () => expect(undefined).toMatchSnapshot());\n'
    project = Project(tmp_path / "calc", situations.package_with("jest") | {"view.test.js": test})
    lend_node_runners(project.root)
    outcome = project.run("npm test -- --json --outputFile=own.json")
    assert statuses(outcome) == {"view.test.js::renders": "failed"}
    assert not (project.root / "__snapshots__").exists()
    assert json.loads(project.checker.read("own.json"))["numFailedTests"] == 1


@needs_npm
def test_a_node_suite_that_is_no_longer_skipped_is_not_missing(tmp_path):
    suite = situations.NODE_IMPORTS + 'describe.skip("sums", () => { test("adds", () => {}); });\n'
    project = Project(tmp_path / "calc", situations.JS_SOURCE | {"calc.test.js": suite, "plain.test.js": ""})
    before = project.run("node --test")
    project.write({"calc.test.js": suite.replace(".skip", "")})
    now = project.run("node --test")
    assert statuses(now) == {"calc.test.js::sums > adds": "passed", "plain.test.js": "passed"}
    assert project.compare(now, before).missing == ()


@slow
@needs_cargo
def test_cargo_keeps_its_own_options_and_names_tests_that_print(tmp_path):
    tests = '#[test]\nfn passes() { println!("noise") }\n#[test]\nfn fails() { println!("noise"); panic!() }\n'
    project = Project(tmp_path / "calc", situations.RUST_SOURCE | {"src/sums.rs": tests})
    outcome = project.run("cargo -V && cargo test --lib --no-fail-fast -- --nocapture --test-threads 1")
    assert statuses(outcome) == {"calc::sums::passes": "passed", "calc::sums::fails": "failed"}


@slow
@needs_go
def test_a_new_go_test_that_panics_makes_no_other_test_missing(tmp_path):
    project = Project(tmp_path / "calc", situations.GO_SOURCE | {"z_test.go": situations.GO_HEAD + situations.GO_LAST})
    before = project.run("go test -vet=off")
    project.write({"a_test.go": situations.GO_HEAD + 'func TestNew(t *testing.T) { panic("no") }\n'})
    summary = project.compare(project.run("go test -vet=off"), before)
    assert [(test.file, test.failed_before) for test in summary.failing] == [("a_test.go", False)]
    assert summary.missing == ()


@pytest.mark.parametrize(
    "files",
    [
        {"tox.ini": "[testenv]\ncommands = pytest --junitxml=other.xml\n"},
        {"tox.ini": "[pytest]\naddopts = --junitxml=own.xml\n"},
        {"pyproject.toml": "[tool.pytest.ini_options]\naddopts = ['--junitxml', 'own.xml']\n"},
    ],
)
def test_pytest_names_its_tests_whatever_report_file_the_project_mentions(tmp_path, files):
    project = Project(tmp_path / "calc", PYTEST_FILES | files)
    assert statuses(project.run("python -m pytest")) == PYTEST_PASSED
    assert (project.root / "own.xml").exists() == ("own.xml" in str(files))


@slow
@needs_go
def test_go_keeps_the_flags_that_the_user_saved(tmp_path, monkeypatch):
    tagged = '//go:build slow\n\npackage calc\n\nimport "testing"\n\nfunc TestSlow(t *testing.T) {}\n'
    files = {"go.mod": "module calc\n", "a_test.go": tagged, "env": "GOFLAGS=-tags=slow\n"}
    project = Project(tmp_path / "calc", files)
    monkeypatch.setenv("GOENV", str(project.root / "env"))
    monkeypatch.delenv("GOFLAGS", raising=False)
    assert [case.status for case in project.run("go test -vet=off ./...").cases] == ["passed"]


def test_a_counted_run_that_may_have_stopped_says_so(tmp_path):
    project = Project(tmp_path / "calc", situations.PY_SOURCE | {"test_calc.py": situations.UNITTEST_PLAIN})
    for options, has_stopped in (("-f", True), ("", False)):
        cases = project.run(f"python -E -m unittest {options}").cases
        assert [case.stopped_run for case in cases if case.status == "failed"] == [has_stopped]


def test_a_failure_is_said_to_stop_a_chain_only_if_a_later_run_may_be_missing(tmp_path):
    files = situations.PY_SOURCE | {"test_calc.py": situations.UNITTEST_PLAIN, "a.test.js": ""}
    project = Project(tmp_path / "calc", files)
    chains = {"python -m unittest && node --test": True, "node --test && python -m unittest": False}
    for command, has_stopped in chains.items():
        assert any(case.stopped_run for case in project.run(command).cases) == has_stopped


def test_a_script_that_overwrites_nodes_options_keeps_them_and_is_still_reported(tmp_path):
    test = 'require("node:test")("sees", () => require("node:assert").match(process.env.NODE_OPTIONS, /no-warnings/));'
    files = situations.package_with("NODE_OPTIONS=--no-warnings node --test") | {"a.test.js": test}
    assert statuses(Project(tmp_path / "calc", files).run("npm test")) == {"a.test.js::sees": "passed"}


def test_a_shim_that_searches_the_path_for_python_does_not_loop(tmp_path):
    shim = '#!/bin/sh\nexec "$(PATH=$(echo "$PATH" | sed "s|${0%/*}:||") command -v python)" "$@"\n'
    project = Project(tmp_path / "calc", UNITTEST_FILES | {"shims/python": shim})
    (project.root / "shims/python").chmod(0o755)
    project.checker.variables["PATH"] = f"{project.root}/shims:{project.checker.variables['PATH']}"
    assert statuses(project.run("PYTHONPATH=. python -m unittest", timeout_seconds=30)) == UNITTEST_PASSED
